"""How each MPI library builds and starts a program, with the settings at which it does best."""

import os
import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path

from peers import Unavailable, conda_prefix


@dataclass(frozen=True)
class Shape:
    ranks: int
    hosts: tuple[str, ...] = ()  # Empty for this one. The ranks are divided evenly.
    cpus: int = len(os.sched_getaffinity(0))  # Of each host.

    @property
    def per_host(self) -> int:
        return self.ranks // max(len(self.hosts), 1)

    @property
    def crowded(self) -> bool:
        return self.per_host > self.cpus

    def slots(self, flag: str) -> list[str]:
        listed = ",".join(f"{host}:{self.per_host}" for host in self.hosts)
        return [flag, listed] if listed else []


@dataclass
class Library:
    name: str
    compiler: list[str]
    launcher: list[str]
    link: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)


def ructmpi(prefix: Path, shape: Shape) -> Library:
    launcher = [f"{prefix}/bin/ructrun", *shape.slots("--host")]
    return Library("ructmpi", [f"{prefix}/bin/ructcc"], launcher)


def conda_library(name: str, flags: list[str], headers_of: str | None = None) -> Library:
    prefix = conda_prefix(name)
    compiler = ["cc", f"-I{conda_prefix(headers_of or name)}/include"]
    link = [f"-L{prefix}/lib", "-lmpi", f"-Wl,-rpath,{prefix}/lib"]
    return Library(name, compiler, [f"{prefix}/bin/mpiexec", *flags], link)


def open_mpi_flags(shape: Shape, shared_memory: str) -> list[str]:
    flags = ["--allow-run-as-root", "--oversubscribe", "--mca", "pml", "ob1", "--mca", "btl"]
    if not shape.hosts:
        return [*flags, f"self,{shared_memory}"]
    # It binds without regard to the CPUs that a host's sshd was given, and trusts the slots.
    flags += [f"self,{shared_memory},tcp", *shape.slots("--host"), "--bind-to", "none"]
    return [*flags, "--mca", "mpi_yield_when_idle", str(int(shape.crowded))]


def openmpi4(shape: Shape) -> Library:
    if not (shutil.which("mpicc.openmpi") and shutil.which("mpirun.openmpi")):
        raise Unavailable("openmpi-bin and libopenmpi-dev are not installed")
    flags = open_mpi_flags(shape, "vader")
    if not shape.hosts:
        flags += ["--mca", "oob_tcp_if_include", "lo"]
    return Library("openmpi4", ["mpicc.openmpi"], ["mpirun.openmpi", *flags])


def openmpi5(shape: Shape) -> Library:
    return conda_library("openmpi5", open_mpi_flags(shape, "sm"))


def mpich5(shape: Shape) -> Library:
    if shape.crowded:
        raise Unavailable("it never yields, so it is very slow with more ranks than cores")
    return conda_library("mpich5", shape.slots("-hosts") or ["-bind-to", "core"])


def intel(shape: Shape) -> Library:
    if shape.hosts:
        raise Unavailable("it is set up here for one host only")
    # The run-time package has no headers, but it shares MPICH's ABI.
    library, prefix = conda_library("intel", [], headers_of="mpich5"), conda_prefix("intel")
    path = f"{prefix}/bin:{os.environ['PATH']}"
    library.env = {"I_MPI_ROOT": str(prefix), "I_MPI_FABRICS": "shm", "PATH": path}
    return library


def installed_at(prefix: Path, shape: Shape) -> Library:
    """One of the user's own, with its default settings."""
    launcher = [f"{prefix}/bin/mpiexec", *shape.slots("-host")]
    return Library(prefix.name, [f"{prefix}/bin/mpicc"], launcher)


def find_peers(shape: Shape) -> list[Library]:
    found = []
    for peer in (openmpi4, openmpi5, mpich5, intel):
        try:
            found.append(peer(shape))
        except Unavailable as reason:
            print(f"{peer.__name__} is left out: {reason}", file=sys.stderr)
    return found
