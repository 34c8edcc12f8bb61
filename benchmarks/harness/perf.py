"""Linux's perf, unwinding with DWARF at sonde's default rate."""

import re
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness import process
from benchmarks.harness.process import Command, Recording, Usage

# glibc's functions at the bottom of a stack. Without libc6-dbg, perf cannot name a thread's.
ROOT_FUNCTION = re.compile(r"_start|__libc_start_main.*|start_thread|_*(GI___)?clone3?")


@dataclass(frozen=True)
class Perf:
    scratch: Path

    def record(self, program: Command) -> Recording:
        trace = self.scratch / "perf.data"
        options = ["--freq=1000", "--call-graph=dwarf", "--no-buildid-cache"]
        return process.record(["perf", "record", *options, "-o", trace, "--"], program, trace)

    def report(self, recording: Recording) -> Usage:
        return process.measure(["perf", "report", "--stdio", "-i", recording.trace])[0]

    def stacks(self, recording: Recording) -> list[list[str]]:
        """Each sample's function names, leaf first."""
        options = ["--fields=tid,ip,sym", "--no-inline", "--max-stack=4096"]
        text = process.run(["perf", "script", *options, "-i", recording.trace])
        samples = [sample for sample in text.split("\n\n") if sample.strip()]
        return [re.findall(r"(?m)^\t *[0-9a-f]+ (.*)$", sample) for sample in samples]


def reaches_root(stack: list[str]) -> bool:
    return any(ROOT_FUNCTION.fullmatch(name) for name in stack)
