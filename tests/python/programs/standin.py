"""Launches on the stand-in driver, for the tests' scripts."""

import ctypes
from contextlib import contextmanager
from functools import cache

__all__ = ["compile_source", "launch", "raises"]

PTX = ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry %s() { ret; }\n"


def check(status):
    assert status == 0, status


@cache
def device():
    driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    check(driver.cuInit(0))
    check(driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0))
    return driver, context


@cache
def load(name):
    driver, module, function = device()[0], ctypes.c_void_p(), ctypes.c_void_p()
    check(driver.cuModuleLoadData(ctypes.byref(module), (PTX % name).encode()))
    check(driver.cuModuleGetFunction(ctypes.byref(function), module, name.encode()))
    return function


def launch(times=1, name="kernel"):
    driver, context = device()
    check(driver.cuCtxSetCurrent(context))
    for _ in range(times):
        check(driver.cuLaunchKernel(load(name), 1, 1, 1, 32, 1, 1, 0, None, None, None))


def compile_source(library, source=b"__global__ void empty() {}"):
    nvrtc, program = ctypes.CDLL(library), ctypes.c_void_p()
    check(nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, b"empty.cu", 0, None, None))
    check(nvrtc.nvrtcCompileProgram(program, 0, None))


@contextmanager
def raises(kind, text=""):
    try:
        yield
    except kind as error:
        assert text in str(error), error
    else:
        raise AssertionError(f"no {kind.__name__}")
