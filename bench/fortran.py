#!/usr/bin/env python3
"""Times an 8-byte Allreduce and round trip from Fortran beside the same from C, in each ABI.

The binaries for the other ABIs are built by Debian's Open MPI and MPICH. The last rows are those
of Open MPI itself. Run it on an idle machine.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from compare import HERE, Job, execute
from libraries import Shape, openmpi4


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", nargs="?", type=Path, default=HERE.parent / "build")
    parser.add_argument("--need", type=float, help="fail above this ratio of Fortran's time to C's")
    args = parser.parse_args()
    commands = args.prefix.resolve() / "bin"
    if not (commands / "ructfort").exists():
        parser.error(f"{args.prefix} holds no bin/ructfort; run scripts/quickstart")

    ours = [f"{commands}/ructrun"]
    runs = [("standard ABI", f"{commands}/ructfort", ours)]
    for title, wrapper in ("Open MPI's ABI", "mpifort.openmpi"), ("MPICH's ABI", "mpifort.mpich"):
        if shutil.which(wrapper):
            runs.append((title, wrapper, ours))
        else:
            print(f"{title} is left out: {wrapper} is not installed", file=sys.stderr)
    if shutil.which("mpifort.openmpi"):
        runs.append(("Open MPI 4", "mpifort.openmpi", openmpi4(Shape(2)).launcher))

    print(f"{'µs':26}{'C':>8}{'mpi':>8}{'mpi_f08':>9}{'ratio':>7}")
    worst = 0.0
    with tempfile.TemporaryDirectory() as scratch:
        for title, wrapper, launcher in runs:
            sources = [f"{HERE}/fortran_time.f90", f"{HERE}/fortran_time.c"]
            execute(Job([wrapper, "-O2", "-w", *sources, "-o", f"{scratch}/time"]))
            for row in execute(Job([*launcher, "-n", "2", f"{scratch}/time"])).splitlines():
                op, *times = row.split()
                c, mpi, f08 = map(float, times)
                ratio = max(mpi, f08) / c
                print(f"{title:16}{op:10}{c:8.3f}{mpi:8.3f}{f08:9.3f}{ratio:7.2f}", flush=True)
                worst = max(worst, ratio) if launcher is ours else worst
    return int(args.need is not None and worst > args.need)


if __name__ == "__main__":
    sys.exit(main())
