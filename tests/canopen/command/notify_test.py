"""What `weft run` tells a service manager, whose socket the test plays."""

import ctypes
import os
import pty
import select
import shlex
import socket
import time
from pathlib import Path

import pytest

PTRACE_DETACH, PTRACE_SEIZE, PTRACE_INTERRUPT, WAIT_FOR_THREADS = 17, 0x4206, 0x4207, 0x40000000
WATCHDOG_S = 0.04


class Manager:
    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.bind(str(path))
        self.socket.settimeout(60)
        watchdog_us = str(int(WATCHDOG_S * 1e6))
        self.env = {**os.environ, "NOTIFY_SOCKET": str(path), "WATCHDOG_USEC": watchdog_us}

    def until(self, start):
        """The assignments up to the first that begins so."""
        told = []
        while not any(line.startswith(start) for line in told):
            told += self.socket.recv(4096).decode().splitlines()
        return told


@pytest.fixture
def manager(tmp_path_factory):
    manager = Manager(tmp_path_factory.mktemp("m") / "s")
    with manager.socket:
        yield manager


@pytest.fixture
def alone(peer, manager, examples, tmp_path):
    """Starts a master whose one node does not answer."""

    def start(master, node):
        (tmp_path / "n.yml").write_text(
            f'buses:\n  line:\n    master: {{node_id: 1, {master}}}\n'
            f"    nodes: {{drive: {{node_id: 2, dcf: {examples}/drive.eds, {node}}}}}\n"
        )
        return peer.start("run", tmp_path / "n.yml", "--bus", "BUS", env=manager.env)

    return start


def test_a_run_is_ready_once_its_nodes_run_and_says_when_it_stops(weft, manager, examples):
    run = weft.start("run", examples / "machine.yml", "--simulate", env=manager.env)
    told = manager.until("READY=1")
    assert not told[-2].startswith("STATUS=Starting") and "of 4 nodes operational" in told[-2]
    manager.until("WATCHDOG=1")
    run.terminate()
    assert "READY=1" not in manager.until("STOPPING=1")
    assert run.wait() == 0


def test_it_is_ready_without_an_optional_node_and_names_it(alone, manager):
    alone("sdo_timeout: 10", "")
    told = manager.until("READY=1")
    assert told[-2] == "STATUS=0 of 1 nodes operational; line node 2 has not booted"


def test_it_is_never_ready_without_a_mandatory_node(alone, manager):
    run = alone("sdo_timeout: 10, boot_time: 300", "mandatory: true")
    told = manager.until("STOPPING=1")
    assert "READY=1" not in told
    assert "STATUS=Starting: 0 of 1 nodes operational; line node 2 has not booted" in told
    assert run.wait() == 1


def test_a_link_that_is_down_is_told_and_is_no_reason_to_restart(alone, manager, peer):
    alone("sdo_timeout: 10", "")
    manager.until("READY=1")
    peer.socket.close()
    manager.until("STATUS=0 of 1 nodes operational; line is down")
    manager.until("WATCHDOG=1")


@pytest.fixture
def terminal(manager):
    """The descriptor for a command, and a function that reads until it has shown some text."""
    ours, theirs = pty.openpty()

    def until(text):
        seen = b""
        deadline = time.monotonic() + 60
        while text not in seen:
            assert time.monotonic() < deadline
            ready = select.select([ours, manager.socket], [], [], 1)[0]
            if ours in ready:
                seen += os.read(ours, 65536)
            if manager.socket in ready:  # A full socket would hold up the next snapshot.
                manager.socket.recv(4096)

    yield theirs, until
    os.close(ours)
    os.close(theirs)


def test_a_loop_that_hangs_starves_the_watchdog_and_is_recorded_and_shown(
    terminal, weft, manager, examples, tmp_path
):
    screen, until_shown = terminal
    options = ("--threads", 1, "--record", tmp_path, "--record-before", 60, "--record-after", 0.001)
    arguments = "run", examples / "machine.yml", "--simulate", "--watch", *options
    run = weft.start(*arguments, stdin=screen, stdout=screen, env={**manager.env, "TERM": "xterm"})
    manager.until("READY=1")
    until_shown(b"quits")
    names = Path(f"/proc/{run.pid}/task").glob("*/comm")
    (loop,) = (int(name.parent.name) for name in names if name.read_text() == "weft-0\n")

    def trace(request):
        assert ctypes.CDLL(None).ptrace(request, loop, None, None) == 0

    trace(PTRACE_SEIZE)
    try:
        trace(PTRACE_INTERRUPT)
        os.waitpid(loop, WAIT_FOR_THREADS)
        manager.socket.settimeout(5 * WATCHDOG_S)
        with pytest.raises(TimeoutError):
            for _ in range(1000):  # More than the socket can have held.
                manager.until("WATCHDOG=1")
        deadline = time.monotonic() + 60
        while not (recordings := list(tmp_path.glob("*Z_hang_*"))):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        assert " line1 702#00 " in recordings[0].read_text()
        until_shown(b"FROZEN")
    finally:
        trace(PTRACE_DETACH)
    manager.socket.settimeout(60)
    manager.until("WATCHDOG=1")


def test_the_example_unit_runs(weft, manager, examples, tmp_path):
    unit = (examples / "weft.service").read_text()
    command = unit.split("ExecStart=/usr/bin/weft")[1].splitlines()[0]
    paths = {"/etc/weft/network.yml": examples / "machine.yml", "/var/lib/weft": tmp_path}
    words = [paths.get(word, word) for word in shlex.split(command)]
    weft.start(*words, "--simulate", env=manager.env)
    manager.until("READY=1")
