"""python-can writes traces, and `weft dump` finds in them what python-can reads back."""

import os
import random
import subprocess
import sys
from pathlib import Path

import can
import pytest


def messages(count):
    dice = random.Random(1)
    time = 1_700_000_000.125
    for _ in range(count):
        kind = dice.choice(["data"] * 5 + ["fd", "remote", "error"])
        extended = dice.random() < 0.3
        length = dice.choice([1, 8, 12, 16, 48, 64]) if kind == "fd" else dice.randrange(9)
        yield can.Message(
            timestamp=time,
            channel=dice.randrange(3),
            arbitration_id=dice.getrandbits(29 if extended else 11),
            is_extended_id=extended,
            is_remote_frame=kind == "remote",
            is_error_frame=kind == "error",
            is_fd=kind == "fd",
            bitrate_switch=kind == "fd" and dice.random() < 0.5,
            error_state_indicator=kind == "fd" and dice.random() < 0.5,
            is_rx=dice.random() < 0.5,
            dlc=length,
            data=None if kind == "remote" else dice.randbytes(length),
        )
        time += dice.randrange(1, 5000) / 1e6


@pytest.mark.parametrize(
    ("ending", "options"),
    [("log", {}), ("asc", {}), ("blf", {}), ("blf", {"compression_level": 0}), ("csv", {})]
    + [("trc", {})],
)
def test_every_frame_is_what_python_can_reads(weft, tmp_path, ending, options):
    path = tmp_path / f"trace.{ending}"
    written = list(messages(4000))  # A BLF then has several containers.
    if ending == "trc":  # python-can's writer has no way to write the others.
        written = [m for m in written if not (m.is_fd or m.is_remote_frame or m.is_error_frame)]
    with can.Logger(path, **options) as writer:
        for message in written:
            writer(message)
    with can.LogReader(path, relative_timestamp=False) as reader:
        expected = list(reader)
    # python-can has local time in ASC, as Vector does, but UTC in BLF and TRC.
    zone = {} if ending == "asc" else {"TZ": "CET-1"}
    lines = weft.json("dump", path, "--segments", env=os.environ | zone)
    assert len(lines) == len(expected) == len(written)
    for line, theirs, original in zip(lines, expected, written, strict=True):
        assert line["time"] == pytest.approx(theirs.timestamp, abs=2e-6)
        assert (line["service"] == "error") == theirs.is_error_frame
        if ending != "csv":
            assert line["bus"].removeprefix("can") == str(original.channel)
        if theirs.is_error_frame:
            continue
        is_fd = theirs.is_fd or len(theirs.data) > 8  # Its CSV has no flag for that.
        flags = [theirs.is_extended_id, theirs.is_remote_frame, is_fd]
        flags += [theirs.bitrate_switch, theirs.error_state_indicator]
        assert [key in line for key in ("extended", "remote", "fd", "brs", "esi")] == flags
        assert (line["id"], line["data"]) == (theirs.arbitration_id, theirs.data.hex().upper())


def test_the_benchmark_reads_every_frame_of_every_format(weft):
    script = Path(__file__).parents[2] / "bench" / "traces.py"
    command = [sys.executable, script, weft.path, "--frames", "500", "--runs", "1"]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert output.count('"subject": "weft"') == 8 and output.count('"subject": "python-can"') == 5
