"""`weft lss`."""

import json
import signal

import pytest

RELEASE = "7E5#0400000000000000"
SELECT = [
    RELEASE,
    "7E5#40FB000000000000",
    "7E5#4102000000000000",
    "7E5#4203000000000000",
    "7E5#4304000000000000 7E4#4400000000000000",
]
SET = ["lss", "BUS", "set", "--address", "0xFB:2:3:4"]
INQUIRE = "7E5#5E00000000000000 7E4#5EFF000000000000"
PROBE, PROBE_ABORT, PROBE_MS = "607#4000100000000000", "607#8000100000000405", 250
SEARCH_MS = 5
TAKE_NODE_ID = "7E5#1107000000000000 7E4#1100000000000000"
ADDRESS = "0x000000FB:0x00000002:0x00000003:0x00000004"


def test_a_device_is_given_a_bit_rate_and_a_free_node_id_and_stores_them(keeper):
    keeper.start(*SET, "--node-id", 7, "--bit-rate", 500)
    keeper.converse(*SELECT, INQUIRE, PROBE)
    keeper.let_pass(PROBE_MS)
    keeper.converse(PROBE_ABORT, "7E5#1300020000000000 7E4#1300000000000000")
    keeper.converse(TAKE_NODE_ID, "7E5#1700000000000000 7E4#1700000000000000", RELEASE)
    out = f"{ADDRESS}: node-ID 7, 500 kbit/s after its next power-on, stored\n"
    assert keeper.finish() == (out, "")


def test_a_node_id_that_is_in_use_is_not_given(peer):
    peer.start(*SET, "--node-id", 7, "--timeout", 60000)
    peer.converse(*SELECT, INQUIRE, "607#4000100000000000 587#4300100000000000", RELEASE)
    assert "node-ID 7 is in use" in peer.finish(status=1)[1]


def test_a_node_id_that_is_in_use_leaves_no_bit_rate_for_the_next_store(peer):
    peer.start(*SET, "--node-id", 7, "--bit-rate", 500, "--timeout", 60000)
    peer.converse(*SELECT, INQUIRE, f"{PROBE} 587#4300100000000000", RELEASE)
    assert "node-ID 7 is in use" in peer.finish(status=1)[1]


def test_a_node_id_is_in_use_whatever_its_node_answers(peer):
    peer.start(*SET, "--node-id", 7, "--timeout", 60000)
    peer.converse(*SELECT, INQUIRE, f"{PROBE} 587#4100100008000000")
    assert peer.receive().startswith("607#80")
    peer.converse(RELEASE)
    assert "node-ID 7 is in use" in peer.finish(status=1)[1]


def test_no_node_id_is_given_after_an_interrupt(keeper):
    process = keeper.start(*SET, "--node-id", 7)
    keeper.converse(*SELECT, INQUIRE, PROBE)
    process.send_signal(signal.SIGINT)
    assert keeper.receive().startswith("607#80")
    keeper.converse(RELEASE)
    assert keeper.finish(status=1)[1] == "weft: interrupted\n"


def test_a_refusal_is_put_in_words_and_the_device_released(peer):
    peer.start(*SET, "--bit-rate", 800, "--timeout", 60000)
    peer.converse(*SELECT, "7E5#1300010000000000 7E4#1301000000000000", RELEASE)
    assert "refused to take the bit rate: it does not support that" in peer.finish(status=1)[1]


def test_an_interrupt_releases_the_device(peer):
    process = peer.start(*SET, "--bit-rate", 800, "--timeout", 60000)
    peer.converse(*SELECT, "7E5#1300010000000000")
    process.send_signal(signal.SIGINT)
    peer.converse(RELEASE)
    assert peer.finish(status=1)[1] == "weft: interrupted\n"


def answer_searches(keeper, serial_numbers):
    """Devices that match all but the serial number, and leave the search once they are found."""
    waiting = {serial: 0 for serial in serial_numbers}  # Which part each compares next.
    for frame in iter(keeper.receive, None):
        data = bytes.fromhex(frame[4:])
        assert data[0] in (0x04, 0x51), "a search changes nothing"
        value = int.from_bytes(data[1:5], "little")
        bit, part, following = data[5:]
        matching = [
            serial
            for serial, next_part in waiting.items()
            if bit == 0x80 or (next_part == part and (part < 3 or not (serial ^ value) >> bit))
        ]
        if data[0] == 0x51 and matching:
            keeper.send("7E4#4F00000000000000")
            waiting.update({serial: following for serial in matching})
            if bit == 0 and following < part:
                del waiting[matching[0]]
        if data[0] == 0x51:
            keeper.let_pass(SEARCH_MS)


def test_a_scan_finds_each_unconfigured_device(keeper):
    keeper.start(
        "lss", "BUS", "scan", "--address", "0xFB:2:3:0x1?", "--json", "--timeout", SEARCH_MS
    )
    answer_searches(keeper, [0x1B, 0x14])
    identity = {"vendor_id": 0xFB, "product_code": 2, "revision_number": 3}
    found = [json.loads(line) for line in keeper.finish()[0].splitlines()]
    assert found == [{**identity, "serial_number": serial} for serial in (0x14, 0x1B)]


def test_no_device_is_picked_from_several(keeper):
    keeper.start(
        "lss", "BUS", "set", "--address", "0xFB:2:3:0x?", "--node-id", 7, "--timeout", SEARCH_MS
    )
    answer_searches(keeper, [1, 2])
    assert "2 devices have no node-ID" in keeper.finish(status=1)[1]


def relay(keeper, device):
    """Carries frames between the command and an unconfigured device, until the command ends."""
    for frame in iter(keeper.receive, None):
        device.send(frame)
        if frame.startswith("7E5#51"):
            # It answers in order, so its answer to a later question shows that it was silent.
            device.send("7E5#4C00000000000000")
            keeper.send(*iter(device.receive, "7E4#5000000000000000"))
            keeper.let_pass(SEARCH_MS)
        elif frame[:6] in ("7E5#43", "7E5#5E", "7E5#11", "7E5#17"):
            keeper.send(device.receive())
        elif frame == PROBE:
            keeper.let_pass(PROBE_MS)


def test_a_simulated_device_is_found_and_comes_up_with_its_node_id(keeper, drives):
    device = drives(255)
    pattern = "0x57454654:0x402:0x10000:0x?"
    keeper.start("lss", "BUS", "set", "--address", pattern, "--node-id", 7, "--timeout", SEARCH_MS)
    relay(keeper, device)
    assert keeper.finish()[0].startswith("0x57454654:0x00000402:0x00010000:0x00000001: node-ID 7")
    device.converse("707#00 607#4000120100000000", "587#4300120107060000")


def test_an_empty_bus_is_an_empty_list_but_nothing_to_set(weft):
    assert weft("lss", "virtual:empty", "scan").stdout == ""
    assert "no device" in weft("lss", "virtual:empty", "set", "--node-id", 7, status=1).stderr


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["set"], "needs --node-id or --bit-rate"),
        (["set", "--node-id", 128], "1 to 127"),
        (["set", "--bit-rate", 500000], "(kbit/s)"),
        (["set", "--bit-rate", 500, "--no-store"], "only if it is stored"),
        (["scan", "--node-id", 5], "changes nothing"),
        (["scan", "--address", "1:2:3"], "VENDOR:PRODUCT:REVISION:SERIAL"),
        (["scan", "--address", "1:2:3:FB"], "not 'FB'"),
        (["find"], "'scan' or 'set'"),
    ],
)
def test_a_mistake_sends_nothing(peer, args, words):
    peer.start("lss", "BUS", *args)
    assert words in peer.finish(status=2)[1]
