"""Runs commands, and measures a recorder apart from the program that it records."""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"
PROGRAMS = BUILD / "benchmarks"
TIMEOUT_S = 900

Command = Sequence[str | Path]


class CommandError(Exception):
    pass


@dataclass(frozen=True)
class Usage:
    start_ns: int
    end_ns: int
    cpu_ns: int
    peak_bytes: int

    @property
    def wall_ns(self) -> int:
        return self.end_ns - self.start_ns


@dataclass(frozen=True)
class Recording:
    program: Usage
    recorder: Usage  # Its times span the program's; its CPU time and memory are its own.
    output: str  # The program's standard output.
    trace: Path  # The tool's next recording replaces it.
    trace_bytes: int


def run(command: Command) -> str:
    """The command's standard output. Nothing that it started in its group outlives the call."""
    words = [str(word) for word in command]
    # No tool may spend the time being measured on asking a server for symbols.
    environment = {**os.environ, "DEBUGINFOD_URLS": ""}
    # Files, unlike pipes, do not wake this process while the command runs.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        try:
            process = subprocess.Popen(
                words,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                env=environment,
                start_new_session=True,
            )
        except OSError as error:
            raise CommandError(f"cannot run {words[0]}: {error.strerror}") from error
        try:
            status = process.wait(TIMEOUT_S)
        except subprocess.TimeoutExpired as error:
            raise CommandError(f"{shlex.join(words)} ran for over {TIMEOUT_S} s") from error
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        output.seek(0)
        errors.seek(0)
        if status != 0:
            said = errors.read().decode(errors="replace").strip()[-1000:]
            raise CommandError(f"{said}\n  (status {status} from {shlex.join(words)})")
        return output.read().decode(errors="replace")


class Stopwatch:
    """Measures the one command that it wraps, wherever in a larger command that is run."""

    def __init__(self) -> None:
        self._report = tempfile.NamedTemporaryFile()

    def wrap(self, command: Command) -> Command:
        return [PROGRAMS / "stopwatch", self._report.name, *command]

    def read(self) -> Usage:
        with self._report:
            return Usage(**json.load(self._report))


def measure(command: Command) -> tuple[Usage, str]:
    """The command's usage and its standard output."""
    stopwatch = Stopwatch()
    output = run(stopwatch.wrap(command))
    return stopwatch.read(), output


def record(recorder: Command, program: Command, trace: Path) -> Recording:
    """Runs a recorder that takes its program as last arguments and writes `trace`."""
    trace.unlink(missing_ok=True)
    stopwatch = Stopwatch()
    usage, output = measure([*recorder, *stopwatch.wrap(program)])
    return Recording(stopwatch.read(), usage, output, trace, trace.stat().st_size)
