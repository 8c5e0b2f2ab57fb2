"""The release wheel needs nothing of a machine but glibc 2.28. scripts/test-ports runs these."""

import os
import re
from pathlib import Path

import elf
import pytest


@pytest.fixture
def release(pytestconfig, installed):
    if not pytestconfig.getoption("release"):
        pytest.skip("not applicable: scripts/test-ports gives --release")
    return installed("release")


def loaded_by(lab, program, *arguments, **options):
    """The files that the loader maps for a program, with every symbol bound."""
    tracing = {"LD_TRACE_LOADED_OBJECTS": 1, "LD_BIND_NOW": 1, "LD_WARN": 1}
    run = lab.run(program, *arguments, **tracing, **options)
    assert "not found" not in run.stdout + run.stderr
    assert "undefined symbol" not in run.stdout + run.stderr
    return [Path(name).resolve() for name in re.findall(r"(/\S+) \(0x", run.stdout)]


def old_glibc(files):
    (libc,) = (file for file in files if file.name == "libc-2.28.so")
    return libc.parent


def test_one_wheel_for_every_python(release):
    (wheel,) = release.prefix.rglob("kprof-*.dist-info/WHEEL")
    tags = re.findall(r"Tag: (.*)", wheel.read_text())
    assert tags == [f"py3-none-manylinux_2_28_{os.uname().machine}"]


def test_the_command_loads_only_its_own_libraries_and_glibc(lab, release):
    # As a cluster's modules put their own on the path.
    for name in ["libsqlite3.so.0", "libelf.so.1", "libz.so.1"]:
        (lab.folder / name).write_text("not a library")
    files = loaded_by(lab, release.command, preload=[], LD_LIBRARY_PATH=lab.folder)
    carried = release.preload.parent / "carried"
    assert {file.parent for file in files} == {old_glibc(files), carried}
    assert {file for file in files if file.parent == carried} == set(carried.iterdir())


def test_the_test_programs_run_on_the_old_glibc(lab, release):
    files = loaded_by(lab, "kernels", preload=[release.preload])
    assert {file.parent for file in files} == {
        old_glibc(files),
        release.preload.parent,
        lab.standin,
    }


def test_no_run_path_leads_out_of_the_wheel(release):
    for file in release.preload.parent.rglob("*.so*"):
        for path in elf.dynamic(file, "R(?:UN)?PATH"):
            assert all(folder.startswith("$ORIGIN") for folder in path.split(":")), file
