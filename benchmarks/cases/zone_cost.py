"""What a zone costs the thread that marks it, with sonde.h and with NVTX, beside Tracy."""

from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks.harness import process
from benchmarks.harness.bench import Bench, using
from benchmarks.harness.process import Recording
from benchmarks.harness.results import Row, Target, row
from benchmarks.harness.workloads import ZoneLoop


@dataclass(frozen=True)
class Cost:
    loop_ns: int
    all_cpu_ns: int  # Of every thread in the program, and of the recorder.


def cost_of(recording: Recording) -> Cost:
    return Cost(int(recording.output), recording.program.cpu_ns + recording.recorder.cpu_ns)


def run(bench: Bench) -> Iterator[Row]:
    loop = ZoneLoop.of_at_least(200_000 if bench.quick else 10_000_000)

    def unrecorded(api: str) -> Cost:
        usage, output = process.measure(loop.command(api))
        return Cost(int(output), usage.cpu_ns)

    def with_sonde(api: str) -> Cost:
        recording = bench.sonde.record(loop.command(api), cpu=False)
        # A zone that is not recorded is cheap for the wrong reason.
        found = sum(zone["count"] for zone in bench.sonde.summary(recording)[1]["zones"])
        if found != loop.zones:
            raise process.CommandError(f"the {api} trace holds {found} of {loop.zones} zones")
        return cost_of(recording)

    bare, idle, header, nvtx, theirs = bench.interleave(
        11,
        lambda: unrecorded("none"),
        lambda: unrecorded("header"),
        lambda: with_sonde("header"),
        (lambda: with_sonde("nvtx")) if bench.has_nvtx else None,
        using(bench.tracy, lambda tracy: cost_of(tracy.record(loop.command("tracy")))),
    )

    def loop_ns(costs: list[Cost]) -> list[float]:
        return [(cost.loop_ns - base.loop_ns) / loop.zones for cost, base in zip(costs, bare)]

    def cpu_ns(costs: list[Cost]) -> list[float]:
        return [(cost.all_cpu_ns - base.all_cpu_ns) / loop.zones for cost, base in zip(costs, bare)]

    for name, ours, limit in (("sonde.h", header, 0.6), ("NVTX", nvtx, 1.0)):
        target = Target(at_most=limit, of_peer=True)
        yield row(f"{name} zone: cost", "ns", loop_ns(ours), "Tracy", loop_ns(theirs), target)
        yield row(f"{name} zone: CPU with recorder's", "ns", cpu_ns(ours), "Tracy", cpu_ns(theirs))
    yield row("sonde.h zone: cost when not recorded", "ns", loop_ns(idle))
