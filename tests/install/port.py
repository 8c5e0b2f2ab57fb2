"""A pytest plugin that runs tests/e2e on another platform's build; scripts/test-ports loads it."""

import os
from pathlib import Path

import pytest

AARCH64 = (183).to_bytes(2, "little")


def pytest_addoption(parser):
    parser.addoption("--kprof-command", type=Path, help="the command, in place of the build's")
    parser.addoption("--kprof-library", type=Path, help="the preload, in place of the build's")
    parser.addoption("--aarch64-root", help="holds qemu, and the libraries for AArch64 programs")


def aarch64_program(lab, word):
    name = os.fsdecode(word) if isinstance(word, bytes) else str(word)
    for program in (lab.programs / name, lab.folder / name):
        if os.access(program, os.X_OK) and program.is_file() and ".so" not in program.suffixes:
            with program.open("rb") as file:
                return program if file.read(20)[18:] == AARCH64 else None
    return None


def emulating(lab, root):
    """Puts qemu before each AArch64 program. qemu is static, so LD_PRELOAD does not affect it."""
    assert aarch64_program(lab, "kernels"), "KPROF_BUILD is no AArch64 build"
    start = lab.start

    def emulated(word):
        program = aarch64_program(lab, word)
        return [f"{root}/qemu-aarch64-static", "-L", root, "-0", word, program] if program else None

    def emulate(first, *words, **options):
        head = emulated(first)
        if first == lab.command and "run" not in words[:1]:
            return start(*head or [first], *words, **options)
        if head and first != lab.command:
            return start(*head, *words, **options)
        for at, word in enumerate(words):
            if inner := emulated(word):
                return start(*head or [first], *words[:at], *inner, *words[at + 1 :], **options)
        pytest.skip("not applicable: runs one of this machine's own programs")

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
