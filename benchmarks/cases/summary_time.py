"""The wait from the program's exit to the printed summary, beside `perf report`."""

from collections.abc import Iterator

from benchmarks.harness import workloads
from benchmarks.harness.bench import Bench, using
from benchmarks.harness.process import Command
from benchmarks.harness.results import Row, Target, row
from benchmarks.harness.sonde import Sonde


def wait_ns(sonde: Sonde, program: Command) -> int:
    recording = sonde.record(program, summary=True)
    return recording.recorder.end_ns - recording.program.end_ns


def compare(bench: Bench, name: str, program: Command) -> Row:
    ours, theirs = bench.interleave(
        7,
        lambda: wait_ns(bench.sonde, program),
        using(bench.perf, lambda perf: perf.report(perf.record(program)).wall_ns),
    )
    target = Target(at_most=1 / 4, of_peer=True)
    return row(f"{name}: exit to summary", "ns", ours, "perf report", theirs, target)


def run(bench: Bench) -> Iterator[Row]:
    yield compare(bench, "hot", workloads.hot(bench.quick))
    yield compare(bench, "stockfish", workloads.stockfish(bench.quick))
