"""Three NCCL ranks on one GPU, of which rank 1 skips the last all-reduce. All end by themselves."""

import os
import signal
import sys
import time

import torch
import torch.distributed as dist

rank = int(os.environ["RANK"])
os.environ.update(NCCL_HOSTID=f"rank{rank}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
dist.init_process_group("nccl", f"file://{sys.argv[1]}", rank=rank, world_size=3)
numbers = torch.ones(1 << 16, device="cuda")
for step in range(5):
    if step == 4:
        signal.alarm(20)
        print("ready", flush=True)
    if (rank, step) != (1, 4):
        dist.all_reduce(numbers)  # reduces
    numbers[0].item()
time.sleep(20)
