#!/usr/bin/env python3
"""Times ructmpi beside the other MPI libraries at hand. Run it on an idle machine.

The peers are Debian's Open MPI (openmpi-bin, libopenmpi-dev) and, if micromamba is installed,
conda-forge's Open MPI 5, MPICH 5 and Intel MPI. A speed-up is the fastest peer's time over ours.
Rounds are interleaved, and each time is that library's best round: a virtual machine's cores move
between near and far caches, which doubles every figure for seconds at a stretch.
"""

import argparse
import importlib.util
import math
import os
import random
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean

from libraries import Library, Shape, find_peers, installed_at, ructmpi
from results import FLOOR, Results

HERE = Path(__file__).resolve().parent
SIZES = [8, 64, 512, 4096, 32768, 262144, 2097152, 16777216]
# A burst has 64 messages in flight, and a checkpoint is made of rows of 64 bytes.
SIZES_OF = {"burst": SIZES[:6], "checkpoint": SIZES[3:]}
OPERATIONS = (
    "allreduce allreduce_inplace allreduce_fresh barrier bcast allgather alltoall "
    "pingpong burst halo strided put put_created accumulate checkpoint"
)


@dataclass
class Job:
    command: list[str]
    env: dict[str, str] = field(default_factory=dict)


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
    libraries: list[Library], op: str, shape: Shape, sizes: list[int], scratch: str
) -> dict[str, Job]:
    words = [str(size) for size in sizes]
    arguments = [] if op == "start" else [op, *words]
    jobs = {}
    for lib in libraries:
        program = f"{scratch}/{lib.name}"
        execute(Job([*lib.compiler, "-O2", f"{HERE}/mpi_time.c", "-o", program, *lib.link]))
        jobs[lib.name] = Job([*lib.launcher, "-n", str(shape.ranks), program, *arguments], lib.env)
    if op == "allreduce" and not shape.hosts and 2 <= shape.ranks <= 64:
        floor = f"{scratch}/floor"
        flags = ["-O3", "-march=native", "-pthread", "-D_GNU_SOURCE"]
        execute(Job(["cc", *flags, f"{HERE}/floor.c", "-o", floor]))
        jobs[FLOOR] = Job([floor, str(shape.ranks), *words])
    return jobs


def microseconds(job: Job, op: str) -> list[float]:
    start = time.perf_counter()
    rows = execute(job).splitlines()
    if op == "start":
        return [1e6 * (time.perf_counter() - start)]
    return [float(row.split()[2]) for row in rows if row.startswith((f"{op} ", "floor "))]


def measure(jobs: dict[str, Job], op: str, sizes: int, rounds: int) -> dict[str, list[float]]:
    best = {name: [math.inf] * sizes for name in jobs}
    for turn in range(rounds):
        print(f"round {turn + 1} of {rounds}:", end="", file=sys.stderr)
        for name in random.Random(turn).sample(list(jobs), len(jobs)):
            print(f" {name}", end="", file=sys.stderr, flush=True)
            times = microseconds(jobs[name], op)
            best[name] = [min(pair) for pair in zip(best[name], times, strict=True)]
        print(file=sys.stderr)
    return best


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
    add("--sizes", type=int, nargs="+", metavar="BYTES")
    add("--rounds", type=int, default=7)
    add(
        "--peer",
        type=Path,
        action="append",
        default=[],
        metavar="PREFIX",
        help="one more library to compare with: the folder of its bin/mpicc and bin/mpiexec",
    )
    add("--hosts", nargs="+", default=[], help="reached by ssh; they must see this working folder")
    add("--cpus", type=int, default=Shape.cpus, help="of each of those hosts; default: as here")
    add("--plot", type=Path, metavar="FILE", help="also write a plot, such as speed.png")
    add("--need", type=float, default=0, help="fail below this geometric mean of the speed-ups")
    add("--need-each", type=float, default=0, help="fail below this speed-up at any size")
    args = parser.parse_args()
    args.sizes = args.sizes or SIZES_OF.get(args.op, SIZES)
    if not (args.prefix / "bin/ructcc").exists():
        parser.error(f"{args.prefix} holds no bin/ructcc; run scripts/quickstart, or name a prefix")
    if min(args.ranks, args.rounds) < 1 or min(args.sizes) < 0:
        parser.error("--ranks and --rounds must be positive, and no size negative")
    if args.ranks < 2 and args.op in ("pingpong", "burst"):
        parser.error(f"{args.op} needs two ranks or more")
    if args.ranks % max(len(args.hosts), 1):
        parser.error("--ranks must be a multiple of the number of hosts")
    if args.plot and not importlib.util.find_spec("matplotlib"):
        parser.error("--plot needs matplotlib (python3-matplotlib)")
    return args


def main() -> int:
    args = parse_arguments()
    sizes = [0] if args.op in ("start", "barrier") else args.sizes
    shape = Shape(args.ranks, tuple(args.hosts), args.cpus)
    peers = find_peers(shape) + [installed_at(prefix.resolve(), shape) for prefix in args.peer]
    if not peers:
        sys.exit("There is no other MPI library to compare with.")

    libraries = [ructmpi(args.prefix.resolve(), shape), *peers]
    with tempfile.TemporaryDirectory(dir=Path.cwd() if shape.hosts else None) as scratch:
        jobs = build_jobs(libraries, args.op, shape, sizes, scratch)
        best = measure(jobs, args.op, len(sizes), args.rounds)

    place = f" on {len(shape.hosts)} hosts" if shape.hosts else ""
    results = Results(f"{args.op}, {shape.ranks} ranks{place}", sizes, best)
    print(results.table())
    if args.plot:
        results.plot(args.plot)
    speedups = results.speedups()
    return 0 if geometric_mean(speedups) >= args.need and min(speedups) >= args.need_each else 1


if __name__ == "__main__":
    sys.exit(main())
