"""Steps before, under and after torch.profiler. Prints the profiler's kernels as JSON."""

import json
import sys
from collections import Counter

import torch

model = torch.nn.Sequential(*(torch.nn.Linear(256, 256) for _ in range(4))).cuda()
batch = torch.ones(32, 256, device="cuda")


def steps(count):
    for _ in range(count):
        model.zero_grad()
        model(batch).sum().backward()


def profiled():
    with torch.profiler.profile() as profile:
        steps(20)
        torch.cuda.synchronize()
    kernels = [event for event in profile.events() if event.device_type.name == "CUDA"]
    assert all(event.device_time > 0 for event in kernels)
    return Counter(event.name for event in kernels)


steps(int(sys.argv[1]))
first = profiled()
steps(20)
print(json.dumps([first, profiled()]))
