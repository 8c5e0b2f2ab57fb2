"""Prints the nanoseconds that a tiny PyTorch operation takes. Usage: torch_launches.py [profile]"""

import contextlib
import sys
import time
from statistics import median

import torch

BATCH = 200


def batch_ns() -> float:
    start = time.perf_counter_ns()
    for _ in range(BATCH):
        tensor.neg_()
    elapsed = time.perf_counter_ns() - start
    torch.cuda.synchronize()
    return elapsed / BATCH


tensor = torch.ones(1, device="cuda")
batch_ns()
with torch.profiler.profile() if sys.argv[1:] else contextlib.nullcontext():
    print(median(batch_ns() for _ in range(100)), flush=True)
