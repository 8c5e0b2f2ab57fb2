"""NVRTC, nvJitLink and the driver through ctypes, which reaches them by dlsym.

Tests run short scripts on top of this. JIT_NVRTC is the path of the NVRTC to use.
"""

import ctypes
import os
from ctypes import byref, c_char_p, c_size_t, c_void_p
from functools import cache
from pathlib import Path

ARCH = "-arch=sm_80"
INPUT_TYPES = {"cubin": 1, "ptx": 2, "lto": 3}

process = ctypes.CDLL(None)
driver = ctypes.CDLL("libcuda.so.1")


def ok(result):
    assert result == 0, result


def raw(text):
    return text if isinstance(text, bytes) else text.encode()


def texts(items):
    return (c_char_p * len(items))(*map(raw, items))


def made_by(function, *arguments):
    handle = c_void_p()
    ok(function(byref(handle), *arguments))
    return handle


def fetch(get_size, get, handle):
    """A copy, as every framework makes."""
    size = c_size_t()
    ok(get_size(handle, byref(size)))
    buffer = ctypes.create_string_buffer(size.value)
    ok(get(handle, buffer))
    return buffer.raw


@cache
def nvrtc():
    return ctypes.CDLL(os.environ["JIT_NVRTC"])


def kernel(name, value=1):
    return f'extern "C" __global__ void {name}(int *x) {{ *x = {value}; }}'


def ptx(*names):
    entries = "".join(f".visible .entry {name}() {{ ret; }}\n" for name in names)
    return f".version 7.0\n.target sm_75\n.address_size 64\n{entries}".encode()


class Program:
    def __init__(self, source, name="program.cu", headers=None, expressions=(), create=None):
        headers = headers or {}
        self.handle = made_by(
            create or nvrtc().nvrtcCreateProgram,
            raw(source),
            name and raw(name),
            len(headers),
            texts(headers.values()),
            texts(headers),
        )
        for expression in expressions:
            ok(nvrtc().nvrtcAddNameExpression(self.handle, raw(expression)))

    def compile(self, *options):
        self.result = nvrtc().nvrtcCompileProgram(self.handle, len(options), texts(options))
        return self

    def get(self, what):
        return fetch(nvrtc()[f"nvrtcGet{what}Size"], nvrtc()[f"nvrtcGet{what}"], self.handle)


def build(source, *options, output="CUBIN", **details):
    """The image; with `output="ProgramLog"`, the log."""
    program = Program(source, **details).compile(*options or [ARCH])
    image = program.get(output)
    assert program.result == 0 or output == "ProgramLog", program.get("ProgramLog")
    ok(nvrtc().nvrtcDestroyProgram(byref(program.handle)))
    return image


def link(inputs, *options, names="nvJitLink{}", output="LinkedCubin"):
    """Inputs are pairs of a type and an image or a path. Gives the log where the link fails."""
    path = Path(os.environ["JIT_NVRTC"])
    library = ctypes.CDLL(str(path.with_name(path.name.replace("nvrtc", "nvJitLink"))))

    def call(name):
        return library[names.format(name)]

    # nvJitLink 12 fails where the driver, as the stand-in, has no private table for its cache.
    options = [ARCH, "--no-cache", *options]
    handle = made_by(call("Create"), len(options), texts(options))
    failed = False
    for number, (kind, image) in enumerate(inputs):
        if isinstance(image, bytes):
            data = image, c_size_t(len(image)), raw(f"input{number}")
            failed = failed or call("AddData")(handle, INPUT_TYPES[kind], *data)
        else:
            failed = failed or call("AddFile")(handle, INPUT_TYPES[kind], raw(image))
    what = "ErrorLog" if failed or call("Complete")(handle) else output
    result = fetch(call(f"Get{what}Size"), call(f"Get{what}"), handle)
    ok(call("Destroy")(byref(handle)))
    return result


def saved(path, image):
    Path(path).write_bytes(image)
    return path


@cache
def enter_context():
    ok(driver.cuInit(0))
    ok(driver.cuCtxSetCurrent(made_by(driver.cuDevicePrimaryCtxRetain, 0)))


def load(image):
    """Takes an image or a path."""
    enter_context()
    if isinstance(image, str):
        return made_by(driver.cuModuleLoad, raw(image))
    return made_by(driver.cuModuleLoadData, image)


def launch(function, times=1):
    for _ in range(times):
        ok(driver.cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, None, None, None))


def run(image, name, times=1):
    launch(made_by(driver.cuModuleGetFunction, load(image), raw(name)), times)


def past_kprof(library, name):
    """kprof's dlsym has no version, so asking for one finds glibc's own."""
    process.dlvsym.restype = c_void_p
    found = (process.dlvsym(None, b"dlsym", version) for version in (b"GLIBC_2.2.5", b"GLIBC_2.17"))
    dlsym = ctypes.CFUNCTYPE(c_void_p, c_void_p, c_char_p)(next(filter(None, found)))
    return ctypes.CFUNCTYPE(ctypes.c_int)(dlsym(library._handle, raw(name)))


def phase(name):
    process.kprof_api_phase(name and raw(name))


def pause(paused):
    process.kprof_api_pause(paused)
