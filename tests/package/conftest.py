"""A user's project in a scratch folder, and ways to look at what it builds."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest


class Consumer:
    """Commands run in its folder, with its `environment`."""

    def __init__(self, folder):
        self.folder = folder
        self.environment = dict(os.environ)

    def run(self, *command):
        result = subprocess.run(
            command, cwd=self.folder, env=self.environment, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def build(self, *options):
        self.run("cmake", "-G", "Ninja", "-B", "build", *options)
        self.run("cmake", "--build", "build")

    def needed(self, path):
        """The libraries that an ELF file names, as in {"weft", "c"}."""
        return set(re.findall(r"NEEDED +lib(\S+?)\.so", self.run("objdump", "-p", path)))

    def check_controller(self, path):
        assert "50 cycles" in self.run(path)

    def check_loop_only(self, path):
        assert "tick 5" in self.run(path)
        assert not re.search("canopen|inih|yaml|expat|jemalloc", self.run("ldd", path))
        assert not re.search("weft_+(sdo|core|dict)_", self.run("nm", path))

    def check_programs(self):
        for name in ("controller", "controller-cpp", "controller-static"):
            self.check_controller(f"build/{name}")
        for name in ("loop", "loop-static"):
            self.check_loop_only(f"build/{name}")
        assert not self.needed("build/controller-static") & {"weft", "weft-canopen"}


@pytest.fixture
def consumer(tmp_path, examples):
    folder = tmp_path / "consumer"
    shutil.copytree(examples, folder)
    shutil.copytree(Path(__file__).parent / "consumer", folder, dirs_exist_ok=True)
    return Consumer(folder)
