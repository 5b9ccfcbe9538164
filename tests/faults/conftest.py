"""Runs the command under resource limits, and measures what it takes."""

import resource
import subprocess
import tempfile
from dataclasses import dataclass

import pytest

MIB = 1 << 20
CPU_CAP_S = 30


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str
    cpu_s: float
    peak_kib: float


class Capped:
    """The command with at most CPU_CAP_S of processor time, and `memory_mib` of data."""

    def __init__(self, weft):
        self.weft = weft
        # Sanitizers reserve terabytes of address space, so they run without the cap on memory.
        self.sanitized = b"san.so" in weft.path.read_bytes()

    def caps(self, memory_mib=512, **others):
        """Others are named as in NOFILE=10."""
        memory = {} if self.sanitized else {"DATA": memory_mib * MIB}
        return {"CPU": CPU_CAP_S, **memory, **others}.items()

    def limits(self, **caps):
        """For Popen's preexec_fn."""

        def apply():
            for name, value in self.caps(**caps):
                resource.setrlimit(getattr(resource, "RLIMIT_" + name), (value, value))

        return apply

    def __call__(self, *args, **caps):
        """GNU time measures, because a child of Python would be charged with Python's memory."""
        limited = ["prlimit", *(f"--{name.lower()}={value}" for name, value in self.caps(**caps))]
        with tempfile.NamedTemporaryFile("r") as report:
            result = subprocess.run(
                ["time", "-q", "-f", "%U %S %M", "-o", report.name, *limited, self.weft.path]
                + [str(arg) for arg in args],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
            )
            user_s, system_s, peak_kib = map(float, report.read().split())
        return Outcome(result.returncode, result.stdout, result.stderr, user_s + system_s, peak_kib)


@pytest.fixture
def capped(weft):
    return Capped(weft)
