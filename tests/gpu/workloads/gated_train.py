"""Training steps for the gate. With the argument "apart", GELU is written out."""

import sys

import kprof
import torch
from torch import nn

APART = sys.argv[1:] == ["apart"]


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.up = nn.Linear(width, 4 * width)
        self.down = nn.Linear(4 * width, width)

    def forward(self, x):
        wide = self.up(self.norm(x))
        if APART:
            return x + self.down(0.5 * wide * (1 + torch.erf(wide * 0.5**0.5)))
        return x + self.down(nn.functional.gelu(wide))


model = nn.Sequential(Block(128), Block(128), nn.Linear(128, 10)).cuda()
optimizer = torch.optim.AdamW(model.parameters())
for step in range(23):
    if step == 3:
        kprof.phase("steady")
    inputs = torch.randn(64, 128, device="cuda")
    labels = torch.randint(10, (64,), device="cuda")
    loss = nn.functional.cross_entropy(model(inputs), labels)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
assert loss.isfinite().item()
