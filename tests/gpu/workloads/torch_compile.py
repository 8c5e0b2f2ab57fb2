"""Inductor's Triton kernels and cuBLAS, forward and backward, replayed as CUDA graphs."""

import torch
from torch import nn

model = nn.Sequential(nn.Linear(128, 256), nn.GELU(), nn.LayerNorm(256), nn.Linear(256, 16)).cuda()
compiled = torch.compile(model, mode="reduce-overhead")
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for _ in range(12):
    optimizer.zero_grad()
    loss = compiled(torch.randn(64, 128, device="cuda")).square().mean()
    loss.backward()
    optimizer.step()
assert loss.isfinite().item()
