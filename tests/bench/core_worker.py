"""Runs a workload of model_steps.py for the seconds on each line of input, and times its steps."""

import os
import sys
import time
from itertools import pairwise
from statistics import median

import model_steps

step = model_steps.warm(sys.argv[1])
os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
print("dumps:", os.environ.get("CUDA_ENABLE_COREDUMP_ON_EXCEPTION", 0), flush=True)
for line in sys.stdin:
    step()  # another process has had the GPU
    times = [time.perf_counter()]
    while times[-1] < times[0] + float(line):
        step()
        times.append(time.perf_counter())
    print(median(b - a for a, b in pairwise(times)), flush=True)
