"""Serves requests at a steady rate. They get eight times longer, and 3 s later it prints "now"."""

import select
import sys
import time

import torch
from transformers import GPT2Config, GPT2Model

PERIOD = 0.025

with torch.device("cuda"):
    model = GPT2Model(GPT2Config(n_layer=6)).half().eval()
    short, long = (torch.randint(1000, (16, length)) for length in (128, 1024))


@torch.no_grad()
def serve(tokens):
    model(tokens, use_cache=False).last_hidden_state[0, -1, 0].item()
    time.sleep(PERIOD - time.time() % PERIOD)


def serve_until(tokens, end):
    while time.time() < end:
        serve(tokens)


serve(short)
serve(long)
# The history goes by whole seconds.
change = int(time.time()) + 4
serve_until(short, change)
serve_until(long, change + 3)
print("now", flush=True)
while not select.select([sys.stdin], [], [], 0)[0]:
    serve(long)
