"""However a run ends, sonde ends like the program and the trace holds what happened."""

import os
import signal
import time
from pathlib import Path

import pytest
from harness import MS, SONDE, Trace, has_ended, program, run, wait_until

MARKED = program("marked")
STACKS = program("stacks")


def read_counts_until(process, count):
    while int(process.stdout.readline()) < count:
        pass


def test_ends_with_the_programs_status(record):
    assert record("sh", "-c", "exit 3", status=3).info["complete"]


@pytest.mark.parametrize(
    "scenario, number, frame",
    [
        ("aborts", signal.SIGABRT, "aborts"),
        ("calls_null", signal.SIGSEGV, "[address 0x0]"),
        ("overflows", signal.SIGSEGV, "recurse"),
        ("crashes_in_thread", signal.SIGSEGV, "writes_to_16"),
        ("crashes_with_signals_blocked", signal.SIGSEGV, "writes_to_16"),
        ("crashes_after_own_handler", signal.SIGSEGV, "writes_to_16"),
    ],
)
def test_a_crash_ends_sonde_likewise_and_leaves_its_stack(record, scenario, number, frame):
    trace = record(STACKS, scenario, status=-number)
    assert trace.result.stdout == run(STACKS, scenario).stdout
    (crash,) = trace.summary["crashes"]
    assert frame in str(crash["stack"])
    assert frame in trace.result.stderr
    assert trace.info["complete"]


@pytest.mark.parametrize("ending, number", [("kill", signal.SIGKILL), ("segv", signal.SIGSEGV)])
def test_zones_outlive_the_program(record, ending, number):
    trace = record(program("zones"), 1000, ending, status=-number)
    assert sum(trace.zone_counts().values()) == 11_000


def test_a_crash_without_a_stack_says_so(record):
    trace = record(program("stacks_static"), "aborts", status=-signal.SIGABRT)
    assert "no_crash_stack" in trace.warnings()


def test_zones_of_a_child_that_its_parent_kills(record):
    assert record(MARKED, "kills_child").zone_counts() == {"tick": 1000}


def test_a_zone_open_at_exit_ends_there_unfinished(record):
    zone = record(MARKED, "exits_in_zone").zones()["open"]
    assert zone["unfinished"] == 1
    assert zone["total_ns"] >= 200 * MS


def test_killing_the_whole_group_loses_at_most_the_last_second(start):
    process, trace = start(MARKED, "steady")
    read_counts_until(process, 50)
    time.sleep(1)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert not trace.info["complete"]
    assert "cut_short" in trace.warnings()
    assert trace.zone_counts()["tick"] >= 50


def test_a_killed_recording_has_names(start):
    process, trace = start(STACKS, "plain", 60_000)
    wait_until(lambda: "plain" in run(SONDE, "collapsed", trace.path).stdout)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert trace.total_ms("plain") > 0


def test_the_program_outlives_a_killed_recorder_and_is_left_in_peace(start):
    process, _ = start(MARKED, "floods_on_cue")
    assert process.stdout.readline() == "ready\n"
    process.kill()
    process.wait()
    print(file=process.stdin, flush=True)
    assert process.stdout.readline() == "flooded\n"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_ends_the_program_and_leaves_a_whole_trace(start, number, send):
    process, trace = start(MARKED, "steady")
    read_counts_until(process, 10)
    send(process.pid, number)
    process.communicate()
    assert process.returncode == -number
    assert trace.info["complete"]
    assert trace.zone_counts()["tick"] >= 10


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_the_program_gets_each_signal_once(start, number, send):
    process, _ = start(program("signals"), "counts", int(number))
    assert process.stdout.readline() == "ready\n"
    send(process.pid, number)
    assert process.communicate()[0] == "1\n"
    assert process.returncode == 0


def test_the_trace_is_closed_while_a_program_defies_sigterm(start):
    process, trace = start("sh", "-c", "trap '' TERM; echo ready; read line; exit 4")
    assert process.stdout.readline() == "ready\n"
    process.terminate()
    wait_until(lambda: Trace(trace.path).info["complete"])
    process.communicate("\n")
    assert process.returncode == 4


def test_a_duration_ends_the_program_and_its_children(record):
    script = f"trap '' TERM; \"{STACKS}\" plain 60000 & echo $! $$; wait"
    trace = record("sh", "-c", script, options=["-d", "500ms"])
    assert trace.info["complete"]
    assert trace.info["duration_ns"] >= 500 * MS
    assert trace.total_ms("plain") > 0
    wait_until(lambda: all(has_ended(pid) for pid in trace.result.stdout.split()))


def test_a_duration_ends_a_hang(record):
    trace = record(program("zones"), 1000, "hang", options=["-d", "1s"])
    assert sum(trace.zone_counts().values()) == 11_000


def test_a_program_that_ends_before_the_duration_keeps_its_status(record):
    assert record("sh", "-c", "exit 3", options=["-d", "1h"], status=3).info["complete"]


def test_keep_running_leaves_the_program(start):
    process, trace = start(MARKED, "floods_on_cue", options=["-d", "0.5", "--keep-running"])
    assert process.wait() == 0
    assert trace.info["complete"]
    print(file=process.stdin, flush=True)
    assert [process.stdout.readline() for _ in range(2)] == ["ready\n", "flooded\n"]


def test_a_file_size_limit_stops_the_recording_and_not_the_program(record):
    limited = ("bash", "-c", 'ulimit -f 200 && exec "$@"', "bash")
    script = f'sleep 0.5; "{MARKED}" distinct 300000 && echo survived'
    trace = record("sh", "-c", script, under=limited)
    assert trace.result.stdout == "survived\n"
    assert "File too large" in trace.result.stderr
    assert not trace.info["complete"]


def test_a_full_disk_stops_the_recording_and_not_the_program():
    Path("small").mkdir()
    private = ("unshare", "--map-root-user", "--mount", "sh", "-c")
    mount = "mount -t tmpfs -o size=64k tmpfs small"
    if run(*private, mount).returncode:
        pytest.skip("cannot mount a small file system in a namespace here")
    work = f'"{STACKS}" plain 500; "{MARKED}" distinct 300000; echo survived'
    result = run(*private, f"{mount}; \"{SONDE}\" -o small/t sh -c '{work}'; cp small/t t")
    assert result.stdout == "survived\n"
    assert "No space left on device" in result.stderr
    trace = Trace(Path("t"))
    assert not trace.info["complete"]
    assert trace.total_ms("plain") > 0
