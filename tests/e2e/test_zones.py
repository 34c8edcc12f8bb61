"""Zones, counters and frame marks, from sonde.h and from NVTX."""

import os
import signal

import pytest
from harness import MS, ROOT, about, program, run, sonde, wait_until

MARKED = program("marked")


def test_the_header_gives_zones_counters_and_frames(record):
    trace = record(MARKED, "features")
    assert trace.zone_counts() == {"step": 3, "walk": 4, "from C": 5, "busy": 1}
    assert trace.zones()["step"]["domain"] == "sim"
    assert trace.zones()["walk"]["total_ns"] == trace.zones()["walk"]["max_ns"]
    (counter,) = trace.summary["counters"]
    assert (counter["name"], counter["count"], counter["max"]) == ("bodies", 3, 20)
    assert trace.summary["frame_marks"][0]["count"] == 3

    source = ROOT / "tests" / "programs" / "marked.cpp"
    line = next(n for n, text in enumerate(source.open(), 1) if "SONDE_ZONE_IN" in text)
    assert trace.events()[0].startswith("zone sim:step #ff76b900 at ")
    assert trace.events()[0].endswith(f"marked.cpp:{line}")


def test_samples_fall_in_the_zones_that_were_open(record, sampler):
    trace = record(MARKED, "features", options=sampler)
    assert trace.total_ms("(anonymous namespace)::inside", "--within", "busy") == about(200)
    assert trace.total_ms("(anonymous namespace)::outside", "--within", "busy") == 0


def test_a_zone_lasts_as_long_as_the_system_clock_says(record):
    trace = record(MARKED, "timed")
    inner_ns, outer_ns = map(int, trace.result.stdout.split())
    assert inner_ns - 20_000 <= trace.zones()["nap"]["total_ns"] <= outer_ns + 20_000


def test_the_header_does_nothing_without_sonde():
    result = run(MARKED, "many", 1000)
    assert (result.returncode, result.stdout, result.stderr, os.listdir()) == (0, "", "", [])


@pytest.mark.parametrize(
    "flags",
    [
        "-x c -std=c99",
        "-x c++ -std=c++11",
        "-x c -static",
        "-x c++ -DSONDE_DISABLE",
        "-x c -no-pie",
    ],
)
def test_the_header_builds_cleanly_with_nothing_to_link(record, flags):
    source = '#include <sonde/sonde.h>\nint main(void) { SONDE_ZONE_BEGIN("z"); SONDE_ZONE_END(); }'
    strict = ("-O2", "-Wall", "-Wextra", "-pedantic", "-Werror", "-I", ROOT / "include")
    built = run("cc", *flags.split(), *strict, "-", "-o", "app", input=source)
    assert (built.returncode, built.stderr) == (0, "")
    is_off = "static" in flags or "DISABLE" in flags
    assert record("./app").zone_counts() == ({} if is_off else {"z": 1})


def test_more_zones_than_a_ring_holds(record):
    trace = record(MARKED, "many", 3_000_000)
    assert trace.zone_counts() == {"tick": 3_000_000}
    assert trace.info["losses"] == []


def test_a_million_distinct_names_are_kept_and_can_be_grouped(record):
    trace = record(MARKED, "distinct", 1_000_000, options=["--no-summary"])
    assert list(trace.zone_counts("--group-numbers").values()) == [1_000_000]
    assert (
        sonde("summary", trace.path, "--json", "--top", "0").stdout.count('"request ') == 1_000_000
    )


def test_a_hostile_name_stays_text(record):
    name = "</script>\x1b[31m'$(x)\""
    trace = record(MARKED, "named", name)
    assert trace.zone_counts() == {name: 1}
    assert "\x1b" not in trace.result.stderr


def test_children_of_a_threaded_program_have_their_own_zones(record):
    trace = record(MARKED, "forks_threaded")
    parent, *children = trace.pids()
    assert len(children) == 20
    for child in children:
        assert trace.zone_counts("--process", child) == {"tick": 100}
    assert set(trace.zones("--process", parent)) == {"fork", "background"}
    assert trace.info["losses"] == []


def test_the_child_of_a_raw_fork_has_its_own_zones(record):
    trace = record(MARKED, "forks_raw")
    counts = [trace.zone_counts("--process", pid) for pid in trace.pids()]
    assert counts == [{"tick": 20}, {"tick": 7}]


def test_zones_during_exit(record):
    assert record(MARKED, "emits_at_exit").zone_counts() == {"tick": 2}


def flood_while_recorder_is_stopped(start, options):
    process, trace = start(MARKED, "floods_on_cue", options=["--no-summary", *options])
    assert process.stdout.readline() == "ready\n"
    process.send_signal(signal.SIGSTOP)
    print(file=process.stdin, flush=True)
    return process, trace


def test_a_full_ring_waits_and_says_how_long(start):
    process, trace = flood_while_recorder_is_stopped(start, [])
    run("sleep", "1")
    process.send_signal(signal.SIGCONT)
    process.communicate("\n")
    assert trace.zone_counts() == {"tick": 1_000_001, "last": 1}
    assert "stalled" in trace.warnings()


def test_a_full_ring_can_drop_and_count(start):
    process, trace = flood_while_recorder_is_stopped(start, ["--on-full", "drop"])
    assert process.stdout.readline() == "flooded\n"
    process.send_signal(signal.SIGCONT)
    wait_until(lambda: "tick" in sonde("summary", trace.path).stdout)
    process.communicate("\n")
    (loss,) = trace.info["losses"]
    tick = trace.zones()["tick"]
    assert 2 * tick["count"] - tick["unfinished"] + loss["count"] == 2 * 1_000_001
    assert trace.zone_counts()["last"] == 1


@pytest.mark.parametrize("seed", range(5))
def test_a_program_that_scribbles_on_its_rings_is_reported(record, seed):
    trace = record(MARKED, "scribbles", seed)
    assert trace.info["complete"]
    assert any("overwrote" in loss["reason"] for loss in trace.info["losses"])


def test_nvtx_ranges_nest(record):
    trace = record(program("zones"), 1000)
    assert trace.zone_counts() == {"frame": 1000, "physics": 1000, "solve": 8000, "render": 1000}
    zones = trace.zones()
    assert zones["frame"]["total_ns"] == sum(zone["self_ns"] for zone in zones.values())


def test_nvtx_texts_marks_and_thread_names(record):
    trace = record(program("nvtx_calls"), "texts")
    assert trace.events() == ["zone :first", "zone :other", "zone :wide é€😀", "instant :mark"]
    assert len(trace.zones("--thread", "named by NVTX")) == 3
    assert [(loss["what"], loss["count"]) for loss in trace.info["losses"]] == [("zone ends", 1)]


def test_nvtx_domains_colours_categories_and_payloads(record):
    assert record(program("nvtx_calls"), "details").events() == [
        "zone physics:registered #ff102030 category=solver payload=-5",
        "instant :mark category=9 payload=1.5",
    ]


def test_nvtx_domains_have_separate_stacks(record):
    zones = record(program("nvtx_calls"), "crossed_domains").zones()
    assert zones["b"]["total_ns"] - zones["a"]["total_ns"] > 100 * MS
    assert zones["b"]["unfinished"] == 0


def test_nvtx_ranges_overlap_and_cross_threads(record):
    zones = record(program("nvtx_calls"), "ranges").zones()
    assert (zones["request"]["count"], zones["request"]["unfinished"]) == (200, 0)
    assert (zones["never ends"]["count"], zones["never ends"]["unfinished"]) == (1, 1)
