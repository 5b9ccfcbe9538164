"""Past a limit comes a quick refusal, and below it the cost follows the size of the input."""

import contextlib
import json
import re
import signal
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


def pdos(first_index, count):
    """An EDS with so many PDOs in use, on 29-bit identifiers."""

    def record(index, *values):
        return f"[{index:X}]\nParameterName=r\nObjectType=9\n" + "".join(
            f"[{index:X}sub{sub}]\nParameterName=v\nDataType={data_type}\nAccessType=rw\n"
            f"DefaultValue={value}\n"
            for sub, (data_type, value) in enumerate(values)
        )

    return f"{DEVICE}[2000]\nParameterName=v\nDataType=5\nAccessType=rw\nPDOMapping=1\n" + "".join(
        record(first_index + i, (5, 2), (7, f"$NODEID+{0x20010000 + 0x80 * i}"), (5, 255))
        + record(first_index + 0x200 + i, (5, 1), (7, 0x20000008))
        for i in range(count)
    )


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
    "a line": ("log", lambda: "x" * MIB, "over 65536 bytes"),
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


def test_a_network_that_expands_too_far_is_refused(run, tmp_path):
    """Each bus gets its own list of the writes in the concise DCF."""
    write = struct.pack("<HBII", 0x6081, 0, 4, 1)
    (tmp_path / "writes").write_bytes(struct.pack("<I", 8000) + 8000 * write)
    node = "{node_id: 2, dcf: drive.eds, configuration_file: writes}"
    bus = f".a: &a {{master: {{node_id: 1}}, d: {node}}}\n"
    assert_refused(run("yml", bus + "buses:\n" + each(1000, "  b{}: *a\n")), "more than 256 MiB")


@pytest.mark.parametrize("first_index", [0x1400, 0x1800])
@pytest.mark.parametrize("options", ["--dry-run", "--bus virtual:a --duration 0.01 --threads 1"])
def test_a_bus_takes_1024_pdos_each_way_and_no_more(capped, tmp_path, first_index, options):
    (tmp_path / "many.eds").write_text(pdos(first_index, 512))
    (tmp_path / "one.eds").write_text(pdos(first_index, 1))
    full = MASTER + "many: {node_id: 2-3, dcf: many.eds}\n"
    (tmp_path / "full.yml").write_text(full)
    (tmp_path / "over.yml").write_text(full + "one: {node_id: 4, dcf: one.eds}\n")
    outcome = capped("run", tmp_path / "full.yml", *options.split())
    assert outcome.status == 0, outcome.stderr
    assert_refused(capped("run", tmp_path / "over.yml", *options.split()), "at most 1024 PDOs")


def test_as_many_pdos_as_nodes_can_have_are_refused(run, tmp_path):
    (tmp_path / "many.eds").write_text(pdos(0x1800, 512))
    assert_refused(run("yml", MASTER + "d: {node_id: 2-127, dcf: many.eds}\n"), "64512 TPDOs")


def test_a_network_file_gets_100_warnings(run):
    unknown = each(200, "unknown{}: 1, ")
    outcome = run("yml", MASTER + f"d: {{node_id: 2, dcf: drive.eds, package: p, {unknown}}}\n")
    assert outcome.status == 0 and outcome.stderr.count("ignoring the unknown key") == 99
    assert outcome.stderr.count("further warnings are left out") == 1


@pytest.mark.parametrize("extra", [0, 1, 1000])
def test_dump_keeps_the_first_mib_of_a_transfer_and_counts_the_rest(capped, tmp_path, extra):
    value = (b"0123456789" * MIB)[: MIB + extra]
    frames = ["605#4000200100000000", "585#41002001" + struct.pack("<I", len(value)).hex()]
    for number, at in enumerate(range(0, len(value), 7)):
        data = value[at : at + 7]
        command = number % 2 << 4 | (7 - len(data)) << 1 | (at + 7 >= len(value))
        frames.append(f"585#{command:02X}{data.hex()}")
    (tmp_path / "log").write_text("".join(f"(1.0) can0 {frame}\n" for frame in frames))
    done = json.loads(capped("dump", tmp_path / "log", "--json").stdout.splitlines()[-1])
    assert (done["size"], "truncated" in done) == (MIB + extra, extra > 0)
    assert done["value"].encode() == value[:MIB]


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


def next_frame(device, identifier):
    """Skips what the master sends as it starts."""
    while (frame := FRAME.unpack(device.recv(FRAME.size)))[0] != identifier:
        pass
    return frame


def server_address(process):
    port = next(found[1] for line in process.stderr if (found := re.search(r"on .*:(\d+)", line)))
    return "127.0.0.1", int(port)


def announce_4_gb(device):
    """Answers an upload of 2001 from node 2, and expects the abort "out of memory"."""
    request = next_frame(device, 0x602)
    answer = 0xC6 if request[2][0] & 0xE0 == 0xA0 else 0x41
    device.send(FRAME.pack(0x582, 8, bytes([answer]) + bytes.fromhex("012000FFFFFFFF")))
    assert next_frame(device, 0x602) == (0x602, 8, bytes.fromhex("8001200005000405"))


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
    with socket.create_connection(server_address(process), timeout=60) as client:
        client.sendall(b"[1] 1 2 r 0x2001 0 d\n")
        announce_4_gb(device)
        with client.makefile() as lines:
            assert "ERROR:600" in next(line for line in lines if line.startswith("[1]"))


@pytest.mark.parametrize(
    ("server", "question", "welcome"),
    [("--gateway", b"[1] set notices 0\n", b"[1] OK"), ("--socketcand", b"", b"< hi >")],
)
def test_a_server_takes_256_clients(weft, tmp_path, server, question, welcome):
    (tmp_path / "n.yml").write_text(MASTER)
    address = server_address(weft.start("run", tmp_path / "n.yml", "--simulate", server, 0))
    with contextlib.ExitStack() as clients:
        for _ in range(256):
            client = clients.enter_context(socket.create_connection(address, timeout=60))
            client.sendall(question)
            heard = b""
            while welcome not in heard:
                assert (more := client.recv(4096)), heard
                heard += more
        with socket.create_connection(address, timeout=60) as last, last.makefile() as lines:
            assert "too many clients" in lines.read()


def test_events_that_nobody_reads_are_left_out_and_counted(weft, capped, bus, tmp_path):
    """As many as may wait can also be with the thread that prints, and 32 MiB in the spool."""
    device, fd = bus
    limit, least_line = 200_000, 100
    sent = 2 * limit + (32 << 20) // least_line
    (tmp_path / "n.yml").write_text(MASTER)
    process = weft.start(
        *["run", tmp_path / "n.yml", "--bus", f"fd:{fd}", "--json", "--threads", 1],
        pass_fds=[fd],
        preexec_fn=capped.limits(),
    )
    next(line for line in process.stdout if '"ready"' in line)
    emergency = FRAME.pack(0x82, 8, b"\x00\x10")
    for _ in range(sent):
        device.send(emergency)
    for _ in range(2):  # Events follow the answers to their batch of frames.
        device.send(FRAME.pack(0x601, 8, b"\x40\x17\x10\x00"))
        next_frame(device, 0x581)
    process.send_signal(signal.SIGINT)
    output = process.stdout.read()
    printed = output.count('"emcy"')
    assert len(output) >= printed * least_line
    left_out = sum(map(int, re.findall(r"(\d+) events are left out", output)))
    assert process.wait() == 0
    assert printed >= limit and left_out > 0 and printed + left_out == sent
