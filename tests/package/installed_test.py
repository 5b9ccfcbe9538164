"""The Debian package, unpacked into a scratch root so that the machine stays as it is."""

import os
import re
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def deb(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deb")
    config = Path(os.environ["WEFT_BUILD"]) / "CPackConfig.cmake"
    subprocess.run(["cpack", "--config", config, "-B", folder], check=True)
    (made,) = folder.glob("weft_*.deb")
    return made


@pytest.fixture(scope="module")
def usr(deb):
    subprocess.run(["dpkg-deb", "--raw-extract", deb, deb.parent / "root"], check=True)
    return deb.parent / "root" / "usr"


@pytest.fixture(scope="module")
def lib(usr):
    (library,) = usr.glob("lib*/**/libweft.so")
    return library.parent


@pytest.fixture
def compile_with(consumer, lib):
    consumer.environment.update(PKG_CONFIG_LIBDIR=str(lib / "pkgconfig"), LD_LIBRARY_PATH=str(lib))

    def compile_(source, query, *options):
        flags = consumer.run("pkg-config", "--cflags", *query.split()).split()
        consumer.run("cc", source, "-o", "program", *options, *flags)
        return "./program"

    return compile_


def test_a_controller_builds_with_pkg_config(consumer, compile_with):
    program = compile_with("controller.c", "--libs weft-canopen")
    consumer.check_controller(program)
    assert consumer.needed(program) == {"weft-canopen", "weft", "c"}


def test_pkg_config_knows_what_the_static_libraries_need(consumer, compile_with, lib, tmp_path):
    for archive in lib.glob("*.a"):
        (tmp_path / archive.name).symlink_to(archive)
    program = compile_with("controller.c", "--libs --static weft-canopen", f"-L{tmp_path}")
    consumer.check_controller(program)
    assert not consumer.needed(program) & {"weft", "weft-canopen"}


def test_only_the_monitor_needs_libmicrohttpd(consumer, compile_with, lib):
    assert "Open http://" in consumer.run(compile_with("monitor.c", "--libs weft-monitor"))
    assert "microhttpd" in consumer.needed(lib / "libweft-monitor.so")
    assert not re.search("microhttpd|jansson", consumer.run("ldd", lib / "libweft-canopen.so"))


def test_a_loop_needs_nothing_of_canopen_even_with_the_umbrella(consumer, compile_with):
    query = "--libs --static weft"
    options = ("-include", "weft/weft.h", "-Wl,--no-as-needed")
    consumer.check_loop_only(compile_with("loop.c", query, *options))


def test_programs_build_with_find_package(consumer, usr):
    consumer.build(f"-DCMAKE_PREFIX_PATH={usr}")
    consumer.check_programs()
    assert "weft-canopen" in consumer.needed("build/controller")
    for name in ("monitor", "monitor-static"):
        assert "Open http://" in consumer.run(f"build/{name}")


def test_the_libraries_load_with_dlopen(consumer, compile_with, lib):
    program = compile_with("plugin_host.c", "weft")
    del consumer.environment["LD_LIBRARY_PATH"]
    assert consumer.run(program, lib / "libweft-canopen.so") == "operational\n"


def test_exactly_what_the_umbrella_declares_is_exported(consumer, usr, lib):
    headers = usr / "include" / "weft"
    included = re.findall(r"#include <weft/(.*)>", (headers / "weft.h").read_text())
    assert {*included, "weft.h"} == {path.name for path in headers.glob("*.h")}
    text = "".join((headers / name).read_text() for name in included)
    declared = re.findall(r"^WEFT_API [^(;]*?(\w+)\(", text, re.M)
    exported = []
    for library in lib.glob("libweft*.so"):
        assert re.search(rf"SONAME +{library.name}\.\d", consumer.run("objdump", "-p", library))
        symbols = consumer.run("nm", "--dynamic", "--defined-only", library)
        exported += [line.split()[-1] for line in symbols.splitlines()]
    assert sorted(exported) == sorted(declared)
    assert [name for name in exported if not re.match("weft_[a-z]", name)] == []


def test_the_static_libraries_keep_to_their_prefix(consumer, lib):
    symbols = consumer.run("nm", "--extern-only", "--defined-only", *lib.glob("*.a"))
    names = re.findall(r"^[0-9a-f]+ \w (.*)", symbols, re.M)
    assert {name[:5] for name in names} == {"weft_"}


def test_it_depends_on_every_library_that_it_loads(consumer, deb, usr, lib):
    depends = consumer.run("dpkg-deb", "--field", deb, "Depends")
    files = consumer.run("dpkg-query", "--listfiles", *(d.split()[0] for d in depends.split(",")))
    provided = set(re.findall(r"/lib([^/\n]+?)\.so", files)) | {"weft", "weft-canopen"}
    for path in (usr / "bin/weft", *lib.glob("libweft*.so")):
        assert consumer.needed(path) <= provided
    assert "ldconfig" in (usr.parent / "DEBIAN/postinst").read_text()


def test_the_command_comes_with_examples_man_page_and_completion(consumer, usr):
    network = usr / "share/doc/weft/docs/examples/machine.yml"
    assert "6041" in consumer.run(usr / "bin/weft", "run", network, "--dry-run")
    assert (usr / "share/bash-completion/completions/weft").is_file()
    check = subprocess.run(
        ["groff", "-man", "-ww", "-z", usr / "share/man/man1/weft.1"], capture_output=True
    )
    assert (check.returncode, check.stderr) == (0, b"")
