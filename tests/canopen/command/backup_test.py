"""`weft backup`, `restore` and `diff` on simulated devices, which the tests also ask themselves."""

import contextlib
import csv
import json
import os
import pty
import re
import resource
import select
import signal
import socket
import struct
import subprocess

import pytest

FRAME = struct.Struct("=IB3x8s")
FORMATS = {"UNSIGNED8": "B", "UNSIGNED16": "H", "UNSIGNED32": "I", "REAL32": "f"}
FORMATS |= {"INTEGER8": "b", "INTEGER16": "h", "INTEGER32": "i"}
UPLOAD = 0x40
PATIENCE_S = 60


def on_socket(end, command, *arguments):
    """The command line with the socket for "BUS", and as much patience as a busy machine needs."""
    patience = ["--timeout", 1000 * PATIENCE_S] if command != "sim" else []
    return [command, *patience, *(f"fd:{end.fileno()}" if w == "BUS" else w for w in arguments)]


class Line:
    """A bus with `weft sim` at one end. The test and the commands take turns at the other."""

    def __init__(self, weft, *arguments):
        self.weft = weft
        self.socket, far_end = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        with far_end:
            arguments = on_socket(far_end, "sim", *arguments, "--threads", 1)
            self.sim = weft.start(*arguments, pass_fds=[far_end.fileno()])
        while "simulating" not in (line := self.sim.stderr.readline()):
            assert line, "the simulation has ended"

    def close(self):
        self.sim.kill()
        self.socket.close()

    def run(self, *arguments, **options):
        arguments = on_socket(self.socket, *arguments)
        return self.weft(*arguments, pass_fds=[self.socket.fileno()], **options)

    def json(self, *arguments, **options):
        lines = self.run(*arguments, "--json", **options).stdout.splitlines()
        return [json.loads(line) for line in lines]

    def relay(self, *arguments, meddle=lambda *_: None, status=0):
        """Runs a command through us, and returns its stdout, its stderr and its orders.

        Orders are its NMT commands and expedited writes. `meddle` sees each SDO request's command,
        index and sub-index, and may return the frames that answer it in the node's place.
        """
        near, far_end = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        with far_end:
            arguments = on_socket(far_end, *arguments)
            self.command = self.weft.start(*arguments, pass_fds=[far_end.fileno()])
        orders = []
        with near, contextlib.suppress(ConnectionError):
            while ready := select.select([near, self.socket], [], [], PATIENCE_S)[0]:
                if near not in ready:
                    near.send(self.socket.recv(FRAME.size))
                    continue
                if not (frame := near.recv(FRAME.size)):
                    break
                identifier, _, data = FRAME.unpack(frame)
                command, index, sub, value = struct.unpack("<BHBI", data)
                if identifier == 0:
                    orders.append(f"nmt {data[:2].hex()}")
                elif command & 0xE2 == 0x22:
                    orders.append(f"{index:04X}:{sub:02X}={value:X}")
                answers = meddle(command, index, sub) if identifier else None
                for answer in answers or []:
                    near.send(answer)
                if answers is None:
                    self.socket.send(frame)
        out, err = self.command.communicate(timeout=PATIENCE_S)
        assert self.command.returncode == status, err
        return out, err, orders

    def ask(self, node, command, index, sub, data=b""):
        """An expedited transfer. The answer's four bytes, or None after an abort."""
        self.socket.settimeout(PATIENCE_S)
        head = struct.pack("<HB", index, sub)
        self.socket.send(FRAME.pack(0x600 + node, 8, bytes([command]) + head + data))
        while True:
            identifier, _, answer = FRAME.unpack(self.socket.recv(FRAME.size))
            if identifier == 0x580 + node and answer[1:4] == head:
                return None if answer[0] == 0x80 else answer[4:]

    def read(self, node, index, sub, form="I"):
        answer = self.ask(node, UPLOAD, index, sub)
        return answer and struct.unpack_from("<" + form, answer)[0]

    def write(self, node, index, sub, value, form="I"):
        data = struct.pack("<" + form, value)
        return self.ask(node, 0x23 | (4 - len(data)) << 2, index, sub, data) is not None


@pytest.fixture
def line(weft):
    lines = []

    def start(*arguments):
        lines.append(Line(weft, *arguments))
        return lines[-1]

    yield start
    for started in lines:
        started.close()


@pytest.fixture
def eds(examples, tmp_path, monkeypatch):
    """The example drive with a home offset and a vendor's objects, in the working folder."""
    monkeypatch.chdir(tmp_path)
    objects = [
        ("607C", "Home offset", 4, "rw", 0),
        ("2100", "Gain", 8, "rw", 1),
        ("2101", "Node-ID", 5, "rw", 0),
        ("2102", "Velocity mode setting value", 4, "rw", 0),
        ("2103", "Trace COB-ID", 7, "rw", "$NODEID+0x680"),
        ("2104", "Key", 7, "wo", 0),
        ("2105", "Current actual value", 3, "rw", 0),
    ]
    section = "[{}]\nParameterName={}\nDataType={}\nAccessType={}\nDefaultValue={}\n"
    added = "".join(section.format(*fields) for fields in objects)
    (tmp_path / "a.eds").write_text((examples / "drive.eds").read_text() + added)
    return tmp_path / "a.eds"


@pytest.fixture
def pair(line, eds):
    return line("BUS", eds, "--nodes", "5,9")


BACKUP = ("backup", "BUS", 5, "--eds", "a.eds", "--output", "a.dcf")
RESTORE = ("restore", "BUS", 9, "a.dcf")


def abort(node, index, sub, code):
    return [FRAME.pack(0x580 + node, 8, struct.pack("<BHBI", 0x80, index, sub, code))]


def stored(path):
    """The ParameterValues of a DCF, by section."""
    sections = re.findall(r"^\[(\w+)\]\n((?:\w.*\n)*)", path.read_text(), re.M)
    found = ((name, re.search(r"^ParameterValue=(.*)", keys, re.M)) for name, keys in sections)
    return {name: value[1] for name, value in found if value}


def edit(path, **values):
    """Gives sections of a DCF, as in _6040=15, a ParameterValue."""
    added = "".join(f"[{name[1:]}]\nParameterValue={value}\n" for name, value in values.items())
    path.write_text(path.read_text() + added)


def change_all(bus, entries):
    """Gives node 5's writable numbers, up to sub-index 6, a neighbouring value if it takes one."""
    changed = {}
    for entry in entries:
        index, sub, form = entry["index"], entry["sub"], FORMATS.get(entry["type"])
        is_order = 0x1F50 <= index <= 0x1F82 or index % 0x800 == 0x40
        if not form or not entry["access"].startswith("rw") or index < 0x1005 or is_order:
            continue
        if sub > 6 or (0x1400 <= index < 0x1C00 and (index & 0x200 or sub in (0, 4))):
            continue
        old = bus.read(5, index, sub, form)
        for new in () if old is None else (old + 1, old - 1):
            with contextlib.suppress(struct.error):
                if bus.write(5, index, sub, new, form):
                    changed[index, sub] = form
                    break
    return changed


def test_every_whole_device_is_copied_to_another_node_id(weft, line, shared, tmp_path):
    with (shared / "eds" / "EXPECTED.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    whole = [row for row in rows if not re.search("^refuse|^either|only$", row["verdict"])]
    assert len(whole) > 50
    dcf, arrived, passed = tmp_path / "a.dcf", 0, 0
    for path in [*(shared / "eds" / row["file"] for row in whole), shared / "xdd/vector-tms.xdd"]:
        bus = line("BUS", path, "--nodes", "5,9", "--factory")
        changed = change_all(bus, weft.json("eds", path)[0]["entries"])
        [backup] = bus.json("backup", "BUS", 5, "--eds", path, "--output", dcf)
        [restore] = bus.json("restore", "BUS", 9, dcf, status=None)
        assert restore["status"] != "failed", path
        assert bus.run("diff", "BUS", 9, dcf).stdout == "", path
        left = {e["object"]: e["reason"] for e in restore["passed_over"] + backup["unreadable"]}
        values = stored(dcf)
        for (index, sub), form in changed.items():
            is_stored = f"{index:04X}sub{sub:X}" in values or f"{index:04X}" in values
            reason = left.get(f"{index:04X}:{sub:02X}", "" if is_stored else "not stored")
            if reason:
                is_vital = index in (0x1017, 0x607C, 0x6081, 0x6083, 0x3202)
                assert not is_vital or re.search("ObjFlags|obj-flags", reason), (path, index)
                passed += 1
            else:
                assert bus.read(9, index, sub, form) == bus.read(5, index, sub, form), (path, index)
                arrived += 1
        bus.close()
    assert arrived > 5 * passed


def test_a_restore_writes_what_differs_in_the_legal_order(pair):
    for index, sub, value, form in [
        (0x607C, 0, -70, "i"),
        (0x1800, 1, 0x80000185, "I"),
        (0x1800, 3, 20, "H"),
        (0x1A00, 0, 0, "B"),
        (0x1A00, 1, 0x606C0020, "I"),
        (0x1A00, 0, 1, "B"),
        (0x1800, 1, 0x185, "I"),
        (0x1801, 1, 0x80000321, "I"),
        (0x1801, 2, 4, "B"),
        (0x1401, 1, 0x18A, "I"),
    ]:
        assert pair.write(5, index, sub, value, form)
    pair.run(*BACKUP)
    out, _, orders = pair.relay(*RESTORE, "--dry-run")
    assert "607C:00 (Home offset) 0 on the node, -70 in the file" in out
    assert orders == []
    out, _, orders = pair.relay(*RESTORE)
    assert " ".join(orders) == (
        "nmt 8009 607C:00=FFFFFFBA 1401:01=18A 1800:01=80000189 1800:03=14 1A00:00=0 "
        "1A00:01=606C0020 1A00:00=1 1800:01=189 1801:02=4 1801:01=80000321"
    )
    assert "node 9: 607C:00 (Home offset) changed from 0 to -70" in out
    assert "not saved; it is pre-operational" in out
    assert [pair.read(9, 0x1014, 0), pair.read(9, 0x2103, 0)] == [0x89, 0x689]
    assert pair.relay(*RESTORE)[2] == []
    assert pair.relay(*RESTORE, "--save")[2] == ["nmt 8009", "1010:01=65766173"]


def test_what_could_move_or_readdress_a_node_is_neither_stored_nor_written(pair, tmp_path):
    pair.run(*BACKUP)
    assert not {"6040", "607A", "60FF", "2102", "1010sub1"} & set(stored(tmp_path / "a.dcf"))
    edit(tmp_path / "a.dcf", _6040=15, _607A=9, _60FF=9, _2101=5, _2102=9, _2104=1, _2105=3)
    edit(tmp_path / "a.dcf", _1010sub1=0x65766173, _1011sub1=0x64616F6C, _1018sub4=77)
    assert pair.relay(*RESTORE, status=3)[2] == []
    assert pair.run("diff", "BUS", 9, "a.dcf").stdout == ""


def test_what_is_passed_over_is_named_if_it_differs(weft, pair, tmp_path):
    said = pair.run(*BACKUP).stdout
    assert "2102:00 (Velocity mode setting value) is left out" in said
    assert "2104:00" not in said and "1 could not be read" in said  # It is write-only.
    assert pair.run("diff", "BUS", 5, "a.dcf").stderr == ""
    (tmp_path / "b.dcf").write_text((tmp_path / "a.dcf").read_text())
    edit(tmp_path / "a.dcf", _2101=5, _6081=2, _1600sub1=0x60810020, _1600sub0=1)
    expected = [("2101:00", "address", 0, 5), ("6081:00", "setpoint", 1000, 2)]
    for command in (RESTORE, ("diff", "BUS", 9, "a.dcf"), ("diff", "b.dcf", "a.dcf")):
        status = int(command[1] == "b.dcf")
        [result] = pair.json(*command, status=status)
        ignored = [(d["object"], d["reason"], d["left"], d["right"]) for d in result["ignored"]]
        assert ignored == expected
        told = pair.run(*command, status=status).stderr
        assert "6081:00 (Profile velocity) is passed over (setpoint): 1000 " in told


@pytest.mark.parametrize(
    ("file", "outputs", "parameters"),
    [
        ("trinamic-tmcm1636.eds", ["2703:01"], ["2703:02"]),
        ("elmo-gold.dcf", ["22A0:00", "22A1:01"], ["22A1:03"]),
        ("nanotec-c5-e.eds", ["3250:04"], ["3210:01", "3240:01"]),
        ("maxon-epos4-50-5.eds", ["3182:01"], ["3001:01", "3001:02", "30A1:01"]),
    ],
)
def test_a_vendors_outputs_are_kept_in_a_backup_and_told_but_not_restored(
    weft, line, shared, tmp_path, file, outputs, parameters
):
    path, dcf = shared / "eds" / file, tmp_path / "a.dcf"
    bus = line("BUS", path, "--nodes", "5,9", "--factory")
    for entry in weft.json("eds", path)[0]["entries"]:
        if f"{entry['index']:04X}:{entry['sub']:02X}" in outputs + parameters:
            assert bus.write(5, entry["index"], entry["sub"], 3, FORMATS[entry["type"]])
    bus.run("backup", "BUS", 5, "--eds", path, "--output", dcf)
    [result] = bus.json("restore", "BUS", 9, dcf, status=3)
    assert result["status"] == "incomplete"
    assert [change["object"] for change in result["changed"]] == parameters
    told = [(d["object"], d["reason"], d["right"]) for d in result["ignored"]]
    assert told == [(output, "maybe-setpoint", 3) for output in outputs]
    again = bus.run("restore", "BUS", 9, dcf, status=3)
    assert again.stdout.endswith(f"; {len(outputs)} NOT restored\n")
    assert "the restore is incomplete" in again.stderr.splitlines()[-1]


@pytest.mark.parametrize(("preset", "told"), [(500, "6003:00"), (0, "6509:00")])
def test_an_encoder_is_not_preset_where_it_happens_to_stand(line, eds, tmp_path, preset, told):
    section = "[{}]\nParameterName={}\nDataType=7\nAccessType={}\nDefaultValue={}\n"
    objects = [("1000", "Type", "ro", 406), ("6003", "Vorgabe", "rw", 0), ("6004", "At", "ro", 0)]
    objects += [("6509", "Offset", "ro", 0), ("2000", "Start calibration", "rw", 0)]
    eds.write_text("".join(section.format(*fields) for fields in objects))
    bus = line("BUS", eds, "--nodes", "5,9")
    bus.run(*BACKUP)
    edit(tmp_path / "a.dcf", _6003=preset, _6509=77, _2000=1)
    _, err, orders = bus.relay(*RESTORE, status=3)
    assert orders == []
    assert re.search(f"{told} .* passed over .preset.*preset the device anew", err)
    node = "a: {node_id: 9, dcf: a.eds, parameters: {except: [0x2000, 0x6003, 0x6509]}}"
    (tmp_path / "m.yml").write_text("master: {node_id: 1}\n" + node)
    (tmp_path / "a.dcf").rename(tmp_path / "node-9.dcf")
    assert bus.relay("restore", "m.yml", ".", "--bus", "BUS")[2] == []


def test_a_parameter_that_is_named_like_a_setpoint_can_be_included(pair, tmp_path):
    node = "a: {node_id: 5, dcf: a.eds, parameters: {include: [0x2102, 0x607A]}}"
    (tmp_path / "m.yml").write_text("master: {node_id: 1}\n" + node)
    assert pair.write(5, 0x2102, 0, 7, "i")
    pair.run("backup", "m.yml", "--bus", "BUS", "--output", "all")
    assert pair.write(5, 0x2102, 0, 8, "i")
    edit(tmp_path / "all" / "node-5.dcf", _607A=9)  # A profile's setpoint stays one.
    assert pair.relay("restore", "m.yml", "all", "--bus", "BUS")[2] == ["nmt 8005", "2102:00=7"]


def test_a_mode_that_an_rpdo_maps_from_the_factory_is_restored(line, shared, tmp_path):
    path = shared / "eds" / "maxon-epos2.eds"
    bus = line("BUS", path, "--nodes", "5,9", "--factory")
    assert bus.write(5, 0x6060, 0, 3, "b")
    bus.run("backup", "BUS", 5, "--eds", path, "--output", tmp_path / "a.dcf")
    bus.run("restore", "BUS", 9, tmp_path / "a.dcf")
    assert bus.read(9, 0x6060, 0, "b") == 3


@pytest.mark.parametrize(
    ("command", "written", "status"),
    [(BACKUP, 0x1A00, 1), (BACKUP, 0x6040, 0), (RESTORE, 0x6040, 1)],
)
def test_another_clients_write_is_noticed(pair, command, written, status):
    pair.run(*BACKUP)
    node = command[2]

    def intrude(_command, index, sub):
        if index != 0x6081:
            return None
        write = FRAME.pack(0x600 + node, 8, struct.pack("<BHBI", 0x22, written, 0, 0))
        return [write, FRAME.pack(0x580 + node, 8, struct.pack("<BHBI", 0x43, index, sub, 1000))]

    _, err, orders = pair.relay(*command, meddle=intrude, status=status)
    assert (f"another SDO client has written its {written:04X}:00" in err) == bool(status)
    assert orders == []


def test_a_boot_behind_the_gateway_ends_a_backup(weft, eds):
    with socket.create_server("gateway", family=socket.AF_UNIX) as server:
        backup = weft.start("backup", 1, *BACKUP[2:], "--gateway", "unix:gateway")
        with server.accept()[0] as client, contextlib.suppress(ConnectionError):
            while request := client.recv(4096).decode():
                answer = "ERROR:0x06020000" if "read" in request else "OK"
                if "0x1018" in request:
                    answer = "54 46 45 57" if "0x1018 1" in request else "02 04 00 00"
                notice = "1 5 USER BOOT OK\r\n" if "0x1001" in request else ""
                client.sendall(f"{notice}{request.split()[0]} {answer}\r\n".encode())
    assert "been booted meanwhile" in backup.communicate(timeout=PATIENCE_S)[1]
    assert (backup.returncode, os.path.exists("a.dcf")) == (1, False)


def test_an_enabled_drive_is_refused_also_if_it_is_enabled_after_the_check(pair):
    assert pair.write(5, 0x6081, 0, 7)
    pair.run(*BACKUP)

    def enable(_command, index, _sub):
        if index == 0x6081:
            assert all(pair.write(9, 0x6040, 0, word, "H") for word in (6, 7, 15))

    for meddle in (enable, lambda *_: None):
        _, err, orders = pair.relay(*RESTORE, meddle=meddle, status=1)
        assert "its drive is enabled" in err
        assert orders == []


@pytest.mark.parametrize(
    ("values", "cause"),
    [({"_1018sub2": 7}, "1018:02"), ({"_1018sub1": 0}, "1018:01"), ({"_1000": 401}, "1000:00")],
)
def test_another_product_is_refused_before_any_write(pair, tmp_path, values, cause):
    pair.run(*BACKUP)
    edit(tmp_path / "a.dcf", _6081=7, **values)
    _, err, orders = pair.relay(*RESTORE, "--save", status=1)
    assert cause in err
    assert orders == []


def test_each_refused_value_is_named_the_rest_is_written_and_nothing_is_saved(pair, tmp_path):
    pair.run(*BACKUP)
    edit(tmp_path / "a.dcf", _1015=2, _2100=0.5, _6081=7, _1800sub5=9, _1801sub5=8, _1018sub3=2)

    def refuse(command, index, sub):
        is_refused = command != UPLOAD and (index, sub) in ((0x1015, 0), (0x2100, 0), (0x1800, 5))
        return abort(9, index, sub, 0x06090030) if is_refused else None

    out, err, orders = pair.relay(*RESTORE, "--save", "--json", meddle=refuse, status=1)
    assert re.findall(r"at (\w+:\w+)", err) == ["1015:00", "2100:00", "1800:05"]
    assert "its revision is 0x00010000" in err
    assert [change["object"] for change in json.loads(out)["changed"]] == ["6081:00", "1801:05"]
    assert not any(order.startswith("1010") for order in orders)
    assert pair.read(9, 0x1800, 1) == 0x189


def test_a_refused_default_is_called_one(pair):
    pair.run(*BACKUP)
    assert pair.write(9, 0x6081, 0, 7)
    refusal = {(0x23, 0x6081, 0): abort(9, 0x6081, 0, 0x06090032)}
    _, err, _ = pair.relay(*RESTORE, meddle=lambda *asked: refusal.get(asked), status=1)
    assert "that is its default" in err


def test_a_value_that_is_confirmed_and_not_kept_fails_the_restore(pair, tmp_path):
    pair.run(*BACKUP)
    edit(tmp_path / "a.dcf", _6081=7)
    taken = [FRAME.pack(0x589, 8, bytes.fromhex("60816000"))]
    _, err, _ = pair.relay(
        *RESTORE, meddle=lambda *asked: taken if asked == (0x23, 0x6081, 0) else None, status=1
    )
    assert "6081:00: expected 0x00000007, found 0x000003E8" in err


def test_what_cannot_be_read_is_listed_gets_no_value_and_replaces_none(pair, tmp_path):
    pair.run(*BACKUP)
    complete = (tmp_path / "a.dcf").read_text()
    pair.run("sdo", "write", "BUS", 5, "2000:00", "two\nlines", "--type", "vs")
    short = [FRAME.pack(0x585, 8, bytes.fromhex("4B7C60000100"))]
    answers = {0x6081: abort(5, 0x6081, 0, 0x08000022), 0x607C: short}
    out, err, _ = pair.relay(
        *("backup", "BUS", 5, "--eds", "a.dcf", "--output", "a.dcf", "--json"),
        meddle=lambda command, index, _: answers.get(index) if command == UPLOAD else None,
        status=1,
    )
    result = json.loads(out)
    listed = {entry["object"][:4]: entry.get("abort") for entry in result["unreadable"]}
    assert listed == {"2000": None, "2104": None, "607C": None, "6081": 0x08000022}
    assert (result["status"], result["file"]) == ("incomplete", "a.dcf.new")
    assert "3 of the values in a.dcf" in err and (tmp_path / "a.dcf").read_text() == complete
    assert not set(listed) & set(stored(tmp_path / "a.dcf.new"))
    assert stored(tmp_path / "a.dcf.new")["2100"] == "1"
    pair.run(*RESTORE[:3], "a.dcf.new")


@pytest.mark.parametrize(
    ("index", "code", "statuses"),
    [(0x6081, 0x08000022, [1, 1]), (0x6081, 0x06020000, [0, 1]), (0x6064, 0x08000022, [0, 0])],
    ids=["withheld", "lacking", "no parameter"],
)
def test_a_refusal_fails_a_backup_if_it_loses_a_parameter(pair, tmp_path, index, code, statuses):
    """The statuses are those without an earlier backup, and with a complete one."""
    refusal = {(UPLOAD, index, 0): abort(5, index, 0, code)}
    pair.relay(*BACKUP, meddle=lambda *asked: refusal.get(asked), status=statuses[0])
    assert f"{index:04X}" not in stored(tmp_path / "a.dcf")
    pair.run(*BACKUP)
    pair.relay(*BACKUP, meddle=lambda *asked: refusal.get(asked), status=statuses[1])
    assert stored(tmp_path / "a.dcf")["6081"] == "0x3E8"


@pytest.mark.parametrize(
    "fate", ["dies", "stops", "restarts", "withholds", signal.SIGINT, signal.SIGKILL]
)
def test_a_backup_that_does_not_finish_leaves_the_old_file(pair, tmp_path, fate):
    (tmp_path / "a.dcf").write_text("old")
    struck = []

    def strike(_command, index, sub):
        if fate == "withholds":
            return None if index in (0x1000, 0x1018) else abort(5, index, sub, 0x06020000)
        if index == 0x1800 and not struck:
            struck.append(index)
            if fate in ("restarts", "stops"):
                return [FRAME.pack(0x705, 1, b"\4" if fate == "stops" else b"")]
            if fate != "dies":
                pair.command.send_signal(fate)
        return [] if struck else None

    status = -fate if fate == signal.SIGKILL else 1
    timeout = ("--timeout", 1000) if fate in ("dies", "stops") else ()
    _, err, _ = pair.relay(*BACKUP, *timeout, meddle=strike, status=status)
    said = {"dies": "1800:00", "restarts": "restarted", "withholds": "none of its parameters"}
    said |= {"stops": "it is stopped", signal.SIGINT: "interrupted"}
    assert fate == signal.SIGKILL or said[fate] in err
    assert (tmp_path / "a.dcf").read_text() == "old"
    assert sorted(os.listdir()) == ["a.dcf", "a.eds"]


def test_a_full_disk_or_a_wrong_eds_leaves_the_old_file(pair, examples, tmp_path):
    (tmp_path / "a.dcf").write_text("old")
    full = pair.run(
        *BACKUP, status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999))
    )
    assert "cannot write a.dcf" in full.stderr
    assert "1018:02" in pair.run(*BACKUP, "--eds", examples / "servo.eds", status=1).stderr
    assert (tmp_path / "a.dcf").read_text() == "old"
    assert sorted(os.listdir()) == ["a.dcf", "a.eds"]


def test_an_interrupted_restore_says_so_and_can_be_run_again(pair, tmp_path):
    pair.run(*BACKUP)
    edit(tmp_path / "a.dcf", _1A00sub1=0x606C0020)

    def interrupt(command, index, sub):
        if (command, index, sub) == (0x23, 0x1A00, 1):
            pair.command.send_signal(signal.SIGINT)
            return []
        return None

    assert "may hold only a part" in pair.relay(*RESTORE, meddle=interrupt, status=1)[1]
    pair.run(*RESTORE)
    assert [pair.read(9, 0x1800, 1), pair.read(9, 0x1A00, 1)] == [0x189, 0x606C0020]


def test_diff_goes_by_type_and_node_id(weft, pair, examples, tmp_path):
    pair.run(*BACKUP)
    assert pair.write(9, 0x607C, 0, -1, "i")
    assert pair.write(9, 0x2100, 0, 0.25, "f")
    assert pair.write(9, 0x2105, 0, 4, "h")
    pair.run("sdo", "write", "BUS", 9, "2000:00", "left", "--type", "vs")
    pair.run("backup", "BUS", 9, "--eds", "a.eds", "--output", "b.dcf")
    expected = [("2000:00", "left", "unnamed axis"), ("2100:00", 0.25, 1), ("607C:00", -1, 0)]
    for operands in (("BUS", 9, "a.dcf"), ("BUS", 9, "a.eds"), ("b.dcf", "a.dcf")):
        [result] = pair.json("diff", *operands, status=1)
        assert [(d["object"], d["left"], d["right"]) for d in result["differences"]] == expected
    edit(tmp_path / "a.dcf", _607C="0xFFFFFFFF", _2100="2.5e-1", _2000="left")
    assert weft("diff", "a.dcf", "b.dcf").stdout == ""
    pair.run(*RESTORE[:2], 5, "b.dcf")
    assert pair.run("sdo", "read", "BUS", 5, "2000:00", "--type", "vs").stdout == "left\n"
    pair.run("diff", "BUS", 7, "a.dcf", "--timeout", 1, status=2)
    assert "2001" not in weft("diff", "a.eds", "a.dcf", status=1).stdout
    lacking = weft("diff", examples / "drive.eds", "a.eds", status=1).stdout
    assert "2100:00 (Gain) no such entry in the first file, 1 in the second" in lacking
    weft("diff", "a.dcf", "missing.dcf", status=2)
    assert "is no DCF" in pair.run(*RESTORE[:3], "a.eds", status=2).stderr


def test_a_terminal_gets_progress(pair):
    ours, theirs = pty.openpty()
    pair.run(*BACKUP, capture_output=False, stdout=subprocess.DEVNULL, stderr=theirs)
    assert b"reading node 5" in os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)


def test_a_machine_is_restored_only_if_every_node_passes(line, eds, tmp_path):
    network = "a: {node_id: 2-4, dcf: a.eds}\nb: {node_id: 7, dcf: a.eds, serial_number: %d}\n"
    (tmp_path / "m.yml").write_text("master: {node_id: 1}\n" + network % 2)
    bus = line("m.yml", "--bus", "BUS")
    assert bus.write(3, 0x6081, 0, 7)
    assert len(bus.json("backup", "m.yml", "--bus", "BUS", "--output", "all")) == 4
    assert bus.write(3, 0x6081, 0, 8)
    machine = ("m.yml", "all", "--bus", "BUS")
    assert "node 3: 6081:00" in bus.run("diff", *machine, status=1).stdout
    _, err, orders = bus.relay("restore", *machine, status=1)
    assert "node 7: identity check failed (status O)" in err
    assert orders == []
    assert bus.relay("restore", *machine, "--nodes", "2-4")[2] == ["nmt 8003", "6081:00=7"]
    bus.run("diff", *machine)
    os.rename("all", "20270102")
    assert "there is no all/node-2.dcf" in bus.run("diff", *machine, status=2).stderr
    bus.run("restore", "m.yml", "20270102", "--bus", "BUS", "--nodes", 3)


@pytest.mark.parametrize("connections", [1, 2])
def test_a_gateway_is_used_over_as_many_connections_as_it_takes(weft, eds, tmp_path, connections):
    """With two, node 2 gets no answer until node 3 has been asked. Then the gateway hangs up."""
    (tmp_path / "m.yml").write_text("master: {node_id: 1}\na: {node_id: 2-3, dcf: a.eds}\n")
    asked = set()
    with socket.create_server("gateway", family=socket.AF_UNIX) as server:
        backup = weft.start("backup", "m.yml", "--output", "all", "--gateway", "unix:gateway")
        clients = []
        while len(asked) < 2:
            [ready, *_] = select.select([server, *clients], [], [], PATIENCE_S)[0]
            if ready is server:
                clients.append(server.accept()[0])
                if len(clients) > connections:
                    clients.pop().close()
                continue
            sequence, _, *words = ready.recv(4096).decode().split()
            if "read" in words:
                asked.add(words[0])
            if "read" not in words or connections == 1:
                answer = "ERROR:0x05040000" if "read" in words else "OK"
                ready.sendall(f"1 2 EMCY 8130 11\r\n{sequence} {answer}\r\n".encode())
        for client in clients:
            client.close()
    assert asked == {"2", "3"}
    err = backup.communicate(timeout=PATIENCE_S)[1]
    assert ("node 2: identity check failed" if connections == 1 else "has gone") in err
    assert (backup.returncode, os.listdir("all")) == (1, [])


def test_what_a_running_master_has_set_up_is_left_to_it(weft, pair, tmp_path):
    (tmp_path / "m.yml").write_text(
        "master: {node_id: 1}\na: {node_id: 5, dcf: a.eds, sdo: [{index: 0x6081, value: 7}],\n"
        "  rpdo: {1: {transmission: 255, mapping: [{index: 0x6040}]}}}\n"
    )
    assert pair.write(5, 0x607C, 0, -70, "i")
    pair.run("backup", "m.yml", "--bus", "BUS", "--output", "all")
    gateway = ("--gateway", "unix:gateway")
    run = weft.start("run", "m.yml", "--simulate", "--json", *gateway)
    next(event for event in map(json.loads, run.stdout) if event["event"] == "ready")
    [alone] = weft.json("diff", 1, 5, "all/node-5.dcf", *gateway, status=1)
    differing = [entry["object"] for entry in alone["differences"]]
    assert differing == ["1400:02", "1600:00", "607C:00", "6081:00"]
    edit(tmp_path / "all" / "node-5.dcf", _1017=60000)
    [result] = weft.json("restore", "m.yml", "all", *gateway)
    assert [entry["object"] for entry in result["changed"]] == ["607C:00"]
    assert {"1016:01", "1017:00", "6081:00"} <= {entry["object"] for entry in result["ignored"]}
    weft("diff", "m.yml", "all", *gateway)


def test_two_slow_buses_through_the_gateway_of_their_master(weft, eds, tmp_path):
    (tmp_path / "m.yml").write_text(
        "buses:\n  left: &bus\n    master: {node_id: 1, baudrate: 250}\n"
        "    nodes: {a: {node_id: 5, dcf: a.eds}}\n  right: *bus\n"
    )
    gateway = ("--gateway", "unix:gateway")
    run = weft.start("run", "m.yml", "--simulate", "--json", *gateway)
    events = map(json.loads, run.stdout)
    for _ in range(2):
        next(event for event in events if event["event"] == "ready")
    weft("backup", "m.yml", "--output", "all", *gateway)
    dcf = tmp_path / "all" / "right-node-5.dcf"
    edit(dcf, _607C=-70, _2100=0.1, _2000='""', _2001="00FF10", _1800sub2=2)
    results = weft.json("diff", "m.yml", "all", *gateway, status=1)
    assert [(r["bus"], len(r["differences"])) for r in results] == [("left", 0), ("right", 5)]
    results = weft.json("restore", "m.yml", "all", *gateway)
    assert [result["pre_operational"] for result in results] == [False, True]
    weft("diff", 2, 5, dcf, *gateway)
    with socket.socket(socket.AF_UNIX) as client, client.makefile("r") as lines:
        client.settimeout(PATIENCE_S)
        client.connect("gateway")
        client.sendall(b"[1] 2 5 sim get 0x607C 0 i32\n[2] 1 5 sim get 0x607C 0 i32\n")
        answers = (line for line in lines if line.startswith("["))
        assert [next(answers), next(answers)] == ["[1] -70\n", "[2] 0\n"]
    assert "the networks are 1 to 2" in weft("diff", 3, 5, dcf, *gateway, status=2).stderr
    assert "no answer" in weft("restore", 1, 6, dcf, "--timeout", 1, *gateway, status=1).stderr
    run.terminate()
    assert not [event for event in events if event["event"] == "lost"]
    assert run.wait(PATIENCE_S) == 0
    assert "unix:gateway" in weft("restore", 1, 5, dcf, *gateway, status=1).stderr
