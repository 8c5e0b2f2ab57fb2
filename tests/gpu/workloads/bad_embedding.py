"""Looks up a token that the embedding does not have, and goes on for 60 launches."""

import torch

embedding = torch.nn.Embedding(100, 64).cuda()
numbers = torch.ones(1 << 16, device="cuda")
for last_token in 99, 100:
    tokens = torch.tensor([1, 2, last_token]).cuda()
    hidden = embedding(tokens)  # guilty
    for _ in range(30):
        numbers.sin_()
        numbers.add_(1)
    print(numbers.sum().item())
