"""`weft scan`."""

import itertools
import json
import re
import select
import struct

import pytest

ANSWERS = {
    "605#4000100000000000": "585#4300100092010200",
    "605#4018100100000000": "585#43181001FB000000",
    "605#4018100200000000": "585#8018100211000906",
    "605#4018100300000000": "585#8018100311000906",
    "605#4018100400000000": "585#43181004FFFFFFFF",
    "605#4008100000000000": "585#43081000411B9400",
}
TIMEOUT_MS = 100
WHO_WAITS = "7E5#4C00000000000000"


def paced(keeper, step_ms):
    """The frames that the command sends, while its time passes in steps of one turn or more."""
    while True:
        keeper.let_pass(step_ms)
        yield keeper.receive()
        while select.select([keeper.socket], [], [], 0)[0]:
            yield keeper.receive()


def begin_scan(keeper, *options, lss_answers=()):
    """Starts a scan, and lets its question whether a device waits for LSS time out."""
    keeper.start("scan", "BUS", *options)
    keeper.converse(WHO_WAITS)
    keeper.send(*lss_answers)
    keeper.let_pass(TIMEOUT_MS)


def end_scan(keeper):
    """Lets the absent nodes time out. Returns the frames that follow."""
    keeper.let_pass(2 * TIMEOUT_MS)
    return list(iter(keeper.receive, None))


def serve(keeper):
    """Node 5 answers, node 9 is stopped. Returns the output and the frames that were sent."""
    begin_scan(keeper, "--timeout", TIMEOUT_MS)
    sent = []
    frames = paced(keeper, 5)
    while sum(frame[4:6] == "40" for frame in sent) < 126 + len(ANSWERS):
        sent.append(frame := next(frames))
        if frame == "605#4000100000000000":
            keeper.send("709#04", "705#05")
        if frame in ANSWERS:
            keeper.send(ANSWERS[frame])
    sent += end_scan(keeper)
    return keeper.finish()[0], sent


@pytest.mark.parametrize(("options", "turn_ms"), [([], 4), (["--bit-rate", 250], 2)])
def test_it_asks_at_half_the_rate_of_the_wire(keeper, options, turn_ms):
    begin_scan(keeper, *options)
    start_ns = keeper.now_ns.value
    assert len({*itertools.islice(paced(keeper, turn_ms), 127)}) == 127
    assert 120 <= (keeper.now_ns.value - start_ns) / (turn_ms * 1e6) <= 128


def test_it_lists_who_answers_or_beats_and_only_reads(keeper):
    out, sent = serve(keeper)
    assert out.splitlines() == [
        "Node  State           Type       Vendor     Product    Revision   Serial     Name",
        "   5  operational     0x00020192 0x000000FB -          -          0xFFFFFFFF A\\x1B\\x94",
        "   9  stopped         -          -          -          -          -          -",
    ]
    assert {frame[:3] for frame in sent} == {f"{0x600 + node:X}" for node in range(1, 128)}
    assert {frame[4:6] for frame in sent} == {"40", "80"}


def test_a_full_bus_is_listed_as_json(keeper, drives):
    bus = drives("1-127")
    bus.converse(*(f"{0x700 + node:X}#00" for node in range(1, 128)))
    begin_scan(keeper, "--json", "--bit-rate", 1000, "--timeout", TIMEOUT_MS)
    exchanges = 127 * (len(ANSWERS) + 3)  # The name takes three segments.
    for frame in itertools.islice(paced(keeper, 1), exchanges):
        bus.send(frame)
        keeper.send(bus.receive())
    end_scan(keeper)
    out = keeper.finish()[0]
    assert [json.loads(line) for line in out.splitlines()] == [
        {
            "node": node,
            "state": "unknown",
            "device_type": 0x20192,
            "vendor_id": 0x57454654,
            "product_code": 0x402,
            "revision_number": 0x10000,
            "serial_number": 1,
            "name": "Weft example drive",
        }
        for node in range(1, 128)
    ]


def test_a_node_is_not_asked_during_another_clients_transfer(keeper):
    open_upload = ["605#4008100000000000", "585#4108100007000000"]
    begin_scan(keeper, "--timeout", TIMEOUT_MS, "--bit-rate", 1000, lss_answers=open_upload)
    asked = (frame[:3] for frame in paced(keeper, 1) if frame[4:6] == "40")
    assert "605" not in {*itertools.islice(asked, 126)}
    keeper.send("605#6000000000000000", "585#0141424344454647")
    keeper.let_pass(TIMEOUT_MS / 2)
    assert "605#4000100000000000" in iter(keeper.receive, None)


def test_an_empty_bus_gets_advice(weft):
    result = weft("scan", "virtual:empty", "--timeout", 10)
    assert result.stdout == "" and "no node answers" in result.stderr


class Device:
    """A scripted device with 1000, 1018 and a 1008 of four bytes at most, and with fastscan."""

    def __init__(self, node, vendor=7, product=1, revision=0, serial=1, name=b"", kind=401):
        self.node, self.address = node, (vendor, product, revision, serial)
        self.objects = {
            (0x1018, sub + 1): struct.pack("<I", n) for sub, n in enumerate(self.address)
        }
        self.objects |= {(0x1000, 0): struct.pack("<I", kind), (0x1008, 0): name}
        self.searchable, self.selected, self.part = node == 255, False, 0

    def upload(self, data):
        value = self.objects[struct.unpack_from("<HB", data, 1)]
        command = 0x43 | (4 - len(value)) << 2 if value else 0x80
        return bytes([command]) + data[1:4] + (value or b"\0\0\2\6")

    def lss(self, data):
        command, value, bit, part, following = struct.unpack("<BIBBB", data)
        if command == 0x04:
            self.selected = False
        elif command == 0x5E and self.selected:
            return bytes([0x5E, self.node])
        elif command == 0x43 and value == self.address[3]:
            self.selected = True
            return b"\x44"
        elif command == 0x51 and self.searchable and not self.selected:
            if bit == 0x80 or (part == self.part and not (value ^ self.address[part]) >> bit):
                self.selected, self.part = bit == 0 and following < part, following
                return b"\x4f"
        return None

    def answers(self, frame):
        identifier, data = int(frame[:3], 16), bytes.fromhex(frame[4:])
        if identifier == 0x600 + self.node and data[0] == 0x40:
            return [f"{0x580 + self.node:X}#{self.upload(data).hex():0<16}"]
        answer = self.lss(data) if identifier == 0x7E5 else None
        return [f"7E4#{answer.hex():0<16}"] if answer else []


def scan(keeper, devices, *options, status=0, repeated=None):
    """Scans scripted devices, of which CAN repeats the answer to `repeated`. Returns the output."""
    begin_scan(keeper, "--timeout", TIMEOUT_MS, "--bit-rate", 1000, *options)
    keeper.searches = 0
    questions = 127 + 5 * len({device.node for device in devices} - {255})
    frames = paced(keeper, 3)
    for _ in range(1 + bool(repeated)):
        while questions:
            frame = next(frames)
            questions -= frame[4:6] == "40"
            answers = [answer for device in devices for answer in device.answers(frame)]
            keeper.send(*answers * (2 if frame == repeated else 1))
        keeper.let_pass(2 * TIMEOUT_MS)
        questions = 6
    for frame in iter(keeper.receive, None):
        keeper.searches += frame.startswith("7E5#51")
        keeper.send(*(answer for device in devices for answer in device.answers(frame)))
        # A fastscan and an inquiry wait out their time; other frames only take their turn.
        waits = {"51": TIMEOUT_MS / 20, "5E": TIMEOUT_MS / 20, "4C": TIMEOUT_MS}
        keeper.let_pass(waits.get(frame[4:6], 0.75) if frame[:3] == "7E5" else 0)
    return keeper.finish(status)


def describe(path, vendor=7, product=1, revision=0, name="", kind=401, extra=""):
    values = {"1000": kind, "1018sub1": vendor, "1018sub2": product, "1018sub3": revision}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        f"[DeviceInfo]\nProductName={name}\n[1018]\nObjectType=9\n"
        + "".join(
            f"[{key}]\nDataType=7\nAccessType=ro\nDefaultValue={value}\n"
            for key, value in values.items()
        )
        + extra
    )


def test_a_device_that_waits_for_lss_is_mentioned(keeper):
    answers = ["7E4#5000000000000000"]
    begin_scan(keeper, "--timeout", TIMEOUT_MS, "--bit-rate", 1000, lss_answers=answers)
    frames = (frame for frame in paced(keeper, 3) if frame[4:6] == "40")
    assert len({*itertools.islice(frames, 127)}) == 127
    end_scan(keeper)
    assert "waits for a node-ID" in keeper.finish()[1]


def test_two_devices_on_one_node_id_are_told_from_a_repeated_frame(keeper):
    devices = [Device(5, serial=10), Device(5, serial=11), Device(6)]
    out, err = scan(keeper, devices, "--json", repeated="606#4018100100000000")
    assert [json.loads(line).get("duplicated") for line in out.splitlines()] == [True, None]
    assert "node-ID 5 is duplicated" in err and "0x0000000A and" in err and "0x0000000B;" in err


def test_each_node_gets_the_file_that_suits_it_best(keeper, tmp_path):
    describe(tmp_path / "a/newer.EDS", revision=0x10005)
    describe(tmp_path / "b/older.eds", revision=0x10001)
    describe(tmp_path / "b/second.eds", revision=0x20000)
    describe(tmp_path / "a/backup.dcf", product=2, revision=3)
    describe(tmp_path / "plain.eds", product=2)
    describe(tmp_path / "one.eds", product=3)
    describe(tmp_path / "two.eds", product=3)
    describe(tmp_path / "family.eds", product=0, name="Fam")
    modules = "[SupportedModules]\nNrOfEntries=1\n[M1ModuleInfo]\nProductName=DI\n"
    describe(tmp_path / "rack.eds", product=4, extra=modules)
    describe(tmp_path / "anonymous.eds", vendor=0, product=0)
    describe(tmp_path / ".trash/old.eds", vendor=8)
    (tmp_path / "broken.eds").write_text("<html>")
    (tmp_path / "manual.pdf").write_text("%PDF")
    (tmp_path / "b/loop").symlink_to(tmp_path)
    cases = [
        (Device(2, revision=0x10005), "a/newer.EDS", ""),
        (Device(3, revision=0x10004), "b/older.eds", "is for 0x00010001"),
        (Device(4, revision=0x20007), "b/second.eds", "is for 0x00020000"),
        (Device(5, product=2, revision=3), "plain.eds", ""),
        (Device(6, product=3), "one.eds", "two.eds fits as well"),
        (Device(7, product=9, name=b"Fam"), "family.eds", ""),
        (Device(8, product=9), None, "family.eds names no product"),
        (Device(9, product=2, kind=402), None, "for device type 0x00000191"),
        (Device(10, vendor=8), None, "no file is for vendor 0x00000008"),
        (Device(11, vendor=0, product=0), "anonymous.eds", "no identity either"),
        (Device(12, vendor=0, product=0, kind=0), None, "neither a vendor-ID"),
        (Device(13, product=4), "rack.eds", "is modular"),
    ]
    out, err = scan(keeper, [case[0] for case in cases], "--eds-dir", tmp_path, "--json")
    for line, (_, file, note) in zip(out.splitlines(), cases, strict=True):
        row = json.loads(line)
        assert (row["eds"], row["usable"]) == (file and str(tmp_path / file), bool(file))
        assert note in row["note"] if note else "note" not in row
    assert "broken.eds" in err and "manual" not in err and "node 10 is unmatched" in err


def test_the_network_file_runs_from_anywhere_whatever_the_names(keeper, weft, tmp_path, examples):
    folder = tmp_path / "site/v1: #\"ü\\\u2028'"
    value = "[2000]\nDataType=5\nAccessType=rw\nDefaultValue=1\nParameterValue=2\n"
    describe(folder / "- unit.dcf", revision=1, extra=value)
    (folder / "drive.eds").write_bytes((examples / "drive.eds").read_bytes())
    (tmp_path / "site/config").mkdir()
    devices = [
        Device(1, revision=2, name=b"\nx:\x85"),
        Device(2, 0x57454654, 0x402, 0x10000, name="\u2028[".encode(), kind=0x20192),
        *[Device(3, revision=1)] * 2,
        Device(127, vendor=9, name="\uffff".encode()),
    ]
    err = scan(keeper, devices, "--eds-dir", folder, "--output", tmp_path / "site/config/m.yml")[1]
    assert "with 2 of 4 devices" in err
    network = (tmp_path / "site").rename(tmp_path / "moved") / "config/m.yml"
    text = network.read_text()
    assert "node_id: 126  # 1 is taken" in text and "baudrate: 1000" in text
    assert "revision_number: 0x00000002" in text and "# io_127:" in text and "# io_3:" in text
    plan = weft("run", network, "--dry-run").stdout
    assert re.findall(r"\b(?:io|drive)_\d+", plan) == ["io_1", "drive_2"]
    assert "2000:00 = " not in plan
    network.write_text(re.sub(r"# (axis|lss):", r"\1:", text))
    assert "6040" in weft("run", network, "--dry-run").stdout


@pytest.mark.parametrize("edit", ["", "# mine\n"])
def test_a_network_file_is_replaced_only_if_it_is_unedited(keeper, weft, tmp_path, edit):
    describe(tmp_path / "a.eds")
    network = tmp_path / "m.yml"
    options = ["--eds-dir", tmp_path, "--output", network]
    scan(keeper, [Device(5)], *options)
    network.write_text(text := network.read_text() + edit)
    assert "dcf: a.eds\n" in text
    result = weft("scan", "virtual:empty", "--timeout", 1, *options, status=2 if edit else 1)
    assert ("has been edited" if edit else "would have no node") in result.stderr
    assert network.read_text() == text and len(list(tmp_path.glob("m.yml*"))) == 1


def test_a_waiting_device_is_identified_without_a_search_for_each_running_one(keeper, tmp_path):
    describe(tmp_path / "a.eds")
    devices = [Device(2, serial=2), Device(3, serial=3), Device(255, serial=0x1234)]
    devices[0].searchable = devices[1].searchable = True  # As Lely's are.
    out, err = scan(keeper, devices, "--eds-dir", tmp_path)
    assert out.splitlines()[3].split() == (
        "- unconfigured - 0x00000007 0x00000001 0x00000000 0x00001234 a.eds -".split()
    )
    assert "--address 0x00000007:0x00000001:0x00000000:0x00001234 --node-id" in err
    assert keeper.searches < 155 and not any(device.selected for device in devices)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--output", "m.yml"], "needs --eds-dir"),
        (["--eds-dir", "absent"], "cannot read the folder"),
        (["--eds-dir", "../../include"], "holds no EDS"),
        (["--eds-dir", ".", "--output", "machine.yml"], "is not from a scan"),
        (["--eds-dir", ".", "--output", "absent/m.yml"], "cannot write"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_sent(peer, examples, options, words):
    peer.start("scan", "BUS", *options, cwd=examples)
    assert words in peer.finish(status=2)[1]
