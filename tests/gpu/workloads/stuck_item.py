"""Reads a number that a kernel of some seconds holds up."""

import torch

loss = torch.ones(1, device="cuda")
torch.cuda._sleep(1)
loss.item()
torch.cuda._sleep(10**10)
print("ready", flush=True)
loss.item()  # waits
