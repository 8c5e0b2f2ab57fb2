"""One recorded training step of ResNet-18, with a range for each layer.

With a file's name, torch.profiler watches the same step, and its counts are written there.
"""

import contextlib
import json
import sys
from pathlib import Path

import kprof
import torch
import torchvision


def step():
    optimizer.zero_grad()
    logits = model(images)
    loss = torch.nn.functional.cross_entropy(logits, labels)
    loss.backward()
    optimizer.step()
    torch.cuda.synchronize()


def counts_of(profiler):
    """By the time and thread of each kernel's launch call. FunctionEvent.kernels will not do: it
    also gives an operator's kernels to the profiler's own events inside that operator."""
    profiler.export_chrome_trace("trace.json")
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    calls = {
        event["args"]["correlation"]: event
        for event in events
        if event.get("cat") in ("cuda_runtime", "cuda_driver")
    }
    launches = [
        calls[each["args"]["correlation"]] for each in events if each.get("cat") == "kernel"
    ]

    def inside(name):
        return [
            sum(
                call["tid"] == operator["tid"]
                and 0 <= call["ts"] - operator["ts"] <= operator["dur"]
                for call in launches
            )
            for operator in sorted(
                (event for event in events if event["name"] == name), key=lambda event: event["ts"]
            )
        ]

    return {
        "total": len(launches),
        "layers": called,
        "forward": inside("aten::convolution"),
        "backward": inside("aten::convolution_backward"),
    }


kprof.pause()
model = torchvision.models.resnet18(num_classes=10).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
images = torch.randn(8, 3, 64, 64, device="cuda")
labels = torch.randint(10, (8,), device="cuda")
step()

called = []
for name, layer in model.named_modules():
    if isinstance(layer, torch.nn.Conv2d):
        layer.register_forward_hook(lambda *_, name=name: called.append(name))

profiler = torch.profiler.profile() if sys.argv[1:] else contextlib.nullcontext()
with profiler, kprof.torch.annotate(model):
    kprof.resume()
    step()
    kprof.pause()
if sys.argv[1:]:
    Path(sys.argv[1]).write_text(json.dumps(counts_of(profiler)))
