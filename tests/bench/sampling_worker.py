"""Runs a workload under --sample, and then under CUPTI in the same process.

Usage: sampling_worker.py WORKLOAD CUPTI_CLIENT

It prints "ready" when it is warm, and then reads the seconds for each of the two parts. Its answer
is the number of steps in each.
"""

import ctypes
import sys
import time

import model_steps
import torch


def repeat(seconds: float) -> int:
    steps, until = 0, time.monotonic() + seconds
    while time.monotonic() < until:
        step()
        steps += 1
    torch.cuda.synchronize()
    return steps


pause = ctypes.CDLL(None).kprof_api_pause
pause(1)
step = model_steps.warm(sys.argv[1])
print("ready", flush=True)
sampled_seconds, cupti_seconds = map(float, input().split())
repeat(0.5)
pause(0)
sampled_steps = repeat(sampled_seconds)
pause(1)
ctypes.CDLL(sys.argv[2]).InitializeInjection()
print(sampled_steps, repeat(cupti_seconds), flush=True)
