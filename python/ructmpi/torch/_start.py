"""Tells PyTorch of a job that only MPI's launcher knows, and MPI of one that only PyTorch knows."""

from __future__ import annotations

import contextlib
import io
import multiprocessing
import os
import re
import socket
import sys
import zlib
from collections.abc import Iterator
from typing import Any

import torch.distributed as dist

# As in ructrun: below the ports that Linux gives to outgoing connections.
PORTS = range(15000, 27000)


def complete_environment() -> None:
    """Sets what env:// and training scripts read, under launchers that do not."""
    if "RANK" in os.environ and "WORLD_SIZE" in os.environ and "MASTER_ADDR" in os.environ:
        return
    if "PMIX_RANK" in os.environ or "PMI_RANK" in os.environ:
        found = _ask_mpi()
    elif "SLURM_STEP_NUM_TASKS" in os.environ and "SLURM_PROCID" in os.environ:
        found = _ask_slurm()
    else:
        return
    for name, value in found.items():
        if name.startswith("MASTER_"):
            os.environ.setdefault(name, str(value))
        else:
            os.environ[name] = str(value)


def _ask_mpi() -> dict[str, object]:
    from mpi4py import MPI

    _check_library()
    world = MPI.COMM_WORLD
    host = world.Split_type(MPI.COMM_TYPE_SHARED)
    name = "127.0.0.1" if host.size == world.size else socket.gethostname()
    name, port = world.bcast((name, _free_port()) if world.rank == 0 else None)
    found = {"RANK": world.rank, "WORLD_SIZE": world.size, "MASTER_ADDR": name, "MASTER_PORT": port}
    found |= {"LOCAL_RANK": host.rank, "LOCAL_WORLD_SIZE": host.size}
    host.Free()
    return found


def _ask_slurm() -> dict[str, object]:
    """For srun without PMI, whose tasks cannot talk before they agree on a port."""
    env = os.environ
    # The first of "n[01-04,7],m2" is "n01".
    first_host = re.sub(r"\[(\d+)[^]]*]", r"\1", env["SLURM_STEP_NODELIST"]).partition(",")[0]
    step = zlib.crc32(f"{env['SLURM_JOB_ID']}.{env['SLURM_STEP_ID']}".encode())
    # "3,1(x2)" is 3, 1 and 1.
    runs = re.findall(r"(\d+)(?:\(x(\d+)\))?", env["SLURM_STEP_TASKS_PER_NODE"])
    tasks = [count for count, hosts in runs for _ in range(int(hosts or 1))]
    return {
        "RANK": env["SLURM_PROCID"],
        "WORLD_SIZE": env["SLURM_STEP_NUM_TASKS"],
        "LOCAL_RANK": env["SLURM_LOCALID"],
        "LOCAL_WORLD_SIZE": tasks[int(env["SLURM_NODEID"])],
        "MASTER_ADDR": first_host,
        "MASTER_PORT": PORTS[step % len(PORTS)],
    }


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("", 0))
        return int(probe.getsockname()[1])


def _check_library() -> None:
    from mpi4py import MPI

    version = MPI.Get_library_version()
    if "ructmpi" not in version:
        raise RuntimeError(
            f"ructmpi: mpi4py has loaded another MPI ({version.splitlines()[0]}); install ructmpi "
            "and PyPI's mpi4py into one environment, or start the program with ructrun"
        )


def _meeting_point(store: dist.Store, rank: int) -> tuple[str, int]:
    """Where MPI_Init is to meet the other ranks: at PyTorch's store, if that is on the network."""
    inner = store
    while isinstance(inner, dist.PrefixStore):
        inner = inner.underlying_store
    if isinstance(inner, dist.TCPStore):
        return inner.host, inner.port
    if rank == 0:
        store.set("meeting point", f"{socket.gethostname()}:{_free_port()}")
    host, _, port = store.get("meeting point").decode().rpartition(":")
    return ("127.0.0.1" if host == socket.gethostname() else host), int(port)


@contextlib.contextmanager
def _variables(**values: object) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update({name: str(value) for name, value in values.items()})
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


def _start_mpi(store: dist.Store, rank: int, size: int) -> None:
    """The variables serve where PyTorch was given its job in arguments, as with mp.spawn.
    MPI_Init prefers a launcher's own."""
    host, port = _meeting_point(store, rank)
    job = {"RANK": rank, "WORLD_SIZE": size, "MASTER_ADDR": host, "MASTER_PORT": port}
    if multiprocessing.parent_process() is not None:
        # Our parent has done torchrun's work, so any launcher's variables are meant for it alone.
        job["TORCHELASTIC_RUN_ID"] = "multiprocessing"
    with _variables(**job):
        from mpi4py import MPI

        if not MPI.Is_initialized():
            raise RuntimeError(
                "ructmpi: mpi4py.rc.initialize is off, so call MPI.Init_thread first"
            )


def join_job(options: Any) -> None:
    """Starts MPI if it has not been, and checks that it numbers the ranks as PyTorch does."""
    is_default = not options.global_ranks_in_group
    rank = options.group_rank if is_default else dist.get_rank()
    size = options.group_size if is_default else dist.get_world_size()
    if "mpi4py.MPI" not in sys.modules:
        if options.group_size != size:
            raise RuntimeError(
                "ructmpi: MPI starts on all ranks at once, and this first group has only some; "
                "import mpi4py.MPI on every rank before making it"
            )
        _start_mpi(options.store, rank, size)
    from mpi4py import MPI

    _check_library()
    world = MPI.COMM_WORLD
    if (world.rank, world.size) != (rank, size):
        raise RuntimeError(
            f"ructmpi: this is rank {rank} of {size} for PyTorch, but {world.rank} of {world.size} "
            "for MPI; leave the ranks to the launcher, or with none, import mpi4py.MPI only after "
            "init_process_group"
        )
    if MPI.Query_thread() != MPI.THREAD_MULTIPLE:
        raise RuntimeError("ructmpi: PyTorch needs MPI_THREAD_MULTIPLE, which is mpi4py's default")
    # Any launcher may kill this rank for another's failure, with its last lines unwritten.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
