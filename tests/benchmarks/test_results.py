import pytest

from benchmarks.harness.perf import reaches_root
from benchmarks.harness.results import Target, row
from benchmarks.harness.stats import estimate
from benchmarks.harness.table import to_table


# Ranks of a median's 95% interval, as in any table of the sign test.
@pytest.mark.parametrize(
    "count, ranks", [(1, None), (5, None), (6, (1, 6)), (9, (2, 8)), (21, (6, 16)), (100, (40, 61))]
)
def test_the_interval_is_that_of_the_sign_test(count, ranks):
    assert estimate(range(count, 0, -1)).ci95 == ranks


def test_pairing_cancels_a_machine_that_slows_down():
    theirs = [100, 200, 400, 800, 1600, 3200]
    result = row("m", "ns", [t / 2 for t in theirs], "p", theirs, Target(at_most=0.6, of_peer=True))
    assert result.ratio.ci95 == (0.5, 0.5)
    assert (result.verdict, result.within_noise) == ("met", False)


@pytest.mark.parametrize(
    "values, verdict, within_noise",
    [
        ([58, 59, 60, 60, 61, 62], "met", False),
        ([58, 59, 60, 60, 61, 64], "met", True),
        ([62, 64, 65, 65, 66, 67], "missed", True),
        ([50, 64, 65, 65, 66, 67], "missed", True),
        ([50, 51, 52, 53, 54, 55], "missed", False),
    ],
)
def test_a_verdict_says_whether_noise_could_reverse_it(values, verdict, within_noise):
    result = row("m", "percent", values, target=Target(at_least=57, at_most=63))
    assert (result.verdict, result.within_noise) == (verdict, within_noise)


def test_a_target_about_a_missing_peer_is_not_met():
    result = row("wait", "ns", [2_500_000], "perf", [], Target(at_most=0.25, of_peer=True))
    cells = [cell.strip() for cell in to_table([result]).splitlines()[-1].split("|")[1:-1]]
    assert cells == ["wait", "2.5 ms", "perf: not run", "≤ 0.25× peer", "unmeasured"]


def test_a_perf_stack_is_whole_only_with_a_root_function():
    assert reaches_root(["search", "start_thread", "__GI___clone3"])
    assert reaches_root(["main", "__libc_start_main@@GLIBC_2.34", "[unknown]"])
    assert not reaches_root(["clone_board", "search_start", "[unknown]"])
