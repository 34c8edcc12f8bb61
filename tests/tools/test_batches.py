from pathlib import Path

from tools.batches import MAX_BATCH_FILES, Batch, Recipe, make_batches


def test_a_line_of_a_batch_leads_back_to_its_file(tmp_path):
    texts = {"a.cpp": "a 1\na 2\n", "empty.cpp": "", "b.cpp": "b 1\nb 2", "c.cpp": "c 1\n"}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    batch = Batch(tuple(tmp_path / name for name in texts), ())
    lines = [(number, line) for number, line in enumerate(batch.text().splitlines(), 1) if line]
    places = [batch.locate(number) for number, _ in lines]
    assert [f"{file.stem} {line}" for file, line in places] == ["a 1", "a 2", "b 1", "b 2", "c 1"]


def test_every_file_is_in_one_batch_with_its_own_folder_and_target():
    many = [Path(f"/p/x/{number}.cpp") for number in range(MAX_BATCH_FILES + 1)]
    nested, other, unbuilt = Path("/p/x/y/a.cpp"), Path("/p/x/main.cpp"), Path("/p/x/loose.cpp")
    recipes = {file: Recipe("x", ()) for file in [*many, nested]} | {other: Recipe("main", ())}
    batches = make_batches([*many, nested, other, unbuilt], recipes)
    expected = [many[:-1], many[-1:], [nested], [other], [unbuilt]]
    assert [list(batch.files) for batch in batches] == expected
