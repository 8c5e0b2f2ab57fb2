"""Training steps through cuDNN (convolution, batch norm, LSTM) and cuBLAS (linear, attention)."""

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.convolutions = nn.Sequential(
            nn.Conv2d(3, 32, 3, padding=1),
            nn.BatchNorm2d(32),
            nn.ReLU(),
            nn.MaxPool2d(2),
            nn.Conv2d(32, 64, 3, stride=2, padding=1),
        )
        self.recurrent = nn.LSTM(64, 64, batch_first=True)
        self.attention = nn.TransformerEncoderLayer(64, 4, 128, batch_first=True)
        self.head = nn.Linear(64, 10)

    def forward(self, images):
        sequence, _ = self.recurrent(self.convolutions(images).flatten(2).transpose(1, 2))
        return self.head(self.attention(sequence).mean(1))


assert torch.backends.cudnn.is_available()
model = Model().cuda()
optimizer = torch.optim.AdamW(model.parameters())
for step in range(10):
    images = torch.randn(16, 3, 32, 32, device="cuda")
    labels = torch.randint(10, (16,), device="cuda")
    with torch.autocast("cuda", torch.float16, enabled=step % 2 == 1):
        loss = nn.functional.cross_entropy(model(images), labels)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
assert loss.isfinite().item()
