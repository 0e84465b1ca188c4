"""Sums the ranks' numbers with torch.distributed, as a script written for torchrun would."""

import os

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
total = torch.tensor([dist.get_rank()])
dist.all_reduce(total)
local = os.environ["LOCAL_RANK"]
print(f"rank {dist.get_rank()} of {dist.get_world_size()}, local {local}, sum {total.item()}")
dist.destroy_process_group()
