"""XDD, XDC and XPD files, wherever an EDS is taken."""

import csv
import re

import pytest

VARIABLE = '<CANopenObject index="2000" name="a" dataType="0005" accessType="rw"/>'
REFERENCE = '<CANopenObject index="2000" name="a" uniqueIDRef="P" {}/>'


def xdd(body, prolog=""):
    return f"{prolog}<ISO15745ProfileContainer>{body}</ISO15745ProfileContainer>"


def by_address(report):
    return {(entry["index"], entry["sub"]): entry for entry in report["entries"]}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "device"  # No ending tells what it is.


@pytest.fixture
def read(weft, path):
    def read_text(text):
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return weft.json("eds", path)[0]

    return read_text


def shape(report, *keys):
    return {at: [entry[key] for key in keys] for at, entry in by_address(report).items()}


def check_against_twin(report, twin, verdict):
    keys = ["type", "access", "name", "mappable", "low", "high", "uses_node_id"]
    ours, theirs = shape(report, *keys), shape(twin, *keys)
    if verdict.startswith("same"):
        assert ours == theirs
        padded = {at for at in ours if ours[at][0] == "VISIBLE_STRING"}  # An EDS trims them.
        ours, theirs = shape(report, "default"), shape(twin, "default")
        assert all(ours[at] == theirs[at] for at in ours.keys() - padded)
    elif verdict.startswith("not exact"):
        differing = {at for at in ours.keys() & theirs.keys() if ours[at][0] != theirs[at][0]}
        assert differing == {(0x2020, 0), (0x3010, 0)}
    else:
        assert all(ours[at] == theirs[at] for at in ours)
        assert twin["objects"] == report["objects"] + 2


def disabled_entries(path):
    """Counted from the text, where CANopenEditor names a parameter after its object."""
    text = path.read_text(encoding="utf-8")
    parameters = [part for part in text.split("parameter uniqueID=") if '"CO_disabled"' in part]
    indices = [part[len('"UID_OBJ_') :][:4] for part in parameters]
    return [max(1, text.count(f'uniqueIDRef="UID_SUB_{index}')) for index in indices]


def test_every_shared_file_gives_what_its_source_says(weft, shared, tmp_path):
    folder = shared / "xdd"
    with open(folder / "SOURCES.tsv") as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if ".x" in row["file"]]
    assert rows
    for row in rows:
        path = folder / row["file"]
        print(path)
        if "not CiA 311" in row["writer"]:
            assert re.search("maxon.*EDS", weft("eds", path, status=2).stderr.split(": ", 2)[2])
            continue
        (report,) = weft.json("eds", path, "--node-id", 5)
        disabled = disabled_entries(path)
        assert report["objects"] == int(row["objects"]) - len(disabled)
        assert len(report["entries"]) == int(row["entries"]) - sum(disabled)
        assert not [line for line in report["warnings"] if "objFlags" in line]
        if row["twin"] != "-":
            (twin,) = weft.json("eds", folder / row["twin"], "--node-id", 5)
            check_against_twin(report, twin, row["against the twin"])
        (tmp_path / "again.dcf").write_text(weft("eds", path, "--dcf", "--node-id", 5).stdout)
        again = by_address(weft.json("eds", tmp_path / "again.dcf")[0])
        for at, entry in by_address(report).items():
            if entry["default"] is None:  # A DCF spells out what a node would start with.
                entry.update({key: again[at][key] for key in ("default", "uses_node_id")})
            assert again.pop(at) == entry
        assert all(sub == 0 for _, sub in again)


def test_an_xdc_gives_its_node_and_values_to_a_network(weft, path, tmp_path):
    path.write_text(
        xdd(
            '<CANopenObject index="1000" dataType="07" accessType="ro" defaultValue="0"/>'
            '<CANopenObject index="2000" dataType="06" accessType="rw" actualValue="0x1234"/>'
            '<deviceCommissioning NodeID="9" actualBaudRate="1000000"/>'
        )
    )
    assert "Bit rate     1000 kbit/s" in weft("eds", path).stdout
    (tmp_path / "net.yml").write_text("master: {node_id: 1}\nd: {dcf: device}\n")
    plan = weft("run", tmp_path / "net.yml", "--dry-run").stdout
    assert re.search(r"2000:00.*(4660|0x1234)", plan) and re.search(r"[Nn]ode 9", plan)


@pytest.mark.parametrize(
    ("inline", "parameter", "expected"),
    [
        ("", "><WORD/>", {"type": "UNSIGNED16", "access": "ro", "mappable": False}),
        ('dataType="0016"', "><UDINT/>", {"type": "UNSIGNED24"}),
        ('PDOmapping="RPDO"', 'access="readWriteInput"><INT/>', {"access": "rww"}),
        ('PDOmapping="optional"', 'access="readWriteInput"><INT/>', {"access": "rwr"}),
        ("", '><BITSTRING/><defaultValue value=""/>', {"type": "DOMAIN", "default": None}),
        ("", "><STRING/><defaultValue value='\"a\" '/>", {"default": '"a" '}),
        ("", '><INT/><defaultValue value="010"/>', {"default": 10}),
        ("", 'templateIDRef="T">', {"type": "INTEGER8", "access": "wo", "default": 7}),
        ("", '><INT/><allowedValues templateIDRef="V"/>', {"low": -9, "high": 32}),
        ("", '><INT/><allowedValues><value value="1"/></allowedValues>', {"low": None}),
    ],
)
def test_an_entry_takes_from_its_parameter_what_it_lacks(read, inline, parameter, expected):
    templates = (
        '<derived uniqueID="D"><SINT/></derived><parameterTemplate uniqueID="T" access="write">'
        '<dataTypeIDRef uniqueIDRef="D"/><defaultValue value="7"/></parameterTemplate>'
        '<allowedValuesTemplate uniqueID="V"><value value="-9"/>'
        '<range><minValue value="16"/><maxValue value="0x20"/></range>'
        '<range><minValue value="2"/><maxValue value="9"/></range></allowedValuesTemplate>'
    )
    body = f'{templates}<parameter uniqueID="P" {parameter}</parameter>{REFERENCE.format(inline)}'
    (entry,) = read(xdd(body))["entries"]
    assert {key: entry[key] for key in expected} == expected


def test_a_file_on_one_line_keeps_the_names_of_its_members(read):
    member = '<CANopenSubObject subIndex="0A" name="member" dataType="05" accessType="ro"/>'
    report = read(xdd(f'<CANopenObject index="2000" name="record">{member}</CANopenObject>'))
    assert shape(report, "name") == {(0x2000, 10): ["member"]}


@pytest.mark.parametrize(
    ("declared", "saved"),
    [
        ("UTF-16", "utf-16"),
        ("UTF-16", "utf-16-be"),
        ("utf-8", "utf-16"),
        ("utf-16", "utf-8"),
        ("ISO-8859-1", "utf-8-sig"),
        ("ISO-8859-1", "latin-1"),
        ("windows-1252", "cp1252"),
        ("GB2312", "gb2312"),
    ],
)
def test_any_encoding_gives_the_same_text(read, declared, saved):
    name = "ü€" if saved == "cp1252" else "ü°"
    text = xdd(VARIABLE.replace('"a"', f'"{name}"'), f'<?xml version="1.0" encoding="{declared}"?>')
    assert read(text.encode(saved))["entries"][0]["name"] == name


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (REFERENCE.format("").replace("2000", "2001"), "uniqueIDRef=P names no uniqueID"),
        ('<CANopenObject index="20G0"/>', "index='20G0' is no hexadecimal number"),
        (VARIABLE, "2000 is defined twice"),
        ('<a uniqueID="Q"/><b uniqueID="Q"/>', "uniqueID Q is given twice"),
        (VARIABLE.replace('2000"', '2001" actualValue="256"'), "actualValue=256 does not fit"),
        ("<moduleManagement><interfaceList/></moduleManagement>", "moduleManagement is not read"),
        (
            '<parameter uniqueID="P" templateIDRef="P"/>'
            + REFERENCE.format("").replace("2000", "2100"),
            "2100:00 has no DataType",
        ),
    ],
)
def test_a_fault_is_warned_of_with_its_line(read, path, line, words):
    warnings = read(xdd(f"\n{VARIABLE}\r\n{line}"))["warnings"]
    assert any(warning.startswith(f"{path}:3: {words}") for warning in warnings), warnings


def doctype(subset):
    return f"\n<!DOCTYPE x {subset}>"


def entities(count, copies):
    return "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * copies}">' for i in range(count))


LONG = f'<parameter uniqueID="P"><STRING/><defaultValue value="{"x" * 200_000}"/></parameter>'
REFUSED = {
    "entity": (xdd("&e;", doctype('[<!ENTITY e SYSTEM "other">]')), ":2: the external entity 'e'"),
    "DTD": (xdd(VARIABLE, doctype('SYSTEM "other"')), ":2: an external DTD"),
    "defaults": (xdd("", doctype('[<!ATTLIST a b CDATA "c">]')), ":2: an ATTLIST"),
    "growth": (xdd("&e9;", doctype(f'[<!ENTITY e0 "{"x" * 999}">{entities(9, 9)}]')), "expand"),
    "chain": (xdd("&e99;", doctype(f"[{entities(99, 1)}]")), ":2: more than the limit of 64"),
    "depth": (xdd("\n" + "<a>" * 100), ":2: elements are nested deeper"),
    "references": (xdd(LONG + REFERENCE.format("") * 400), "limit of 64 MiB"),
    "cut": (xdd("\n" + VARIABLE)[:-40], ":2: the XML ends too early"),
    "tags": (xdd("\n<a></b>"), ":2: the XML is not well-formed: mismatched tag"),
    "bytes": (xdd("\n\xfc"), ":2: the XML has a character"),
    "encoding": (xdd("", '<?xml version="1.0" encoding="none"?>'), "'none' is unknown"),
    "empty": (xdd(""), "no CANopenObject"),
    "POWERLINK": (
        xdd('<ISO15745Profile><ProfileBody xsi:type="Device_Powerlink"/></ISO15745Profile>'),
        "this is a Device_Powerlink",
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_an_unusable_file_is_refused_with_the_cause(weft, path, name):
    text, words = REFUSED[name]
    path.write_bytes(text.encode("latin-1"))
    (path.parent / "other").write_text(VARIABLE)
    message = weft("eds", path, status=2).stderr
    assert message.startswith(f"weft: {path}") and words in message


def test_an_entity_of_the_file_itself_is_expanded(read):
    text = xdd(VARIABLE.replace('"a"', '"&e;"'), doctype('[<!ENTITY e "name">]'))
    assert read(text)["entries"][0]["name"] == "name"
