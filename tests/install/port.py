"""A pytest plugin that runs tests/e2e on another platform's build; scripts/test-ports loads it."""

import shutil
from pathlib import Path

import pytest

AARCH64 = (183).to_bytes(2, "little")
LOADER_VARIABLES = ["LD_PRELOAD", "LD_LIBRARY_PATH"]


def pytest_addoption(parser):
    parser.addoption("--kprof-command", type=Path, help="the command, in place of the build's")
    parser.addoption("--kprof-library", type=Path, help="the preload, in place of the build's")
    parser.addoption("--aarch64-root", help="the libraries for AArch64 programs, which qemu runs")


def is_aarch64(program):
    with Path(program).open("rb") as file:
        return file.read(20)[18:] == AARCH64


def emulating(lab, root):
    start = lab.start

    def emulate(name, *arguments, popen=None, **options):
        environment = lab.environment(**options)
        path = environment["PATH"]
        if name == lab.command and "run" not in arguments[:1]:
            return start(name, *arguments, popen=popen, **options)
        program = shutil.which(lab.folder / name if "/" in str(name) else name, path=path)
        if not program or not is_aarch64(program):
            pytest.skip("starts one of this machine's own programs")
        # The loader's variables are for the guest, and not for qemu itself.
        qemu = ["qemu-aarch64", "-L", root, "-0", name]
        for variable in environment.keys() & LOADER_VARIABLES:
            qemu += ["-E", f"{variable}={environment[variable]}"]
        options |= dict.fromkeys(LOADER_VARIABLES)
        return start(*qemu, program, *arguments, popen=popen, **options)

    return emulate


@pytest.fixture(autouse=True)
def port(lab, pytestconfig, monkeypatch):
    if command := pytestconfig.getoption("kprof_command"):
        lab.command = command
    if library := pytestconfig.getoption("kprof_library"):
        lab.library = library
        monkeypatch.setattr(type(lab).environment, "__defaults__", ((library,), ""))
    if root := pytestconfig.getoption("aarch64_root"):
        lab.start = emulating(lab, root)
