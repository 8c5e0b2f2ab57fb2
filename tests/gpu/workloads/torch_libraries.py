"""Calls into libraries that make NVTX ranges of their own, each inside one range of ours."""

import os
from pathlib import Path

import kprof
import torch

os.environ["NCCL_SOCKET_IFNAME"] = "lo"
store = Path("store").resolve().as_uri()
torch.distributed.init_process_group("nccl", store, rank=0, world_size=1)
kprof.pause()
matrix = torch.randn(512, 512, device="cuda")
kprof.resume()
with kprof.range("blas"):
    torch.addmm(matrix, matrix, matrix) @ matrix
with kprof.range("dnn"):
    torch.nn.functional.conv2d(matrix.view(4, 16, 64, 64), matrix.view(-1, 16, 4, 4)[:8])
with kprof.range("cub"):
    matrix.flatten().sort().values.cumsum(0).nonzero()
with kprof.range("collective"):
    torch.distributed.all_reduce(matrix, torch.distributed.ReduceOp.AVG)
torch.cuda.synchronize()
torch.distributed.destroy_process_group()
