"""`weft axis`, against simulated drives and against one that shares no code with Weft."""

import contextlib
import json
import select
import signal
import struct

import pytest

DISABLED, READY, SWITCHED_ON, ENABLED, QUICK_STOP, FAULT = 0x40, 0x21, 0x23, 0x27, 0x07, 0x08


class Drive:
    """Node 2 with the identity of servo.eds. It takes one transition and one step per SYNC."""

    def __init__(self, peer):
        self.peer = peer
        self.od = {(0x1000, 0): 0x20192, (0x1016, 0): 1, (0x6064, 0): 70000, (0x6098, 0): 37}
        self.od |= {(0x1018, n): v for n, v in enumerate((0x57454654, 0x10402, 0x10000), 1)}
        self.od[0x6007, 0] = 3
        self.state, self.bits, self.operational = DISABLED, 0, False
        self.states, self.steps = [], []
        self.on_sync = lambda: None

    def get(self, index, sub=0):
        return self.od.get((index, sub), 0)

    def mapping(self, index):
        words = [self.get(index, sub + 1) for sub in range(self.get(index))]
        return [(word >> 16, word >> 8 & 0xFF, (word & 0xFF) // 8) for word in words]

    def obey(self, control):
        if self.state == FAULT:
            return DISABLED if control & 0x80 else FAULT
        if not control & 2 or self.state == QUICK_STOP:
            return DISABLED
        if not control & 4:
            return QUICK_STOP if self.state == ENABLED else DISABLED
        if not control & 1:
            return READY
        if self.state == DISABLED:
            return DISABLED
        return ENABLED if control & 8 and self.state != READY else SWITCHED_ON

    def move(self, control, mode):
        position = self.get(0x6064)
        if mode == 8:
            return self.get(0x607A)
        if mode == 3:
            self.bits = 0x400
            return position + (0 if control & 0x100 else self.get(0x60FF) // 100)
        self.bits = 0x1400 if control & 0x10 else 0x400
        if control & 0x10:
            return self.get(0x607A) if mode == 1 else 0
        return position

    def sync(self):
        self.on_sync()
        control, mode = self.get(0x6040), self.get(0x6060)
        self.state = self.obey(control)
        if self.states[-1:] != [self.state]:
            self.states.append(self.state)
        position = self.move(control, mode) if self.state == ENABLED else self.get(0x6064)
        self.steps.append(position - self.get(0x6064))
        self.od |= {(0x6041, 0): self.state | self.bits, (0x6061, 0): mode, (0x6064, 0): position}
        for pdo in range(2):
            data = b"".join(
                self.get(index, sub).to_bytes(size, "little", signed=True)
                for index, sub, size in self.mapping(0x1A00 + pdo)
            )
            if data:
                self.peer.send(f"{0x182 + 0x100 * pdo:X}#{data.hex()}")

    def sdo(self, data):
        command, index, sub, value = struct.unpack("<BHBI", data)
        if command == 0x40:
            answer = struct.pack("<BHBI", 0x42, index, sub, self.get(index, sub))
        else:
            self.od[index, sub] = value
            answer = struct.pack("<BHBI", 0x60, index, sub, 0)
        self.peer.send(f"582#{answer.hex()}")

    def serve(self):
        while frame := self.peer.receive():
            can_id, data = int(frame[:3], 16), bytes.fromhex(frame[4:])
            if can_id == 0:
                self.operational = data[0] == 1
                if data[0] > 0x80:
                    self.peer.send("702#00")
            elif can_id == 0x602:
                self.sdo(data)
            elif can_id == 0x80 and self.operational:
                self.sync()
            elif can_id in (0x202, 0x302):
                for index, sub, size in self.mapping(0x1600 + (can_id >> 8) - 2):
                    self.od[index, sub] = int.from_bytes(data[:size], "little", signed=True)
                    data = data[size:]


@pytest.fixture
def machine(tmp_path, examples):
    """A network file in which no time limit ends a test that is held up."""

    def write(axis, node_id=2):
        path = tmp_path / "machine.yml"
        path.write_text(
            "master: {node_id: 1, output_timeout: 60000}\n"
            f"x: {{node_id: {node_id}, dcf: {examples}/servo.eds, heartbeat_producer: 0,\n"
            f"    axis: {{feedback_timeout: 60000, {axis}}}}}\n"
        )
        return path

    return write


def command(drive, path, *words, status=0):
    process = drive.peer.start("axis", path, "x", *words, "--bus", "BUS", "--json")
    try:
        drive.serve()
    except (BrokenPipeError, ConnectionResetError):
        pass  # It has ended while an answer was on its way.
    out, err = process.communicate()
    assert process.returncode == status, err
    return json.loads(out), err


@pytest.mark.parametrize("mode", ["csp", "pp"])
def test_a_move_goes_through_every_state_and_leaves_the_drive_disabled(peer, machine, mode):
    drive = Drive(peer)
    drive.od[0x6081, 0] = 20000
    speeds = set()
    drive.on_sync = lambda: speeds.add(drive.get(0x6081))
    path = machine(f"mode: {mode}, counts_per_unit: 1000")
    axis, _ = command(drive, path, "move", -2, "--relative", "--speed", 10)
    assert (axis["position"], axis["state"], drive.get(0x6064)) == (68, "Switch on disabled", 68000)
    assert drive.states == [DISABLED, READY, SWITCHED_ON, ENABLED, SWITCHED_ON, DISABLED]
    assert max(drive.steps) == 0
    assert (min(speeds), drive.get(0x6081)) == (10000 if mode == "pp" else 20000, 20000)


@pytest.mark.parametrize(
    "sign", ["080#", "701#05", "40000702#", "000#0102", "602#4000100000000000", "202#0F00"]
)
def test_a_machine_that_another_master_runs_is_sent_nothing(peer, machine, sign):
    """40000702 is a remote frame, as in node guarding."""
    path = machine("mode: csp")
    path.write_text(path.read_text().replace("node_id: 1,", "node_id: 1, sync_period: 10000000,"))
    process = peer.start("axis", path, "x", "status", "--bus", "BUS")
    with contextlib.suppress(BrokenPipeError, ConnectionResetError):
        while not select.select([peer.socket], [], [], 0.05)[0]:  # Until a frame, or the end.
            peer.send(sign)
        assert peer.receive() is None
    assert "another master" in process.communicate()[1] and process.returncode == 1


def test_the_frames_of_devices_are_not_taken_for_another_master(peer, machine):
    for frame in ("702#05", "182#400200000000", "082#0000000000000000", "77F#7F"):
        peer.send(frame)
    axis, _ = command(Drive(peer), machine("mode: csp"), "status")
    assert axis["position"] == 70000


def test_home(peer, machine):
    axis, _ = command(Drive(peer), machine("mode: csp"), "home")
    assert axis["homed"] and axis["position"] == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTSTP, signal.SIGQUIT])
def test_a_key_that_ends_it_gives_a_quick_stop_first(peer, machine, number):
    drive = Drive(peer)

    def interrupt():
        if drive.steps[-3:] == [50] * 3:
            peer.process.send_signal(number)
            drive.on_sync = lambda: None

    drive.on_sync = interrupt
    _, err = command(drive, machine("mode: pv"), "jog", 5000, "--duration", 600, status=1)
    assert drive.states[-3:] == [ENABLED, QUICK_STOP, DISABLED] and "interrupted" in err


def test_a_fault_during_a_jog_is_named(peer, machine):
    drive = Drive(peer)

    def fail():
        if drive.get(0x6064) > 70100:
            drive.state, drive.od[0x603F, 0] = FAULT, 0x7121

    drive.on_sync = fail
    axis, err = command(drive, machine("mode: csp"), "jog", 5000, "--duration", 600, status=1)
    assert axis["error_code"] == 0x7121 and "error 7121: motor blocked" in err


@pytest.mark.parametrize(
    "words, status, states",
    [(["status"], 0, [FAULT]), (["move", 1], 1, [FAULT]), (["reset"], 0, [FAULT, DISABLED])],
)
def test_only_reset_ends_a_fault(peer, machine, words, status, states):
    drive = Drive(peer)
    drive.state, drive.od[0x603F, 0] = FAULT, 0x3210
    _, err = command(drive, machine("mode: csp"), *words, status=status)
    assert drive.states == states
    assert ("over-voltage" in err) == (words != ["reset"])


def test_a_mode_that_cannot_do_the_job_is_replaced(weft, machine):
    result = weft("axis", machine("mode: tq"), "x", "move", 500, "--simulate")
    assert "using mode pp" in result.stderr and result.stdout.endswith("position 500\n")


@pytest.mark.parametrize("action", [["move", 500], ["jog", 900, "--duration", 0.1]])
def test_one_side_of_a_gantry_is_not_moved_alone(weft, machine, action):
    path = machine("mode: csp, group: both", "2-3")
    result = weft("axis", path, "3", *action, "--simulate", status=2)
    assert result.stdout == ""
    assert "would rack a gantry; name its group 'both'" in result.stderr
    [axis] = weft.json("axis", path, "3", "status", "--simulate")
    assert axis["axis"] == "bus:3"


def test_a_group_moves_as_one_and_an_independent_axis_of_it_alone(weft, machine):
    path = machine("mode: csp, group: both, independent: true", "2-3")
    axes = weft.json("axis", path, "both", "move", 500, "--simulate")
    assert [(axis["axis"], axis["position"]) for axis in axes] == [("bus:2", 500), ("bus:3", 500)]
    [axis] = weft.json("axis", path, "3", "jog", -900, "--duration", 0.1, "--simulate")
    assert axis["axis"] == "bus:3" and axis["position"] < 0


@pytest.mark.parametrize(
    "words, cause",
    [
        (["x", "status"], "fits 2 axes"),
        (["9", "status"], "no axis '9'"),
        (["2", "spin"], "not 'spin'"),
        (["2", "move"], "POSITION is missing"),
        (["2", "move", "nan"], "must be a number"),
        (["2", "move", 1, "--speed", 0], "above 0"),
        (["2", "jog", 1], "needs --duration"),
        (["2", "home", 1], "too many"),
    ],
)
def test_bad_usage(weft, machine, words, cause):
    path = machine("mode: csp", "2-3")
    assert cause in weft("axis", path, *words, "--simulate", status=2).stderr
