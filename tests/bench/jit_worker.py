"""Times loads or compiles under the preload, through kprof and past it, and prints JSON.

jit_worker.py loads LIBRARY ROUNDS
jit_worker.py compiles SOURCE HEADERS ROUNDS
"""

import ctypes
import json
import random
import struct
import sys
from time import perf_counter_ns

import jit

EM_CUDA = 190


def timed(function, *arguments) -> int:
    start = perf_counter_ns()
    result = function(*arguments)
    elapsed = perf_counter_ns() - start
    jit.ok(result)
    return elapsed


def paired(arms: list, rounds: int) -> list[list]:
    samples = [[] for _ in arms]
    for _ in range(rounds):
        for arm in random.sample(range(len(arms)), len(arms)):
            samples[arm].append(arms[arm]())
    return samples


def fat_binary(size: int) -> bytes:
    header = struct.pack("<IHHQ", 0xBA55ED50, 1, 16, size - 16)
    member = struct.pack("<HHIQ48x", 1, 0x101, 64, size - 80)
    return (header + member + jit.ptx("held") + b"\0").ljust(size, b"x")


def cubin(size: int) -> bytes:
    header = struct.pack("<4sB13xH20xQ16x", b"\x7fELF", 2, EM_CUDA, size)
    return header.ljust(size, b"x")


def loads(path: str, rounds: str) -> dict:
    jit.enter_context()
    library = ctypes.CDLL(path)
    entries = [jit.past_kprof(jit.driver, "cuModuleLoadData"), jit.driver.cuModuleLoadData]
    unloads = [jit.past_kprof(jit.driver, "cuModuleUnload"), jit.driver.cuModuleUnload]

    def arm(number, image):
        def once():
            module = ctypes.c_void_p()
            elapsed = timed(library.load_with, entries[number], ctypes.byref(module), image)
            jit.ok(unloads[number](module))
            return elapsed

        return once

    images = {
        "1 KiB fat binary on the heap": fat_binary(1 << 10),
        "64 MiB fat binary in a library": ctypes.byref(ctypes.c_char.in_dll(library, "held")),
        "64 MiB fat binary on the heap": fat_binary(64 << 20),
        "8 MiB cubin that cuBLAS unpacked": cubin(8 << 20),
    }
    return {
        title: paired([arm(0, image), arm(1, image)], int(rounds))
        for title, image in images.items()
    }


def compiles(source: str, header_count: str, rounds: str) -> list:
    """Each sample is the time of the compile call, and of the calls around it."""
    names = jit.texts([f"header{n}.h" for n in range(int(header_count))])
    headers = jit.texts([f"// {n}\n" * 1000 for n in range(len(names))])
    options = jit.texts([jit.ARCH])
    steps = [f"nvrtc{step}Program" for step in ("Create", "Compile", "Destroy")]

    def arm(create, compile_, destroy):
        def once():
            program = ctypes.c_void_p()
            text = f"{source} // {random.random()}".encode()
            around = timed(create, ctypes.byref(program), text, b"a.cu", len(names), headers, names)
            call = timed(compile_, program, 1, options)
            return call, around + timed(destroy, ctypes.byref(program))

        return once

    real = arm(*(jit.past_kprof(jit.nvrtc(), step) for step in steps))
    return paired([real, arm(*(jit.nvrtc()[step] for step in steps))], int(rounds))


print(json.dumps({"loads": loads, "compiles": compiles}[sys.argv[1]](*sys.argv[2:])))
