"""Modular devices: the objects that their modules bring, from a file or a network's `modules`."""

import pytest
from run_test import summary_when_ready


def entry(section, data_type, access, default, extra=""):
    return (
        f"[{section}]\nParameterName=p\nDataType={data_type}\nAccessType={access}\n"
        f"DefaultValue={default}\nPDOMapping=1\n{extra}"
    )


def record(index, *members):
    text = f"[{index}]\nObjectType=9\n" + entry(f"{index}sub0", 5, "rw", len(members))
    return text + "".join(
        entry(f"{index}sub{sub}", data_type, "rw", value)
        for sub, (data_type, value) in enumerate(members, 1)
    )


def module(number, name, *sections):
    info = f"[M{number}ModuleInfo]\nProductName={name}\nOrderCode=X{number}00\n"
    return info + "".join(sections)


COUPLER = (
    "[DeviceInfo]\n[SupportedModules]\nNrOfEntries=4\n"
    + entry("1000", 7, "ro", "0x30191")
    + entry("1001", 5, "ro", 0)
    + record("1018", (7, 1))
    + record("1800", (7, "$NODEID+0x180"), (5, 255))
    + record("1A00", (7, "0x60000108"), (7, "0x60000208"), (7, "0x60000308"))
    + module(1, "DI-16", entry("M1SubExt6000", 5, "ro", 1, "Count=2\n"))
    + module(2, "DI-4", entry("M2SubExt6000", 5, "ro", 2, "Count=0;4\n"))
    + module(
        3,
        "AI-3",
        entry("M3Fixed6423", 1, "rw", 0),
        entry("M3SubExt6401", 3, "rw", 3, "Count=3\nObjExtend=4\n"),
    )
    + module(4, "Broken", entry("M4SubExt6200", 5, "rw", 0, "Count=many\n"))
)


@pytest.fixture
def coupler(tmp_path):
    (tmp_path / "coupler.eds").write_text(COUPLER)
    return tmp_path / "coupler.eds"


def defaults(report, index, key="default"):
    return [entry[key] for entry in report["entries"] if entry["index"] == index]


@pytest.mark.parametrize(
    ("modules", "expected"),
    [
        ("1,di-16", {0x6000: [4, 1, 1, 1, 1], 0x1A00: [3, 0x60000108, 0x60000208, 0x60000308]}),
        ("2,2", {0x6000: [1, 2], 0x1A00: [1, 0x60000108, 0, 0], 0x1800: [2, 0x180, 255]}),
        ("2,X200,2, 1", {0x6000: [4, 2, 2, 1, 1], 0x6423: []}),
        ("3,3", {0x6423: [0], 0x6401: [4, 3, 3, 3, 3], 0x6402: [2, 3, 3]}),
        ("", {0x6000: [], 0x1A00: [0, 0, 0, 0], 0x1800: [2, 0x80000180, 255]}),
    ],
)
def test_modules_bring_their_objects_also_into_a_dcf(weft, coupler, modules, expected):
    (report,) = weft.json("eds", coupler, "--modules", modules)
    assert {index: defaults(report, index) for index in expected} == expected
    assert report["warnings"] == []
    coupler.write_text(weft("eds", coupler, "--modules", modules, "--dcf").stdout)
    assert weft.json("eds", coupler)[0]["entries"] == report["entries"]


def test_a_dcf_connects_modules_and_its_sections_are_theirs(weft, coupler):
    own = "[6000sub2]\nParameterValue=9\n[6000sub1]\nParameterName=Door\n"
    coupler.write_text(COUPLER + own + "[ConnectedModules]\nNrOfEntries=2\n1=1\n2=2\n")
    for arguments in [(), ("--modules", "DI-16,2")]:
        (report,) = weft.json("eds", coupler, *arguments)
        assert report["modules"] == [1, 2] and report["warnings"] == []
        assert defaults(report, 0x6000, "value") == [None, None, 9, None]
        assert defaults(report, 0x6000, "name")[1:] == ["Door", "p 2", "p 3"]
    assert "objects of other modules" in weft("eds", coupler, "--modules", "1", status=2).stderr


def test_modules_come_after_the_couplers_own_inputs(weft, coupler):
    coupler.write_text(COUPLER + record("6000", (5, 7)).replace("=9\n", "=8\nSubNumber=2\n"))
    (report,) = weft.json("eds", coupler, "--modules", "1")
    assert defaults(report, 0x6000) == [3, 7, 1, 1] and report["warnings"] == []


@pytest.mark.parametrize(
    ("more", "modules", "words"),
    [
        ("", "1,DI-8", "there is no module 'DI-8' (slot 2)"),
        (module(5, "di-4"), "DI-4", "several modules are called 'DI-4'"),
        ("", "4", "Count must be"),
        ("", ",".join("1" * 128), "6000 has no sub-index left for the module in slot 128"),
        ("[ConnectedModules]\n1=1\n3=1\n", None, "has no slot 2"),
        ("[ConnectedModules]\n1=9\n", None, "slot 1 has module 9"),
    ],
    ids=["unknown", "ambiguous", "count", "full", "gap", "type"],
)
def test_a_wrong_module_is_refused(weft, coupler, more, modules, words):
    coupler.write_text(COUPLER + more)
    arguments = ("--modules", modules) if modules else ()
    assert words in weft("eds", coupler, *arguments, status=2).stderr


def test_each_node_of_a_network_has_its_own_modules(weft, coupler):
    network = coupler.parent / "net.yml"
    network.write_text(
        "master: {node_id: 1}\n"
        "a: {node_id: 2, dcf: coupler.eds, modules: [DI-16, 2]}\n"
        "b: {node_id: 3, dcf: coupler.eds, modules: [2, 3], mandatory: true,\n"
        "    sdo: [{index: 0x6401, sub_index: 3, value: 5}]}\n"
    )
    plan = weft("run", network, "--dry-run")
    assert plan.stdout.count("6000:01") == 2 and plan.stdout.count("6000:03") == 1
    assert summary_when_ready(weft, network)["operational"] == 2

    network.write_text("master: {node_id: 1}\na:\n  dcf: coupler.eds\n  modules: [7]\n")
    message = weft("run", network, "--dry-run", status=2).stderr
    assert "net.yml:4:" in message and "no module '7'" in message
    network.write_text("master: {node_id: 1}\na: {node_id: 2, dcf: coupler.eds}\n")
    assert "takes modules, but none are named" in weft("run", network, "--dry-run").stderr


@pytest.mark.parametrize("modules", ["DI-16,2", ""])
def test_a_written_dcf_suits_a_node_with_the_same_modules_only(weft, coupler, modules):
    coupler.write_text(weft("eds", coupler, "--modules", modules, "--dcf").stdout)
    network = coupler.parent / "net.yml"
    node = "master: {node_id: 1}\na: {node_id: 2, dcf: coupler.eds, modules: [%s]}\n"
    network.write_text(node % modules)
    assert "modules" not in weft("run", network, "--dry-run").stderr
    network.write_text(node % "1, 3")
    assert "other modules" in weft("run", network, "--dry-run", status=2).stderr


def test_no_command_leaves_modules_out_in_silence(weft, coupler):
    backup = ("backup", "virtual:a", 2, "--eds", coupler, "--output", "-", "--timeout", 1)
    assert "name its modules" in weft(*backup, status=2).stderr
    assert "no module '7'" in weft(*backup, "--modules", "7", status=2).stderr
    assert "node 2" in weft(*backup, "--modules", "1", status=1).stderr  # It has been asked.
    simulation = weft("sim", "virtual:a", coupler, "--nodes", 2, "--duration", 0.01)
    assert "lacks the objects" in simulation.stderr


def test_the_shared_modular_files(weft, shared):
    (report,) = weft.json("eds", shared / "xdd" / "edsdcfnet-modular.dcf")
    assert report["modules"] == [1, 2, 1]
    assert any("no section [M2Fixed6200]" in warning for warning in report["warnings"])
    eds = shared / "xdd" / "edsdcfnet-modules.eds"
    (report,) = weft.json("eds", eds, "--modules", ",".join("1" * 33))
    counts = {index: defaults(report, index)[0] for index in (0xA0, 0x6000, 0x6001)}
    assert counts == {0xA0: 9, 0x6000: 128, 0x6001: 4}
    assert defaults(report, 0x6423, "name") == ["First channel"]
