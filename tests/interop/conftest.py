"""A python-canopen network on one end of a socket pair; Weft gets the other as fd:N."""

import select
import socket
import struct

import can
import canopen
import pytest

FRAME = struct.Struct("=IB3x8s")  # struct can_frame
EXTENDED, REMOTE = 1 << 31, 1 << 30
PATIENCE_S = 60


class SocketBus(can.BusABC):
    def __init__(self, end):
        self.end = end
        super().__init__(channel="socket pair")

    def send(self, msg, timeout=None):
        flags = EXTENDED * msg.is_extended_id | REMOTE * msg.is_remote_frame
        self.end.send(FRAME.pack(msg.arbitration_id | flags, msg.dlc, bytes(msg.data)))

    def _recv_internal(self, timeout):
        if not select.select([self.end], [], [], timeout)[0]:
            return None, False
        can_id, length, data = FRAME.unpack(self.end.recv(FRAME.size))
        message = can.Message(
            arbitration_id=can_id & ~(EXTENDED | REMOTE),
            is_extended_id=bool(can_id & EXTENDED),
            is_remote_frame=bool(can_id & REMOTE),
            data=data[:length],
        )
        return message, False


@pytest.fixture
def network(monkeypatch):
    """Its `weft_fd` is the descriptor to pass on."""
    monkeypatch.setattr(canopen.sdo.SdoClient, "RESPONSE_TIMEOUT", PATIENCE_S)
    monkeypatch.setattr(canopen.lss.LssMaster, "RESPONSE_TIMEOUT", PATIENCE_S)
    monkeypatch.setattr(canopen.Network, "NOTIFIER_CYCLE", 0.05)
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    with ours, theirs, canopen.Network(SocketBus(ours)).connect() as connected:
        connected.weft_fd = theirs.fileno()
        yield connected
