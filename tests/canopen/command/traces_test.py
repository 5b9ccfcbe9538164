"""`weft dump` on the traces of other tools."""

import csv
import io
import json
import os
import re
import struct

import pytest
import trace_files as files

START = 1_700_000_000


@pytest.fixture
def read(weft):
    """Pipes a trace in. Returns its frames as candump logs them, and the messages."""

    def run(content, status=0, zone="UTC"):
        content = content.encode() if isinstance(content, str) else content
        options = {"input": content, "text": False, "env": {**os.environ, "TZ": zone}}
        result = weft("dump", "-", "--json", "--segments", status=status, **options)
        return [logged(json.loads(x)) for x in result.stdout.splitlines()], result.stderr.decode()

    return run


def logged(line):
    error = line["service"] == "error"
    identifier = f"{line['id'] | error << 29:0{8 if 'extended' in line else 3}X}"
    flags = f"#{('brs' in line) + 2 * ('esi' in line)}" if "fd" in line else ""
    data = "R" if "remote" in line else line["data"]
    return line["time"], line["bus"], f"{identifier}#{flags}{data}"


def frames(start=START, buses=("can0", "can1"), brs=1):
    first, second = buses
    return [
        (start + 0.5, first, "182#3702"),
        (start + 1, second, "705#R"),
        (start + 1.25, first, "00000123#AB"),
        (start + 1.5, first, "20000080#"),
        (start + 2, first, f"300##{brs}000102030405060708090A0B"),
    ]


UNNAMED = frames(buses="--")
TEXTS = {
    "asc": (files.ASC, frames()),
    "trc": (files.TRC, frames()),
    "candump": (files.CANDUMP, frames()),
    "csv": (files.CSV, frames(0, "--", 0)),
    "ixxat": (files.IXXAT, frames(0, "--", 0)),
}
BINARIES = {
    "blf": (files.blf_in_pieces(10000), frames()),
    "blf, objects across containers": (files.blf_in_pieces(7), frames()),
    "blf, not compressed": (files.blf_in_pieces(101, compress=False), frames()),
    "blf, no containers": (files.blf(files.BLF_OBJECTS), frames()),
    "pcap": (files.pcap(), UNNAMED),
    "pcap, big-endian, ns": (files.pcap(order=">", nanoseconds=True), UNNAMED),
    "cooked": (files.pcap(files.COOKED), UNNAMED),
    "cooked, big-endian": (files.pcap(files.COOKED, ">"), UNNAMED),
    "cooked 2": (files.pcap(files.COOKED_2), frames(buses=("if3", "if4"))),
    "cooked 2, big-endian": (files.pcap(files.COOKED_2, ">"), frames(buses=("if3", "if4"))),
    "pcapng": (files.pcapng(), frames()),
    "pcapng, cooked, big-endian": (files.pcapng(files.COOKED, ">"), frames()),
    "pcapng, no names": (files.pcapng(names=(b"", b"")), frames(buses=("if0", "if1"))),
}
ALL = TEXTS | BINARIES


@pytest.mark.parametrize("name", ALL)
def test_every_format_gives_the_same_frames(read, name):
    content, expected = ALL[name]
    assert read(content) == (expected, "")


@pytest.mark.parametrize("name", TEXTS)
def test_a_text_is_read_however_it_was_saved(read, name):
    text, expected = TEXTS[name]
    for saved in "\ufeff" + text.replace("\n", "\r\n"), text.replace("\n", "\r"), text.rstrip():
        found, messages = read(saved)
        assert found == expected and (messages == "" or saved == files.CANDUMP.rstrip())
    commas = re.sub(r"(?<=\d)\.(?=\d)", ",", text.replace(",", ";") if name == "csv" else text)
    assert read(commas) == (expected, "")
    for encoding in "utf-16-le", "utf-16-be":
        assert read(("\ufeff" + text.replace("\n", "\r\n")).encode(encoding)) == (expected, "")


@pytest.mark.parametrize("quoting", [csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_spreadsheet_may_quote_move_and_add_columns(read, quoting, delimiter):
    saved = io.StringIO()
    writer = csv.writer(saved, quoting=quoting, delimiter=delimiter)
    for time, *middle, data in csv.reader(files.CSV.splitlines()):
        writer.writerow([data, 'a "note", here', time.replace(".", ","), *middle[::-1], "x"])
    assert read(saved.getvalue()) == (TEXTS["csv"][1], "")


@pytest.mark.parametrize("name", ["asc", "trc", "blf"])
def test_a_date_is_local_time(read, name):
    assert read(ALL[name][0], zone="CET-1")[0] == frames(START - 3600)


def test_python_cans_dates_are_utc(read):
    blf = bytearray(ALL["blf"][0])
    blf[8:16] = 5, 0, 0, 0, 2, 6, 8, 1
    trc = files.TRC.replace("A comment", "Start time: 2023-11-14 22:13:20+00:00")
    for content in bytes(blf), trc:
        found = read(content, zone="CET-1")[0]
        assert [time for time, *_ in found] == pytest.approx([x[0] for x in frames()], abs=2e-6)


def test_a_blf_may_have_frames_from_before_its_start(read):
    early = files.blf_object(1, -500, struct.pack("<HBBI8s", 1, 0, 0, 0x80, b""))
    assert read(files.blf(early)) == ([(START - 0.5, "can0", "080#")], "")


def test_a_capture_of_any_interface_shows_a_sent_frame_once(read):
    out, back, elsewhere = (files.OUTGOING, 0), (files.INCOMING, 0), (files.INCOMING, 1)
    for ways, buses in [
        ([out, back], ["if3"]),
        ([out], ["if3"]),
        ([out, out, back, back, back], ["if3"] * 3),
        ([out, elsewhere, back], ["if3", "if4"]),
    ]:
        expected = [(time, bus, frame) for time, _, frame in frames() for bus in buses]
        assert read(files.pcap(files.COOKED_2, ways=ways)) == (expected, "")
    capture = files.pcapng(files.COOKED, names=(b"any\0",), ways=[out, back])
    assert read(capture) == (frames(buses=("any", "any")), "")


@pytest.mark.parametrize(
    ("later", "first"), [("182 1 0 1 1 0a", "128##137"), ("386 1 0 1 1 100", "080##125")]
)
def test_later_lines_tell_the_base_of_a_canfd_line_that_could_have_either(read, later, first):
    text = f"base dec\n1.0 CANFD 1 Rx 128 1 0 1 1 37 1 1 3000\n2.0 CANFD 1 Rx {later} 1 1 3000\n"
    found, messages = read(text)
    assert (found[0][2], found[1][2][:3], messages) == (first, "182", "")


@pytest.mark.parametrize(
    "text",
    [
        "(1.0) can0 182#3702\n(2.0) can0 {}#3702",
        "Time;ID (hex);Data (hex)\n1.0;182;37 02\n2.0;{};37 02",
    ],
)
def test_a_last_line_that_is_cut_between_two_bytes_does_not_pass_for_whole(read, text):
    found, messages = read(text.format(182))
    assert (len(found), messages) == (2, "")
    found, messages = read(text.format(182)[:-2])
    assert len(found) == 1 and "is cut short: it ends within line" in messages
    found, messages = read(text.format(183)[:-2])
    assert len(found) == 2 and "its frame may lack bytes" in messages


def test_the_samples_give_their_counts(weft, shared):
    with open(shared / "traces" / "SOURCES.tsv") as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    assert len(rows) >= 9
    for row in rows:
        result = weft("dump", shared / "traces" / row["file"], "--json", "--segments")
        marks = "\n", '"remote":', '"service":"error"', '"fd":'
        found = [str(result.stdout.count(mark)) for mark in marks]
        counts = [row["frames (python-can 4.6.1)"], row["remote"], row["error"], row["fd"]]
        if row["file"] == "pycan-logfile.asc":
            # python-can counts all four CANFD lines, but two are a remote and an error frame.
            counts[3] = "2"
        if counts[0] == "not read":
            counts = re.findall(r"(\d+) (?:rows|records)", row["note"])
            found = found[:1]
        assert (found, result.stderr) == (counts, ""), row["file"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("base dec timestamps absolute\n1.0 1 386 Rx d 2  55   2", "182#3702"),
        ("base dec\n1.0 CANFD 1 Rx 182 1 0 2 2 37 02 1 1 3000", "182##13702"),
        ("base dec\n1.0 CANFD 1 Rx 386 1 0 1 1 55 1 1 3000", "182##137"),
        ("base dec\n1.0 CANFD 1 Rx 18a 1 0 1 1 37 1 1 3000", "18A##137"),
        ("base dec\n1.0 CANFD 1 Rx 386 1 0 2 2  55   2 1 1 3000", "182##13702"),
        ("base hex timestamps relative\n0.25 1 Statistic: D 0\n0.75 1 80 Rx d 0", "080#"),
        ("base hex\n1.0 1 Status_2 Rx d 1 37 Length = 1 BitCount = 1 ID = 386", "182#37"),
        ("base hex\n1.0 1 Feed Rx d 1 37 Length = 1 BitCount = 1 ID = 386x", "00000182#37"),
        ("1.0 1 18FF0001 Rx d F 1 2 3 4 5 6 7 8 Length = 1", "18FF0001#0102030405060708"),
        ("1.0 CANFD 1 Rx 182 0 0 2 2 37 02 1 1 0 0", "182#3702"),
        ("1.0 CANFD 1 Rx 182 0 1 0 0 1 1 5000 0", "182##2"),
        ("1.0 CANFD 1 Tx 705 0 0 1 0 140000 73 200050 7a60", "705#R"),
        ("1.0 CANFD 1 705 Rx 0 0 r 1", "705#R"),
        ("1.0 CANFD 1 Tx ErrorFrame Not Acknowledge error", "20000080#"),
        ("base hex\n0.5 CANFD 1 182 TxRq 1 0 d 0 0\n1.0 CANFD 1 182 Tx 1 0 d 0 0", "182##1"),
        ("1.0 CANFD 1 182 Tx 1 0 d 2 2 37 02 Length = 1", "182##13702"),
        ("1.0 CANXL 1 Rx CBFF 1 1 182 Name 2 2 37 02 174 00000000", "182#3702"),
        ("1.0 CANXL 1 Rx FEFF 1 1 182x 2 2 37 02 a 00007000", "00000182##33702"),
        (";####\n  1)  900 FFFFFFFF 4 00 00 00 04 -- BUSLIGHT\n  2) 1000 0182 1 37", "182#37"),
        ("  1) 1000 0008 4 ERROR 00 19 08 08", "20000080#"),
        (";$FILEVERSION=1.1\n1) 9.0 Warng FFFFFFFF 4\n2) 1000.0 Rx 0705 1 RTR", "705#R"),
        (";$FILEVERSION=1.2\n1) 1000.0 1 Error 0008 4 00 19 08 08", "20000080#"),
        (";$FILEVERSION=1.3\n1) 1000.0 1 Tx 0182 - 2 37 02", "182#3702"),
        (";$FILEVERSION=2.0\n;$COLUMNS=O,T,I,d,l,D\n1000 FE 0182 Rx 1 37", "182##237"),
        (";$FILEVERSION=2.1\n1 1000.0 DT 1 0705 Rx - 1 \n", "705#R"),
        (";$FILEVERSION=2.0\n1 1000.0 ER      Rx    04 00 02 00 00", "20000080#"),
        (
            ";$FILEVERSION=3.0\n;$COLUMNS=N,O,T,B,I,d,R,V,S,A,r,s,L,D\n"
            "1 1000.000 DT 1 182 Rx - - - - - - 2 37 02",
            "182#3702",
        ),
        (
            '"Bus","No","Time (abs)","State","ID (hex)","DLC","Data (hex)","ASCII"\n'
            '"CAN-1","1,024","00:00:01.000","  ","182","2","22 2C",""","',
            "182#222C",
        ),
        ("Flags;Time;ID (hex);Data (hex)\n;1.0;182;37", "182#37"),
        ('Time (rel);ID (hex);Data (hex)\n0.999.999.9;"0C F0 04 00";\n', "0CF00400#"),
        (" \x1b[1m\x1b[34m(1.0)  \x1b[1m\x1b[34mcan0\x1b[0m  182   [1]  37\x1b[0m", "182#37"),
        (" (1.0)  can0  TX B E  182  [01]  37", "182##337"),
        (" (1.0)  can0  182   {1}  37", "182#37"),
        (" (1.0) can0 20000004 [1] 00 ERRORFRAME\n\tcontroller-problem{}\n", "20000004#00"),
    ],
)
def test_the_other_forms_of_a_line(read, text, expected):
    ((time, _, frame),), messages = read(text)
    assert (time, frame, messages) == (pytest.approx(1, abs=2e-6), expected, "")


@pytest.mark.parametrize(
    ("date", "seconds"),
    [
        (b"Die Nov 14 22:13:20 2023", START),
        (b"Wed Nov 15 12:13:20.5 am 2023", START + 7200.5),
        (b"Tue Nov 14 12:13:20 PM 2023", START - 36000),
        ("Mit Mär 1 00:00:00,250 2023".encode(), 1677628800.25),
        ("Mit Mär 1 00:00:00 2023".encode("cp1252"), 1677628800),
        (b"Fre Dez 1 00:00:00 2023", 1701388800),
        (b"mar. 14 nov. 22:13:20 2023", 0),
    ],
)
def test_the_dates_of_asc(read, date, seconds):
    assert read(b"date %s\n1.0 1 80 Rx d 0" % date) == ([(seconds + 1, "can0", "080#")], "")


def test_later_trigger_blocks_keep_the_measurements_start(read):
    later = "Begin Triggerblock Tue Nov 14 10:14:20 pm 2023\n60.0 1 80 Rx d 0\nEnd TriggerBlock\n"
    assert read(files.ASC + later)[0][-1] == (START + 60, "can0", "080#")


@pytest.mark.parametrize(
    ("name", "line", "words"),
    [
        ("asc", "3.0 1 Status_2 Rx d 1 37", "a name but no identifier"),
        ("asc", "3.0 1 182 Rx d 3 37 02", "not a frame of Vector ASC"),
        ("asc", "3.0 CANXL 1 Rx XLFF 1 1 182", "CAN XL"),
        ("trc", "8 3000.0 FD 1 0182 Rx - 9 00 01", "not a frame of PEAK TRC"),
        ("trc", "8 3000.0 FD 1 0182 Rx - 9", "not a frame of PEAK TRC"),
        ("csv", "3.0,0x182,0,0,0,3,NwI=", "not a frame of python-can's CSV"),
        ("csv", "3.0,0x182,0,0,0,2,NwIA x", "not a frame of python-can's CSV"),
        ("ixxat", '"00:00:03.00";"182";"Std";"";"37 2"', "not a frame of IXXAT's CSV"),
    ],
)
def test_a_bad_line_is_named(read, name, line, words):
    text, expected = TEXTS[name]
    found, messages = read(f"{text}{line}\n")
    assert found == expected and words in messages
    assert f":{len(text.splitlines()) + 1}: " in messages


@pytest.mark.parametrize(
    ("name", "cut", "count", "where"),
    [
        ("asc", 17, 5, "at line 14, without End TriggerBlock"),
        ("asc", 30, 4, "within line 14"),
        ("trc", 2, 4, "within line 11"),
        ("trc", 37, 4, "within line 11"),
        ("candump", 2, 4, "within line 5"),
        ("csv", 5, 4, "within line 6"),
        ("ixxat", 6, 4, "within line 8"),
        ("blf", 12, 4, "at byte {size}"),
        ("blf, not compressed", 20, 4, "at byte {size}"),
        ("blf, no containers", 84, 4, "at byte {size}"),  # Between objects: only the header tells.
        ("pcap", 1, 4, "after 4 whole packets"),
        ("pcapng", 99, 4, "after 4 whole packets"),
    ],
)
def test_a_file_that_is_cut_short_gives_its_frames_and_says_where(read, name, cut, count, where):
    content, expected = ALL[name]
    where = where.format(size=len(content) - cut)
    message = f"weft: warning: standard input is cut short: it ends {where}\n"
    assert read(content[:-cut]) == (expected[:count], message)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: files.blf_container(b"x", stated_size=1 << 31), "limit of 64 MiB"),
        (lambda: files.blf_container(bytes(65 << 20), stated_size=1), "limit of 64 MiB"),
        (lambda: files.blf_container(b"not an object at all, this"), "no object begins"),
        (lambda: files.blf_container(b"x").replace(b"x\x9c", b"xx"), "cannot be unpacked"),
    ],
    ids=["stated", "unstated", "contents", "compression"],
)
def test_a_blf_ends_at_a_bad_container(read, make, words):
    found, message = read(files.blf(files.blf_container(files.BLF_OBJECTS) + make()), status=2)
    assert found == frames() and words in message


def test_a_capture_of_something_else_is_refused(read):
    assert "of Ethernet, not" in read(files.pcap().replace(b"\xe3\0\0\0", b"\1\0\0\0"), status=2)[1]


def test_lines_are_whole_across_reads(read):
    """The file is longer than the reader's buffer, and the output than the writer's."""
    rows = [(n / 8, "can0", f"{n % 0x800:03X}#{n:0{4 + n % 7 * 2}X}") for n in range(8000)]
    assert read("".join("({}) {} {}\r\n".format(*row) for row in rows)) == (rows, "")
    text = "".join("({}) {} {}\n# {}\n".format(*row, "\U0001f6a7" * 9) for row in rows)
    assert read(text.encode("utf-16")) == (rows, "")


def test_a_pipe_is_shown_as_it_comes(weft):
    process = weft.start("dump", "-", stdin=-1)
    for state, name in (5, "operational"), (4, "stopped"):
        process.stdin.write(f"705#0{state}\r")
        process.stdin.flush()
        assert process.stdout.readline().split()[-1] == name
