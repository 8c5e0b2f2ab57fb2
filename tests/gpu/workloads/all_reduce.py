"""Two NCCL ranks on one GPU, which check their sums."""

import os
import tempfile

import torch
import torch.distributed as dist


def run(rank, store):
    # NCCL allows several ranks on one GPU if it takes them for different machines.
    os.environ.update(NCCL_HOSTID=f"rank{rank}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
    dist.init_process_group("nccl", f"file://{store}", rank=rank, world_size=2)
    for step in range(40):
        numbers = torch.full((1 << 16,), float(step + rank), device="cuda")
        dist.all_reduce(numbers)
        assert (numbers == 2 * step + 1).all()
    dist.destroy_process_group()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(run, [f"{folder}/store"], 2, start_method="fork")
