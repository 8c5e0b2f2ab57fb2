"""Kernels of known length, copies, waits, graphs and a CUPTI client, on top of jit.py."""

import ctypes
import sys
from ctypes import POINTER, byref, c_size_t, c_uint32, c_uint64, c_void_p
from functools import cache

from jit import driver, enter_context, load, made_by, ok, ptx, raw

KERNEL_RECORDS = 10
host = ctypes.create_string_buffer(4096)


@cache
def function(name):
    return made_by(driver.cuModuleGetFunction, load(ptx(name)), raw(name))


def work(name, times=1, ns=10_000, grid=264, block=256, stream=None):
    """The stand-in CUPTI times a kernel by its shared memory."""
    arguments = function(name), grid, 1, 1, block, 1, 1, ns - 1000, stream, None, None
    for _ in range(times):
        ok(driver.cuLaunchKernel(*arguments))


def new_stream():
    enter_context()
    return made_by(driver.cuStreamCreate, 1)


def captured(body):
    """An executable graph of what `body` puts into the stream that it is given."""
    stream, graph = new_stream(), c_void_p()
    ok(driver.cuStreamBeginCapture_v2(stream, 0))
    body(stream)
    ok(driver.cuStreamEndCapture(stream, byref(graph)))
    return made_by(driver.cuGraphInstantiateWithFlags, graph, c_uint64(0))


def replay(graph, times=1):
    for _ in range(times):
        ok(driver.cuGraphLaunch(graph, None))


def allocate(size=4096):
    enter_context()
    return made_by(driver.cuMemAlloc_v2, c_size_t(size))


def cupti(major=13):
    return ctypes.CDLL(f"libcupti.so.{major}")


class Profiler:
    """Another CUPTI client. Like Kineto, it knows its own buffers and takes no other."""

    def __init__(self, library, subscribes=True):
        self.library, self.buffers, self.records, self.strangers = library, {}, 0, 0
        out = POINTER(c_size_t)
        self.callbacks = [
            ctypes.CFUNCTYPE(None, out, out, out)(self.give),
            ctypes.CFUNCTYPE(None, c_void_p, c_uint32, c_size_t, c_size_t, c_size_t)(self.take),
            ctypes.CFUNCTYPE(None)(lambda: None),
        ]
        if subscribes:
            made_by(library.cuptiSubscribe, self.callbacks[2], None)
        ok(library.cuptiActivityRegisterCallbacks(*self.callbacks[:2]))
        ok(library.cuptiActivityEnable(KERNEL_RECORDS))

    def give(self, address, size, most):
        buffer = ctypes.create_string_buffer(1 << 16)
        self.buffers[ctypes.addressof(buffer)] = buffer
        address[0], size[0], most[0] = ctypes.addressof(buffer), len(buffer), 0

    def take(self, _context, _stream, address, _size, used):
        self.strangers += address not in self.buffers
        record = c_void_p()
        arguments = c_void_p(address), c_size_t(used), byref(record)
        while self.library.cuptiActivityGetNextRecord(*arguments) == 0:
            self.records += 1

    def finish(self):
        ok(self.library.cuptiActivityFlushAll(0))
        print(self.records, "records,", self.strangers, "strangers")
        sys.stdout.flush()
