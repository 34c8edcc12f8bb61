"""Job control, through a real shell on a pseudo-terminal."""

import os
import pty
import re
import select
import signal
import time
from pathlib import Path

import pytest
from harness import SONDE, Trace, process_state, program, wait_until


class Shell:
    def __init__(self):
        self.pid, self.terminal = pty.fork()
        if self.pid == 0:
            environment = {**os.environ, "PS1": "prompt> ", "TERM": "dumb", "HISTFILE": ""}
            os.execvpe("bash", ["bash", "--norc", "--noprofile", "-i"], environment)
        self.unread = ""
        self.expect("prompt> ")

    def type(self, keys):
        os.write(self.terminal, keys.encode())

    def expect(self, pattern):
        deadline = time.monotonic() + 30
        while not (match := re.search(pattern, self.unread)):
            assert time.monotonic() < deadline, f"no {pattern!r} in {self.unread!r}"
            if select.select([self.terminal], [], [], 0.1)[0]:
                self.unread += os.read(self.terminal, 65536).decode(errors="replace")
        self.unread = self.unread[match.end() :]
        return match

    def status(self):
        self.expect("prompt> ")
        self.type("echo status=$?\n")
        return int(self.expect(r"status=(\d+)")[1])


@pytest.fixture
def shell():
    shell = Shell()
    yield shell
    os.kill(shell.pid, signal.SIGHUP)
    os.close(shell.terminal)
    os.waitpid(shell.pid, 0)


READER = """sh -c 'echo pid=$$; while read line; do echo "got $line"; done'"""


def test_ctrl_c_ends_the_program_with_a_whole_trace(shell):
    shell.type(f'"{SONDE}" -o t.sonde "{program("marked")}" steady\n')
    shell.expect(r"\n10\r")
    shell.type("\x03")
    assert shell.status() == 130
    assert Trace(Path("t.sonde")).info["complete"]


def test_a_program_that_handles_ctrl_c_gets_it_once_and_goes_on(shell):
    shell.type(f'"{SONDE}" --no-summary "{program("signals")}" counts 2\n')
    shell.expect("ready")
    shell.type("\x03")
    assert shell.expect(r"(\d+)\r\n")[1] == "1"
    assert shell.status() == 0


def test_ctrl_z_stops_the_job_and_fg_resumes_it(shell):
    shell.type(f'"{SONDE}" -o t.sonde {READER}\n')
    pid = shell.expect(r"pid=(\d+)")[1]
    for word in ("one", "two"):
        shell.type("\x1a")
        shell.expect("Stopped")
        assert process_state(pid) == "T"
        shell.type("fg\n")
        wait_until(lambda: process_state(pid) != "T")
        shell.type(f"{word}\n")
        shell.expect(f"got {word}")
    shell.type("\x04")
    assert shell.status() == 0
    assert Trace(Path("t.sonde")).info["complete"]


def test_a_program_that_suspends_itself_stops_the_job(shell):
    shell.type(f"'{SONDE}' --no-summary sh -c 'kill -TSTP $$; exit 7'\n")
    shell.expect(r"(?s)Stopped.*prompt> ")
    shell.type("fg\n")
    assert shell.status() == 7


def test_the_terminal_is_put_back_when_the_duration_ends_a_program(shell):
    shell.type(f"'{SONDE}' --no-summary -d 1s sh -c 'stty -opost; sleep 60'; stty -a\n")
    assert shell.expect(r"\s(-?)opost\s")[1] == ""


def test_a_background_job_stops_when_it_reads_the_terminal(shell):
    shell.type(f'set -b; "{SONDE}" --no-summary {READER} &\n')
    shell.expect("Stopped")
    shell.type("fg\nhello\n")
    shell.expect("got hello")


def test_an_interactive_shell_runs_under_sonde(shell):
    shell.type(f'PS1="inner> " "{SONDE}" -o t.sonde bash --norc -i\n')
    shell.expect(r"\ninner> ")
    shell.type(f"{READER}\n")
    shell.expect(r"pid=\d+")
    shell.type("\x03")
    shell.expect("inner> ")
    shell.type("exit 5\n")
    assert shell.status() == 5
