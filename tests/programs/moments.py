"""What the timeline's tests add to jit.py: named launches, NVTX, graphs and operations."""

import ctypes
import os
import threading
from ctypes import byref, c_size_t, c_uint64, c_void_p
from functools import cache
from pathlib import Path

from jit import driver, enter_context, load, made_by, ok, ptx, raw

nvtx = ctypes.CDLL(os.environ["TIMED_NVTX"])
nvtx.nvtxRangeStartA.restype = c_uint64


@cache
def function(name):
    module = load(ptx("NAME").replace(b"NAME", raw(name)))
    return made_by(driver.cuModuleGetFunction, module, raw(name))


def go(name, times=1, stream=None):
    handle = function(name)
    for _ in range(times):
        ok(driver.cuLaunchKernel(handle, 1, 1, 1, 32, 1, 1, 0, stream, None, None))


def push(name):
    nvtx.nvtxRangePushA(raw(name))


def pop():
    nvtx.nvtxRangePop()


def start(name):
    return c_uint64(nvtx.nvtxRangeStartA(raw(name)))


def end(started):
    nvtx.nvtxRangeEnd(started)


def mark(name):
    nvtx.nvtxMarkA(raw(name))


def graph_of(*names):
    """Gives a function that replays it."""
    for name in names:
        function(name)
    stream, graph = made_by(driver.cuStreamCreate, 1), c_void_p()
    ok(driver.cuStreamBeginCapture_v2(stream, 0))
    for name in names:
        go(name, stream=stream)
    ok(driver.cuStreamEndCapture(stream, byref(graph)))
    instance = made_by(driver.cuGraphInstantiateWithFlags, graph, c_uint64(0))
    return lambda: ok(driver.cuGraphLaunch(instance, stream))


def operate():
    """An allocation, a copy, a wait and a free."""
    enter_context()
    memory = made_by(driver.cuMemAlloc_v2, c_size_t(64))
    ok(driver.cuMemcpyHtoD_v2(memory, bytes(64), c_size_t(64)))
    ok(driver.cuCtxSynchronize())
    ok(driver.cuMemFree_v2(memory))


def on_threads(*works):
    """Returns once they have gone, their destructors included."""

    def in_context(work):
        enter_context.__wrapped__()
        work()

    threads = [threading.Thread(target=in_context, args=[work]) for work in works]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
        while Path(f"/proc/self/task/{thread.native_id}").exists():
            os.sched_yield()
