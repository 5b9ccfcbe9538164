"""The example files, as people save and type them, give what the clean ones give."""

import re

import pytest

# Without a last newline, only an earlier frame of its identifier shows that the last is whole.
LOG = """\
(1699999999.999900) can0 1AB#0EE0
(1700000000.000000) can0 000#0102
(1700000000.000100) can0 602#2B17100064000000
(1700000000.000200) can0 582#6017100000000000
(1700000000.000300) can0 1AB#0FE0
"""

SAVED = {
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no last newline": str.rstrip,
    "trailing blanks": lambda text: text.replace("\n", "  \n"),
    "empty lines": lambda text: text.replace("\n", "\n\n"),
    "accents in a comment": lambda text: "# Größe, café\n" + text,
}


def replace(pattern, by):
    return lambda text: re.sub(pattern, by, text, flags=re.MULTILINE)


EDS = {
    "upper-case keys": replace(r"^(\w+=|\[.*)", lambda found: found[0].upper()),
    "lower-case keys": replace(r"^(\w+=|\[.*)", lambda found: found[0].lower()),
    "upper-case access": replace(r"^AccessType=.*", lambda found: found[0].upper()),
    "blanks": replace(r"^(\w+)=", r"  \1 =\t"),
    "quotes": replace(r"^(\w+)=(.+)$", r'\1="\2"'),
    "decimal": replace(r"(?<=[=+])0x\w+$", lambda found: str(int(found[0], 16))),
    "0X": replace(r"(?<=[=+])0x(\w+)$", lambda found: "0X00" + found[1].lower()),
}

NETWORK = {
    "wider indentation": replace(r"^ +", lambda found: found[0] * 2),
    "quotes": replace(r": (\d+|auto)\b(?!-)", r": '\1'"),
    "decimal": replace(r"0x\w+", lambda found: str(int(found[0], 16))),
    "hexadecimal": replace(r": 100\b", ": 0X64"),
    "separators": replace(r"10000", "10_000"),
    "a decimal point": replace(r": 100\b", ": 100.0"),
    "other truths": replace(r"true", "Yes"),
    "upper-case words": replace(r": auto", ": AUTO"),
    "blanks in a range": replace(r"2-5", "2 - 4, 5"),
    "an accent and a blank in a path": replace(r"drive\.eds", "Antrieb für X.EDS"),
}

CANDUMP = {
    "lower case": str.lower,
    "tabs": replace(" ", "\t"),
    "indented": replace("^", "  "),
    "a decimal comma": replace(r"\.", ","),
}


def compare(weft, path, clean, changes, *args):
    def result(text):
        path.write_bytes(text.encode())
        run = weft(args[0], path, *args[1:], status=None)
        return run.returncode, run.stdout.replace("Antrieb für X.EDS", "drive.eds"), run.stderr

    expected = result(clean)
    assert expected[0] == 0 and expected[1]
    for name, change in {**SAVED, **changes}.items():
        assert change(clean) != clean, name
        assert result(change(clean)) == expected, name


def test_an_eds(weft, examples, tmp_path):
    clean = (examples / "drive.eds").read_text()
    compare(weft, tmp_path / "drive.eds", clean, EDS, "eds", "--dcf", "--node-id", 3)


def test_a_network_file(weft, examples, tmp_path):
    for name in "drive.eds", "Antrieb für X.EDS":
        (tmp_path / name).symlink_to(examples / "drive.eds")
    clean = (examples / "machine.yml").read_text()
    compare(weft, tmp_path / "machine.yml", clean, NETWORK, "run", "--dry-run")


def test_a_candump_log(weft, tmp_path):
    compare(weft, tmp_path / "can.log", LOG, CANDUMP, "dump")


def test_an_empty_log_is_said_to_be(weft, tmp_path):
    (tmp_path / "can.log").touch()
    assert "has no frames" in weft("dump", tmp_path / "can.log").stderr


@pytest.mark.parametrize(("encoding", "shown"), [("utf-8", "Größe"), ("cp1252", r"Gr\xF6\xDFe")])
def test_accents_in_a_name_are_kept_or_named(weft, examples, tmp_path, encoding, shown):
    text = (examples / "drive.eds").read_text().replace("=Statusword", "=Größe")
    (tmp_path / "drive.eds").write_bytes(text.encode(encoding))
    result = weft("eds", tmp_path / "drive.eds", "--entries")
    assert shown in result.stdout
    assert ("is not UTF-8" in result.stdout + result.stderr) == (encoding != "utf-8")
