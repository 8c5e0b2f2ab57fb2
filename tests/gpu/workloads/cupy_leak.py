"""Trains with PyTorch, and keeps a CuPy array from every step."""

import sys
import time

import cupy
import torch

model = torch.nn.Linear(4096, 4096).cuda()
optimizer = torch.optim.Adam(model.parameters())
kept = []
for _ in range(100):
    optimizer.zero_grad()
    model(torch.randn(1024, 4096, device="cuda")).square().mean().backward()
    optimizer.step()
    kept.append(cupy.ones(8 << 20, dtype=cupy.float32))  # leaks
    time.sleep(0.03)
print(torch.cuda.memory_reserved(), flush=True)
sys.stdin.read()
