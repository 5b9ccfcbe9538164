"""`weft dump`, on logs whose bytes are written out, and live."""

import csv
import json
import os
import random
import struct
import signal

import pytest


@pytest.fixture
def decode(weft):
    """Returns what the frames mean, without the time, bus and identifier of each line."""

    def run(frames, *options):
        log = "".join(f"(1.000000) can0 {frame}\n" for frame in frames.split())
        result = weft("dump", "-", *options, input=log)
        assert result.stderr == ""
        return [" ".join(line.split()[3:]) for line in result.stdout.splitlines()]

    return run


def test_each_service_is_named(decode):
    meanings = {
        "000#0105": "node 5 nmt start",
        "000#8200": "nmt reset-comm all",
        "080#": "sync",
        "080#07": "sync counter=7",
        "100#012E93026E01": "time 1985-01-01T12:00:00.001",
        "085#3081110102030405": 'node 5 emcy code=0x8130 "heartbeat or life guard error" '
        "register=0x11 01 02 03 04 05",
        "085#1023020000000000": 'node 5 emcy code=0x2310 "continuous over-current" '
        "register=0x02 00 00 00 00 00",
        "185#0102": "node 5 tpdo pdo=1 01 02",
        "57F#": "node 127 rpdo pdo=4",
        "285#R": "node 5 tpdo remote pdo=2",
        "705#00": "node 5 heartbeat boot-up",
        "705#R1": "node 5 guard remote",
        "705#FF": "node 5 heartbeat pre-operational toggle",
        "7E5#1107000000000000": "lss request set-node-id value=0x00000007",
        "20000040#0000000000000000": "error bus-off 00 00 00 00 00 00 00 00",
        "00000605#40": "unknown 40",
        "7FF##1AABB": "unknown fd AA BB",
        "000#01": "unknown 01",
        "600#00": "unknown 00",
    }
    assert decode(" ".join(meanings)) == list(meanings.values())


HELLO = 'size=11 value="hello world"'


@pytest.mark.parametrize(
    ("frames", "result"),
    [
        ("605#4000200100000000 585#4B002001E8030000", "read done 2000:01 size=2 value=1000"),
        ("605#2B002001E803 585#6000200100000000", "write done 2000:01 size=2 value=1000"),
        (
            "605#4000200100000000 585#4000200100000000 605#60 585#0068656C6C6F2077"
            " 605#70 585#176F726C64000000",
            f"read done 2000:01 {HELLO}",
        ),
        (
            "605#210020010B000000 585#60002001 605#0068656C6C6F2077 585#20"
            " 605#176F726C64000000 585#30",
            f"write done 2000:01 {HELLO}",
        ),
        (
            "605#C60020010B000000 585#A40020017F 605#0168656C6C6F2077 605#826F726C64000000"
            " 585#A2027F 605#CD0000 585#A1",
            f"write done 2000:01 {HELLO}",
        ),
        (  # The device misses the second segment, which is sent again.
            "605#C60020010B000000 585#A40020017F 605#0168656C6C6F2077 605#826F726C64000000"
            " 585#A2017F 605#816F726C64000000 585#A2017F 605#CD0000 585#A1",
            f"write done 2000:01 {HELLO}",
        ),
        (
            "605#A400200101 585#C4002001 605#A3 585#0168656C6C6F2077 605#A20101"
            " 585#816F726C64000000 605#A20101 585#CD0000 605#A1",
            f"read done 2000:01 {HELLO}",
        ),
        (  # The log misses the first segment.
            "605#C60020010B000000 585#A40020017F 605#826F726C64000000 585#A2027F 605#CD0000 585#A1",
            "write done 2000:01 size=11 incomplete",
        ),
        (
            "605#4000200100000000 585#410020010B000000 605#70 585#176F726C64000000",
            "read done 2000:01 size=4 incomplete",
        ),
        (
            "605#4000200100000000 585#8000200100000206",
            'read abort 2000:01 server code=0x06020000 "the object does not exist"',
        ),
    ],
)
def test_an_sdo_transfer_is_a_request_and_a_result(decode, frames, result):
    request, done = decode(frames)
    assert request.startswith(f"node 5 sdo {result.split()[0]} request 2000:01")
    assert done == f"node 5 sdo {result}"
    assert len(decode(frames, "--segments")) == len(frames.split())


def test_transfers_of_other_nodes_and_buses_are_kept_apart(weft):
    log = """\
a 605#4008100000000000
b 605#2F17100005000000
a 585#4108100002000000
a 586#4F00200007000000
b 585#6017100000000000
a 585#0B1B220000000000
a 585#0B1B220000000000
"""
    lines = weft.json("dump", "-", input=log)
    done = [(x["bus"], x["node"], x["object"], x["value"]) for x in lines if x["phase"] == "done"]
    assert done == [("a", 6, "2000:00", 7), ("b", 5, "1017:00", 5), ("a", 5, "1008:00", '\\x1B"')]
    assert lines[-1]["phase"] == "stray"


def test_the_network_file_gives_values_their_names_and_types(weft, decode, examples):
    network = ["--network", examples / "machine.yml"]
    frames = "182#370230F8FFFF 205#0F0001000000 182#37 186#37 582#42606000FF123456"
    assert decode(frames, *network) == [
        'node 2 tpdo pdo=1 Statusword=567 "Position actual value"=-2000',
        'node 5 rpdo pdo=1 Controlword=15 "Target position"=1',
        "node 2 tpdo pdo=1 too_short 37",
        "node 6 tpdo pdo=1 37",
        'node 2 sdo read done 6060:00 "Modes of operation" size=4 value=-1',
    ]
    assert weft.json("dump", "-", *network, input="(12.5) can0 182#370230F8FFFF") == [
        {
            "time": 12.5,
            "bus": "can0",
            "id": 0x182,
            "data": "370230F8FFFF",
            "node": 2,
            "service": "tpdo",
            "pdo": 1,
            "values": {"Statusword": 567, "Position actual value": -2000},
        }
    ]


def written(*writes, node=2):
    """Confirmed expedited writes, each given as (index, sub-index, size, value)."""
    frames = []
    for index, sub, size, value in writes:
        target = (index.to_bytes(2, "little") + bytes([sub])).hex()
        request = f"{0x33 - 4 * size:02X}{target}{value.to_bytes(4, 'little').hex()}"
        frames += [f"{0x600 + node:X}#{request}", f"{0x580 + node:X}#60{target}00000000"]
    return " ".join(frames)


REMAP = written(
    (0x1800, 1, 4, 0x80000182),
    (0x1A00, 0, 1, 0),
    (0x1A00, 1, 4, 0x60640020),
    (0x1A00, 0, 1, 1),
    (0x1800, 1, 4, 0x190),
)
SAVE = written((0x1010, 1, 4, 0x65766173))
RESTORE = written((0x1011, 1, 4, 0x64616F6C))
AS_PLANNED = ['node 2 tpdo pdo=1 Statusword=1 "Position actual value"=0', "node 16 tpdo pdo=1 07"]
REMAPPED = ["node 2 tpdo pdo=1 01 00 00 00 00 00", "node 2 tpdo pdo=1 too_short 07"]


@pytest.mark.parametrize(
    ("frames", "lines"),
    [
        (REMAP, REMAPPED),
        (f"{REMAP} 703#00", REMAPPED),
        (f"{REMAP} 702#00", AS_PLANNED),
        (f"{REMAP} {SAVE} 702#00", REMAPPED),
        (f"{REMAP} {SAVE} {RESTORE} 702#00", AS_PLANNED),
        ("602#2300180190010000 582#8000180130000906", AS_PLANNED),  # The node refuses.
        ("602#4000180100000000 582#4300180190010000", REMAPPED),  # A read shows it.
    ],
    ids=["written", "another restarts", "restarted", "saved", "restored", "refused", "read"],
)
def test_a_pdo_is_followed_to_its_new_identifier(decode, examples, frames, lines):
    network = "--network", examples / "machine.yml"
    assert decode(f"{frames} 182#010000000000 190#07", *network)[-2:] == lines


def test_values_are_named_by_the_mapping_that_the_log_has_written(decode, examples):
    def last(frames):
        return decode(frames, "--network", examples / "machine.yml")[-1]

    assert last(f"{REMAP} 190#30F8FFFF") == 'node 2 tpdo pdo=1 "Position actual value"=-2000'
    shorter = written((0x1A00, 0, 1, 1))
    assert last(f"{shorter} 182#3702") == "node 2 tpdo pdo=1 Statusword=567"
    enabled = written((0x1A01, 1, 4, 0x60410010), (0x1A01, 0, 1, 1), (0x1801, 1, 4, 0x333))
    assert last(f"{enabled} 333#0100") == "node 2 tpdo pdo=2 Statusword=1"
    for impossible in (0x1A00, 0, 1, 200), (0x1A00, 2, 4, 0x60640040), (0x1A00, 1, 4, 0):
        assert last(f"{written(impossible)} 182#3702") == "node 2 tpdo pdo=1 37 02"
    assert last(f"{written((0x1800, 1, 4, 0))} 000#0102") == "node 2 nmt start"


def test_remapping_is_followed_without_a_dictionary(decode):
    assert decode(f"{REMAP} 190#01000100")[-1] == "node 2 tpdo pdo=1 6064:00=65537"
    mapped = written((0x1601, 1, 4, 0x60400010), (0x1601, 0, 1, 1))
    assert decode(f"{mapped} 302#0F00AA")[-1] == "node 2 rpdo pdo=2 6040:00=15 AA"
    half_heard = written((0x1601, 2, 4, 0x60400010), (0x1601, 0, 1, 2))
    assert decode(f"{half_heard} 302#0F00AA")[-1] == "node 2 rpdo pdo=2 0F 00 AA"


def test_numbers_of_every_length_are_printed(decode):
    numbers = [0, 2**64 - 1, *(10**power + step for power in range(20) for step in (-1, 0, 2345))]
    mapped = written((0x1A00, 1, 4, 0x20000040), (0x1A00, 0, 1, 1))
    frames = " ".join(f"182#{number.to_bytes(8, 'little').hex()}" for number in numbers)
    assert [x.split("=")[-1] for x in decode(f"{mapped} {frames}")[4:]] == list(map(str, numbers))


def test_a_value_has_its_new_name_after_each_remapping(decode):
    steps = [f"{written((0x1A00, 1, 4, 0x20000008 | sub << 8))} 182#07" for sub in range(40)]
    lines = decode(" ".join([written((0x1A00, 0, 1, 1)), *steps]), "--service", "pdo")
    assert lines == [f"node 2 tpdo pdo=1 2000:{sub:02X}=7" for sub in range(40)]


def decode_as(decode, tmp_path, data_type, values):
    """What is shown for each of the values, given as bytes, of a PDO with one object."""
    entries = {"1800sub1": (7, 0x182), "1A00sub0": (5, 1), "2000": (data_type, 0)}
    entries["1A00sub1"] = 7, 0x20000000 | 8 * len(values[0])
    eds = "[DeviceInfo]\n[1800]\nObjectType=9\n[1A00]\nObjectType=9\n"
    for key, (kind, value) in entries.items():
        eds += f"[{key}]\nParameterName=v\nDataType={kind}\nAccessType=rw\nDefaultValue={value}\n"
    (tmp_path / "one.eds").write_text(eds)
    frames = " ".join(f"182#{value.hex()}" for value in values)
    return [x.split("=")[-1] for x in decode(frames, "--eds", tmp_path / "one.eds", "--nodes", 2)]


@pytest.mark.parametrize(("data_type", "size"), [(0x02, 1), (0x10, 3), (0x15, 8)])
def test_signed_numbers_are_printed_to_their_limits(decode, tmp_path, data_type, size):
    numbers = [-(1 << 8 * size - 1), -1, 0, (1 << 8 * size - 1) - 1]
    values = [number.to_bytes(size, "little", signed=True) for number in numbers]
    assert decode_as(decode, tmp_path, data_type, values) == list(map(str, numbers))


def test_a_real_has_the_fewest_digits_that_read_back(decode, tmp_path):
    dice = random.Random(1)
    numbers = [0.0, -0.0, 1e-4, 1.0001e-4, 0.5, 999999.94, 1e6, 99999.99, 100000, 3e38, 1e-40]
    numbers += [dice.choice([-1, 1]) * 10 ** dice.uniform(-5, 7) for _ in range(3000)]
    numbers += [round(number, dice.randrange(5)) for number in numbers]
    values = [struct.pack("<f", number) for number in numbers]
    forms = {v: [f"{struct.unpack('<f', v)[0]:.{n}g}" for n in range(6, 10)] for v in values}
    expected = [next(x for x in forms[v] if struct.pack("<f", float(x)) == v) for v in values]
    assert decode_as(decode, tmp_path, 0x08, values) == expected


def test_filters_choose_nodes_and_services(weft, decode):
    frames = "080# 000#0103 182#01 203#02 703#05 704#05 083#0010"
    assert decode(frames, "--nodes", "2,4-9") == [
        "node 2 tpdo pdo=1 01",
        "node 4 heartbeat operational",
    ]
    assert decode(frames, "--service", "PDO,sync") == [
        "sync",
        "node 2 tpdo pdo=1 01",
        "node 3 rpdo pdo=1 02",
    ]
    assert decode(frames, "--nodes", 3, "--service", "nmt") == ["node 3 nmt start"]
    assert "'sod'; choose from pdo, " in weft("dump", "-", "--service", "sdo,sod", status=2).stderr
    assert "--nodes" in weft("dump", "-", "--nodes", 128, status=2).stderr


def test_an_eds_names_the_values_of_its_nodes(decode, examples, tmp_path):
    named = 'tpdo pdo=1 Statusword=567 "Position actual value"=-2000'
    frames = "182#370230F8FFFF 1FF#370230F8FFFF"
    eds = (examples / "drive.eds").read_text()
    (tmp_path / "fixed.eds").write_text(eds.replace("$NODEID+0x180", "0x181"))
    for path in examples / "drive.eds", tmp_path / "fixed.eds":
        assert decode(frames, "--eds", path) == [f"node 2 {named}", f"node 127 {named}"]
    (tmp_path / "own.dcf").write_text(eds + "\n[DeviceComissioning]\nNodeID=2\n")
    raw = "node 127 tpdo pdo=1 37 02 30 F8 FF FF"
    assert decode(frames, "--eds", tmp_path / "own.dcf") == [f"node 2 {named}", raw]
    assert decode(frames, "--eds", tmp_path / "own.dcf", "--nodes", 127) == [f"node 127 {named}"]
    moved = decode(f"{REMAP} 190#30F8FFFF", "--eds", examples / "drive.eds", "--service", "pdo")
    assert moved == ['node 2 tpdo pdo=1 "Position actual value"=-2000']


def test_csv_has_a_row_for_each_value(weft, examples):
    log = "(1.5) can0 080#\n(2.5) can0 182#370230F8FFFF\n289#07"
    assert weft("dump", "-", "--csv", "--eds", examples / "drive.eds", input=log).stdout == (
        "time,bus,node,service,pdo,index,sub,name,value\n"
        '2.500000,"can0",2,tpdo,1,0x6041,0,"Statusword",567\n'
        '2.500000,"can0",2,tpdo,1,0x6064,0,"Position actual value",-2000\n'
        ',"",9,tpdo,2,,,"byte 0",7\n'
    )
    assert "--csv" in weft("dump", "-", "--csv", "--json", status=2).stderr


@pytest.mark.parametrize("text", ["=1+1", "+1", "-A1", "@SUM(A1)", '=A("x",1)'])
def test_text_in_csv_cannot_become_a_formula(weft, examples, tmp_path, text):
    eds = (examples / "drive.eds").read_text().replace("=Statusword", f"={text}")
    (tmp_path / "drive.eds").write_text(eds)
    log = f"a;{text} 182#370230F8FFFF"
    result = weft("dump", "-", "--csv", "--eds", tmp_path / "drive.eds", input=log)
    first, second = csv.DictReader(result.stdout.splitlines())
    assert (first["bus"], first["name"], second["value"]) == (f"a;'{text}", f"'{text}", "-2000")


def times(weft, stamps, *options, **more):
    log = "".join(f" ({stamp})  can0  702   [1]  05\n" for stamp in stamps)
    result = weft("dump", "-", "--json", *options, input=log, **more)
    return [json.loads(line)["time"] for line in result.stdout.splitlines()], result.stderr


def test_dates_are_local_time(weft):
    stamps = "2023-11-14 23:13:20.250000", "2023-11-14 23:14:00.000000", "2023-13-14 23:14:00.0"
    in_berlin = times(weft, stamps, env={**os.environ, "TZ": "CET-1"})
    assert in_berlin == ([1700000000.25, 1700000040, None], "")


def test_intervals_are_recognised_and_added_up(weft):
    stamps = ["000.000000", "001.000000"] + ["000.500000", "000.250000"] * 4
    sums = [0, 1, 1.5, 1.75, 2.25, 2.5, 3, 3.25, 3.75, 4]
    found, warning = times(weft, stamps)
    assert found == sums and "look like intervals, as from 'candump -td'" in warning
    assert times(weft, stamps[:3], "--intervals") == (sums[:3], "")
    slow = weft.start("dump", "-", "--json", stdin=-1)  # It has only one line at a time.
    for stamp in stamps:
        print(f" ({stamp})  can0  702   [1]  05", file=slow.stdin, flush=True)
        last = json.loads(slow.stdout.readline())
    assert last["time"] == 4 and "look like intervals" in slow.communicate()[1]
    assert "-td" in times(weft, ["000.200000", "000.100000"] * 5)[1]  # A steady cycle.
    swapped = [n ^ 1 for n in range(100)]  # Two interfaces, read out of order.
    assert times(weft, [f"{n}.0" for n in swapped]) == (swapped, "")
    assert times(weft, [f"{n % 50}.0" for n in range(250)])[1] == ""  # Five logs, joined.
    assert times(weft, ["1700000000.2", "1700000000.1"] * 9)[1] == ""


def test_each_bus_of_a_log_has_its_own_layout(weft, examples, tmp_path):
    node = f"node_id: 2, dcf: {examples}/drive.eds"
    remapped = "rpdo: {1: {cob_id: 0x333, mapping: [{index: 0x0005}, {index: 0x6060}]}}"
    (tmp_path / "two.yml").write_text(
        "buses:\n"
        f"  left: {{interface: can0, master: {{node_id: 1}}, nodes: {{a: {{{node}}}}}}}\n"
        f"  right: {{interface: can1, master: {{node_id: 1}},\n"
        f"    nodes: {{a: {{{node}, {remapped}}}}}}}\n"
    )
    log = "can0 333#01FF\ncan1 333#01FF\nright 333#0102\ncan2 333#01FF\n"
    result = weft("dump", "-", "--json", "--network", tmp_path / "two.yml", input=log)
    values = [json.loads(line).get("values") for line in result.stdout.splitlines()]
    name = "Modes of operation"
    assert values == [None, {name: -1}, {name: 2}, None]
    assert "no bus or interface 'can2'" in result.stderr


@pytest.mark.parametrize(
    "line",
    [
        "\ufeff(1.5) can0 705#05\r\n",
        "# a note\r(1.5) can0 705#05\r",
        "# a note\n\n(0000000001.500000) can0 705#05 R",
        " (1.500000)  can0  705   [1]  05                        '.'\n",
        " (1.500000)  can0  RX - -  705   [1]  05\n",
    ],
)
def test_every_form_that_candump_writes_is_read(weft, tmp_path, line):
    (tmp_path / "log").write_text(line, encoding="utf-8")
    result = weft("dump", "log", cwd=tmp_path)
    assert result.stdout == "1.500000 can0 705 node   5 heartbeat operational\n"
    assert result.stderr == ""


def test_a_bad_line_is_named_and_the_rest_decoded(weft):
    bad = ["705#0", "800#00", "705#000000000000000000", "can0 705 [2] 05", "x" * 70 + " 705#05"]
    result = weft("dump", "-", input="\n".join([*bad, "705#05"]))
    assert result.stdout == "- 705 node   5 heartbeat operational\n"
    assert [line.split(":")[3] for line in result.stderr.splitlines()] == list("12345")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"Time,ID,Data\n", "has no frames"),
        (b"\xff\xfe\x00\xdc7\x00", "cannot read"),  # UTF-16 with half a character.
        (b"\x1f\x8b\x08\x00", "compressed"),
        (b"705#05\0 706#05\n", "bad.log:1: the line is binary"),
        (b"x" * 70000, "over 65536 bytes"),
        (b"words\n" * 1001, "its first 1000 lines"),
        ("".join(f"can{n} 080#\n" for n in range(1025)).encode(), "limit of 1024 buses"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_log_is_refused(weft, tmp_path, content, words):
    (tmp_path / "bad.log").write_bytes(content)
    assert words in weft("dump", tmp_path / "bad.log", status=2).stderr


def test_missing_files_are_named(weft, tmp_path):
    assert "cannot read absent.log" in weft("dump", "absent.log", status=2, cwd=tmp_path).stderr
    assert "absent.yml" in weft("dump", "-", "--network", tmp_path / "absent.yml", status=2).stderr


def test_random_frames_give_one_json_object_each(weft, examples):
    dice = random.Random(1)
    ids = [0x000, 0x080, 0x082, 0x100, 0x182, 0x702, 0x7E5, *[0x582, 0x602] * 10]
    log = [f"{dice.choice(ids):03X}#{dice.randbytes(dice.randrange(9)).hex()}" for _ in range(9000)]
    options = ["--segments", "--network", examples / "machine.yml"]
    lines = weft.json("dump", "-", *options, input="\n".join(log))
    assert [f"{line['id']:03X}#{line['data'].lower()}" for line in lines] == log


def test_a_live_bus_is_shown_as_it_happens_and_nothing_is_sent(peer):
    process = peer.start("dump", "BUS", "--json")
    peer.send("705#7F")
    line = json.loads(process.stdout.readline())
    assert line["state"] == "pre-operational" and line["time"] > 0
    process.send_signal(signal.SIGINT)
    assert peer.finish()[0] == ""


def test_it_ends_with_its_descriptor_or_its_duration(weft, peer):
    process = peer.start("dump", "BUS")
    assert "listening" in process.stderr.readline()
    peer.send(*["080#"] * 200)
    peer.socket.close()
    assert process.stdout.read().count("sync") == 200 and process.wait(60) == 0
    assert weft("dump", "virtual:quiet", "--duration", 0.01).stdout == ""


def test_a_real_block_transfer_is_put_together(weft, simulate, tmp_path):
    bus = simulate(5)
    dump = weft.start("dump", bus, "--json")
    assert "listening" in dump.stderr.readline()
    data = random.Random(2).randbytes(3000)
    (tmp_path / "data").write_bytes(data)
    for args in [["write", "--input", tmp_path / "data"], ["read"]]:
        weft("sdo", args[0], bus, 5, 2001, *args[1:], "--block", "--timeout", 60000)
        request, done = (json.loads(dump.stdout.readline()) for _ in range(2))
        assert (request["transfer"], done["value"]) == (args[0], data.hex().upper())


def test_a_folder_is_not_taken_for_an_interface(weft, tmp_path):
    (tmp_path / "faults").mkdir()
    assert "faults is a folder" in weft("dump", "faults", cwd=tmp_path, status=2).stderr
