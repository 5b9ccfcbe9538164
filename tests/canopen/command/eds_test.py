"""`weft eds`, on the project's example and on the vendors' files."""

import csv

SUMMARY = """\
Vendor       0x57454654  Weft
Product      0x00000402  Weft example drive
Revision     0x00010000
Device type  0x00020192  CiA 402
Bit rates    10 20 50 125 250 500 800 1000 kbit/s
LSS          yes
Node-ID      5
Objects      41, with 112 entries

RPDO1  COB-ID 0x205, every SYNC (type 1)
  bits  0-15  6040:00  u16  Controlword
  bits 16-47  607A:00  i32  Target position
RPDO2  COB-ID 0x305, disabled, on events (type 255)

TPDO1  COB-ID 0x185, every SYNC (type 1)
  bits  0-15  6041:00  u16  Statusword
  bits 16-47  6064:00  i32  Position actual value
TPDO2  COB-ID 0x285, disabled, on events (type 255)
"""


def by_address(report):
    return {(entry["index"], entry["sub"]): entry for entry in report["entries"]}


def test_the_summary_shows_the_identity_and_the_pdos(weft, examples):
    result = weft("eds", examples / "drive.eds", "--node-id", 5)
    assert (result.stdout, result.stderr) == (SUMMARY, "")
    assert "COB-ID $NODEID+0x180" in weft("eds", examples / "drive.eds").stdout


def test_entries_are_listed_by_the_names_that_sdo_takes(weft, examples):
    lines = weft("eds", examples / "drive.eds", "--entries").stdout.splitlines()
    assert "1018:01  u32  ro          Identity object.Vendor-ID = 0x57454654" in lines
    assert "6081:00  u32  rww    PDO  Profile velocity = 1000" in lines


def test_a_written_dcf_describes_the_same_device(weft, examples, tmp_path):
    dcf = tmp_path / "five.dcf"
    dcf.write_text(weft("eds", examples / "drive.eds", "--node-id", 5, "--dcf").stdout)
    assert weft("eds", dcf).stdout == SUMMARY


def test_a_written_dcf_has_the_name_key_even_without_a_name(weft, tmp_path):
    (tmp_path / "bare.eds").write_text("[1000]\nDataType=7\n")
    assert "[1000]\nParameterName=\n" in weft("eds", tmp_path / "bare.eds", "--dcf").stdout


def test_json_has_numbers_as_numbers_and_text_as_text(weft, tmp_path):
    values = [(0x1B, "0xFFFFFFFFFFFFFFFF"), (8, "0.1"), (8, "inf"), (3, "-2"), (9, '12"\\u0000')]
    text = "".join(
        f"[200{i}]\nParameterName=\x1b\x94\nDataType={kind}\nAccessType=RW\nParameterValue={value}\n"
        for i, (kind, value) in enumerate(values)
    )
    (tmp_path / "odd.dcf").write_text(text, encoding="latin-1")
    [report] = weft.json("eds", tmp_path / "odd.dcf")
    assert [e["value"] for e in report["entries"]] == [2**64 - 1, 0.1, "inf", -2, '12"\\u0000']
    expected = {"index": 0x2000, "sub": 0, "name": "\\x1B\\x94", "type": "UNSIGNED64"}
    assert report["entries"][0].items() >= {**expected, "access": "rw", "default": None}.items()
    assert (report["vendor_id"], report["product_code"]) == (None, None)
    warnings = weft("eds", tmp_path / "odd.dcf").stderr.splitlines()
    assert warnings == [f"weft: warning: {warning}" for warning in report["warnings"]]
    assert any(f"{tmp_path}/odd.dcf:2: ParameterName" in warning for warning in warnings)


def test_a_sum_that_does_not_fit_on_the_node_is_no_value(weft, tmp_path):
    eds = tmp_path / "sum.eds"
    eds.write_text("[DeviceInfo]\n[2000]\nDataType=5\nDefaultValue=$NODEID+0xC0\n")
    reports = [weft.json("eds", eds, "--node-id", node_id)[0] for node_id in (63, 64)]
    assert [report["entries"][0]["default"] for report in reports] == [255, None]


def test_a_bad_file_gets_one_line_and_status_2(weft, examples, tmp_path):
    wide = tmp_path / "wide.eds"
    assert "No such file" in weft("eds", wide, status=2).stderr
    wide.write_text((examples / "drive.eds").read_text(), encoding="utf-16")
    result = weft("eds", wide, "--json", status=2)
    assert result.stdout == ""
    assert result.stderr == f"weft: {wide}: the file is UTF-16; save it as UTF-8\n"


def number(text):
    return None if text == "-" else int(text, 0)


def check_vendor_file(report, row):
    entries = by_address(report)
    verdict = row["verdict"].split()
    implied_pdos = int(verdict[verdict.index("implies") + 1]) if "implies" in verdict else 0
    entries_per_implied_pdo = 7 + 65
    assert len(entries) == int(row["entries"]) + implied_pdos * entries_per_implied_pdo
    assert report["objects"] == int(row["objects"]) + implied_pdos * 2
    assert report["vendor_id"] == number(row["vendor_id"])
    assert report["product_code"] == number(row["product_code"])
    assert entries.get((0x1000, 0), {}).get("default") == number(row["default_1000_00"])
    assert entries.get((0x1800, 1), {}).get("default") == number(row["default_1800_01_node5"])
    if "configured" in verdict:
        assert entries[0x1800, 1]["value"] == number(verdict[-1])
    for cause, words in [
        ("C suffix", "C suffix"),
        ("mandatory", "mandatory object"),
        ("$MY_NODE_ID", "$MY_NODE_ID"),
        ("twice", "twice"),
        ("6428:00", "6428:00 has no AccessType"),
    ]:
        assert (cause in row["verdict"]) <= any(words in line for line in report["warnings"])


def test_every_vendor_file_gives_what_is_expected(weft, shared):
    with open(shared / "eds" / "EXPECTED.tsv") as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    assert rows
    for row in rows:
        path = shared / "eds" / row["file"]
        print(path)
        if row["verdict"].startswith("refuse"):
            assert "no [DeviceInfo]" in weft("eds", path, status=2).stderr
        else:
            check_vendor_file(*weft.json("eds", path, "--node-id", 5), row)
