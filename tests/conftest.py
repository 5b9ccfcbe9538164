"""Fixtures that run the built programs. CTest names the build folder in $WEFT_BUILD."""

import json
import os
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("WEFT_BUILD", SOURCE / "build")).resolve()
PATIENCE_S = 120


class Program:
    """A built program. Arguments may be paths or numbers; other options are those of Popen."""

    def __init__(self, name):
        self.path = BUILD / "bin" / name
        self.started = []

    def __call__(self, *args, status=0, **options):
        """Runs it to its end and checks the exit status, unless `status` is None."""
        result = subprocess.run(
            [self.path, *map(str, args)],
            **{"capture_output": True, "text": True, "timeout": PATIENCE_S, **options},
        )
        assert status in (None, result.returncode), result.stderr
        return result

    def json(self, *args, **options):
        """Runs it with --json and returns the objects that it printed, one per line."""
        return [json.loads(line) for line in self(*args, "--json", **options).stdout.splitlines()]

    def start(self, *args, **options):
        """Starts it with pipes for its output. If it outlives the test, it is killed."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        self.started.append(subprocess.Popen([self.path, *map(str, args)], **{**pipes, **options}))
        return self.started[-1]


@pytest.fixture
def program():
    """Finds a program by name, as in program("example-device")."""
    programs = []

    def find(name):
        programs.append(Program(name))
        return programs[-1]

    yield find
    for found in programs:
        for process in found.started:
            with process:
                process.kill()


@pytest.fixture
def weft(program):
    return program("weft")


@pytest.fixture(scope="session")
def examples():
    return SOURCE / "docs" / "examples"


@pytest.fixture(scope="session")
def shared():
    """The folder of other people's EDS and network files, which the project holds no copy of."""
    folder = SOURCE.parent / "shared"
    if not folder.is_dir():
        pytest.skip(f"{folder} is absent")
    return folder
