"""Kernels that fault or never end, events, and each kind of allocation, on top of timed.py.

Most of these have no Python frame, so that their line is the caller's.
"""

import ctypes
from ctypes import byref, c_size_t, c_uint64, c_void_p
from functools import partial

from jit import driver, enter_context, made_by, ok

MIB = 1 << 20
FAULTS_AT_ONCE, FAULTS_LATE = 7007, 7008
ILLEGAL_ADDRESS, OUT_OF_MEMORY = 700, 2
DAY = (c_void_p * 1)(ctypes.addressof(day := c_uint64(86_400 * 10**9)))

launch = driver.cuLaunchKernel
sync = driver.cuCtxSynchronize
sync_stream = driver.cuStreamSynchronize
free = driver.cuMemFree_v2
address = c_void_p()
malloc = partial(driver.cuMemAlloc_v2, byref(address))


def shape(grid=1, z=1, stream=None, arguments=None):
    """The arguments of `launch` after the function. With DAY, a "...gate" kernel hangs."""
    return grid, 1, z, 32, 1, 1, 0, stream, arguments, None


def mib(count):
    return c_size_t(count * MIB)


def last():
    return c_void_p(address.value)


def event_in(stream):
    enter_context()
    event = made_by(driver.cuEventCreate, 0)
    ok(driver.cuEventRecord(event, stream))
    return event


def properties(location=1, device=0):
    """A CUmemAllocationProp."""
    return (ctypes.c_int * 8)(1, 0, location, device)


def ready():
    print("ready", flush=True)
