"""The command, when the system really has no more descriptors or room for files."""

import itertools
import re
import signal
import subprocess

import pytest


def test_each_number_of_descriptors_runs_the_network_or_is_named_as_too_few(capped, examples):
    args = ["run", examples / "machine.yml", "--simulate", "--threads", 2, "--duration", 0.01]
    for limit in itertools.count(6):
        outcome = capped(*args, "--gateway", 0, "--socketcand", 0, NOFILE=limit)
        if outcome.status == 0:
            break
        assert outcome.status in (1, 2) and "many open files" in outcome.stderr, outcome
    assert limit > 8


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_run_whose_output_is_lost_says_so(weft, examples, options):
    with open("/dev/full", "w") as full:
        args = ["run", examples / "machine.yml", "--simulate", "--duration", 0.01, *options]
        result = weft(*args, capture_output=False, stdout=full, stderr=subprocess.PIPE, status=1)
    assert "output" in result.stderr.splitlines()[-1]


def test_a_dump_whose_output_is_lost_ends_although_its_input_does_not(weft):
    with open("/dev/full", "w") as full:
        process = weft.start("dump", "-", stdin=subprocess.PIPE, stdout=full)
    process.stdin.write("(1.0) can0 080#\n")
    process.stdin.flush()
    assert process.wait(timeout=60) == 1 and "output" in process.stderr.read()


def start_drive(weft, examples, *args, **options):
    sim = ["sim", "virtual:a", examples / "drive.eds", "--nodes", 2, "--socketcand", 0]
    process = weft.start(*sim, *args, **options)
    said = ""
    while "listens" not in said or "simulating" not in said:
        line = process.stderr.readline()
        assert line, said
        said += line
    return process, "socketcand://" + re.search(r"listens on (\S+)", said)[1] + "/a"


def test_an_upload_that_does_not_fit_leaves_the_old_file(weft, capped, examples, tmp_path):
    _, bus = start_drive(weft, examples)
    old = tmp_path / "old"
    old.write_text("old")
    weft("sdo", "write", bus, 2, "2000", "x" * 100, "--type", "vs", "--timeout", 60_000)
    read = ["sdo", "read", bus, 2, "2000", "--timeout", 60_000, "--output"]
    result = weft(*read, old, preexec_fn=capped.limits(FSIZE=10), status=1)
    assert f"cannot write {old}: File too large" in result.stderr
    assert list(tmp_path.iterdir()) == [old] and old.read_text() == "old"
    assert "No space left" in weft(*read, "/dev/full", status=1).stderr


def test_a_save_that_does_not_fit_is_aborted_and_the_device_lives(weft, capped, examples, tmp_path):
    process, bus = start_drive(
        weft, examples, "--store", tmp_path, preexec_fn=capped.limits(FSIZE=10)
    )
    save = ["sdo", "write", bus, 2, "1010:01", "0x65766173", "--type", "u32", "--timeout", 60_000]
    assert "06060000" in weft(*save, status=1).stderr
    process.send_signal(signal.SIGINT)
    _, errors = process.communicate(timeout=60)
    assert process.returncode == 0 and "cannot write the store file: File too large" in errors
    assert not list(tmp_path.iterdir())
