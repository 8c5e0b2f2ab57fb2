"""NCCL's calls as NVTX sees them, through fake_nccl.c. Nothing is sent, and no call waits.

Use it as `comm = communicator(7, rank, size); all_reduce(comm, 4096); destroy(comm)`.
"""

import ctypes
import os
from ctypes import c_char_p, c_int, c_size_t, c_uint64
from functools import partial

nccl = ctypes.CDLL(os.environ["FAKE_NCCL"])
nccl.fake_membership.argtypes = c_char_p, c_uint64, c_int, c_int, c_int
nccl.fake_transfer.argtypes = c_char_p, c_uint64, c_size_t
nccl.fake_cut_transfer.argtypes = c_char_p, c_uint64, c_size_t, c_size_t
nccl.fake_old_transfer.argtypes = c_char_p, c_size_t
places = {}


def communicator(number, rank, size, device=0, call="ncclCommInitRankConfig"):
    places[number] = rank, size, device
    nccl.fake_membership(call.encode(), number, rank, size, device)
    return number


def destroy(comm, call="ncclCommDestroy"):
    nccl.fake_membership(call.encode(), comm, *places.pop(comm))


# Each takes a communicator and bytes. It has no Python frame, so its line is the caller's.
all_reduce = partial(nccl.fake_transfer, b"ncclAllReduce")
all_gather = partial(nccl.fake_transfer, b"ncclAllGather")
broadcast = partial(nccl.fake_transfer, b"ncclBroadcast")
send = partial(nccl.fake_transfer, b"ncclSend")
recv = partial(nccl.fake_transfer, b"ncclRecv")
