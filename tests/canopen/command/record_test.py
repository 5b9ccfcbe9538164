"""`weft run --record`, on simulated devices and on a scripted bus."""

import contextlib
import fcntl
import json
import os
import resource
import signal
import socket
import struct
import time
import zlib

import pytest

NETWORK = """
master: {node_id: 1, sdo_timeout: 60000, MASTER}
nodes:
  drive: {node_id: 2-4, dcf: EDS, NODE}
"""
BUS_OFF, ERROR, REMOTE, EXTENDED = 0x40, 1 << 29, 1 << 30, 1 << 31


class Run:
    def __init__(self, start, folder, *args, **options):
        self.folder = folder
        self.process = start("run", *args, "--json", "--record", folder, **options)
        self.events = map(json.loads, self.process.stdout)

    def until(self, kind, **members):
        wanted = {"event": kind, **members}.items()
        return next(event for event in self.events if wanted <= event.items())

    def record(self):
        self.process.send_signal(signal.SIGUSR1)
        return self.until("recorded")["file"]

    def finish(self):
        """Returns the recordings."""
        self.process.terminate()
        self.until("summary")
        assert self.process.wait() == 0
        return sorted(self.folder.iterdir())


@pytest.fixture
def network(examples, tmp_path):
    def write(master="", node=""):
        text = NETWORK.replace("MASTER", master).replace("NODE", node)
        (tmp_path / "n.yml").write_text(text.replace("EDS", str(examples / "drive.eds")))
        return tmp_path / "n.yml"

    return write


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "recordings"


@pytest.fixture
def scripted(peer, network, folder):
    """Starts a master whose nodes the test plays, and waits for its first frame."""

    def start(*args, after=0.001, **options):
        args = (network(node="boot: false"), "--bus", "BUS", "--record-after", after, *args)
        run = Run(peer.start, folder, *args, **options)
        assert peer.receive() == "701#00"
        return run

    return start


def frames_in(path):
    with open(path) as log:
        return [line.split(maxsplit=2)[2].strip() for line in log]


def emergency(node, code):
    return f"{0x80 + node:03X}#{code & 0xFF:02X}{code >> 8:02X}010000000000"


@pytest.mark.parametrize("wire", ["", "baudrate: 1000"])
def test_the_summary_of_a_recording_shows_the_cause(weft, network, folder, wire):
    file = network(wire, "heartbeat_producer: 20, heartbeat_multiplier: 15")
    run = Run(weft.start, folder, file, "--simulate", "--gateway", 0, "--record-after", 60)
    host, port = run.until("listening")["address"].split(":")
    run.until("ready")
    with socket.create_connection((host, int(port))) as gateway:
        # Node 2 takes as long to be missed as node 3 needs to show the period of its heartbeat.
        gateway.sendall(b"[1] 2 sim power off\n")
        run.until("lost", node=2)
        gateway.sendall(b"[2] 3 sim fault 0x7305\n")
        assert run.until("emcy", node=3)["meaning"] == "incremental encoder 1 fault"
        gateway.sendall(b"[3] 3 sim power off\n")
        run.until("lost", node=3)
    (recording,) = run.finish()
    assert "-node2-lost_" in recording.name
    text = weft("dump", recording, "--summary").stdout
    assert "node 3: emergency 7305: incremental encoder 1 fault" in text
    assert "node 3: last heartbeat; none in the remaining" in text
    assert "node 4: emergency" not in text


def test_a_recording_has_every_kind_of_frame_and_none_that_was_not_sent(peer, scripted):
    run = scripted(after=60)
    classic = struct.Struct("=IB3x8s")
    peer.send("333#", "334#0102030405060708")
    peer.socket.send(classic.pack(0x1234 | EXTENDED, 1, b"\x09"))
    peer.socket.send(classic.pack(0x709 | REMOTE, 1, b""))
    peer.socket.send(struct.pack("=IBB2x64s", 0x335, 12, 1, bytes(range(12))))
    peer.socket.send(b"no frame")
    peer.socket.send(classic.pack(ERROR | BUS_OFF, 8, b""))
    run.until("bus", state="bus-off")
    (recording,) = run.finish()  # The master's last commands are lost with the bus.
    assert "-bus-off_" in recording.name
    frames = frames_in(recording)
    assert [frame for frame in frames if frame.endswith("R")] == [
        "333# R",
        "334#0102030405060708 R",
        "00001234#09 R",
        "709#R1 R",
        "335##1000102030405060708090A0B R",
        "20000040#0000000000000000 R",
    ]
    sent = ["701#00", *iter(peer.receive, None)]
    assert [frame for frame in frames if frame.endswith("T")] == [f"{frame} T" for frame in sent]


def test_a_link_that_goes_down_is_recorded(peer, scripted):
    run = scripted()
    peer.socket.close()
    file = run.until("recorded")["file"]
    assert "-link-down_" in file and "701#00 T" in frames_in(file)


def test_a_frame_has_the_time_of_its_arrival_and_not_of_its_reading(peer, scripted):
    run = scripted()
    run.process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, run.process.pid, os.WSTOPPED)
    before = time.time()
    peer.send(emergency(2, 0x2310))
    after = time.time()
    time.sleep(0.05)
    run.process.send_signal(signal.SIGCONT)
    with open(run.until("recorded")["file"]) as log:
        (line,) = (line for line in log if " 082#" in line)
    assert before - 0.001 < float(line.split()[0].strip("()")) < after + 0.001


def test_only_the_seconds_before_are_written(peer, scripted):
    run = scripted("--record-before", 0.05)
    time.sleep(0.1)
    assert "701#00 T" not in frames_in(run.record())


def test_a_storm_makes_one_file_however_long_it_lasts(peer, scripted):
    run = scripted()
    peer.send(emergency(2, 0x8130))
    run.until("recorded")
    for _ in range(50):
        peer.send(emergency(2, 0), emergency(2, 0x8130))
        run.until("emcy", code=0x8130)
    assert len(run.finish()) == 1


def test_faults_of_several_buses_share_a_file(weft, examples, tmp_path, folder):
    bus = {"master": {"node_id": 1}, "nodes": {"d": {"node_id": 2, "dcf": f"{examples}/drive.eds"}}}
    names = ["left", "a very long name/1", "a very long name/2"]
    (tmp_path / "n.yml").write_text(json.dumps({"buses": dict.fromkeys(names, bus)}))
    run = Run(weft.start, folder, tmp_path / "n.yml", "--simulate", "--record-after", 0.001)
    run.until("ready")
    with open(run.record()) as log:
        assert {line.split()[1] for line in log} == {"left", "a-very-lon.2", "a-very-lon.3"}


def await_file(folder, frame):
    """Waits until a recording has that frame."""
    deadline = time.monotonic() + 60
    while True:
        with contextlib.suppress(FileNotFoundError):  # A draft has just been replaced.
            if any(frame in frames_in(path) for path in folder.glob("*.log")):
                return
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_process_that_is_killed_leaves_the_frames_up_to_its_faults(peer, scripted, folder):
    run = scripted(after=120)
    for node in 2, 3:
        peer.send(f"333#0{node}", emergency(node, 0x2310))
        await_file(folder, emergency(node, 0x2310) + " R")
    run.process.kill()
    run.process.wait()
    assert {"333#02 R", "333#03 R"} <= {x for log in folder.glob("*.log") for x in frames_in(log)}


def test_the_draft_stays_if_the_whole_cannot_be_written(peer, scripted, folder):
    run = scripted(after=120)
    peer.send(emergency(2, 0x2310))
    await_file(folder, emergency(2, 0x2310) + " R")
    resource.prlimit(run.process.pid, resource.RLIMIT_FSIZE, (1000, 1000))
    peer.send(*["333#00"] * 100, emergency(2, 0))
    run.until("emcy", code=0)
    run.process.terminate()
    assert "lacks its end: File too large" in run.until("warning", cause="not-recorded")["message"]
    assert [run.until("recorded")["file"]] == list(map(str, folder.iterdir()))


def plant(folder, age_s, size, cause="old"):
    """A recording of an earlier run."""
    stem = time.strftime(f"%Y%m%dT%H%M%S.000Z_{cause}", time.gmtime(time.time() - age_s))
    folder.mkdir(exist_ok=True)
    path = folder / f"{stem}_{zlib.crc32(f'{stem} {size}'.encode()):08x}.log"
    path.write_bytes(bytes(size))
    return path


@pytest.mark.parametrize(
    ("ages_s", "removed"),
    [
        ([90000, 70000, 50000, 30000], 0),  # The oldest,
        ([90000, 70000, 3000, 2990], 3),  # but a sequel before that, and not its predecessor,
        ([900000, 70000, 3000, 2990], 0),  # and first what is stale.
    ],
)
def test_which_recording_makes_room(scripted, folder, ages_s, removed):
    old = [plant(folder, age_s, (1 << 18) + 1) for age_s in ages_s]
    scripted("--record-limit", 1).record()
    assert [index for index, path in enumerate(old) if not path.exists()] == [removed]


def test_a_run_of_recordings_stays_within_the_limit_and_spares_the_first(peer, scripted):
    run = scripted("--record-limit", 1, "--record-before", 60)
    peer.send(*["333#0102030405060708"] * 8000, emergency(2, 0x2310))
    assert "shortened" in run.until("warning", cause="not-recorded")["message"]
    first = run.until("recorded")["file"]
    assert emergency(2, 0x2310) + " R" in frames_in(first)
    last = [run.record() for _ in range(8)][-1]
    files = run.finish()
    assert sum(path.stat().st_size for path in files) <= 1 << 20
    assert {first, last} <= set(map(str, files))


def test_only_its_own_files_are_removed(scripted, folder, tmp_path):
    size = 2 << 20
    own = plant(folder, 10**7, size)
    for name in (own.name.replace("old", "keep"), own.stem + " copy.log", "notes.log"):
        (folder / name).write_bytes(bytes(size))
    with plant(folder, 10**7, size, "annotated").open("a") as file:
        file.write("# The cable was loose.\n")
    outside = plant(tmp_path / "elsewhere", 10**7, size, "linked")
    (folder / outside.name).symlink_to(outside)
    (folder / "inner").symlink_to(outside.parent)
    others = set(folder.iterdir()) - {own}
    (folder / ".weft-recording.part").symlink_to(outside)
    new = scripted("--record-limit", 1).record()
    assert set(folder.iterdir()) == others | {folder / new}
    assert outside.stat().st_size == size


def test_a_full_disk_is_reported_and_leaves_no_stump(peer, scripted):
    run = scripted()
    limits = resource.prlimit(run.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(run.process.pid, resource.RLIMIT_FSIZE, (1000, limits[1]))
    peer.send(*["333#00"] * 100, emergency(2, 0x2310))
    assert "is lost: File too large" in run.until("warning", cause="not-recorded")["message"]
    assert list(run.folder.iterdir()) == []
    resource.prlimit(run.process.pid, resource.RLIMIT_FSIZE, limits)
    assert os.path.getsize(run.record()) > 1000


def test_a_stuck_disk_is_reported_and_holds_up_no_bus(peer, scripted, folder):
    run = scripted()
    holder = os.open(folder, os.O_RDONLY)
    fcntl.flock(holder, fcntl.LOCK_EX)
    for event in run.events:  # Each error reset gives an event, so the bus goes on.
        if event["event"] == "warning" and "has not taken" in event["message"]:
            break
        time.sleep(0.002)
        run.process.send_signal(signal.SIGUSR1)
        peer.send(emergency(2, 0))
    os.close(holder)
    assert len(run.finish()) >= 3


def test_a_folder_that_was_cleared_away_is_made_again(scripted, folder):
    run = scripted()
    folder.rmdir()
    assert os.path.exists(run.record())


@pytest.mark.parametrize("name", ["n.yml", "missing/inner", "/proc"])
def test_an_unusable_folder_is_refused_before_any_frame(peer, network, tmp_path, name):
    peer.start("run", network(), "--bus", "BUS", "--record", tmp_path / name)
    assert f"cannot record in '{tmp_path / name}'" in peer.finish(2)[1]


def test_bad_options_are_refused(weft, network, folder):
    run = ("run", network(), "--simulate")
    assert "--record DIR" in weft(*run, "--record-after", 1, status=2).stderr
    too_long = ("--record", folder, "--record-before", 121)
    assert "at most 120 s" in weft(*run, *too_long, status=2).stderr


def test_the_example_records_its_call(program, examples, folder):
    printed = program("example-recorder")(folder, cwd=examples).stdout
    (recording,) = folder.iterdir()
    assert printed == f"recorded: {recording}\n" and "_line1-part-jammed_" in recording.name
    assert "702#00 T" in frames_in(recording)
