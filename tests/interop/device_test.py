"""python-canopen is the master of a Weft device."""

import queue
import random

import canopen
import pytest

PATIENCE_S = 60
NODE = 5
DOMAIN = 0x2001


def listen(network, can_id):
    """Returns a function that waits for the next frame with this identifier."""
    frames = queue.Queue()
    network.subscribe(can_id, lambda _id, data, _time: frames.put(bytes(data)))
    return lambda: frames.get(timeout=PATIENCE_S)


def identity(node):
    return [int.from_bytes(node.sdo.upload(0x1018, sub), "little") for sub in range(1, 5)]


@pytest.fixture
def power_on(network, weft, examples, tmp_path):
    """Starts a simulated drive, in place of the last, and returns once it is on the bus."""

    def start(node_id):
        for process in weft.started:
            process.kill()
            process.wait()
        fd = network.weft_fd
        process = weft.start(
            *("sim", f"fd:{fd}", examples / "drive.eds", "--nodes", node_id, "--store", tmp_path),
            pass_fds=[fd],
        )
        assert "simulating" in process.stderr.readline()

    return start


@pytest.fixture
def drive(network, examples):
    return network.add_node(NODE, str(examples / "drive.eds"))


@pytest.fixture
def heartbeat(network, drive):
    """Listens after `drive`, which has therefore taken in each frame that this returns."""
    return listen(network, 0x700 + NODE)


@pytest.fixture
def node(drive, heartbeat, power_on):
    power_on(NODE)
    assert heartbeat() == b"\x00"
    return drive


def test_expedited_sdo(node):
    assert identity(node) == [0x57454654, 0x402, 0x10000, 1]
    node.sdo[0x607A].raw = -123456
    assert node.sdo[0x607A].raw == -123456


def test_segmented_sdo(node):
    assert node.sdo[0x2000].raw == "unnamed axis"
    node.sdo[0x2000].raw = "the third axis from the left"
    assert node.sdo[0x2000].raw == "the third axis from the left"


@pytest.mark.parametrize("size", [1, 7, 8, 889, 890, 20000])
def test_block_sdo(node, size):
    data = random.Random(size).randbytes(size)
    with node.sdo.open(DOMAIN, 0, "wb", size=size, block_transfer=True) as stream:
        stream.write(data)
    with node.sdo.open(DOMAIN, 0, "rb", block_transfer=True) as stream:
        assert stream.read() == data
    assert node.sdo.upload(DOMAIN, 0) == data


@pytest.mark.parametrize(
    ("index", "sub", "data", "code"),
    [
        (0x5555, 0, b"\0", 0x06020000),
        (0x1018, 9, b"\0", 0x06090011),
        (0x1000, 0, b"\0\0\0\0", 0x06010002),
        (0x1017, 0, b"\0\0\0\0", 0x06070012),
    ],
)
def test_abort_codes(node, index, sub, data, code):
    with pytest.raises(canopen.SdoAbortedError) as raised:
        node.sdo.download(index, sub, data)
    assert raised.value.code == code


def test_remapped_pdos_carry_a_value_there_and_back(network, node):
    for pdo in node.rpdo[1], node.tpdo[1]:
        pdo.read()
        pdo.clear()
        pdo.add_variable(0x6060)
        pdo.add_variable(0x607A)
        pdo.trans_type = 255 if pdo is node.rpdo[1] else 1
        pdo.enabled = True
        pdo.save()
    tpdo = listen(network, 0x180 + NODE)
    node.nmt.state = "OPERATIONAL"
    node.rpdo[1][0x6060].raw = 3
    node.rpdo[1][0x607A].raw = -2
    node.rpdo[1].transmit()
    network.sync.transmit()
    assert tpdo() == b"\x03\xfe\xff\xff\xff"
    assert node.tpdo[1][0x607A].raw == -2


def test_heartbeats_follow_nmt_commands(network, node, heartbeat):
    node.sdo[0x1017].raw = 10
    assert [heartbeat() for _ in range(3)] == [b"\x7f"] * 3
    before = b"\x7f"
    for command, state in [(0x01, b"\x05"), (0x02, b"\x04"), (0x80, b"\x7f"), (0x82, b"\x00")]:
        network.nmt.send_command(command)
        assert next(beat for beat in iter(heartbeat, None) if beat != before) == state
        before = state
    assert node.sdo[0x1017].raw == 0


def test_a_missing_heartbeat_raises_an_emergency(network, node):
    emergencies = queue.Queue()
    node.emcy.add_callback(emergencies.put)
    node.sdo[0x1016][1].raw = 1 << 16 | 20
    network.send_message(0x701, b"\x05")
    emergency = emergencies.get(timeout=PATIENCE_S)
    assert (emergency.code, emergency.register) == (0x8130, 0x11)
    assert node.sdo[0x1003][1].raw & 0xFFFF == 0x8130
    network.send_message(0x701, b"\x05")
    assert emergencies.get(timeout=PATIENCE_S).code == 0


def test_stored_values_outlive_the_process_until_restored(node, heartbeat, power_on):
    node.sdo[0x2000].raw = "kept"
    node.store()
    power_on(NODE)
    assert heartbeat() == b"\x00"
    assert node.sdo[0x2000].raw == "kept"
    node.restore()
    node.nmt.state = "RESET"
    assert heartbeat() == b"\x00"
    assert node.sdo[0x2000].raw == "unnamed axis"


def test_lss_gives_a_node_id_that_is_stored(network, drive, heartbeat, power_on):
    power_on(255)
    lss = network.lss
    assert lss.send_switch_state_selective(0x57454654, 0x402, 0x10000, 1)
    assert lss.inquire_node_id() == 255
    lss.configure_node_id(NODE)
    lss.store_configuration()
    lss.send_switch_state_global(lss.WAITING_STATE)
    assert heartbeat() == b"\x00"
    power_on(255)
    assert heartbeat() == b"\x00"
    assert identity(drive)[0] == 0x57454654


def test_lss_fastscan_finds_the_identity(network, power_on):
    power_on(255)
    lss = network.lss
    # The scan takes silence for a set bit. An inquiry that the device answers in either state
    # marks the end of each step, so that no step depends on time.
    send = network.send_message
    answers = listen(network, 0x7E4)
    network.unsubscribe(0x7E4, lss.on_message_received)

    def send_and_collect(can_id, data):
        send(can_id, data)
        send(can_id, b"\x4c" + bytes(7))
        for answer in iter(answers, b"\x50" + bytes(7)):
            lss.on_message_received(0x7E4, answer, 0)

    network.send_message = send_and_collect
    lss.RESPONSE_TIMEOUT = 0
    assert lss.fast_scan() == (True, [0x57454654, 0x402, 0x10000, 1])
