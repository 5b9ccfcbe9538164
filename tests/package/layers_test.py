"""The build refuses a layer that uses a later one. Each test plants a violation in a copy."""

import shutil
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    folder = tmp_path_factory.mktemp("layers")
    for name in ("include", "poll", "exec", "devices", "canopen", "bench", "docs"):
        shutil.copytree(SOURCE / name, folder / name)
    shutil.copy(SOURCE / "CMakeLists.txt", folder)
    options = ["-DBUILD_TESTING=OFF", "-DCMAKE_BUILD_TYPE=None", "-DWEFT_INSTALL=OFF"]
    subprocess.run(["cmake", "-G", "Ninja", "-B", "build", *options], cwd=folder, check=True)
    return folder


def build(tree, target):
    return subprocess.run(
        ["cmake", "--build", "build", "--target", target],
        cwd=tree,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )


def refusal(tree, target, file, text):
    """Builds `target` with `text` added to `file`, which must fail, and without, which must not."""
    path = tree / file
    before = path.read_text() if path.exists() else None
    path.write_text((before or "") + text + "\n")
    result = build(tree, target)
    if before is None:
        path.unlink()
    else:
        path.write_text(before)
    assert result.returncode != 0
    assert build(tree, target).returncode == 0
    return result.stdout


@pytest.mark.parametrize(
    ("file", "name", "included"),
    [
        ("canopen/shard/bus.c", '"canopen/simulation/simulation.h"', "canopen/simulation/"),
        ("canopen/wire/crc.h", '"../protocol/core.h"', "canopen/protocol/core.h"),
        ("canopen/config/plan.c", "<weft/view.h>", "include/weft/view.h"),
        ("canopen/gateway/gateway.c", "<weft/weft.h>", "include/weft/weft.h"),
        ("include/weft/dict.h", "<weft/node.h>", "include/weft/node.h"),
        ("include/weft/cpp/loop.hpp", "<weft/cpp/sdo.hpp>", "include/weft/cpp/sdo.hpp"),
        ("poll/poll.c", "<weft/loop.h>", "include/weft/loop.h"),
    ],
)
def test_an_include_of_a_later_layer_is_refused(tree, file, name, included):
    output = refusal(tree, "weft-includes", file, f"#include {name}")
    assert f"{file} includes {included}" in output


@pytest.mark.parametrize(
    "file", ["include/weft/stray.h", "include/weft/cpp/stray.hpp", "canopen/stray.h"]
)
def test_a_file_outside_the_layers_is_refused(tree, file):
    assert f"{file} is in no layer" in refusal(tree, "weft-includes", file, "")


def test_a_call_into_a_later_layer_is_refused_although_nothing_is_included(tree):
    call = "void weft_dict_close(void *dict); void planted(void) { weft_dict_close(0); }"
    output = refusal(tree, "weft-wire-alone", "canopen/wire/crc.c", call)
    assert "undefined reference to `weft_dict_close'" in output
