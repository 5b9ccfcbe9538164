"""Buses for the commands to work on: one end of a socket pair, or a simulation's server."""

import ctypes
import fcntl
import mmap
import os
import re
import socket
import struct
import termios
import time

import pytest

PATIENCE_S = 60
FRAME = struct.Struct("=IB3x8s")


class Peer:
    """The other end of an fd: bus. Frames are written as candump logs them, "605#40001000"."""

    def __init__(self, weft):
        self.weft = weft
        self.socket, self.far_end = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.socket.settimeout(PATIENCE_S)
        self.process = None

    def start(self, *args, **options):
        """Starts the command, with the bus's address in place of "BUS"."""
        fd = self.far_end.fileno()
        args = [f"fd:{fd}" if arg == "BUS" else arg for arg in args]
        self.process = self.weft.start(*args, pass_fds=[fd], **options)
        self.far_end.close()
        return self.process

    def send(self, *frames):
        for frame in frames:
            identifier, data = frame.split("#")
            self.socket.send(FRAME.pack(int(identifier, 16), len(data) // 2, bytes.fromhex(data)))

    def receive(self):
        """The next frame, or None once the command has ended."""
        message = self.socket.recv(FRAME.size)
        if not message:
            return None
        identifier, length, data = FRAME.unpack(message)
        return f"{identifier:03X}#{data[:length].hex().upper()}"

    def converse(self, *lines):
        """Each line is a frame that the command must send, then the frames that answer it."""
        for line in lines:
            expected, *answers = line.split()
            assert self.receive() == expected
            self.send(*answers)

    def finish(self, status=0):
        """Checks that nothing more is sent, and returns the command's stdout and stderr."""
        assert self.receive() is None
        out, err = self.process.communicate(timeout=PATIENCE_S)
        assert self.process.returncode == status, err
        return out, err


class Timekeeper(Peer):
    """A peer for commands that take silence for an answer: their time passes when it says so."""

    def __init__(self, weft, clock_file):
        super().__init__(weft)
        self.clock_file = clock_file
        clock_file.write_bytes(struct.pack("q", time.monotonic_ns()))
        with clock_file.open("r+b") as file:
            self.now_ns = ctypes.c_int64.from_buffer(mmap.mmap(file.fileno(), 0))

    def start(self, *args):
        library = self.weft.path.parent.parent / "tests" / "libheld-clock.so"
        assert library.exists(), "build the target held-clock"
        env = {
            **os.environ,
            "LD_PRELOAD": str(library),
            "HELD_CLOCK": str(self.clock_file),
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        }
        return super().start(*args, env=env)

    def let_pass(self, duration_ms):
        """Moves the command's clock on, once it has read all that was sent to it."""
        deadline = time.monotonic() + PATIENCE_S
        while any(fcntl.ioctl(self.socket, termios.TIOCOUTQ, bytes(4))):
            assert time.monotonic() < deadline, "the command does not read"
            time.sleep(0.001)
        self.now_ns.value += round(duration_ms * 1_000_000)


@pytest.fixture
def keeper(weft, tmp_path):
    end = Timekeeper(weft, tmp_path / "clock")
    with end.socket, end.far_end:
        yield end


@pytest.fixture
def drives(peer, examples):
    """Starts example drives with the given node-IDs, and returns the peer of their bus."""

    def start(nodes):
        process = peer.start("sim", "BUS", examples / "drive.eds", "--nodes", nodes)
        assert "simulating" in process.stderr.readline()
        return peer

    return start


@pytest.fixture
def peer(weft):
    end = Peer(weft)
    with end.socket, end.far_end:
        yield end


@pytest.fixture
def simulate(weft, examples):
    """Starts example drives with the given node-IDs, and returns their bus's address."""

    def start(nodes):
        process = weft.start(
            "sim", "virtual:rig", examples / "drive.eds", "--nodes", nodes, "--socketcand", 0
        )
        port, started = None, False
        while not (port and started):
            line = process.stderr.readline()
            assert line, "the simulation has ended"
            port = port or re.search(r"listens on (\S+)", line)
            started = started or "simulating" in line
        return f"socketcand://{port[1]}/rig"

    return start
