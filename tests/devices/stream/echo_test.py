"""The echo server example under many connections, of which some do not read for a long time."""

import contextlib
import os
import random
import resource
import socket
from pathlib import Path

CONNECTIONS = 5000
SLOW_READERS = 50
FLOOD = random.Random(1).randbytes(1 << 20)
# Their echoes wait in the server, which must neither read on nor keep more than a chunk of each.
MAX_GROWTH_PER_SLOW_READER = 128 * 1024


def resident_bytes(process):
    return int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * resource.getpagesize()


def has_sanitizer(process):
    """Then most of its memory is the sanitizer's."""
    return "san.so" in Path(f"/proc/{process.pid}/maps").read_text()


def receive(connection, size):
    data = bytearray()
    while len(data) < size and (more := connection.recv(size - len(data))):
        data += more
    return data


def exchange(connections, seed):
    texts = [random.Random(seed + i).randbytes(1 + i % 700) for i in range(len(connections))]
    for connection, text in zip(connections, texts, strict=True):
        connection.sendall(text)
    for connection, text in zip(connections, texts, strict=True):
        assert receive(connection, len(text)) == text


def flood(connection, sent):
    """Sends FLOOD over and over until the connection is full, and returns the new total."""
    connection.setblocking(False)
    with contextlib.suppress(BlockingIOError):
        while True:
            sent += connection.send(memoryview(FLOOD)[sent % len(FLOOD) :])
            assert sent < 64 << 20, "the server reads without bound"
    connection.settimeout(60)
    return sent


def test_five_thousand_connections_with_slow_readers(program):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    server = program("example-echo_server").start("0")
    host, port = server.stdout.readline().split()[-1].split(":")
    with contextlib.ExitStack() as stack:

        def connect():
            connection = stack.enter_context(socket.socket())
            connection.settimeout(60)
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 65536)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1400)
            connection.connect((host, int(port)))
            return connection

        connections = [connect() for _ in range(CONNECTIONS)]
        exchange(connections, 0)
        assert len(os.listdir(f"/proc/{server.pid}/fd")) > CONNECTIONS
        before = resident_bytes(server)

        slow, quick = connections[:SLOW_READERS], connections[SLOW_READERS:]
        totals = [0] * SLOW_READERS
        while (more := list(map(flood, slow, totals))) != totals:
            totals = more
            exchange(quick[:100], 1)
        exchange(quick, 2)
        if not has_sanitizer(server):
            assert resident_bytes(server) - before < SLOW_READERS * MAX_GROWTH_PER_SLOW_READER

        for connection, total in zip(slow, totals, strict=True):
            connection.shutdown(socket.SHUT_WR)
            assert receive(connection, total + 1) == (FLOOD * (total // len(FLOOD) + 1))[:total]
    assert server.poll() is None
