"""Times forward passes of GPT-2 small with a tool on and off by turns.

Usage: transformer_worker.py nothing | profiler | profiler-stacks | kprof HELPER | cupti LIBRARY

Each line on standard input asks for that many rounds. The answer is one line of JSON: a pair of
nanoseconds (off, on) for each round. The first line out says that the model is warm.
"""

import contextlib
import ctypes
import gc
import json
import os
import random
import sys
import time
import warnings

import torch
from transformers import GPT2Config, GPT2LMHeadModel
from unhook import Hooks

CONCURRENT_KERNEL = 10  # of CUpti_ActivityKind


@contextlib.contextmanager
def activity():
    assert cupti.cuptiActivityEnable(CONCURRENT_KERNEL) == 0
    forward_ns()  # starting leaves the caches cold, which is no cost of a pass
    yield
    assert cupti.cuptiActivityDisable(CONCURRENT_KERNEL) == 0


@contextlib.contextmanager
def profiling():
    with torch.profiler.profile(with_stack=tool == "profiler-stacks"):
        forward_ns()
        yield


def forward_ns() -> int:
    start = time.perf_counter_ns()
    model(tokens, use_cache=False)
    torch.cuda.synchronize()
    return time.perf_counter_ns() - start


def time_round() -> list[int]:
    times = [0, 0]
    for arm in random.sample(range(2), 2):
        with arms[arm]():
            if is_sampled:
                forward_ns()  # to --sample, a pass that it did not see is one long idle gap
            times[arm] = forward_ns()
    return times


tool = sys.argv[1]
is_sampled = bool(os.environ.get("KPROF_SAMPLE"))
pause = ctypes.CDLL(None).kprof_api_pause if tool == "kprof" else lambda _: None
pause(1)
warnings.filterwarnings("ignore", ".*Profiler clears events")
torch.set_grad_enabled(False)
with torch.device("cuda"):
    model = GPT2LMHeadModel(GPT2Config()).half().eval()
    tokens = torch.randint(1000, (1, 16))
for _ in range(10):
    forward_ns()
pause(0)

arms = [contextlib.nullcontext] * 2
if tool == "kprof":
    hooks = Hooks(sys.argv[2], forward_ns)
    arms = [hooks.out_of_place, hooks.in_place]
elif tool == "cupti":
    cupti = ctypes.CDLL(sys.argv[2])
    assert cupti.cuptiActivityDisable(CONCURRENT_KERNEL) == 0
    arms[1] = activity
elif tool != "nothing":
    arms[1] = profiling
gc.freeze()
# All workers share one core, on which they take turns, so that no row gets a better one.
os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
print("[]", flush=True)

for line in sys.stdin:
    for _ in range(3):
        forward_ns()  # another process has had the GPU
    print(json.dumps([time_round() for _ in range(int(line))]), flush=True)
