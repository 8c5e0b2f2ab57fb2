"""A CUDA graph that is captured on two lines and replayed on a third."""

import kprof
import torch

kprof.pause()
values = torch.ones(1024, device="cuda")
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    with kprof.range("first"):
        values.add_(1)
    with kprof.range("second"):
        values.sin_().cos_()
kprof.resume()
for _ in range(5):
    with kprof.range("replay"):
        graph.replay()
torch.cuda.synchronize()
