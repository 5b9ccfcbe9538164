"""Types the commands of docs/commissioning.md into a shell, and awaits what the page shows."""

import os
import pty
import re
import select
import shutil
import signal
import subprocess
import time

import pytest

PATIENCE_S = 90
PAGE_PORT = "29536"


def steps_of(page):
    """Each command, with the lines that follow it."""
    blocks = re.findall(r"^```console\n(.*?)^```$", page.read_text(), re.M | re.S)
    parts = re.split(r"^\$ ", "".join(blocks), flags=re.M)[1:]
    return [(command, lines) for command, *lines in map(str.splitlines, parts)]


def pattern_of(line):
    """An event of `weft run` may come at any time, and say more than the page quotes."""
    event = re.fullmatch(r" *\d+\.\d{3}(  .*)", line)
    return re.escape(event[1]) + r".*\n" if event else re.escape(line) + r"\r\n"


class Shell:
    """Its output and that of its background jobs go to a terminal, as the reader's would."""

    def __init__(self, folder, programs):
        self.screen, terminal = pty.openpty()
        self.process = subprocess.Popen(
            ["bash", "--norc"],
            cwd=folder,
            env={**os.environ, "PATH": f"{programs}:{os.environ['PATH']}"},
            stdin=subprocess.PIPE,
            stdout=terminal,
            stderr=terminal,
            start_new_session=True,
        )
        os.close(terminal)
        self.port = "0"
        self.shown = ""

    def await_text(self, pattern, start=0):
        deadline = time.monotonic() + PATIENCE_S
        while not (found := re.compile(pattern).search(self.shown, start)):
            ready = select.select([self.screen], [], [], max(0, deadline - time.monotonic()))[0]
            assert ready, f"no {pattern} in:\n{self.shown}"
            self.shown += os.read(self.screen, 4096).decode()
        return found

    def type(self, command, lines):
        self.shown = ""
        typed = command.replace(PAGE_PORT, self.port)
        self.process.stdin.write(f'{typed}\necho "<status $?>"\n'.encode())
        self.process.stdin.flush()
        status = int(self.await_text(r"<status (\d+)>")[1])
        assert status == int(command.endswith("# exits with 1")), f"{command}\n{self.shown}"
        if "--socketcand" in command:
            self.port = self.await_text(r"listens on \S+:(\d+)\r\n")[1]
        position = 0
        for line in lines:
            pattern = pattern_of(line.replace(PAGE_PORT, self.port))
            position = self.await_text(pattern, position).end()


@pytest.fixture
def shell(weft, examples, tmp_path):
    shutil.copytree(examples, tmp_path / "docs" / "examples")
    opened = Shell(tmp_path, weft.path.parent)
    with opened.process:
        yield opened
        os.killpg(opened.process.pid, signal.SIGKILL)
    os.close(opened.screen)


def be_patient(network):
    """Lengthens the file's timeouts, since a machine that runs tests may stand still a while."""
    text = network.read_text().replace("master:\n", "master:\n  output_timeout: 10000\n")
    text = text.replace("axis: {", "axis: {feedback_timeout: 10000, ")
    network.write_text(text + "options: {heartbeat_multiplier: 10}\n")


def test_the_walk_moves_an_axis_and_replaces_a_drive(shell, examples, tmp_path):
    steps = steps_of(examples.parent / "commissioning.md")
    used = {command.split()[1] for command, _ in steps if command.startswith("weft ")}
    assert used >= {"scan", "axis", "backup", "restore", "diff"}
    for command, lines in steps:
        shell.type(command, lines)
        if command.startswith("grep "):
            be_patient(tmp_path / "machine.yml")
