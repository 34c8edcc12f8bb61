"""The program cannot tell that it is sampled by signals."""

import pytest
from harness import about, program, run

SIGNALS = program("signals")


@pytest.mark.parametrize(
    "scenario, work_ms",
    [
        ("blocks_all", 800),
        ("resets_handlers", 200),
        ("blocks_across_exec", 400),
        ("uses_sigurg", 400),
        ("vfork_child_resets", 200),
        ("closes_descriptors", 200),
        ("replaces_descriptors", 200),
        ("has_tiny_alternate_stack", 200),
        ("holds_a_fatal_signal", 200),
        ("reads_sigurg_from_descriptor", 600),
        ("reads_sigurg_from_descriptor raw", 600),
        ("sees_own_settings", 0),
    ],
)
def test_behaves_as_without_sonde_and_is_sampled(record, sampler, scenario, work_ms):
    assert run(SIGNALS, *scenario.split()).returncode == 0
    assert record(SIGNALS, *scenario.split(), options=sampler).total_ms("work") == about(work_ms)


def test_blocking_calls_are_never_interrupted(record, sampler):
    assert record(SIGNALS, "no_retry", options=[*sampler, "--cpu=10000"]).info["samples"] > 0


def test_time_with_our_signal_truly_blocked_is_not_blamed_on_the_kernel(record, sampler):
    trace = record(SIGNALS, "blocks_by_system_call", options=sampler)
    assert trace.total_ms("[not sampled]") == about(200)
    assert "not_sampled" in trace.warnings()
