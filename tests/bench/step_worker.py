"""Runs a workload of model_steps.py for the seconds on each line of input, and times its steps.

Usage: step_worker.py WORKLOAD [annotate | callback | profiler]
"""

import contextlib
import ctypes
import os
import sys
import time
import warnings
from itertools import pairwise
from statistics import median

import model_steps
import torch

workload, tool = [*sys.argv[1:], ""][:2]
if os.environ.get("LAUNCHING_OPERATORS"):
    import launching  # noqa: F401
step = model_steps.warm(workload)
if tool == "annotate":
    import kprof

    kprof.torch.annotate(step.model)
if tool == "callback":
    ctypes.CDLL(os.environ["EMPTY_CALLBACK"]).add_empty_callback()


def measured():
    warnings.filterwarnings("ignore", ".*Profiler clears events")
    if tool == "profiler":
        return torch.profiler.profile(record_shapes=True, with_stack=True)
    return contextlib.nullcontext()


os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
print("dumps:", os.environ.get("CUDA_ENABLE_COREDUMP_ON_EXCEPTION", 0), flush=True)
for line in sys.stdin:
    with measured():
        step()  # another process has had the GPU
        times = [time.perf_counter()]
        while times[-1] < times[0] + float(line):
            step()
            times.append(time.perf_counter())
    print(median(b - a for a, b in pairwise(times)), flush=True)
