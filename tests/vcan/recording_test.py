"""A recording on vcan is what candump sees, although the master sleeps through its inputs."""

import json
import os
import signal
import subprocess

import pytest

NETWORK = """
master: {node_id: 1, sync_period: 20000, sdo_timeout: 60000}
nodes:
  axis:
    node_id: 2-5
    dcf: EDS
    heartbeat_producer: 10000
    tpdo:
      1: {cob_id: auto, transmission: 1, mapping: [{index: 0x6064}]}
"""
CYCLES = 80


def sh(command):
    return subprocess.run(["sh", "-ec", command], check=True, capture_output=True, text=True).stdout


def parse(line):
    time, _, frame = line.split()[:3]
    return float(time.strip("()")), frame


@pytest.fixture
def vcan0():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # One order for all listeners.
    sh("ip link add vcan0 up type vcan")
    yield
    sh("ip link del vcan0")


# Behind a queue, the master follows its frames by their echoes, as on a real controller.
@pytest.mark.parametrize(("options", "queued"), [("", True), ("options: {no_ring: true}", False)])
def test_it_has_the_frames_and_times_of_candump(weft, vcan0, examples, tmp_path, options, queued):
    if queued:
        sh("tc qdisc add dev vcan0 root tbf rate 1mbit burst 160 limit 16000")
    network = tmp_path / "n.yml"
    network.write_text(options + NETWORK.replace("EDS", str(examples / "drive.eds")))
    sim = weft.start("sim", network, "--bus", "vcan0")
    assert any("simulating" in line for line in sim.stderr)
    recording = ("--record", tmp_path / "log", "--record-before", 60, "--record-after", 0.2)
    run = weft.start("run", network, "--bus", "vcan0", "--json", *recording)
    events = map(json.loads, run.stdout)
    next(event for event in events if event["event"] == "ready")
    seen = []
    command = ["candump", "-L", "vcan0,0:0,#FFFFFFFF"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as candump:
        for line in candump.stdout:
            seen.append(parse(line))
            if len(seen) == 5 * CYCLES:
                sh("cansend vcan0 12345678#AB; cansend vcan0 20000020#0000000000000000")
            if seen[-1][1].startswith("20000020#"):
                break
        candump.kill()
    assert "vcan0" in sh("grep ' raw$' /proc/net/can/rcvlist_fil"), "the master has no bell"
    run.send_signal(signal.SIGUSR1)
    path = next(event for event in events if event["event"] == "recorded")["file"]
    with open(path) as log:
        recorded = [parse(line) for line in log]
    end = 1 + [frame for _, frame in recorded].index(seen[-1][1])
    # The master's own frames have the time of their writing unless they are echoed.
    for own in (False, True):
        ours = [entry for entry in recorded[:end] if entry[1].startswith(("080", "701")) == own]
        theirs = [entry for entry in seen if entry[1].startswith(("080", "701")) == own]
        if own and not queued:
            assert len(ours) >= len(theirs) > 0
            continue
        ours = ours[-len(theirs) :]
        assert [frame for _, frame in ours] == [frame for _, frame in theirs]
        errors = sorted(abs(a - b) for (a, _), (b, _) in zip(ours, theirs, strict=True))
        assert errors[len(errors) // 2] < 0.0001
    assert len(sh(f"log2asc -I {path} bus").splitlines()) == len(recorded) + 3
