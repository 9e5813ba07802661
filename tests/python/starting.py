"""Short jobs, for the ways in which one starts and ends."""

import os
import socket
import sys
import time
from datetime import timedelta
from pathlib import Path

import ructmpi.torch  # noqa: F401
import torch
import torch.distributed as dist


def count_ranks(group=None):
    one = torch.tensor(1)
    dist.all_reduce(one, group=group)
    return int(one)


def spawned(rank, url):
    dist.init_process_group("ructmpi", url, rank=rank, world_size=2)
    ranks = count_ranks()
    if rank == 0:
        print(url.partition(":")[0], ranks)
    if url.endswith("fails"):
        left_mpi = Path(url.removeprefix("file://") + ".1")
        if rank == 1:
            left_mpi.touch()
            time.sleep(600)
        while not left_mpi.exists():
            time.sleep(0.01)
        raise ValueError("bad batch")
    time.sleep(0.3 * rank)  # The first to end must not take the job along.
    [dist.isend, dist.recv][rank](torch.ones(1), 1 - rank)


def spawn(folder):
    with socket.socket() as reserved:
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        tcp = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        for url in (tcp, f"file://{folder}/store", f"file://{folder}/fails"):
            torch.multiprocessing.start_processes(spawned, (url,), 2, start_method="fork")


def fail(how):
    dist.init_process_group("ructmpi")
    group = dist.new_group()
    print("last words of", dist.get_rank())
    dist.barrier()
    if how == "exit":  # Rank 0 leaves, since it has the thread of PyTorch's store.
        sys.exit(1) if dist.get_rank() == 0 else dist.recv(torch.ones(1), 0)
    if how == "sleep":
        group.set_timeout(timedelta(seconds=0.1))
    if dist.get_rank() == 1:
        time.sleep(600 if how == "sleep" else 0)
        raise ValueError("bad batch")
    count_ranks(group)


if sys.argv[1] == "sum":
    place = f"{os.environ['LOCAL_RANK']}/{os.environ['LOCAL_WORLD_SIZE']}"
    dist.init_process_group("ructmpi")
    print(dist.get_rank(), place, count_ranks())
elif sys.argv[1] == "spawn":
    spawn(sys.argv[2])
else:
    fail(sys.argv[1])
