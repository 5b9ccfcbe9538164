"""`weft flash`, against boot loaders that are scripted from CiA 301 and 302-3."""

import json
import signal
import struct
import zlib

import pytest

PROGRAM = bytes(range(40))
NO_OBJECT, WRITE_ONLY, BAD_COMMAND = 0x06020000, 0x06010001, 0x05040001
CONTROL, VERSION, STATUS, DATA = (0x1F51, 1), (0x1F56, 1), (0x1F57, 1), (0x1F50, 1)


class Loader:
    """A node without block transfer, which restarts when its program is stopped or started."""

    def __init__(self, node_id, lacks=None, values=()):
        self.node_id, self.program, self.log = node_id, b"old", ""
        self.values = {(0x1000, 0): 0, (0x1018, 1): 0xFB, (0x1018, 2): 1, DATA: None}
        self.values |= {CONTROL: 1, VERSION: 0x100, STATUS: 0, **dict(values)}
        self.values.pop(lacks, None)
        self.version_of = zlib.crc32

    def frame(self, *fields):
        return f"{0x580 + self.node_id:X}#{struct.pack('<BHBI', *fields).hex()}"

    def serve(self, data):
        command, index, sub, value = struct.unpack("<BHBI", data)
        if command < 0x20:
            self.program += data[1 : 8 - (command >> 1 & 7)]
            if command & 1 and VERSION in self.values:
                self.values[VERSION] = self.version_of(self.program)
            return [self.frame(0x20 | command & 0x10, 0, 0, 0)]
        if command == 0x80:
            return []
        if command >= 0xA0 or (index, sub) not in self.values:
            return [self.frame(0x80, index, sub, BAD_COMMAND if command >= 0xA0 else NO_OBJECT)]
        if command == 0x40:
            found = self.values[index, sub]
            is_hidden = found is None
            return [
                self.frame(
                    0x80 if is_hidden else 0x43, index, sub, WRITE_ONLY if is_hidden else found
                )
            ]
        answers = [self.frame(0x60, index, sub, 0)]
        if (index, sub) == CONTROL:
            self.values[CONTROL] = value
            self.log += "sg?c"[value]
            self.program = b"" if value == 3 else self.program
            answers += [f"{0x700 + self.node_id:X}#00"] if value != 3 else []
        return answers


@pytest.fixture
def flash(peer, tmp_path):
    """Runs the command to its end. `on_frame` may end the answers by returning True."""
    path = tmp_path / "program.bin"
    path.write_bytes(PROGRAM)

    def run(nodes, *options, status=0, on_frame=lambda: False):
        ids = ",".join(str(node.node_id) for node in nodes)
        peer.start("flash", "BUS", ids, path, "--timeout", 60000, *options)
        by_request = {f"{0x600 + node.node_id:X}": node for node in nodes}
        silent = False
        for frame in iter(peer.receive, None):
            silent = silent or on_frame()
            if frame.startswith("000#"):
                assert frame[4:6] == "80" and f"6{frame[6:]}" in by_request
            elif not silent:
                peer.send(*by_request[frame[:3]].serve(bytes.fromhex(frame[4:])))
        return peer.finish(status)

    return run


def test_nodes_get_the_program_and_show_its_version(flash):
    nodes = [Loader(2), Loader(5)]
    line = f"new program, version 0x{zlib.crc32(PROGRAM):08X}\n"
    assert flash(nodes) == (f"node 2: {line}node 5: {line}", "")
    assert [(node.program, node.log) for node in nodes] == [(PROGRAM, "scg")] * 2


def test_without_1f56_the_result_is_unverified(flash):
    nodes = [Loader(2, lacks=VERSION), Loader(3)]
    assert "node 2: new program, unverified" in flash(nodes, status=3)[0]
    assert [(node.program, node.log) for node in nodes] == [(PROGRAM, "scg")] * 2


def test_a_node_that_runs_the_version_is_left_alone(flash):
    version = zlib.crc32(PROGRAM)
    nodes = [Loader(2, values={VERSION: version}), Loader(3)]
    out = flash(nodes, "--software-version", version, "--json")[0]
    assert [node.log for node in nodes] == ["", "scg"]
    assert [json.loads(line)["verified"] for line in out.splitlines()] == [True, True]


@pytest.mark.parametrize(
    ("odd", "words"),
    [
        ({"values": {(0x1018, 2): 2}}, "different products"),
        ({"lacks": CONTROL}, "cannot take a program"),
        ({"values": {(0x1000, 0): 402, (0x6041, 0): 0x237}}, "enabled"),
        ({"values": {(0x1000, 0): 402, (0x6041, 0): 0x240, (0x6841, 0): 0x237}}, "enabled"),
        ({"values": {(0x1000, 0): 0xFFFF0191, (0x7041, 0): 0x237}}, "enabled"),
    ],
)
def test_one_unfit_node_leaves_all_unchanged(flash, odd, words):
    nodes = [Loader(2), Loader(3, **odd)]
    assert words in flash(nodes, status=1)[1]
    assert [node.log for node in nodes] == ["", ""]


def test_a_node_without_1f50_is_not_erased(flash):
    node = Loader(2, lacks=DATA)
    out, err = flash([node], status=1)
    assert "1F50" in err and out == "node 2: old program, version 0x00000100\n"
    assert node.log == "sg"


@pytest.mark.parametrize("state", [0, 3], ids=["stopped", "erased"])
def test_a_boot_loader_may_have_a_product_code_of_its_own(flash, state):
    nodes = [Loader(2), Loader(3, values={CONTROL: state, (0x1018, 2): 0xB007})]
    flash(nodes)
    assert nodes[1].program == PROGRAM


def test_a_rejected_file_is_given_to_no_further_node(flash):
    nodes = [Loader(2, values={STATUS: 4 << 1}), Loader(3)]
    out = flash(nodes, status=1)[0]
    assert out == "node 2: no program\nnode 3: old program, version 0x00000100\n"
    assert nodes[1].log == ""


def test_a_version_that_differs_from_the_first_node_s_is_a_failure(flash):
    nodes = [Loader(2), Loader(3)]
    nodes[1].version_of = len
    second = json.loads(flash(nodes, "--json", status=1)[0].splitlines()[1])
    assert not second["verified"] and "another version" in second["error"]


def test_an_interrupt_tells_which_node_holds_which_program(flash, peer):
    nodes = [Loader(2), Loader(3), Loader(4)]

    def interrupt():
        return len(nodes[1].program) == 14 and not peer.process.send_signal(signal.SIGINT)

    out, err = flash(nodes, "--json", status=1, on_frame=interrupt)
    assert [json.loads(line)["program"] for line in out.splitlines()] == ["new", "none", "old"]
    assert err == "weft: interrupted\n"


@pytest.mark.parametrize(
    ("nodes", "file", "words"),
    [("2", "/dev/null", "is empty"), ("2", "/", "cannot read"), ("0", "/dev/null", "NODES")],
)
def test_a_mistake_sends_nothing(peer, nodes, file, words):
    peer.start("flash", "BUS", nodes, file)
    assert words in peer.finish(status=2)[1]
