"""An ordinary training script, whose Dataset is too slow for the GPU."""

import time

import torch
import torchvision


class SlowImages(torch.utils.data.Dataset):
    def __len__(self):
        return 40 * 32

    def __getitem__(self, index):
        time.sleep(0.004)  # reading and decoding a file
        return torch.rand(3, 128, 128), index % 10


loader = torch.utils.data.DataLoader(SlowImages(), batch_size=32, shuffle=True)
model = torchvision.models.resnet18(num_classes=10).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
total = 0.0
for images, labels in loader:
    outputs = model(images.cuda())  # the first launch of a step
    loss = torch.nn.functional.cross_entropy(outputs, labels.cuda())
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    total += loss.item()
