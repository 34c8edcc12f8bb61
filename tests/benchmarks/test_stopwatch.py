import json
import os
import subprocess
import sys

import pytest

STOPWATCH = os.environ["STOPWATCH"]

# Holds 100 MB, and runs until it has used 0.2 s of CPU time.
HUNGRY = "import time\nheld = b'x' * 100_000_000\nwhile time.process_time() < 0.2: pass"


def test_a_recorder_is_not_charged_for_its_program(tmp_path):
    outer, inner = tmp_path / "outer", tmp_path / "inner"
    recorder = ["sh", "-c", '"$@"; true', "sh"]
    command = [STOPWATCH, outer, *recorder, STOPWATCH, inner, sys.executable, "-c", HUNGRY]
    subprocess.run(command, check=True)
    around, program = json.loads(outer.read_text()), json.loads(inner.read_text())
    assert program["peak_bytes"] > 100e6 > 20e6 > around["peak_bytes"]
    assert program["cpu_ns"] > 0.19e9 > around["cpu_ns"]
    assert around["start_ns"] < program["start_ns"] < program["end_ns"] < around["end_ns"]


@pytest.mark.parametrize(
    "command, status",
    [(["sh", "-c", "exit 3"], 3), (["sh", "-c", "kill -9 $$"], 137), (["/no/such/program"], 127)],
)
def test_a_failure_is_passed_on(tmp_path, command, status):
    assert subprocess.run([STOPWATCH, tmp_path / "report", *command]).returncode == status
