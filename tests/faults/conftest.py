"""Runs the command under resource limits, and measures what it takes."""

import functools
import os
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
    peak_mib: float


class Capped:
    """The command with at most CPU_CAP_S of processor time, and `memory_mib` of data."""

    def __init__(self, weft):
        self.weft = weft
        # Sanitizers reserve terabytes of address space, so they run without the cap on memory.
        self.sanitized = b"san.so" in weft.path.read_bytes()

    def limits(self, memory_mib=512, **others):
        """For Popen's preexec_fn. Others are named as in NOFILE=10."""
        caps = {"CPU": CPU_CAP_S, **others}
        if not self.sanitized:
            caps["DATA"] = memory_mib * MIB

        def apply():
            for name, value in caps.items():
                resource.setrlimit(getattr(resource, "RLIMIT_" + name), (value, value))

        return apply

    def __call__(self, *args, **caps):
        scratch = functools.partial(tempfile.TemporaryFile, "w+", errors="replace")
        with scratch() as out, scratch() as err:
            process = self.weft.start(
                *args, stdin=subprocess.DEVNULL, stdout=out, stderr=err,
                preexec_fn=self.limits(**caps),
            )  # fmt: skip
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            out.seek(0)
            err.seek(0)
            cpu_s = usage.ru_utime + usage.ru_stime
            return Outcome(process.returncode, out.read(), err.read(), cpu_s, usage.ru_maxrss / 1024)


@pytest.fixture
def capped(weft):
    return Capped(weft)
