"""What all commands share: help, usage errors, and buses that cannot be reached."""

import socket
import subprocess

import pytest

ON_A_BUS = [
    ["scan", "BUS"],
    ["sdo", "read", "BUS", 5, 1000],
    ["nmt", "BUS", 5, "start"],
    ["lss", "BUS", "scan"],
    ["dump", "BUS"],
]


def on_bus(args, address):
    return [address if arg == "BUS" else arg for arg in args]


@pytest.mark.parametrize("name", ["eds", "scan", "sdo", "nmt", "lss", "flash", "dump"])
def test_each_command_is_listed_and_has_help_with_an_example(weft, name):
    assert f"\n  {name} " in weft("--help").stdout
    text = weft(name, "--help").stdout
    assert text.startswith(f"Usage: weft {name} ")
    assert f"Example:\n  weft {name} " in text
    assert max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["frobnicate"], "there is no command 'frobnicate'"),
        (["eds"], "FILE is missing"),
        (["eds", "a", "b"], "'b' is one argument too many"),
        (["eds", "a", "--colour"], "there is no option --colour"),
        (["eds", "a", "--node-id"], "--node-id needs a value"),
        (["eds", "a", "--node-id=128"], "from 1 to 127, not '128'"),
        (["eds", "a", "--json=1"], "--json takes no value"),
        (["dump", "virtual:a", "--duration", "-1"], "a positive number of seconds"),
        (["\x1b[2J\n"], "'\\x1B[2J\\x0A'"),
    ],
)
def test_bad_usage_gets_one_line_and_status_2(weft, args, words):
    result = weft(*args, status=2)
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)
    assert words in result.stderr


def test_without_a_command_the_list_goes_to_stderr(weft):
    assert "Usage: weft COMMAND" in weft(status=2).stderr
    cache = (weft.path.parent.parent / "CMakeCache.txt").read_text()
    built = cache.split("CMAKE_PROJECT_VERSION:STATIC=")[1].split()[0]
    assert weft("--version").stdout == f"weft {built}\n" and built.count(".") == 2


def test_output_that_cannot_be_written_is_a_failure(weft, examples):
    with open("/dev/full", "w") as full:
        streams = {"capture_output": False, "stdout": full, "stderr": subprocess.PIPE}
        assert "No space left" in weft("eds", examples / "drive.eds", status=1, **streams).stderr


@pytest.mark.parametrize("args", ON_A_BUS)
def test_a_bus_that_cannot_be_reached_gets_one_line(weft, simulate, args):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        for address, status, words in [
            (f"socketcand://127.0.0.1:{unheard.getsockname()[1]}/rig", 1, "refused"),
            (simulate(5) + "x", 1, "no such bus"),
            ("weft-absent0", 1, "weft-absent0"),
            ("fd:x", 2, "fd:"),
        ]:
            result = weft(*on_bus(args, address), status=status)
            assert (result.stdout, result.stderr.count("\n")) == ("", 1)
            assert words in result.stderr
