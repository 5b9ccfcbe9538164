"""`weft run` and a separate `weft sim` on vcan. Run it inside tests/vcan/run."""

import json
import os
import signal
import subprocess

import pytest

# The periods are long, because an emulated guest may stand still for a while.
NETWORK = """
buses:
  line1:
    interface: vcan0
    master: {node_id: 1, sync_period: 100000, heartbeat_producer: 1000}
    nodes:
      axis:
        node_id: NODES
        dcf: EDS
        heartbeat_producer: 1000
        heartbeat_consumer: true
        tpdo:
          1: {cob_id: auto, transmission: 1, mapping: [{index: 0x6064}, {index: 0x6041}]}
"""
NODES = set(range(2, 18))
PATIENCE_S = 60


def sh(command):
    subprocess.run(["sh", "-ec", command], check=True)


@pytest.fixture(autouse=True)
def vcan0():
    """On several CPUs, the kernel could show candump an answer before its request."""
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    sh("ip link add vcan0 up type vcan")
    yield
    sh("ip link del vcan0")


class Rig:
    def __init__(self, weft, eds, folder):
        self.weft, self.eds, self.network = weft, eds, folder / "network.yml"

    def start_devices(self, nodes, *options):
        self.sim = self.weft.start("sim", "vcan0", self.eds, "--nodes", nodes, *options)
        assert any("simulating" in line for line in self.sim.stderr)

    def start_master(self, nodes, *options, top=""):
        text = NETWORK.replace("NODES", nodes).replace("EDS", str(self.eds))
        self.network.write_text(top + text)
        self.run = self.weft.start(
            "run", self.network, "--json", "--duration", PATIENCE_S, *options
        )

    def events_until(self, **wanted):
        events = []
        for line in self.run.stdout:
            events.append(json.loads(line))
            if wanted.items() <= events[-1].items():
                return events
        pytest.fail(f"no {wanted} among {events}")

    def await_bus(self, state):
        self.events_until(event="bus", bus="line1", state=state)

    def await_operational(self):
        """Returns the events until every node has been booted and is operational."""
        events, booted, running = [], set(), set()
        while booted & running != NODES:
            events += self.events_until()
            event, node = events[-1], events[-1].get("node")
            assert event["event"] != "summary", events
            if event["event"] == "boot" and event["status"] == "ok":
                booted.add(node)
            elif event["event"] == "state" and event["state"] == "operational":
                running.add(node)
            elif event["event"] in ("state", "lost"):
                running.discard(node)
        return events

    def finish(self):
        self.run.send_signal(signal.SIGINT)
        summary = self.events_until(event="summary")[-1]
        assert self.run.wait() == 0
        self.sim.send_signal(signal.SIGINT)
        assert self.sim.wait() == 0
        return summary


@pytest.fixture
def rig(weft, examples, tmp_path):
    return Rig(weft, examples / "drive.eds", tmp_path)


@pytest.fixture
def running(rig):
    rig.start_devices("2-17")
    rig.start_master("2-17")
    rig.await_operational()
    return rig


@pytest.fixture
def candump(vcan0):
    """Frames as ID#DATA. The probes show when candump has begun to listen."""
    script = f"candump -L -T {PATIENCE_S}000 vcan0 & exec cangen -g 50 -I 7FF -L 0 -n 1200 vcan0"
    with subprocess.Popen(
        ["sh", "-c", script], stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as shell:
        shell.stdout.readline()
        yield (line.split()[2] for line in shell.stdout if " 7FF#" not in line)
        os.killpg(shell.pid, signal.SIGKILL)


def read(request, answer):
    return [f"602#40{request}00000000", f"582#{answer}"]


def write(request):
    return [f"602#{request}", f"582#60{request[2:8]}00000000"]


BOOT = [
    "702#00",  # The device boots,
    "701#00",  # then the master,
    "000#8202",  # which resets the device's communication.
    "702#00",
    *read("001000", "4300100092010200"),  # Device type.
    *read("181001", "4318100154464557"),  # Vendor, product and revision.
    *read("181002", "4318100202040000"),
    *read("181003", "4318100300000100"),
    *read("161001", "4316100100000000"),
    "000#8002",  # It is written to only in pre-operational.
    *write("23161001B80B0100"),  # It expects node 1's heartbeat within 3000 ms.
    *read("171000", "4B17100000000000"),
    *write("2B171000E8030000"),  # It sends its own every 1000 ms.
    *read("001401", "4300140102020000"),  # RPDO 1 is as it should be, so it is only read.
    *read("001402", "4F00140201000000"),
    *read("001600", "4F00160002000000"),
    *read("001601", "4300160110004060"),
    *read("001602", "4300160220007A60"),
    *read("001801", "4300180182010000"),  # TPDO 1 has its two entries the other way round.
    *read("001802", "4F00180201000000"),
    *read("001A00", "4F001A0002000000"),
    *read("001A01", "43001A0110004160"),
    *read("001A02", "43001A0220006460"),
    *write("2300180182010080"),  # Disable it,
    *write("2F001A0000000000"),  # clear the count,
    *write("23001A0120006460"),  # write the entries,
    *write("23001A0210004160"),
    *write("2F001A0002000000"),  # set the count,
    *write("2300180182010000"),  # and enable it.
    *read("161001", "43161001B80B0100"),  # The first change still holds, so it has not restarted.
    "000#0102",  # Start.
]
SYNC, TPDO = "080#", "182#000000004002"
HEARTBEATS = {"701#7F", "701#05", "702#7F", "702#05"}


def test_candump_shows_the_boot_and_the_cycle_of_cia_301(rig, candump):
    rig.start_devices("2")
    seen = [next(candump)]
    rig.start_master("2")
    for frame in candump:
        seen.append(frame)
        if seen.count(TPDO) >= 5 and seen.count("701#05") >= 2 and seen.count("702#05") >= 2:
            break
    start = seen.index(BOOT[-1]) + 1
    boot = [frame for frame in seen[:start] if frame not in {SYNC, *HEARTBEATS}]
    # A device that takes over 100 ms for its first answer is taken for deaf, and asked again.
    while "602#8000100000000405" in boot:
        gave_up = boot.index("602#8000100000000405")
        del boot[BOOT.index("602#4000100000000000") : boot.index("602#4000100000000000", gave_up)]
    assert boot == BOOT
    assert set(seen[start:]) - HEARTBEATS == {SYNC, TPDO}
    assert seen.count(TPDO) <= seen[start:].count(SYNC)

    summary = rig.finish()
    assert (summary["operational"], summary["dropped"]) == (1, 0)
    assert summary["rx_pdos"] >= 5


def test_deleting_and_making_the_interface_again_brings_every_node_back(running):
    sh("ip link del vcan0")
    running.await_bus("absent")
    sh("ip link add vcan0 up type vcan")
    running.await_bus("up")
    running.await_operational()
    assert running.finish()["operational"] == len(NODES)


def test_nodes_that_find_the_new_interface_later_than_the_master_come_back_too(running):
    running.sim.send_signal(signal.SIGSTOP)
    sh("ip link del vcan0; ip link add vcan0 up type vcan")
    running.await_bus("up")
    running.events_until(event="boot", status="B")
    running.sim.send_signal(signal.SIGCONT)
    running.await_operational()
    assert running.finish()["operational"] == len(NODES)


def test_link_and_error_states_are_events_and_the_network_resumes(running):
    sh("ip link set vcan0 down")
    running.await_bus("down")
    sh("ip link set vcan0 up")
    running.await_bus("up")
    running.await_operational()

    sh("cansend vcan0 20000004#0020000000000000")
    running.await_bus("error-passive")
    sh("cansend vcan0 20000040#0000000000000000")
    running.await_bus("bus-off")
    sh("cansend vcan0 20000100#0000000000000000")
    running.await_bus("up")
    events = running.await_operational()
    recovered = {e["node"] for e in events if e["event"] == "emcy" and e["code"] == 0x8140}
    assert recovered >= NODES
    assert running.finish()["operational"] == len(NODES)


def test_a_missing_interface_is_one_line_or_is_waited_for(rig):
    sh("ip link del vcan0")
    rig.start_master("2-17")
    complaint = rig.run.communicate()[1].splitlines()
    assert rig.run.returncode != 0
    assert len(complaint) == 1 and "vcan0: no such interface" in complaint[0]

    rig.start_devices("2-17", "--wait")
    rig.start_master("2-17", "--wait")
    rig.await_bus("absent")
    sh("ip link add vcan0 up type vcan")
    rig.await_operational()
    assert rig.finish()["operational"] == len(NODES)


@pytest.mark.parametrize("top, path", [("", "ring"), ("options: {no_ring: true}", "socket")])
def test_a_run_says_which_path_it_reads(rig, top, path):
    rig.start_devices("2")
    rig.start_master("2", top=top)
    said = rig.events_until(event="path")[-1]
    assert (said["bus"], said["path"]) == ("line1", path)
    rig.events_until(event="state", node=2, state="operational")
    assert rig.finish()["dropped"] == 0
