#!/usr/bin/env python3
"""Times Allreduce and messages on one host with and without the means to survive a death."""

import argparse
import statistics
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

from libraries import Shape, ructmpi

HERE = Path(__file__).resolve().parent
OPERATIONS = ["allreduce", "pingpong", "halo"]
SIZES = ["8", "4096", "1048576"]
FLAGS: dict[str, list[str]] = {"plain": [], "ulfm": ["--with-ft", "ulfm"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=HERE.parent / "build", help="or a prefix")
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--jobs", type=int, default=15, help="of each kind, which take turns")
    options = parser.parse_args()
    library = ructmpi(options.build.resolve(), Shape(options.ranks))
    times: dict[tuple[str, str, str], list[float]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        program = str(Path(folder, "mpi_time"))
        source = str(HERE / "mpi_time.c")
        subprocess.check_call([*library.compiler, "-O2", source, *library.link, "-o", program])
        for operation in OPERATIONS * options.jobs:
            for kind, flags in FLAGS.items():
                launch = [*library.launcher, *flags, "-n", str(options.ranks), program]
                output = subprocess.check_output([*launch, operation, *SIZES], text=True)
                for _, size, microseconds in map(str.split, output.splitlines()):
                    times[operation, size, kind].append(float(microseconds))
    for operation in OPERATIONS:
        for size in SIZES:
            plain, ulfm = (statistics.median(times[operation, size, kind]) for kind in FLAGS)
            print(f"{operation} {size}: {plain:.3f} us, {ulfm:.3f} us, {ulfm / plain - 1:+.1%}")


if __name__ == "__main__":
    main()
