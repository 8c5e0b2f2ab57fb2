"""Training steps of ResNet-18 under PyTorch's emit_nvtx(). The argument is the number of steps."""

import sys

import torch
import torchvision

model = torchvision.models.resnet18(num_classes=10).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
images = torch.randn(8, 3, 64, 64, device="cuda")
labels = torch.randint(10, (8,), device="cuda")


def step():
    optimizer.zero_grad()
    torch.nn.functional.cross_entropy(model(images), labels).backward()
    optimizer.step()


step()
with torch.autograd.profiler.emit_nvtx():
    for _ in range(int(sys.argv[1])):
        step()
torch.cuda.synchronize()
