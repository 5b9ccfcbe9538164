"""python-can reads a recording."""

import socket
import struct

import can


def test_python_can_reads_every_kind_of_frame(weft, examples, tmp_path):
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    with ours, theirs:
        bus = f"fd:{theirs.fileno()}"
        arguments = ("run", examples / "machine.yml", "--bus", bus, "--record", tmp_path, "--json")
        run = weft.start(*arguments, pass_fds=[theirs.fileno()])
        ours.recv(16)
        ours.send(struct.pack("=IBB2x64s", 0x335, 12, 1, bytes(range(12))))
        for can_id, length in ((0x80001234, 2), (0x40000709, 1), (0x333, 0), (0x200000C0, 8)):
            ours.send(struct.pack("=IB3x8s", can_id, length, b"\x01\x02"))
        assert any("bus-off" in line for line in run.stdout)
        run.terminate()
        assert run.wait() == 0
    (recording,) = tmp_path.iterdir()
    with can.LogReader(recording) as reader:
        messages = list(reader)
    assert (messages[0].arbitration_id, messages[0].is_rx) == (0x701, False)
    fd, extended, remote, empty, error = (message for message in messages if message.is_rx)
    assert fd.is_fd and fd.bitrate_switch and fd.data == bytes(range(12)) and fd.channel == "line1"
    assert extended.is_extended_id and extended.data == b"\x01\x02"
    assert remote.is_remote_frame and remote.dlc == 1
    assert empty.dlc == 0 and error.is_error_frame
