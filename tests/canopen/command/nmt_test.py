"""`weft nmt`."""

import json

import pytest


@pytest.mark.parametrize(
    ("node", "command", "frame"),
    [
        (5, "start", "000#0105"),
        (127, "stop", "000#027F"),
        ("0x10", "preop", "000#8010"),
        ("all", "reset", "000#8100"),
        (1, "reset-comm", "000#8201"),
        (0, "pre-op", "000#8000"),
        (5, "Pre-Operational", "000#8005"),
        (5, "operational", "000#0105"),
        (5, "reset_node", "000#8105"),
        (5, "reset comm", "000#8205"),
    ],
)
def test_it_sends_one_frame(peer, node, command, frame):
    peer.start("nmt", "BUS", node, *command.split())
    peer.converse(frame)
    assert peer.finish() == ("", "")


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ([128, "start"], "'all'"),
        ([5, "reset", 6], "too many"),
        ([5, "res"], "not 'res'"),
        ([5, "go"], "not 'go'"),
        ([5], "COMMAND is missing"),
    ],
)
def test_a_mistake_sends_nothing(peer, args, words):
    peer.start("nmt", "BUS", *args)
    assert words in peer.finish(status=2)[1]


def test_a_command_that_cannot_leave_is_a_failure(peer):
    peer.far_end.setblocking(False)
    with pytest.raises(BlockingIOError):
        while True:
            peer.far_end.send(bytes(16))
    process = peer.start("nmt", "BUS", 5, "start")
    assert process.wait(60) == 1
    assert "has not left" in process.stderr.read()
    assert set(iter(peer.receive, None)) == {"000#"}


def test_a_dead_link_is_a_failure(peer):
    peer.socket.close()
    process = peer.start("nmt", "BUS", 5, "start")
    assert process.wait(60) == 1
    assert "has gone" in process.stderr.read()


def test_the_frame_reaches_a_server_that_is_busy_sending(weft, simulate):
    bus = simulate("2-17")
    dump = weft.start("dump", bus)
    assert "listening" in dump.stderr.readline()
    for node in range(2, 18):
        weft("sdo", "write", bus, node, 1017, 1, "--type", "u16", "--timeout", 60000)
    for node in range(2, 18):
        weft("nmt", bus, node, "start")
        for count, line in enumerate(dump.stdout):
            assert count < 1_000_000, "the command was lost"
            if line.endswith(f" {node} heartbeat operational\n"):
                break
        else:
            pytest.fail("the dump has ended")


def test_a_running_master_sends_it_through_its_gateway(weft, examples, tmp_path):
    gateway = ["--gateway", f"unix:{tmp_path}/gateway"]
    master = weft.start("run", examples / "machine.yml", "--simulate", "--json", *gateway)
    events = map(json.loads, master.stdout)
    assert any(event["event"] == "ready" for event in events)
    assert "network 2" in weft("nmt", 2, 3, "stop", *gateway, status=1).stderr
    assert "network's number" in weft("nmt", "can0", 3, "stop", *gateway, status=2).stderr
    weft("nmt", 1, 3, "stop", *gateway)
    assert next(event["node"] for event in events if event.get("state") == "stopped") == 3
