"""Weft inside another project, fetched from a git repository of the present sources."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
FOLDERS = ("include", "poll", "exec", "devices", "canopen", "bench", "tests", "docs")


@pytest.fixture
def repository(consumer, tmp_path):
    folder = tmp_path / "weft"
    for name in FOLDERS:
        shutil.copytree(SOURCE / name, folder / name)
    shutil.copy(SOURCE / "CMakeLists.txt", folder)
    # Neither the user's settings nor a repository that the tests run in may be reached.
    outside = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    consumer.environment = {**outside, "GIT_CONFIG_GLOBAL": os.devnull}
    git = ("git", "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    consumer.run(*git, "init", "--initial-branch=main")
    consumer.run(*git, "add", ".")
    consumer.run(*git, "commit", "--message=Weft")
    return folder.as_uri()


def test_only_the_monitor_is_missing_without_libmicrohttpd(consumer, repository, tmp_path):
    def targets():
        configure = ("cmake", "-G", "Ninja", "-B", "build", "-UWEFT_HTTP*", "-U*_WEFT_HTTP")
        consumer.run(*configure, f"-DREPOSITORY={repository}")
        listed = consumer.run("ninja", "-C", "build", "-t", "targets", "all")
        return {line.partition(":")[0] for line in listed.splitlines()}

    assert {"controller", "monitor"} <= targets()
    modules = tmp_path / "pkgconfig"
    modules.mkdir()
    for folder in consumer.run("pkg-config", "--variable=pc_path", "pkg-config").strip().split(":"):
        for module in Path(folder).glob("*.pc"):
            shutil.copy(module, modules)
    (modules / "libmicrohttpd.pc").unlink()
    consumer.environment["PKG_CONFIG_LIBDIR"] = str(modules)
    assert {"controller", "monitor"} & targets() == {"controller"}


def test_fetchcontent_gives_the_libraries_and_changes_nothing_else(consumer, repository, tmp_path):
    consumer.build(f"-DREPOSITORY={repository}", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    consumer.check_programs()
    assert "Open http://" in consumer.run("build/monitor")

    build = consumer.folder / "build"
    cache = (build / "CMakeCache.txt").read_text()
    assert "\nCMAKE_BUILD_TYPE:STRING=\n" in cache
    assert "\nCMAKE_C_FLAGS:STRING=\n" in cache
    assert not re.search("CRITERION|PYTEST|JANSSON|NCURSES|TRACE_READERS|JEMALLOC|\nCPACK_", cache)

    commands = json.loads((build / "compile_commands.json").read_text())
    ours = [entry["file"] for entry in commands if "/_deps/weft-" in entry["file"]]
    assert len(ours) == len(set(ours)) > 0
    assert not [path for path in ours if re.search("/weft-src/(tests|bench|docs|.*command)/", path)]
    for entry in commands:
        assert entry["file"] in ours or not re.search(" -[WfDO]", entry["command"]), entry

    consumer.run("cmake", "--install", "build", "--prefix", tmp_path / "prefix")
    assert not (tmp_path / "prefix").exists()
