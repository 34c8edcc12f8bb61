"""How much sampling at 1 kHz slows hot and stockfish, and what the recorder itself uses."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from benchmarks.harness import process, workloads
from benchmarks.harness.bench import Bench, using
from benchmarks.harness.process import Command, Recording
from benchmarks.harness.results import Row, Target, row
from benchmarks.harness.stats import ratios

TARGET = Target(at_most=1.03)


@dataclass(frozen=True)
class Cost:
    program_ns: int
    command_ns: int
    all_cpu_ns: int
    recorder_cpu_ns: int = 0
    recorder_peak_bytes: int = 0


def unrecorded_cost(program: Command) -> Cost:
    usage, _ = process.measure(program)
    return Cost(usage.wall_ns, usage.wall_ns, usage.cpu_ns)


def cost_of(recording: Recording) -> Cost:
    program, recorder = recording.program, recording.recorder
    all_cpu_ns = program.cpu_ns + recorder.cpu_ns
    return Cost(program.wall_ns, recorder.wall_ns, all_cpu_ns, recorder.cpu_ns, recorder.peak_bytes)


def compare(bench: Bench, name: str, program: Command) -> Iterator[Row]:
    process.run(program)  # Brings its files into the page cache.
    alone, ours, theirs = bench.interleave(
        21,
        lambda: unrecorded_cost(program),
        lambda: cost_of(bench.sonde.record(program)),
        using(bench.perf, lambda perf: cost_of(perf.record(program))),
    )

    def absolute(measure: str, unit: str, part: Callable[[Cost], int]) -> Row:
        return row(f"{name}: {measure}", unit, [*map(part, ours)], "perf", [*map(part, theirs)])

    def slowdown(measure: str, part: Callable[[Cost], int], target: Target | None) -> Row:
        our_ratios, their_ratios = (
            ratios([*map(part, costs)], [*map(part, alone)]) if costs else []
            for costs in (ours, theirs)
        )
        return row(f"{name}: {measure}", "ratio", our_ratios, "perf", their_ratios, target)

    yield slowdown("program's run time", lambda cost: cost.program_ns, TARGET)
    yield slowdown("whole command's time", lambda cost: cost.command_ns, TARGET)
    yield slowdown("CPU time with recorder's", lambda cost: cost.all_cpu_ns, None)
    yield absolute("recorder's CPU time", "ns", lambda cost: cost.recorder_cpu_ns)
    yield absolute("recorder's peak memory", "bytes", lambda cost: cost.recorder_peak_bytes)


def run(bench: Bench) -> Iterator[Row]:
    yield from compare(bench, "hot", workloads.hot(bench.quick))
    yield from compare(bench, "stockfish", workloads.stockfish(bench.quick))
