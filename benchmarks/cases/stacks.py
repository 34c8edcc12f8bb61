"""How many of stockfish's stacks reach the thread's root, and how large the trace is."""

from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks.harness import workloads
from benchmarks.harness.bench import Bench, using
from benchmarks.harness.perf import Perf, reaches_root
from benchmarks.harness.process import Command
from benchmarks.harness.results import Row, Target, row
from benchmarks.harness.sonde import Sonde


@dataclass(frozen=True)
class Stacks:
    samples: int
    whole: int
    trace_bytes: int
    guessed: int = 0


def with_sonde(sonde: Sonde, program: Command) -> Stacks:
    recording = sonde.record(program)
    info = sonde.info(recording)
    whole = info["samples"] - info["cut_samples"]
    return Stacks(info["samples"], whole, recording.trace_bytes, info["guessed_samples"])


def with_perf(perf: Perf, program: Command) -> Stacks:
    recording = perf.record(program)
    stacks = perf.stacks(recording)
    return Stacks(len(stacks), sum(map(reaches_root, stacks)), recording.trace_bytes)


def run(bench: Bench) -> Iterator[Row]:
    program = workloads.stockfish(bench.quick)
    ours, theirs = bench.interleave(
        6,
        lambda: with_sonde(bench.sonde, program),
        using(bench.perf, lambda perf: with_perf(perf, program)),
    )
    yield row(
        "stockfish: samples",
        "count",
        [s.samples for s in ours],
        "perf",
        [s.samples for s in theirs],
    )
    yield row(
        "stockfish: stacks that reach the root",
        "percent",
        [100 * s.whole / s.samples for s in ours],
        "perf",
        [100 * s.whole / s.samples for s in theirs],
        Target(at_least=99),
    )
    guessed = sum(s.guessed for s in ours)
    yield row("stockfish: guessed stacks, all runs", "count", [guessed], target=Target(at_most=0))
    yield row(
        "stockfish: trace size",
        "bytes",
        [s.trace_bytes for s in ours],
        "perf",
        [s.trace_bytes for s in theirs],
        Target(at_most=1 / 50, of_peer=True),
    )
