"""`weft lss`."""

import itertools
import json
import signal
import struct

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
SEARCH_MS, TWIN_MS = 5, 100
WAITS = {"51": 1, "5E": 2, "43": 2, "4C": 16}  # In SEARCH_MS, by command.
TAKE_NODE_ID = "7E5#1107000000000000 7E4#1100000000000000"
ADDRESS = "0x000000FB:0x00000002:0x00000003:0x00000004"


def select(keeper):
    keeper.converse(*SELECT)
    keeper.let_pass(TWIN_MS)
    keeper.converse(INQUIRE)
    keeper.let_pass(TWIN_MS)


def test_a_device_is_given_a_bit_rate_and_a_free_node_id_and_stores_them(keeper):
    keeper.start(*SET, "--node-id", 7, "--bit-rate", 500)
    select(keeper)
    keeper.converse(PROBE)
    keeper.let_pass(PROBE_MS)
    keeper.converse(PROBE_ABORT, "7E5#1300020000000000 7E4#1300000000000000")
    keeper.converse(TAKE_NODE_ID, "7E5#1700000000000000 7E4#1700000000000000", RELEASE, PROBE)
    keeper.let_pass(PROBE_MS)  # Like Lely's, it does not boot up before node 255 is reset.
    assert {keeper.receive(), keeper.receive()} == {PROBE_ABORT, "000#82FF"}
    keeper.converse(RELEASE)
    out = f"{ADDRESS}: node-ID 7, 500 kbit/s after its next power-on, stored\n"
    assert keeper.finish() == (out, "")


def test_a_node_id_that_is_in_use_is_not_given(keeper):
    keeper.start(*SET, "--node-id", 7)
    select(keeper)
    keeper.converse("607#4000100000000000 587#4300100000000000", RELEASE)
    assert "node-ID 7 is in use" in keeper.finish(status=1)[1]


def test_a_node_id_that_is_in_use_leaves_no_bit_rate_for_the_next_store(keeper):
    keeper.start(*SET, "--node-id", 7, "--bit-rate", 500)
    select(keeper)
    keeper.converse(f"{PROBE} 587#4300100000000000", RELEASE)
    assert "node-ID 7 is in use" in keeper.finish(status=1)[1]


def test_a_node_id_is_in_use_whatever_its_node_answers(keeper):
    keeper.start(*SET, "--node-id", 7)
    select(keeper)
    keeper.converse(f"{PROBE} 587#4100100008000000")
    assert keeper.receive().startswith("607#80")
    keeper.converse(RELEASE)
    assert "node-ID 7 is in use" in keeper.finish(status=1)[1]


def test_no_node_id_is_given_after_an_interrupt(keeper):
    process = keeper.start(*SET, "--node-id", 7)
    select(keeper)
    keeper.converse(PROBE)
    process.send_signal(signal.SIGINT)
    assert keeper.receive().startswith("607#80")
    keeper.converse(RELEASE)
    assert keeper.finish(status=1)[1] == "weft: interrupted\n"


def test_a_refusal_is_put_in_words_and_the_device_released(keeper):
    keeper.start(*SET, "--bit-rate", 800)
    select(keeper)
    keeper.converse("7E5#1300010000000000 7E4#1301000000000000", RELEASE)
    assert "refused to take the bit rate: it does not support that" in keeper.finish(status=1)[1]


def test_an_interrupt_releases_the_device(keeper):
    process = keeper.start(*SET, "--bit-rate", 800)
    select(keeper)
    keeper.converse("7E5#1300010000000000")
    process.send_signal(signal.SIGINT)
    keeper.converse(RELEASE)
    assert keeper.finish(status=1)[1] == "weft: interrupted\n"


class Device:
    """An LSS slave written from CiA 305, with serial number `serial`."""

    def __init__(self, serial, node_id=255, fastscan=True, identifies=True):
        self.address, self.node_id = [0xFB, 2, 3, serial], node_id
        self.fastscan, self.identifies = fastscan, identifies
        self.selected, self.matched, self.part = False, 0, 0

    def loses_release(self):
        return False

    def hear(self, data):
        """Returns its answer's first bytes, or None. Like Lely's, it is scanned with an ID too."""
        command, value = data[0], int.from_bytes(data[1:5], "little")
        if command == 0x04:
            self.selected = bool(value) or self.loses_release()
        elif command == 0x4C and self.identifies and self.node_id == 255:
            return b"\x50"
        elif self.selected:
            return self.configure(command, value)
        elif 0x40 <= command <= 0x43:
            before = self.matched if command > 0x40 else 0
            self.matched = before + (value == self.address[command - 0x40])
            self.selected = self.matched == 4
            return b"\x44" if self.selected else None
        elif command == 0x51 and self.fastscan:
            bit, part, following = data[5:]
            if bit == 0x80 or (part == self.part and not (self.address[part] ^ value) >> bit):
                self.part, self.selected = following, bit == 0 and following < part
                return b"\x4f"
        return None

    def configure(self, command, value):
        if command == 0x11:
            self.node_id = value
        if 0x5A <= command <= 0x5E:
            return bytes([command]) + struct.pack(
                "<I", [*self.address, self.node_id][command - 0x5A]
            )
        return bytes([command]) if command in (0x11, 0x17) else None


def play(keeper, *devices):
    """Plays devices until the command ends. Returns the frames that it has sent."""
    frames = []
    for frame in iter(keeper.receive, None):
        frames.append(frame)
        data = bytes.fromhex(frame[4:])
        heard = [device.hear(data) for device in devices] if frame.startswith("7E5") else []
        keeper.send(*("7E4#" + answer.ljust(8, b"\0").hex() for answer in heard if answer))
        asks_all = frame[4] == "5" and "7E5#0401000000000000" in frames[-6:]
        waits = 2 if asks_all else WAITS.get(frame[4:6], 0)
        keeper.let_pass(PROBE_MS if frame == PROBE else waits * SEARCH_MS)
    assert not any(device.selected for device in devices)
    return frames


def set_node_id(keeper, *devices, status=0):
    keeper.start(
        "lss",
        "BUS",
        "set",
        "--address",
        "0xFB:2:3:0x?",
        "--node-id",
        7,
        "--json",
        "--timeout",
        SEARCH_MS,
    )
    play(keeper, *devices)
    return keeper.finish(status)


def test_a_lone_device_needs_no_fastscan(keeper):
    device = Device(9, fastscan=False, identifies=False)
    outcome = json.loads(set_node_id(keeper, device)[0])
    assert (outcome["serial_number"], outcome["node"], outcome["stored"]) == (9, 7, True)
    assert device.node_id == 7


def test_a_running_device_that_answers_a_fastscan_is_passed_over(keeper):
    devices = Device(1, node_id=5), Device(2)
    set_node_id(keeper, *devices)
    assert [device.node_id for device in devices] == [5, 7]


def test_a_running_device_that_has_lost_its_release_keeps_its_node_id(keeper):
    """The search selects it twice, and it stays selected after the second time."""
    devices = Device(1), Device(2, node_id=5)
    losses = iter([False, True])
    devices[1].loses_release = lambda: devices[1].selected and next(losses, False)
    set_node_id(keeper, *devices)
    assert [device.node_id for device in devices] == [7, 5]


@pytest.mark.parametrize("lost", [0, 18], ids=["search", "selection"])
def test_a_fastscan_that_loses_a_frame_is_repeated(keeper, lost):
    device = Device(2)
    hear, scans = device.hear, itertools.count()
    device.hear = lambda data: None if data[0] == 0x51 and next(scans) == lost else hear(data)
    keeper.start(*SET[:-1], "0xFB:2:3:0x?", "--node-id", 7, "--timeout", SEARCH_MS)
    keeper.send("705#05")  # On a running machine only a fastscan finds it.
    device.identifies = False
    play(keeper, device)
    keeper.finish()
    assert device.node_id == 7


@pytest.mark.parametrize("serial", ["0x?", "4"])
def test_a_running_device_with_the_same_address_keeps_its_node_id(keeper, serial):
    devices = Device(4), Device(4, node_id=5, fastscan=False)
    keeper.start(*SET[:-1], f"0xFB:2:3:{serial}", "--node-id", 7, "--timeout", SEARCH_MS)
    play(keeper, *devices)
    keeper.finish()
    assert [device.node_id for device in devices] == [7, 5]


@pytest.mark.parametrize(
    ("devices", "words"),
    [
        ([(1,), (2,)], "2 devices have no node-ID"),
        ([(1,), (1,)], "several devices have the address"),
        ([(1,), (1, 5)], "several devices have the address"),
        ([(1, 255, False), (2, 255, False)], "several devices have LSS"),
        ([(1, 5, False), (2, 255, False)], "several devices have LSS"),
        ([(4, 5, False)], f"add --address {ADDRESS}"),
        ([(4, 5)], "no device without a node-ID"),
        ([(0x10, 255, False)], "no device without a node-ID"),
    ],
)
def test_no_device_is_renumbered_by_accident(keeper, devices, words):
    made = [Device(*device) for device in devices]
    before = [device.node_id for device in made]
    assert words in set_node_id(keeper, *made, status=1)[1]
    assert [device.node_id for device in made] == before


def test_a_running_machine_is_not_switched_to_configuration_mode(keeper):
    keeper.start("lss", "BUS", "set", "--node-id", 7, "--timeout", SEARCH_MS)
    keeper.send("705#05")
    assert "7E5#0401000000000000" not in play(keeper, Device(4, 5, fastscan=False))
    keeper.finish(status=1)


def test_a_scan_finds_each_unconfigured_device(keeper):
    keeper.start(
        "lss", "BUS", "scan", "--address", "0xFB:2:3:0x1?", "--json", "--timeout", SEARCH_MS
    )
    play(keeper, Device(0x1B), Device(0x14))
    identity = {"vendor_id": 0xFB, "product_code": 2, "revision_number": 3}
    found = [json.loads(line) for line in keeper.finish()[0].splitlines()]
    assert found == [{**identity, "serial_number": serial} for serial in (0x14, 0x1B)]


def relay(keeper, device):
    """Carries frames between the command and an unconfigured device, until the command ends."""
    has_stored = False
    for frame in iter(keeper.receive, None):
        assert not frame.startswith("000#")
        device.send(frame)
        if frame.startswith("7E5#4C"):
            keeper.send(device.receive())
            keeper.let_pass(WAITS["4C"] * SEARCH_MS)
        elif frame.startswith("7E5#51"):
            # It answers in order, so its answer to a later question shows that it was silent.
            device.send("7E5#4C00000000000000")
            keeper.send(*iter(device.receive, "7E4#5000000000000000"))
            keeper.let_pass(SEARCH_MS)
        elif frame[:6] in ("7E5#5E", "7E5#11", "7E5#17"):
            keeper.send(device.receive())
            keeper.let_pass(WAITS.get(frame[4:6], 0) * SEARCH_MS)
        elif frame == PROBE and has_stored:
            assert device.receive() == "707#00"
            keeper.send(device.receive())
        elif frame == PROBE:
            keeper.let_pass(PROBE_MS)
        has_stored = has_stored or frame.startswith("7E5#17")


def test_a_simulated_device_is_found_and_comes_up_with_its_node_id(keeper, drives):
    device = drives(255)
    pattern = "0x57454654:0x402:0x10000:0x?"
    keeper.start("lss", "BUS", "set", "--address", pattern, "--node-id", 7, "--timeout", SEARCH_MS)
    relay(keeper, device)
    assert keeper.finish()[0].startswith("0x57454654:0x00000402:0x00010000:0x00000001: node-ID 7")
    device.send("607#4000120100000000")
    device.converse("587#4300120107060000")


def test_a_simulated_spare_waits_for_a_node_id_and_has_its_own_serial_number(peer, examples):
    peer.start("sim", "BUS", examples / "drive.eds", "--nodes", "2-3", "--spare", 3)
    assert peer.receive() == "702#00"
    assert "simulating" in peer.process.stderr.readline()
    peer.send("7E5#4054464557000000", "7E5#4102040000000000", "7E5#4200000100000000")
    peer.send("7E5#432B230000000000")
    peer.converse("7E4#4400000000000000 7E5#1103000000000000", f"7E4#1100000000000000 {RELEASE}")
    peer.converse("703#00 603#4018100400000000", "583#431810042B230000")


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
