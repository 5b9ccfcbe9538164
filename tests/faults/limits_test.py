"""Past a limit comes a quick refusal, and below it the cost follows the size of the input."""

import re
import socket
import struct

import pytest

MIB = 1 << 20
MASTER = "master: {node_id: 1}\n"
DEVICE = "[DeviceInfo]\nVendorNumber=1\n[1000]\nParameterName=t\nDataType=7\nAccessType=ro\n"
COMMANDS = {"eds": ["eds"], "yml": ["run", "--dry-run"], "log": ["dump"]}
FRAME = struct.Struct("=IB3x8s")


def each(count, pattern):
    return "".join(pattern.format(i) for i in range(count))


def arrays(count):
    return DEVICE + "".join(
        f"[{0x2000 + i:X}]\nParameterName=a\nObjectType=8\nDataType=5\nAccessType=rw\n"
        "CompactSubObj=254\n"
        for i in range(count)
    )


def variables(count):
    return DEVICE + "".join(
        f"[{0x2000 + i:X}]\nParameterName=v{i}\nDataType=7\nAccessType=rw\n" for i in range(count)
    )


def writes(count):
    items = "{index: 0x6081, value: 1}," * count
    return MASTER + f"d: {{node_id: 2, dcf: drive.eds, sdo: [{items}]}}\n"


def buses(count):
    bus = ".a: &a {master: {node_id: 1}, d: {node_id: 2-17, dcf: drive.eds}}\n"
    return bus + "buses:\n" + each(count, "  b{}: *a\n")


def laughs():
    levels = [f".{i + 1}: &a{i + 1} [{f'*a{i},' * 10}]\n" for i in range(12)]
    return ".0: &a0 x\n" + "".join(levels)


def copies():
    node = f"{{node_id: 2, dcf: drive.eds, sdo: [{{index: 0x2000, value: {'x' * MIB}}}]}}"
    return f".a: &a {{master: {{node_id: 1}}, d: {node}}}\nbuses:\n" + each(1000, "  b{}: *a\n")


@pytest.fixture
def run(capped, examples, tmp_path):
    (tmp_path / "drive.eds").symlink_to(examples / "drive.eds")

    def run_on(kind, content):
        path = tmp_path / f"input.{kind}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return capped(COMMANDS[kind][0], path, *COMMANDS[kind][1:])

    return run_on


def assert_refused(outcome, words):
    assert outcome.status == 2, outcome.stderr
    assert words in outcome.stderr and outcome.stderr.count("\n") == 1


TOO_MUCH = {
    "entries": ("eds", lambda: arrays(50_000), "limit of 250000 entries"),
    "keys": ("eds", lambda: DEVICE + "a=\n" * 5_000_000, "limit of 2000000 keys"),
    "depth": ("yml", lambda: "[" * MIB, "nested more than 32 deep"),
    "aliases": ("yml", laughs, "more than 2000000 values"),
    "aliases of a long text": ("yml", copies, "more than 2000000 values"),
    "keys in a section": ("yml", lambda: each(100_000, ".k{}: 1\n"), "may have 1024 keys"),
    "anchors": ("yml", lambda: each(100_000, "- &a{} 1\n"), "may have 1024 anchors"),
    "tags": ("yml", lambda: each(300_000, "%TAG !t{}! x\n"), "64 %TAG"),
    "tags in UTF-16": ("yml", lambda: each(300_000, "%TAG !t{}! x\n").encode("utf-16"), "64 %TAG"),
    "writes": ("yml", lambda: writes(8193), "8192"),
    "a line": ("log", lambda: "x" * MIB, "over 1024 bytes"),
    "buses in a log": ("log", lambda: each(100_000, "(1.0) can{} 080#\n"), "limit of 1024 buses"),
}


@pytest.mark.parametrize("name", TOO_MUCH)
def test_too_much_is_refused(run, name):
    kind, make, words = TOO_MUCH[name]
    assert_refused(run(kind, make()), words)


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ("eds /dev/zero", "limit of 16 MiB"),
        ("run /dev/zero --dry-run", "limit of 16 MiB"),
        ("dump /dev/zero", "binary"),
        ("sdo write virtual:a 2 2001 --input /dev/zero", "limit of 64 MiB"),
    ],
)
def test_an_endless_file_is_refused(capped, args, words):
    assert_refused(capped(*args.split()), words)


@pytest.mark.parametrize("key", ["dcf", "configuration_file", "software_file"])
def test_a_huge_file_that_a_network_names_is_refused(run, tmp_path, key):
    with open(tmp_path / "huge", "wb") as huge:
        huge.truncate(4096 * MIB)
    keys = {"node_id": 2, "dcf": "drive.eds", key: "huge"}
    assert_refused(run("yml", f"{MASTER}d: {keys}\n"), "limit of 16 MiB")


def test_a_huge_store_file_is_refused(capped, examples, tmp_path):
    with open(tmp_path / "node-2.store", "wb") as huge:
        huge.truncate(4096 * MIB)
    outcome = capped("sim", "virtual:a", examples / "drive.eds", "--nodes", 2, "--store", tmp_path)
    assert outcome.status > 0 and "too large" in outcome.stderr


GROWING = {
    "objects": ("eds", variables, 4000),
    "arrays": ("eds", arrays, 80),
    "a value": ("eds", lambda size: DEVICE + f"DefaultValue=1{' ' * size};\n", MIB),
    "a list": ("yml", lambda count: MASTER + ".a: [" + "1," * count + "]\n", 50_000),
    "writes": ("yml", writes, 800),
    "buses": ("yml", buses, 100),
    "frames": ("log", lambda count: "(1.0) can0 182#0102\n" * count, 30_000),
}


@pytest.mark.parametrize("name", GROWING)
def test_ten_times_the_input_does_not_cost_a_hundred_times_as_much(run, name):
    """Processor time, which load on the machine does not stretch, read in steps of 10 ms."""
    kind, make, size = GROWING[name]
    small, large = run(kind, make(size)), run(kind, make(10 * size))
    assert (small.status, large.status) == (0, 0), large.stderr
    assert large.cpu_s < 30 * (small.cpu_s + 0.02)
    assert large.peak_kib < 12 * small.peak_kib


def test_a_log_full_of_uploads_of_4_gb_costs_nothing(run):
    steps = [(0x600, "4001200000000000"), (0x580, "41012000FFFFFFFF")]
    steps += [(0x600, "6000000000000000"), (0x580, "0001020304050607")]
    frames = [f"{base + node:X}#{data}" for node in range(1, 128) for base, data in steps]
    outcome = run("log", "".join(f"(1.0) can0 {frame}\n" for frame in frames))
    assert outcome.status == 0 and outcome.stdout.count("2001") >= 127


@pytest.fixture
def bus():
    near, far = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    near.settimeout(60)
    with near, far:
        yield near, far.fileno()


def next_request(device):
    """Skips what the master sends as it starts."""
    while (frame := FRAME.unpack(device.recv(FRAME.size)))[0] != 0x602:
        pass
    return frame


def announce_4_gb(device):
    """Answers an upload of 2001 from node 2, and expects the abort "out of memory"."""
    request = next_request(device)
    answer = 0xC6 if request[2][0] & 0xE0 == 0xA0 else 0x41
    device.send(FRAME.pack(0x582, 8, bytes([answer]) + bytes.fromhex("012000FFFFFFFF")))
    assert next_request(device) == (0x602, 8, bytes.fromhex("8001200005000405"))


@pytest.mark.parametrize("mode", [[], ["--block"]])
def test_weft_sdo_refuses_an_upload_of_4_gb(weft, capped, bus, mode):
    device, fd = bus
    process = weft.start(
        *["sdo", "read", f"fd:{fd}", 2, "2001", "--timeout", 60_000, *mode],
        pass_fds=[fd],
        preexec_fn=capped.limits(memory_mib=128),
    )
    announce_4_gb(device)
    _, errors = process.communicate(timeout=60)
    assert process.returncode == 1 and str(64 * MIB) in errors


def test_the_gateway_refuses_an_upload_of_4_gb(weft, capped, bus, tmp_path):
    device, fd = bus
    (tmp_path / "n.yml").write_text("master: {node_id: 1, sdo_timeout: 60000}\n")
    process = weft.start(
        *["run", tmp_path / "n.yml", "--bus", f"fd:{fd}", "--gateway", 0, "--threads", 1],
        pass_fds=[fd],
        preexec_fn=capped.limits(memory_mib=128),
    )
    port = next(found[1] for line in process.stderr if (found := re.search(r"on .*:(\d+)", line)))
    with socket.create_connection(("127.0.0.1", int(port)), timeout=60) as client:
        client.sendall(b"[1] 1 2 r 0x2001 0 d\n")
        announce_4_gb(device)
        with client.makefile() as lines:
            assert "ERROR:600" in next(line for line in lines if line.startswith("[1]"))
