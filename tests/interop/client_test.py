"""Weft's SDO client works with a python-canopen device."""

import random

import canopen
import pytest

NODE = 7


@pytest.fixture
def device(network, examples):
    return network.create_node(NODE, str(examples / "drive.eds"))


@pytest.fixture
def sdo(network, device, weft):
    def run(verb, *args, **options):
        fd = network.weft_fd
        return weft(
            *("sdo", verb, f"fd:{fd}", device.id, *args, "--timeout", 60000),
            pass_fds=[fd],
            **options,
        )

    return run


def test_numbers(sdo, device):
    assert sdo("read", "1018:02", "--type", "u32").stdout == "1026\n"
    sdo("write", "607A:00", "-70000", "--type", "i32")
    assert device.sdo[0x607A].raw == -70000


def test_strings_by_name(sdo, device, examples):
    name, eds = device.object_dictionary[0x2000].name, examples / "drive.eds"
    sdo("write", name, "three segments long", "--eds", eds)
    assert device.sdo[0x2000].raw == "three segments long"
    assert sdo("read", name, "--eds", eds).stdout == "three segments long\n"


def test_block_transfers_give_way_to_a_device_without_them(sdo, device, tmp_path):
    data = random.Random(1).randbytes(3000)
    (tmp_path / "in").write_bytes(data)
    sdo("write", "2001:00", "--input", tmp_path / "in", "--type", "d", "--block")
    assert device.get_data(0x2001, 0) == data
    sdo("read", "2001:00", "--output", tmp_path / "out", "--type", "d", "--block")
    assert (tmp_path / "out").read_bytes() == data


def test_an_abort_is_put_into_words(sdo):
    result = sdo("write", "1000:00", "1", "--type", "u32", status=1)
    assert "06010002" in result.stderr
    assert "read-only" in result.stderr


def test_a_backup_is_loaded_by_the_peer_and_restored_to_another_of_its_nodes(
    network, device, weft, examples, tmp_path
):
    eds, dcf, fd = examples / "drive.eds", tmp_path / "a.dcf", network.weft_fd
    spare = network.create_node(9, str(eds))
    for index, value in {0x6081: 77, 0x2000: "the left wheel", 0x1015: 3}.items():
        device.sdo[index].raw = value
    device.sdo[0x1801][1].raw = 0x280 + NODE
    weft("backup", f"fd:{fd}", NODE, "--eds", eds, "--output", dcf, pass_fds=[fd])
    loaded = canopen.import_od(str(dcf))
    assert loaded.node_id == NODE
    assert [loaded[0x6081].value, loaded[0x2000].value] == [77, "the left wheel"]
    weft("restore", f"fd:{fd}", 9, dcf, pass_fds=[fd])
    assert [spare.sdo[index].raw for index in (0x6081, 0x2000, 0x1015)] == [77, "the left wheel", 3]
    assert spare.sdo[0x1801][1].raw == 0x289
    weft("diff", f"fd:{fd}", 9, dcf, pass_fds=[fd])
