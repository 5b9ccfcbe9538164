"""`weft sdo`, against a scripted device and a simulated one."""

import json
import os
import pty
import random
import select
import signal

import pytest

PATIENT = ["--timeout", 60000]


@pytest.mark.parametrize(
    ("options", "answer", "printed"),
    [
        ([], "4300200178563412", "305419896"),
        (["--type", "i16"], "4B002001FEFF0000", "-2"),
        (["--type", "u16"], "4300200137020000", "567"),
        (["--type", "r32"], "43002001CDCCCC3D", "0.1"),
        (["--type", "os"], "4700200100A2FF00", "00A2FF"),
        (["--type", "vs"], "430020011B5B0A41", "\\x1B[\\x0AA"),
    ],
)
def test_a_read_prints_the_value_alone(peer, options, answer, printed):
    peer.start("sdo", "read", "BUS", 5, "2000:01", *options, *PATIENT)
    peer.converse(f"605#4000200100000000 585#{answer}")
    assert peer.finish() == (printed + "\n", "")


def test_a_number_of_unknown_sign_comes_with_a_warning(peer):
    peer.start("sdo", "read", "BUS", 5, "6060", *PATIENT)
    peer.converse("605#4060600000000000 585#4F606000FF000000")
    out, err = peer.finish()
    assert out == "255\n" and "may be negative" in err


@pytest.mark.parametrize(
    ("kind", "value", "request_bytes"),
    [
        ("b", 1, "2F00200001000000"),
        ("i32", -2000, "2300200030F8FFFF"),
        ("u24", "0x010203", "2700200003020100"),
        ("r32", "-1.5", "230020000000C0BF"),
        ("vs", "hi", "2B00200068690000"),
    ],
)
def test_a_write_sends_the_bytes_of_its_type(peer, kind, value, request_bytes):
    peer.start("sdo", "write", "BUS", 5, 2000, value, "--type", kind, *PATIENT)
    peer.converse(f"605#{request_bytes} 585#6000200000000000")
    assert peer.finish() == ("", "")


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["write", "BUS", 5, 2000, 256, "--type", "u8"], "holds 0 to 255"),
        (["write", "BUS", 5, 2000, "1.5", "--type", "i32"], "is no INTEGER32"),
        (["write", "BUS", 5, "Controlword", -1, "--eds", "drive.eds"], "does not fit UNSIGNED16"),
        (["write", "BUS", 5, 2000, 1], "add --type or --eds"),
        (["write", "BUS", 5, 2000, "--type", "u8"], "either VALUE or --input"),
        (["write", "BUS", 5, 2000, "--input", "absent"], "cannot read absent"),
        (["write", "BUS", 5, 2000, "--input", "/dev/zero"], "limit of 64 MiB"),
        (["write", "BUS", 5, 2000, "--input", "drive.eds", "--type", "u8"], "UNSIGNED8 takes 1"),
        (["read", "BUS", 5, 2000, "--type", "u7"], "no type 'u7'"),
        (["read", "BUS", 5, "Statusword"], "a name needs --eds"),
        (["read", "BUS", 5, "Status", "--eds", "drive.eds"], "has no object 'Status'"),
        (["read", "BUS", 5, 2000, "--output", "absent/file"], "cannot write absent/file"),
        (["read", "BUS", 0, 2000], "NODE must be"),
        (["read", "BUS", 5, 2000, 10], "could be hex or decimal"),
        (["read", "BUS", 5, "0x2000", "010"], "could be hex or decimal"),
        (["read", "BUS", 5, "0x2000", 256], "from 0 to 255"),
        (["read", "BUS", 5, "2000:01", 2], "too many"),
        (["read", "BUS", 5, "2000:01", "--all"], "leave the sub-index out"),
        (["read", "BUS", "2-3", 2000, "--output", "-"], "one value, of one node"),
        (["write", "BUS", 5, "2000:*", 1, "--type", "u8"], "are for a read"),
        (["BUS", 5, 2000], "'read' or 'write'"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_sent(peer, examples, args, words):
    peer.start("sdo", *args, cwd=examples)
    assert words in peer.finish(status=2)[1]


def test_an_abort_is_put_in_words_and_leaves_the_output_file_alone(peer, tmp_path):
    kept = tmp_path / "kept"
    kept.write_text("old")
    peer.start("sdo", "read", "BUS", 5, 2001, "--output", kept, *PATIENT)
    peer.converse(
        "605#4001200000000000 585#4101200014000000",
        "605#6000000000000000 585#0001020304050607",
        "605#7000000000000000 585#8001200000000606",
    )
    out, err = peer.finish(status=1)
    assert out == "" and "06060000" in err and "hardware" in err
    assert kept.read_text() == "old" and list(tmp_path.iterdir()) == [kept]


def test_a_timeout_is_told_to_the_device_and_the_user(peer):
    peer.start("sdo", "read", "BUS", 5, 1000, "--timeout", 20)
    peer.converse("605#4000100000000000", "605#8000100000000405")
    assert "no answer" in peer.finish(status=1)[1]


def test_an_interrupt_aborts_the_transfer_and_leaves_no_file(peer, tmp_path):
    process = peer.start("sdo", "read", "BUS", 5, 2001, "--output", tmp_path / "new", *PATIENT)
    peer.converse("605#4001200000000000")
    process.send_signal(signal.SIGINT)
    assert peer.receive().startswith("605#80012000")
    assert peer.finish(status=1)[1] == "weft: interrupted\n"
    assert not list(tmp_path.iterdir())


def test_a_lost_link_ends_the_wait(peer):
    process = peer.start("sdo", "read", "BUS", 5, 1000, "--timeout", 3600000)
    peer.converse("605#4000100000000000")
    peer.socket.close()
    assert process.wait(60) == 1
    assert "has gone" in process.stderr.read()


def test_objects_are_reached_by_name(weft, simulate, examples):
    bus = simulate(5)
    options = ["--eds", examples / "drive.eds", *PATIENT]
    for name, value in [("Target position", "-2000"), ("axis name", "Größere Achse")]:
        weft("sdo", "write", bus, 5, name, value, *options)
        assert weft("sdo", "read", bus, 5, name, *options).stdout == value + "\n"
    assert weft("sdo", "read", bus, 5, "1008", *PATIENT).stdout == "Weft example drive\n"
    assert "06010002" in weft("sdo", "write", bus, 5, "Statusword", 1, *options, status=1).stderr


@pytest.mark.parametrize(("mode", "size"), [([], 0), ([], 1000), (["--block"], 30000)])
def test_a_file_goes_in_and_comes_out(weft, simulate, tmp_path, mode, size):
    bus = simulate(5)
    data = random.Random(size).randbytes(size)
    source, copy, link = tmp_path / "source", tmp_path / "copy", tmp_path / "link"
    source.write_bytes(data)
    copy.touch(0o600)
    link.symlink_to(copy)
    assert weft("sdo", "write", bus, 5, 2001, "--input", source, *mode, *PATIENT).stderr == ""
    weft("sdo", "read", bus, 5, 2001, "--output", link, *mode, *PATIENT)
    assert copy.read_bytes() == data and link.is_symlink() and copy.stat().st_mode & 0o777 == 0o600
    piped = weft("sdo", "read", bus, 5, 2001, "--output", "-", *mode, *PATIENT, text=False)
    assert piped.stdout == data


def test_a_terminal_gets_a_progress_bar(weft, simulate, tmp_path):
    (tmp_path / "data").write_bytes(bytes(500))
    screen, terminal = pty.openpty()
    args = ["sdo", "write", simulate(5), 5, 2001, "--input", tmp_path / "data", *PATIENT]
    weft.start(*args, stderr=terminal)
    os.close(terminal)
    with open(screen, "rb", buffering=0) as shown:
        seen = b""
        while b"#] 100%  500 of 500 bytes" not in seen:
            seen += shown.read(4096)  # Raises once the command has ended.


def on_terminal(peer, *args):
    """Starts the command with a terminal for its stdout, and returns the screen."""
    screen, terminal = pty.openpty()
    peer.start("sdo", "read", "BUS", *args, *PATIENT, stdout=terminal)
    os.close(terminal)
    return open(screen, encoding="utf-8")


@pytest.mark.parametrize(
    ("words", "multiplexer", "kind", "printed"),
    [
        ("6041h", "416000", "uint32", "1069547520"),
        ("1018.1A", "18101A", "float", "1.5"),
        ("0x1018 16", "181010", "x32", "0x3FC00000"),
        ("1018 1", "181001", "int32_t", "1069547520"),
        ("1018h 0Ah", "18100A", "hex", "0000C03F"),
    ],
)
def test_it_takes_what_people_type(peer, words, multiplexer, kind, printed):
    peer.start("sdo", "read", "BUS", 5, *words.split(), "--type", kind, *PATIENT)
    peer.converse(f"605#40{multiplexer}00000000 585#43{multiplexer}0000C03F")
    assert peer.finish() == (printed + "\n", "")


def test_a_write_to_several_nodes_tells_a_sub_index_from_its_value(peer):
    peer.start("sdo", "write", "BUS", "5,7", "0x2000", 2, 3, "--type", "uint8", "--json", *PATIENT)
    peer.converse(
        "605#2F00200203000000 585#8000200202000106", "607#2F00200203000000 587#6000200200000000"
    )
    refused, taken = map(json.loads, peer.finish(status=1)[0].splitlines())
    assert (refused["node"], refused["object"], refused["abort"]) == (5, "2000:02", 0x06010002)
    assert (taken["node"], taken["size"]) == (7, 1) and "error" not in taken


@pytest.mark.parametrize(
    ("address", "answer", "shown"),
    [
        ("6841", "4B4168002706", "0x0627  Operation enabled, remote, target reached"),
        ("603F", "4B3F60001023", "0x2310  continuous over-current"),
        ("1800:01", "43001801850100C0", "0xC0000185  identifier 0x185, disabled, no RTR"),
        ("1400:01", "4300140178563422", "0x22345678  29-bit identifier 0x02345678, enabled"),
        ("1A00:02", "43001A0220006460", "0x60640020  6064:00, 32 bits"),
        ("6064", "4364600037060000", "1591"),
    ],
)
def test_a_terminal_gets_the_meaning(peer, address, answer, shown):
    with on_terminal(peer, 5, address) as screen:
        peer.converse(f"605#40{answer[2:8]}00000000 585#{answer:0<16}")
        assert screen.readline() == shown + "\n"
    peer.finish()


def test_a_terminal_gets_both_readings_of_a_number_of_unknown_sign(peer):
    with on_terminal(peer, 5, 6064) as screen:
        peer.converse("605#4064600000000000 585#4364600030F8FFFF")
        assert screen.readline() == "4294965296, or -2000 if it is signed\n"
    assert peer.finish()[1] == ""


def test_a_read_waits_for_the_end_of_another_clients_transfer(keeper):
    keeper.start("sdo", "read", "BUS", 5, 6041, *PATIENT)
    for _ in range(20):
        keeper.send("605#6000000000000000", "585#0041424344454647")
        keeper.let_pass(10)
        assert not select.select([keeper.socket], [], [], 0.005)[0]
    keeper.send("605#8008100000000405")
    for _ in range(1000):
        keeper.let_pass(20)
        if select.select([keeper.socket], [], [], 0.05)[0]:
            break
    keeper.converse("605#4041600000000000 585#4B41600037020000")
    assert keeper.finish()[0] == "567\n"


def test_a_record_is_read_past_its_gaps_and_a_pipe_gets_plain_numbers(peer):
    peer.start("sdo", "read", "BUS", 5, 1800, "--all", *PATIENT)
    peer.converse(
        "605#4000180000000000 585#4F00180004000000",
        "605#4000180100000000 585#4300180185010000",
        "605#4000180200000000 585#8000180211000906",
        "605#4000180300000000 585#8000180324000008",
        "605#4000180400000000 585#4B00180464000000",
    )
    out, err = peer.finish()
    assert out == "1800:00\t4\n1800:01\t389\n1800:04\t100\n"
    assert "1800:03" in err and "1800:02" not in err


def test_a_record_of_several_nodes_is_read_by_its_name(weft, simulate, examples):
    options = ["--eds", examples / "drive.eds", *PATIENT]
    rows = weft.json("sdo", "read", simulate("2-3"), "2-3", "identity object", *options)
    assert [(row["node"], row["object"], row["value"]) for row in rows] == [
        (node, f"1018:0{sub}", value)
        for node in (2, 3)
        for sub, value in enumerate([4, 0x57454654, 0x402, 0x10000, 1])
    ]


def test_polling_keeps_its_period_and_goes_on_after_a_failure(keeper):
    keeper.start("sdo", "read", "BUS", 5, 6041, "--poll", 500, "--count", 3, *PATIENT)
    listened_ms = 0  # It listens for other clients first. Its periods begin within this time.
    keeper.send("705#05")
    while not select.select([keeper.socket], [], [], listened_ms / 100)[0]:
        assert (listened_ms := listened_ms + 20) < 500
        keeper.let_pass(20)
    for answer in ["4B41600040020000", "8041600000000008"]:
        keeper.converse(f"605#4041600000000000 585#{answer}")
        stream = keeper.process.stdout if answer[0] == "4" else keeper.process.stderr
        assert ("576\n" if answer[0] == "4" else "08000000") in stream.readline()
        keeper.let_pass(499 - listened_ms)
        assert not select.select([keeper.socket], [], [], 0.02)[0]
        keeper.let_pass(listened_ms + 1)
    keeper.converse("605#4041600000000000 585#4B41600037020000")
    assert keeper.finish(status=1)[0] == "567\n"


@pytest.mark.parametrize("ending", ["interrupt", "reader"])
def test_polling_ends_with_an_interrupt_or_with_its_reader(weft, simulate, ending):
    process = weft.start("sdo", "read", simulate("2-3"), "2-3", "1018:04", "--poll", 1, *PATIENT)
    assert [process.stdout.readline() for _ in range(4)] == ["2\t1\n", "3\t1\n"] * 2
    if ending == "interrupt":
        process.send_signal(signal.SIGINT)
    else:
        process.stdout.close()
    assert process.wait(60) == (0 if ending == "interrupt" else -signal.SIGPIPE)
    assert process.stderr.read() == ""
