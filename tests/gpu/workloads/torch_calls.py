"""A training step through cuDNN, cuBLAS and cuFFT that repeats to the bit. Prints its numbers."""

import os

import torch
from torch import nn

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
torch.use_deterministic_algorithms(True)
torch.manual_seed(0)
model = nn.Sequential(nn.Conv2d(3, 16, 3), nn.ReLU(), nn.Flatten(), nn.Linear(16 * 30 * 30, 10))
optimizer = torch.optim.SGD(model.cuda().parameters(), lr=0.1)
for _ in range(3):
    images = torch.fft.fft2(torch.randn(8, 3, 32, 32, device="cuda")).abs()
    loss = model(images).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print(loss.item().hex(), [each.sum().item().hex() for each in model.parameters()])
