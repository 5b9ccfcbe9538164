"""`weft run` and `weft sim`, seen from outside."""

import csv
import fcntl
import json
import os
import pty
import re
import signal
import socket
import struct
import termios
import time

import pytest

FRAME = struct.Struct("=IB3x8s")


def until(process, wanted, count=1):
    """Reads JSON events until `count` of them have the members `wanted`. Returns all it read."""
    events = []
    while count:
        line = process.stdout.readline()
        assert line, process.stderr.read()
        events.append(json.loads(line))
        count -= wanted.items() <= events[-1].items()
    return events


def end(process, status=0, how=signal.SIGINT):
    """Interrupts it, and returns the rest of its JSON events."""
    process.send_signal(how)
    lines = process.stdout.read().splitlines()
    assert process.wait() == status, process.stderr.read()
    return [json.loads(line) for line in lines]


def summary_when_ready(weft, network, buses=1):
    run = weft.start("run", network, "--simulate", "--json")
    until(run, {"event": "ready"}, buses)
    return end(run)[-1]


@pytest.fixture
def network(tmp_path, examples):
    """Writes a file whose nodes 2 to 4 are drives. A loaded machine must not look like a loss."""

    def write(keys="", master="", name="n.yml"):
        (tmp_path / name).write_text(
            f"master: {{node_id: 1, sync_period: 10000, heartbeat_producer: 100, {master}}}\n"
            f"axis: {{node_id: 2-4, dcf: {examples / 'drive.eds'}, heartbeat_consumer: true,\n"
            f"       heartbeat_producer: 100, {keys}}}\n"
            "options: {heartbeat_multiplier: 300}\n"
        )
        return tmp_path / name

    return write


@pytest.fixture
def cable(weft):
    """A socket pair, and a function that starts a command with one of its ends as BUS."""
    ends = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)

    def start(side, *args):
        fd = ends[side].fileno()
        return weft.start(*[f"fd:{fd}" if arg == "BUS" else arg for arg in args], pass_fds=[fd])

    start.ends = ends
    with ends[0], ends[1]:
        ends[1].settimeout(60)
        yield start


def start_sim(cable, examples, nodes="2-4", *options):
    sim = cable(1, "sim", "BUS", examples / "drive.eds", "--nodes", nodes, *options)
    assert "simulating" in sim.stderr.readline()
    return sim


def test_the_examples_have_no_warnings_and_fit_their_buses(weft, examples):
    for name, buses, nodes in ("machine.yml", 1, 4), ("demo.yml", 16, 2016):
        result = weft("run", examples / name, "--dry-run", "--json")
        events = [json.loads(line) for line in result.stdout.splitlines()]
        loads = [event["percent"] for event in events if event["event"] == "load"]
        assert (result.stderr, len(loads), len(events) - buses) == ("", buses, nodes)
        assert max(loads) < 80


def test_json_has_a_boot_for_each_node_and_the_summary_last(weft, network):
    began = time.time()
    run = weft.start("run", network(), "--simulate", "--json", "--gateway", 0)
    events = until(run, {"event": "ready"}) + end(run, how=signal.SIGTERM)
    times = [event.pop("time") for event in events]
    assert times == sorted(times) and began - 1 < times[0] < times[-1] < time.time() + 1
    for node in 2, 3, 4:
        assert {"event": "boot", "bus": "bus", "node": node, "status": "ok"} in events
    assert list(events[-1]) == [
        *("event", "nodes", "operational", "rx_frames", "tx_frames", "rx_pdos", "dropped")
    ]
    assert events[-1].items() >= {"event": "summary", "nodes": 3, "operational": 3}.items()


def test_a_simulated_node_saves_its_parameters(weft, network):
    path = network("mandatory: true, sdo: [{index: 0x1010, sub_index: 1, value: 0x65766173}]")
    run = weft.start("run", path, "--simulate", "--json")
    events = until(run, {"event": "boot"}, 3)
    assert [event["status"] for event in events if event["event"] == "boot"] == ["ok"] * 3


def test_text_folds_like_events(weft, examples):
    result = weft("run", examples / "demo.yml", "--simulate", "--duration", 0.5, "--threads", 2)
    lines = result.stdout.splitlines()
    assert 1 < len(lines) < 100
    assert " of 2016 nodes operational, " in lines[-1] and "frames/s" in lines[-1]


def test_a_dry_run_lists_the_writes_in_order(weft, network):
    path = network("tpdo: {1: {mapping: [{index: 0x6064}]}}, sdo: [{index: 0x6060, value: -3}]")
    writes = weft.json("run", path, "--dry-run")[0]["writes"]
    assert [(write["object"], write["value"]) for write in writes] == [
        *[("1016:01", 0x17530), ("1017:00", 100), ("1800:01", 0x80000182), ("1800:02", 1)],
        *[("1A00:00", 0), ("1A00:01", 0x60640020), ("1A00:00", 1), ("1800:01", 0x182)],
        ("6060:00", -3),
    ]
    text = weft("run", path, "--dry-run").stdout
    assert "6060:00 = -3" in text and "bus load up to" in text


def test_a_mandatory_node_that_fails_ends_the_run_with_status_1(weft, network):
    events = weft.json("run", network("mandatory: true, serial_number: 9"), "--simulate", status=1)
    failure = next(event for event in events if event["event"] == "boot")
    wanted = {"status": "O", "object": "1018:04", "expected": 9, "actual": 1}
    assert failure.items() >= wanted.items() and failure["message"]
    assert events[-1].items() >= {"event": "summary", "operational": 0}.items()


def test_an_absent_node_fails_the_run_only_if_it_is_mandatory(weft, network):
    options = "--bus", "virtual:empty", "--duration", 0.1
    assert "0 of 3 nodes operational" in weft("run", network(), *options).stdout
    result = weft("run", network("mandatory: true"), *options, status=1)
    assert "mandatory node 2 did not boot" in result.stderr


def test_run_boots_a_separate_sim_and_boots_it_again(cable, network, examples):
    sim = start_sim(cable, examples)
    run = cable(0, "run", network(), "--bus", "BUS", "--json")
    until(run, {"state": "operational"}, 3)
    assert end(sim) == []
    start_sim(cable, examples, "3")
    until(run, {"event": "boot", "node": 3, "status": "ok"})
    summary = end(run)[-1]
    assert summary["rx_frames"] > 0 and summary["tx_frames"] > 0


def test_a_lost_node_is_an_event(cable, network, examples):
    sim = start_sim(cable, examples)
    run = cable(0, "run", network("heartbeat_multiplier: 3"), "--bus", "BUS", "--json")
    until(run, {"state": "operational"}, 3)
    end(sim)
    assert list(until(run, {"event": "lost", "node": 2})[-1]) == ["event", "bus", "node", "time"]


def test_stop_all_nodes_blames_the_node_that_failed(cable, network, examples):
    start_sim(cable, examples)
    path = network("mandatory: true", "stop_all_nodes: true")
    run = cable(0, "run", path, "--bus", "BUS", "--json")
    until(run, {"state": "operational"}, 3)
    cable.ends[1].send(FRAME.pack(0x704, 1, b"\x00"))
    assert until(run, {"event": "failed"})[-1]["node"] == 4
    assert re.findall(r"node (\d+)", run.communicate()[1]) == ["4"]
    assert run.returncode == 1


@pytest.fixture
def firmware(tmp_path, examples):
    """Writes the EDS of a drive that has the given program version, and cannot be updated."""
    (tmp_path / "app.bin").write_bytes(b"program")

    def write(version):
        (tmp_path / f"{version}.eds").write_text(
            (examples / "drive.eds").read_text()
            + "\n[1F56]\nParameterName=Program\nObjectType=8\nSubNumber=2\n"
            + "[1F56sub0]\nParameterName=Count\nDataType=5\nAccessType=ro\nDefaultValue=1\n"
            + f"[1F56sub1]\nParameterName=Id\nDataType=7\nAccessType=ro\nDefaultValue={version}\n"
        )
        return tmp_path / f"{version}.eds"

    return write


@pytest.mark.parametrize(
    "keys, letters, status",
    [
        ("software_file: app.bin", "G", 1),
        ("software_file: app.bin, software_version: 2", "HI", 1),
        ("software_version: 2", "H", 0),
    ],
)
def test_a_failed_firmware_update_gives_status_1(cable, network, firmware, keys, letters, status):
    cable(1, "sim", "BUS", firmware(1), "--nodes", 3)
    run = cable(0, "run", network(keys), "--bus", "BUS", "--json")
    while (letter := until(run, {"event": "boot", "node": 3})[-1]["status"]) == "B":
        pass
    assert letter in letters
    end(run, status)
    assert ("bus node 3: its firmware was not updated" in run.stderr.read()) == bool(status)


def test_an_update_that_the_end_of_the_run_cuts_short_gives_status_1(cable, network, tmp_path):
    (tmp_path / "app.bin").write_bytes(b"program")
    path = network("software_file: app.bin, software_version: 2, sdo_timeout: 60000")
    run = cable(0, "run", path, "--bus", "BUS", "--json")
    identity = {(0x1000, 0): 0x20192, (0x1018, 1): 0x57454654, (0x1018, 2): 0x402}
    values = identity | {(0x1018, 3): 0x10000, (0x1F56, 1): 1, (0x1F51, 1): 1}
    while True:
        identifier, _, data = FRAME.unpack(cable.ends[1].recv(FRAME.size))
        if identifier == 0x603 and data[0] == 0x40:
            value = values[struct.unpack_from("<HB", data, 1)].to_bytes(4, "little")
            cable.ends[1].send(FRAME.pack(0x583, 8, b"\x43" + data[1:4] + value))
        elif identifier == 0x603 and data[0] == 0x2F:
            break
    assert any(e.get("status") == "I" and e["node"] == 3 for e in end(run, 1))


def test_a_later_boot_puts_a_failed_update_right(cable, network, firmware):
    sim = cable(1, "sim", "BUS", firmware(1), "--nodes", 3)
    path = network("software_file: app.bin, software_version: 2")
    run = cable(0, "run", path, "--bus", "BUS", "--json")
    while until(run, {"event": "boot", "node": 3})[-1]["status"] not in "HI":
        pass
    end(sim)
    cable(1, "sim", "BUS", firmware(2), "--nodes", 3)
    until(run, {"event": "boot", "node": 3, "status": "ok"})
    end(run, 0)


def test_emergencies_and_link_trouble_are_events(cable, network):
    run = cable(0, "run", network(), "--bus", "BUS", "--json")
    cable.ends[1].recv(FRAME.size)
    cable.ends[1].send(FRAME.pack(0x82, 8, b"\x30\x81\x11"))
    until(run, {"event": "emcy", "bus": "bus", "node": 2, "code": 33072})
    cable.ends[1].close()
    assert until(run, {"event": "bus"})[-1].items() >= {"bus": "bus", "state": "down"}.items()
    assert end(run)[-1]["event"] == "summary"


def wait_for_frame(wire, identifier, data):
    while True:
        got, length, payload = FRAME.unpack(wire.recv(FRAME.size))
        if got == identifier and payload[:length].startswith(data):
            return


def test_output_that_nobody_reads_stalls_neither_the_bus_nor_the_shutdown(cable, network):
    run = cable(0, "run", network(master="on_exit: stop"), "--bus", "BUS", "--json")
    wire = cable.ends[1]
    wait_for_frame(wire, 0x000, b"\x82")
    for code in range(1, 5001):  # Several times what a pipe holds.
        wire.send(FRAME.pack(0x82, 8, struct.pack("<H", code)))
    wire.send(FRAME.pack(0x601, 8, b"\x40\x17\x10\x00"))
    wait_for_frame(wire, 0x581, b"\x4b\x17\x10\x00")
    run.send_signal(signal.SIGINT)
    wait_for_frame(wire, 0x000, b"\x02")
    assert run.stdout.read().count('"emcy"') == 5000
    assert run.wait() == 0


def test_the_last_line_about_a_node_tells_its_latest_event(cable, network):
    run = cable(0, "run", network(master="sdo_timeout: 600000"), "--bus", "BUS")
    wire = cable.ends[1]
    wait_for_frame(wire, 0x000, b"\x82")
    for node, state in (2, 0x05), (2, 0x04), (3, 0x05):
        wire.send(FRAME.pack(0x700 + node, 1, bytes([state])))
    for _ in range(2):  # The first answer may leave ahead of the events.
        wire.send(FRAME.pack(0x601, 8, b"\x40\x17\x10\x00"))
        wait_for_frame(wire, 0x581, b"\x4b\x17\x10\x00")
    run.send_signal(signal.SIGINT)
    lines = run.stdout.read().splitlines()
    assert ": stopped" in [line for line in lines if re.search("nodes? 2", line)][-1], lines


def test_a_reader_that_goes_away_ends_the_run_in_order(cable, network):
    run = cable(0, "run", network(), "--bus", "BUS", "--json")
    wait_for_frame(cable.ends[1], 0x000, b"\x82")
    run.stdout.close()
    cable.ends[1].send(FRAME.pack(0x82, 8, b"\x00\x10"))
    wait_for_frame(cable.ends[1], 0x000, b"\x80")
    assert run.wait() == 1


def test_sim_keeps_what_it_is_told_to_store(cable, examples, tmp_path):
    wire = cable.ends[0]
    sim = start_sim(cable, examples, "5", "--store", tmp_path / "store")
    for request in b"\x2b\x17\x10\x00\x34\x12", b"\x23\x10\x10\x01save":
        wire.send(FRAME.pack(0x605, 8, request))
        wait_for_frame(wire, 0x585, b"\x60" + request[1:4])
    end(sim)
    start_sim(cable, examples, "5", "--store", tmp_path / "store")
    wire.send(FRAME.pack(0x605, 8, b"\x40\x17\x10\x00"))
    wait_for_frame(wire, 0x585, b"\x4b\x17\x10\x00\x34\x12")


def test_a_second_sim_on_one_store_is_refused(weft, cable, examples, tmp_path):
    start_sim(cable, examples, "5", "--store", tmp_path)
    eds = examples / "drive.eds"
    second = weft.start("sim", "virtual:a", eds, "--nodes", 5, "--store", tmp_path)
    assert "node-5.store: the store file is in use" in second.communicate(timeout=60)[1]
    assert second.returncode == 1


def test_sim_reports_link_trouble_and_runs_on(cable, examples):
    sim = start_sim(cable, examples)
    cable.ends[0].close()
    assert next(line for line in sim.stderr if line.endswith(" is down\n"))
    end(sim)


def test_the_gateway_answers_for_the_network(weft, network):
    run = weft.start("run", network(), "--simulate", "--json", "--gateway", 0)
    host, port = until(run, {"event": "ready"})[0]["address"].split(":")
    assert host == "127.0.0.1"
    with socket.create_connection((host, port)) as client, client.makefile() as lines:
        client.sendall(b"[7] 1 3 r 0x1017 0 u16\n")
        answer = next(line for line in lines if line.startswith("[7]"))
        assert int(answer.split()[1], 0) == 100
    end(run)


def test_run_reaches_a_sim_over_socketcand(weft, network, examples):
    sim = weft.start(
        "sim", "virtual:x", examples / "drive.eds", "--nodes", "2-4", "--socketcand", 0
    )
    server = f"socketcand://{sim.stderr.readline().split()[-1]}"
    run = weft.start("run", network(), "--bus", f"{server}/x", "--json")
    until(run, {"state": "operational"}, 3)
    assert "no such bus" in weft("run", network(), "--bus", f"{server}/y", status=1).stderr
    waiting = weft.start("run", network(), "--bus", f"{server}/y", "--wait", "--json")
    until(waiting, {"event": "bus", "state": "absent"})


def test_a_sim_shares_a_remote_bus_by_its_name(weft, simulate, examples):
    remote = f"{simulate(2)}@500000"
    sim = weft.start("sim", remote, examples / "drive.eds", "--nodes", 3, "--socketcand", 0)
    server = next(line for line in sim.stderr if "listens on" in line).split()[-1]
    assert weft("sdo", "read", f"socketcand://{server}/rig", 2, "1018:04").stdout == "1\n"


def test_a_sim_joins_a_simulated_network_over_socketcand(weft, network, examples):
    run = weft.start("run", network(), "--simulate", "--json", "--socketcand", 0)
    address = until(run, {"event": "ready"})[0]["address"]
    weft.start("sim", f"socketcand://{address}/bus", examples / "drive.eds", "--nodes", 9)
    until(run, {"event": "boot", "node": 9, "status": "A"})


@pytest.mark.parametrize("rows, columns", [(24, 80), (70, 200), (3, 10)])
def test_watch_shows_every_bus_and_restores_the_terminal(weft, examples, rows, columns):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
    before = termios.tcgetattr(theirs)
    arguments = "run", examples / "demo.yml", "--simulate", "--watch"
    environment = {**os.environ, "TERM": "xterm", "LINES": "", "COLUMNS": ""}
    run = weft.start(*arguments, stdin=theirs, stdout=theirs, env=environment)
    seen = b""
    while (b"line16" if rows > 3 else b"thread") not in seen:
        seen += os.read(ours, 65536)
    os.write(ours, b"q")
    while b"frames dropped" not in seen:
        seen += os.read(ours, 65536)
    assert run.wait() == 0
    assert seen.rindex(b"\x1b[?1049l") > seen.rindex(b"\x1b[?1049h")
    assert termios.tcgetattr(theirs) == before
    os.close(ours)
    os.close(theirs)


def test_watch_shows_no_load_without_a_bit_rate(weft, examples, tmp_path):
    nodes = {"d": {"node_id": 2, "dcf": f"{examples}/drive.eds"}}
    (tmp_path / "n.yml").write_text(json.dumps({"master": {"node_id": 1}, "nodes": nodes}))
    ours, theirs = pty.openpty()
    arguments = "run", tmp_path / "n.yml", "--simulate", "--watch", "--duration", 30
    run = weft.start(*arguments, stdin=theirs, stdout=theirs, env={**os.environ, "TERM": "xterm"})
    seen = b""
    while b"frames dropped" not in seen:
        seen += os.read(ours, 65536)
        if b"n/a" in seen:
            os.write(ours, b"q")
    assert run.wait() == 0 and b"n/a" in seen
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize(
    "arguments, status, words",
    [
        ("run", 2, "NETWORK"),
        ("run nowhere.yml", 2, "nowhere.yml: No such file"),
        (
            "run bad.yml --simulate",
            2,
            "bad.yml:3: unknown key 'mandatry'; did you mean 'mandatory'",
        ),
        ("run drive.eds", 2, "not a master"),
        ("run n.yml", 2, "--bus can0"),
        ("run n.yml --bus weft-none0", 1, "weft-none0"),
        ("run n.yml --bus virtual:a --simulate", 2, "--simulate"),
        ("run n.yml --instant", 2, "add --simulate"),
        ("run n.yml --simulate --watch", 2, "needs a terminal"),
        ("run n.yml --simulate --watch --json", 2, "choose one"),
        ("run n.yml --simulate --threads 0", 2, "--threads"),
        ("run n.yml --simulate --gateway 99999", 2, "99999"),
        ("run twins.yml", 2, "a and b are both on virtual:x"),
        ("run twins.yml --bus virtual:y", 2, "one bus"),
        ("sim virtual:a drive.eds", 2, "--nodes"),
        ("sim virtual:a drive.eds --nodes 2-128", 2, "1 to 127"),
        ("sim virtual:a nowhere.eds --nodes 2", 2, "nowhere.eds"),
        ("sim virtual:a drive.eds --nodes 2 --store n.yml", 2, "not a folder"),
        ("sim weft-none0 drive.eds --nodes 2", 1, "weft-none0"),
    ],
)
def test_a_failure_is_one_line(weft, network, examples, tmp_path, arguments, status, words):
    network()
    network("mandatry: true", name="bad.yml")
    (tmp_path / "drive.eds").symlink_to(examples / "drive.eds")
    (tmp_path / "twins.yml").write_text("buses: {a: &a {interface: virtual:x, master: }, b: *a}")
    result = weft(*arguments.split(), status=status, cwd=tmp_path)
    assert words in result.stderr and result.stderr.count("\n") == 1 and not result.stdout


@pytest.mark.parametrize("command", ["run", "sim"])
def test_help_has_an_example(weft, command):
    assert f"Example:\n  weft {command} " in weft(command, "--help").stdout


@pytest.mark.parametrize(
    "path, nodes",
    [
        ("networks/simple/bus.yml", 2),
        ("networks/cia402/bus.yml", 1),
        ("networks/robot_control/bus.yml", 2),
        ("eds/dcfgen-ros2-master.dcf", 2),
    ],
)
def test_other_stacks_files_reach_operational(weft, shared, path, nodes):
    summary = summary_when_ready(weft, shared / path)
    assert (summary["nodes"], summary["operational"]) == (nodes, nodes)


def test_every_vendors_device_boots(weft, shared, tmp_path):
    with open(shared / "eds" / "EXPECTED.tsv") as table:
        files = [
            row["file"]
            for row in csv.DictReader(table, delimiter="\t")
            if not row["verdict"].startswith(("refuse", "either", "warn: mandatory"))
        ]
    lines = [
        f"  {name}: {{master: {{node_id: 1, sync_period: 50000}}, "
        f"device: {{node_id: 5, dcf: {shared / 'eds' / name}, heartbeat_multiplier: 300}}}}"
        for name in files
    ]
    (tmp_path / "all.yml").write_text("\n".join(["buses:", *lines]))
    summary = summary_when_ready(weft, tmp_path / "all.yml", len(files))
    assert summary["operational"] == len(files) > 50


def test_64_full_buses_of_remapped_drives_drop_nothing(weft, shared, tmp_path):
    cache = (weft.path.parent.parent / "CMakeCache.txt").read_text()
    instrumented = "WEFT_SANITIZE:STRING=\n" not in cache or "--coverage" in cache
    buses = 4 if instrumented else 64  # Such a build cannot carry the full load.
    (tmp_path / "big.yml").write_text(
        "buses:\n"
        "  line0: &line\n"
        "    master: {node_id: 1, sync_period: 20000}\n"
        "    axis:\n"
        "      node_id: 2-127\n"
        f"      dcf: {shared / 'eds' / 'maxon-epos4-50-5.eds'}\n"
        "      tpdo:\n"
        "        1: {cob_id: auto, transmission: 1, mapping: [{index: 0x6064}, {index: 0x6041}]}\n"
        + "".join(f"  line{number}: *line\n" for number in range(1, buses))
    )
    run = weft.start("run", tmp_path / "big.yml", "--simulate", "--json")
    until(run, {"event": "ready"}, buses)
    time.sleep(1)  # Not a wait for anything: the stretch in which no frame may be dropped.
    summary = end(run)[-1]
    assert (summary["operational"], summary["dropped"]) == (126 * buses, 0)
    assert summary["rx_pdos"] >= 126 * buses


def commissioned(examples, tmp_path):
    """A network of node 5 with a DCF that has a speed and a controlword."""
    values = "[6081]\nParameterValue=7\n[6040]\nParameterValue=15\n"
    (tmp_path / "a.dcf").write_text((examples / "drive.eds").read_text() + "\n" + values)
    (tmp_path / "a.yml").write_text("master: {node_id: 1}\na: {node_id: 5, dcf: a.dcf}\n")
    return tmp_path / "a.yml"


def test_a_dry_run_lists_what_a_dcf_has_written_and_passed_over(weft, examples, tmp_path):
    path = commissioned(examples, tmp_path)
    text = weft("run", path, "--dry-run").stdout
    written, passed_over = text.split("passed over")
    assert "6081:00 = 7" in written and "Controlword (setpoint)" in passed_over
    plan = until(weft.start("run", path, "--dry-run", "--json"), {"event": "plan"})[-1]
    assert [write["object"] for write in plan["writes"]] == ["6081:00", "1017:00", "1016:01"]
    assert [(item["value"], item["reason"]) for item in plan["passed_over"]] == [(15, "setpoint")]


def test_a_changed_parameter_is_an_event_with_both_values(weft, cable, examples, tmp_path):
    start_sim(cable, examples, "5")
    run = cable(0, "run", commissioned(examples, tmp_path), "--bus", "BUS", "--json")
    event = until(run, {"event": "parameter"})[-1]
    wanted = {"node": 5, "cause": "changed", "object": "6081:00", "found": 1000, "wanted": 7}
    assert wanted.items() <= event.items()


def test_timing_gives_each_buses_histograms_before_the_summary(weft, examples):
    run = weft.start("run", examples / "gantry.yml", "--simulate", "--json", "--timing")
    until(run, {"event": "state", "state": "operational"}, 2)
    time.sleep(0.1)
    left, right, summary = end(run)[-3:]
    assert [left["bus"], right["bus"], summary["event"]] == ["left", "right", "summary"]
    for histogram in (left["sync_lateness"], right["inputs"]):
        assert sum(bucket["count"] for bucket in histogram["buckets"]) == histogram["count"] > 0
        assert histogram["p50_us"] <= histogram["max_us"] <= histogram["buckets"][-1]["below_us"]


def test_sim_tells_by_which_name_to_join_its_bus(weft, examples):
    shared = ["--bus", "virtual:bench", "--socketcand", 0, "--duration", 0.01]
    said = weft("sim", examples / "machine.yml", *shared).stderr
    assert "socketcand calls the bus 'line1'" in said
