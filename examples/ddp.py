"""Fits a small network with DistributedDataParallel, on a GPU for each rank if there are any.

torchrun --nproc-per-node 2 examples/ddp.py
ructrun -n 2 python examples/ddp.py
srun -n 2 python examples/ddp.py
"""

import os

import ructmpi.torch  # noqa: F401
import torch
import torch.distributed as dist
from torch import nn

dist.init_process_group("ructmpi")
rank, size = dist.get_rank(), dist.get_world_size()
device = torch.device("cpu")
if torch.cuda.is_available():
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
    torch.cuda.set_device(device)

torch.manual_seed(rank)  # Each rank draws its own data; the weights start as rank 0's.
network = nn.Sequential(nn.Linear(8, 64), nn.Tanh(), nn.Linear(64, 1)).to(device)
model = nn.parallel.DistributedDataParallel(network)
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)

for step in range(101):
    inputs = torch.randn(32, 8, device=device)
    loss = nn.functional.mse_loss(model(inputs), inputs.mean(dim=1, keepdim=True))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    if step % 50 == 0:
        mean = loss.detach()
        dist.all_reduce(mean, dist.ReduceOp.AVG)
        if rank == 0:
            print(f"step {step} on {size} ranks: loss {mean:.5f}")

dist.destroy_process_group()
