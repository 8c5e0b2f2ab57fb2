"""Runs a workload under --sample, and then under CUPTI in the same process.

Usage: sampling_worker.py WORKLOAD CUPTI_CLIENT

It prints "ready" when it is warm, and then reads the seconds for each of the two parts. Its answer
is the number of steps in each.
"""

import ctypes
import sys
import time

import torch


def resnet():
    import torchvision

    model = torchvision.models.resnet50().to(memory_format=torch.channels_last)
    images = torch.randn(256, 3, 224, 224).to(memory_format=torch.channels_last)
    labels = torch.randint(1000, (256,))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001, momentum=0.9)
    return training(optimizer, lambda: torch.nn.functional.cross_entropy(model(images), labels))


def fine_tune():
    from transformers import BertConfig, BertForSequenceClassification

    model = BertForSequenceClassification(BertConfig())
    tokens, labels = torch.randint(1000, (64, 512)), torch.randint(2, (64,))
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5)
    return training(optimizer, lambda: model(tokens, labels=labels).loss)


def tiny_kernels():
    from transformers import GPT2Config, GPT2LMHeadModel

    model = GPT2LMHeadModel(GPT2Config()).half().eval()
    tokens = torch.randint(1000, (1, 16))

    @torch.no_grad()
    def step():
        model(tokens, use_cache=False)
        torch.cuda.synchronize()

    return step


def training(optimizer, get_loss):
    def step():
        with torch.autocast("cuda", torch.bfloat16):
            loss = get_loss()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        loss.item()

    return step


def repeat(seconds: float) -> int:
    steps, until = 0, time.monotonic() + seconds
    while time.monotonic() < until:
        step()
        steps += 1
    torch.cuda.synchronize()
    return steps


pause = ctypes.CDLL(None).kprof_api_pause
pause(1)
with torch.device("cuda"):
    step = globals()[sys.argv[1]]()
for _ in range(5):
    step()
print("ready", flush=True)
sampled_seconds, cupti_seconds = map(float, input().split())
repeat(0.5)
pause(0)
sampled_steps = repeat(sampled_seconds)
pause(1)
ctypes.CDLL(sys.argv[2]).InitializeInjection()
print(sampled_steps, repeat(cupti_seconds), flush=True)
