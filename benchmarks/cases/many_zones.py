"""50 million empty zones: losses, the recorder's memory, bytes on disk and the time to sum up."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from benchmarks.harness.bench import Bench, using
from benchmarks.harness.process import Recording, Usage
from benchmarks.harness.results import Row, Target, row
from benchmarks.harness.sonde import Sonde
from benchmarks.harness.stats import ratios
from benchmarks.harness.tracy import Tracy
from benchmarks.harness.workloads import ZoneLoop


@dataclass(frozen=True)
class Outcome:
    recording: Recording
    summary: Usage
    zones: int  # As many as the summary counts.


def with_sonde(sonde: Sonde, loop: ZoneLoop) -> Outcome:
    recording = sonde.record(loop.command("header"), cpu=False)
    usage, summary = sonde.summary(recording)
    return Outcome(recording, usage, sum(zone["count"] for zone in summary["zones"]))


def with_tracy(tracy: Tracy, loop: ZoneLoop) -> Outcome:
    recording = tracy.record(loop.command("tracy"))
    return Outcome(recording, *tracy.count_zones(recording))


def peak_bytes(outcome: Outcome) -> int:
    return outcome.recording.recorder.peak_bytes


def run(bench: Bench) -> Iterator[Row]:
    millions = 1 if bench.quick else 50
    loop, tenth = (ZoneLoop.of_at_least(millions * zones) for zones in (1_000_000, 100_000))
    name = f"{millions}M zones"
    ours, our_tenth, theirs, their_tenth = bench.interleave(
        6,
        lambda: with_sonde(bench.sonde, loop),
        lambda: with_sonde(bench.sonde, tenth),
        using(bench.tracy, lambda tracy: with_tracy(tracy, loop)),
        using(bench.tracy, lambda tracy: with_tracy(tracy, tenth)),
    )

    def each(
        measure: str, unit: str, part: Callable[[Outcome], float], target: Target | None
    ) -> Row:
        our_values, their_values = [*map(part, ours)], [*map(part, theirs)]
        return row(f"{name}: {measure}", unit, our_values, "Tracy", their_values, target)

    def lost(outcomes: list[Outcome]) -> list[int]:
        return [sum(abs(loop.zones - outcome.zones) for outcome in outcomes)] if outcomes else []

    yield row(
        f"{name}: lost, all runs", "count", lost(ours), "Tracy", lost(theirs), Target(at_most=0)
    )
    yield each("recorder's CPU time", "ns", lambda o: o.recording.recorder.cpu_ns, None)
    yield each("recorder's peak memory", "bytes", peak_bytes, Target(at_most=100e6))
    yield row(
        f"{name}: that peak over a tenth's",
        "ratio",
        ratios([*map(peak_bytes, ours)], [*map(peak_bytes, our_tenth)]),
        "Tracy",
        ratios([*map(peak_bytes, theirs)], [*map(peak_bytes, their_tenth)]),
        Target(at_most=1.1),
    )
    yield each(
        "on disk, each", "bytes", lambda o: o.recording.trace_bytes / loop.zones, Target(at_most=2)
    )
    yield each("summary", "ns", lambda o: o.summary.wall_ns, Target(at_most=1 / 3, of_peer=True))
    yield each("summary's peak memory", "bytes", lambda o: o.summary.peak_bytes, None)
