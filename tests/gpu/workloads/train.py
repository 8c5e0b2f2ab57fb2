"""The program of docs/guides/which-line-launches-so-many-kernels.md."""

import kprof
import torch
from torch import nn
from torchvision.transforms import Compose


def flip(images):
    return images.flip(-1)


def standardize(images):
    return torch.stack([(image - image.mean()) / image.std() for image in images])


class Gate(nn.Module):
    def forward(self, x):
        return torch.stack([channel * channel.sigmoid() for channel in x.unbind(1)], 1)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(3, 32, 3)
        self.gate = Gate()
        self.head = nn.Linear(32, 10)

    def forward(self, x):
        return self.head(self.gate(self.conv(x)).mean((2, 3)))


prepare = Compose([kprof.RangePush("prepare"), flip, standardize, kprof.RangePop()])
model = Net().cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
kprof.torch.annotate(model)

for _ in range(100):
    with kprof.range("step"):
        images = prepare(torch.rand(64, 3, 32, 32).cuda())
        labels = torch.randint(10, (64,)).cuda()
        loss = nn.functional.cross_entropy(model(images), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
