#!/usr/bin/env python3
"""Times ructmpi beside the other MPI libraries at hand, on this host. Run it on an idle machine.

The peers are Debian's Open MPI (openmpi-bin, libopenmpi-dev) and, if micromamba is installed,
conda-forge's Open MPI 5, MPICH 5 and Intel MPI. A speed-up is the fastest peer's time over ours.
Rounds are interleaved, and each time is that library's best round: a virtual machine's cores move
between near and far caches, which doubles every figure for seconds at a stretch.
"""

import argparse
import math
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean

from peers import Unavailable, conda_prefix

HERE = Path(__file__).resolve().parent
SIZES = [8, 64, 512, 4096, 32768, 262144, 2097152, 16777216]
OPERATIONS = "allreduce allreduce_inplace allreduce_fresh barrier bcast allgather alltoall pingpong"
OPEN_MPI_FLAGS = ["--allow-run-as-root", "--oversubscribe", "--mca", "pml", "ob1"]


@dataclass
class Library:
    name: str
    compiler: list[str]
    launcher: list[str]
    link: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)


@dataclass
class Job:
    command: list[str]
    env: dict[str, str] = field(default_factory=dict)


def conda_library(name: str, flags: list[str], headers_of: str | None = None) -> Library:
    prefix = conda_prefix(name)
    compiler = ["cc", f"-I{conda_prefix(headers_of or name)}/include"]
    link = [f"-L{prefix}/lib", "-lmpi", f"-Wl,-rpath,{prefix}/lib"]
    return Library(name, compiler, [f"{prefix}/bin/mpiexec", *flags], link)


def openmpi4(_ranks: int) -> Library:
    if not (shutil.which("mpicc.openmpi") and shutil.which("mpirun.openmpi")):
        raise Unavailable("openmpi-bin and libopenmpi-dev are not installed")
    flags = [*OPEN_MPI_FLAGS, "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"]
    return Library("openmpi4", ["mpicc.openmpi"], ["mpirun.openmpi", *flags])


def openmpi5(_ranks: int) -> Library:
    return conda_library("openmpi5", [*OPEN_MPI_FLAGS, "--mca", "btl", "self,sm"])


def mpich5(ranks: int) -> Library:
    if ranks > len(os.sched_getaffinity(0)):
        raise Unavailable("it never yields, so it is very slow with more ranks than cores")
    return conda_library("mpich5", ["-bind-to", "core"])


def intel(_ranks: int) -> Library:
    # The run-time package has no headers, but it shares MPICH's ABI.
    library, prefix = conda_library("intel", [], headers_of="mpich5"), conda_prefix("intel")
    path = f"{prefix}/bin:{os.environ['PATH']}"
    library.env = {"I_MPI_ROOT": str(prefix), "I_MPI_FABRICS": "shm", "PATH": path}
    return library


def find_peers(ranks: int) -> list[Library]:
    found = []
    for peer in (openmpi4, openmpi5, mpich5, intel):
        try:
            found.append(peer(ranks))
        except Unavailable as reason:
            print(f"{peer.__name__} is left out: {reason}", file=sys.stderr)
    return found


def execute(job: Job) -> str:
    done = subprocess.run(
        ["timeout", "-k", "2", "300", *job.command],
        env=os.environ | job.env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        sys.exit(f"{done.stderr}\n{job.command[0]} exited with {done.returncode}")
    return done.stdout


def build_jobs(
    libraries: list[Library], op: str, ranks: int, sizes: list[int], scratch: str
) -> dict[str, Job]:
    words = [str(size) for size in sizes]
    arguments = [] if op == "start" else [op, *words]
    jobs = {}
    for lib in libraries:
        program = f"{scratch}/{lib.name}"
        execute(Job([*lib.compiler, "-O2", f"{HERE}/mpi_time.c", "-o", program, *lib.link]))
        jobs[lib.name] = Job([*lib.launcher, "-n", str(ranks), program, *arguments], lib.env)
    if op == "allreduce" and 2 <= ranks <= 64:
        floor = f"{scratch}/floor"
        flags = ["-O3", "-march=native", "-pthread", "-D_GNU_SOURCE"]
        execute(Job(["cc", *flags, f"{HERE}/floor.c", "-o", floor]))
        jobs["floor"] = Job([floor, str(ranks), *words])
    return jobs


def microseconds(job: Job, op: str) -> list[float]:
    start = time.perf_counter()
    rows = execute(job).splitlines()
    if op == "start":
        return [1e6 * (time.perf_counter() - start)]
    return [float(row.split()[2]) for row in rows if row.startswith((f"{op} ", "floor "))]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("prefix", nargs="?", type=Path, default=HERE.parent / "build", help="default: ./build")
    add("--ranks", type=int, default=2)
    add(
        "--op",
        default="allreduce",
        choices=[*OPERATIONS.split(), "start"],
        metavar="OP",
        help=f"{OPERATIONS}, or start: the wall time of a job that only starts and ends",
    )
    add("--sizes", type=int, nargs="+", default=SIZES, metavar="BYTES")
    add("--rounds", type=int, default=7)
    add("--need", type=float, default=0, help="fail below this geometric mean of the speed-ups")
    add("--need-each", type=float, default=0, help="fail below this speed-up at any size")
    args = parser.parse_args()
    if not (args.prefix / "bin/ructcc").exists():
        parser.error(f"{args.prefix} holds no bin/ructcc; run scripts/quickstart, or name a prefix")
    if min(args.ranks, args.rounds) < 1 or min(args.sizes) < 0:
        parser.error("--ranks and --rounds must be positive, and no size negative")
    return args


def main() -> int:
    args = parse_arguments()
    sizes = [0] if args.op in ("start", "barrier") else args.sizes
    ours = Library("ructmpi", [f"{args.prefix}/bin/ructcc"], [f"{args.prefix}/bin/ructrun"])
    peers = find_peers(args.ranks)
    if not peers:
        sys.exit("There is no other MPI library to compare with.")

    with tempfile.TemporaryDirectory() as scratch:
        jobs = build_jobs([ours, *peers], args.op, args.ranks, sizes, scratch)
        best = {name: [math.inf] * len(sizes) for name in jobs}
        for turn in range(args.rounds):
            for name in random.Random(turn).sample(list(jobs), len(jobs)):
                times = microseconds(jobs[name], args.op)
                best[name] = [min(pair) for pair in zip(best[name], times, strict=True)]

    print(f"{'bytes':>10}", *(f"{name:>11}" for name in jobs), "   speed-up   (microseconds)")
    speedups = []
    for i, size in enumerate(sizes):
        speedups.append(min(best[peer.name][i] for peer in peers) / best[ours.name][i])
        print(f"{size:10}", *(f"{best[name][i]:11.3f}" for name in jobs), f"{speedups[-1]:10.2f}x")
    mean, least = geometric_mean(speedups), min(speedups)
    verdict = f"{mean:.2f}x the best peer (geometric mean), least {least:.2f}x"
    print(f"{args.op}, {args.ranks} ranks: {verdict}")
    return 0 if mean >= args.need and least >= args.need_each else 1


if __name__ == "__main__":
    sys.exit(main())
