"""`weft dump` against python-can's readers, on the same traffic in each format.

It needs python-can, which writes the files. The output is as that of `weft-bench --json`.
"""

import argparse
import functools
import json
import math
import os
import statistics
import struct
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import can

NETWORK = Path(__file__).resolve().parent.parent / "docs" / "examples" / "machine.yml"
DRIVES = range(2, 6)

# The last prints the trace's final frame only, so it shows the cost of reading and decoding.
OPTIONS = {"weft": [], "weft-json": ["--json"], "weft-reader": ["--service", "lss"]}


def cycles() -> Iterator[tuple[int, bytes]]:
    """The drives of machine.yml follow a path: a SYNC, four inputs, four outputs, heartbeats."""
    for cycle in range(1 << 31):
        yield 0x080, b""
        for base, word, lag in (0x180, 0x0237, 3), (0x200, 0x000F, 0):
            for node in DRIVES:
                position = int(500_000 * math.sin((cycle - lag) / (90 * node)))
                yield base + node, struct.pack("<Hi", word, position)
        if cycle % 10 == 0:
            yield from ((0x700 + node, b"\x05") for node in DRIVES)


def traffic(count: int) -> Iterator[can.Message]:
    for number, (identifier, data) in zip(range(count), cycles(), strict=False):
        last = number == count - 1
        yield can.Message(
            timestamp=1_700_000_000 + (number * 250 + number * number % 97) / 1e6,
            arbitration_id=0x7E5 if last else identifier,
            is_extended_id=False,
            data=bytes([4, 0, 0, 0, 0, 0, 0, 0]) if last else data,
            channel=0,
        )


def write_with_python_can(path: Path, messages: Iterable[can.Message]) -> None:
    with can.Logger(path) as writer:
        for message in messages:
            writer(message)


def write_ixxat(path: Path, messages: Iterable[can.Message]) -> None:
    with path.open("w") as file:
        file.write('"Time";"Identifier (hex)";"Format";"Flags";"Data (hex)"\n')
        for m in messages:
            minutes, seconds = divmod(m.timestamp % 3600, 60)
            clock = f"00:{minutes:02.0f}:{seconds:06.3f}"
            file.write(f'"{clock}";"{m.arbitration_id:X}";"Std";"";"{m.data.hex(" ")} "\n')


def write_pcap(path: Path, messages: Iterable[can.Message]) -> None:
    with path.open("wb") as file:
        file.write(struct.pack("<IHH8xII", 0xA1B2C3D4, 2, 4, 65535, 227))
        for m in messages:
            file.write(struct.pack("<IIII", *divmod(round(m.timestamp * 1e6), 10**6), 16, 16))
            file.write(struct.pack(">IB3x8s", m.arbitration_id, m.dlc, m.data))


def write_pcapng(path: Path, messages: Iterable[can.Message]) -> None:
    with path.open("wb") as file:
        file.write(struct.pack("<IIIHHqI", 0x0A0D0D0A, 28, 0x1A2B3C4D, 1, 0, -1, 28))
        file.write(struct.pack("<IIH2xII", 1, 20, 227, 65535, 20))
        for m in messages:
            stamp = divmod(round(m.timestamp * 1e6), 1 << 32)
            file.write(struct.pack("<7I", 6, 48, 0, *stamp, 16, 16))
            file.write(struct.pack(">IB3x8s", m.arbitration_id, m.dlc, m.data) + b"\x30\0\0\0")


WRITERS = dict.fromkeys(["log", "asc", "blf", "trc", "csv"], write_with_python_can)
WRITERS |= {"ixxat": write_ixxat, "pcap": write_pcap, "pcapng": write_pcapng}


def run_weft(weft: Path, path: Path, subject: str, count: int) -> float:
    """The command's CPU time from its start to its exit, with its output going into a pipe."""
    command = [str(weft), "dump", str(path), "--network", str(NETWORK), *OPTIONS[subject]]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        pieces = iter(functools.partial(process.stdout.read, 1 << 20), b"")
        lines = sum(piece.count(b"\n") for piece in pieces)
        _, status, usage = os.wait4(process.pid, 0)
    if status or lines != (1 if subject == "weft-reader" else count):
        raise SystemExit(f"{' '.join(command)} gave {lines} lines for {count} frames")
    return usage.ru_utime + usage.ru_stime


def run_python_can(path: Path, count: int) -> float:
    """The reading loop alone, without Python's start."""
    start = time.process_time()
    with can.LogReader(path) as reader:
        found = sum(1 for _ in reader)
    if found != count:
        raise SystemExit(f"python-can read {found} of the {count} frames of {path}")
    return time.process_time() - start


def measure(weft: Path, path: Path, count: int, runs: int) -> None:
    name = path.suffix[1:]
    WRITERS[name](path, traffic(count))
    subjects: dict[str, Callable[[], float]] = {
        subject: functools.partial(run_weft, weft, path, subject, count) for subject in OPTIONS
    }
    if WRITERS[name] is write_with_python_can:
        subjects["python-can"] = functools.partial(run_python_can, path, count)
    rounds = [{subject: run() for subject, run in subjects.items()} for _ in range(runs)]
    cpu_s = {subject: statistics.median(one[subject] for one in rounds) for subject in subjects}
    workload = "traces" if "python-can" in subjects else "traces-without-peer"
    for subject, seconds in cpu_s.items():
        ratios = {peer: cpu_s[peer] / seconds for peer in cpu_s.keys() - {subject, *OPTIONS}}
        row = {"workload": workload, "subject": subject, "format": name, "threads": 1, "buses": 0}
        figures = {"ops_per_s": count / seconds, "cpu_ns_per_op": seconds / count * 1e9}
        print(json.dumps(row | figures | {"times_better": ratios}), flush=True)
    path.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weft", type=Path, help="the command")
    parser.add_argument("formats", nargs="*", help=f"some of {', '.join(WRITERS)}")
    parser.add_argument("--frames", type=int, default=500_000)
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in options.formats or WRITERS:
            measure(options.weft, Path(folder) / f"trace.{name}", options.frames, options.runs)


if __name__ == "__main__":
    main()
