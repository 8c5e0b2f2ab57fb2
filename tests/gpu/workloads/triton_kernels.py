"""Triton kernels: one name with several specialisations, and one that is autotuned."""

import torch
import triton
import triton.language as tl


@triton.jit
def add(x, y, out, size, block: tl.constexpr):
    at = tl.program_id(0) * block + tl.arange(0, block)
    inside = at < size
    tl.store(out + at, tl.load(x + at, inside) + tl.load(y + at, inside), inside)


@triton.autotune([triton.Config({}, num_warps=warps) for warps in (2, 4)], key=[])
@triton.jit
def row_sums(x, out, width: tl.constexpr):
    row = tl.program_id(0)
    tl.store(out + row, tl.sum(tl.load(x + row * width + tl.arange(0, width))))


x = torch.ones(64, 512, device="cuda")
out, sums = torch.empty_like(x), torch.empty(64, device="cuda")
for block in (128, 256, 1024) * 10:
    add[(triton.cdiv(x.numel(), block),)](x, x, out, x.numel(), block)
    row_sums[(64,)](out, sums, 512)
assert (sums == 1024).all().item()
