"""Times forward passes of GPT-2 small with a tool on and off by turns.

Usage: transformer_worker.py kprof|profiler|nothing

Each line on standard input asks for that many rounds. The answer is one line of JSON: a pair of
nanoseconds (off, on) for each round. The first line out says that the model is warm.
"""

import contextlib
import ctypes
import gc
import json
import random
import sys
import time
import warnings

import torch
from transformers import GPT2Config, GPT2LMHeadModel


@contextlib.contextmanager
def recording():
    pause(0)
    yield
    pause(1)


def profiling():
    return torch.profiler.profile(with_stack=True)


def forward_ns() -> int:
    start = time.perf_counter_ns()
    model(tokens, use_cache=False)
    torch.cuda.synchronize()
    return time.perf_counter_ns() - start


def time_arm(tool) -> int:
    with tool():
        # Starting a profiler leaves the caches cold, which is no cost of a pass.
        if tool is profiling:
            forward_ns()
        return forward_ns()


def time_round() -> list[int]:
    times = [0, 0]
    for arm in random.sample(range(2), 2):
        times[arm] = time_arm(arms[arm])
    return times


tools = {"kprof": recording, "profiler": profiling, "nothing": contextlib.nullcontext}
arms = [contextlib.nullcontext, tools[sys.argv[1]]]
if recording in arms:
    pause = ctypes.CDLL(None).kprof_api_pause
    pause(1)

warnings.filterwarnings("ignore", ".*Profiler clears events")
torch.set_grad_enabled(False)
with torch.device("cuda"):
    model = GPT2LMHeadModel(GPT2Config()).half().eval()
    tokens = torch.randint(1000, (1, 16))
for _ in range(10):
    forward_ns()
gc.freeze()
print("[]", flush=True)

for line in sys.stdin:
    forward_ns()  # another process has had the GPU
    print(json.dumps([time_round() for _ in range(int(line))]), flush=True)
