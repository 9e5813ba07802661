#!/usr/bin/env python3
"""Times the recovery from a death, with ULFM's calls, under ructmpi and under Open MPI 5."""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from libraries import Library, Shape, openmpi5, ructmpi
from peers import Unavailable

HERE = Path(__file__).resolve().parent
PATIENCE = 5  # Seconds for one job.


def time_one_job(library: Library, ranks: int, program: Path) -> float | None:
    """The milliseconds that it took, or None if the job did not recover."""
    launch = [*library.launcher, "--with-ft", "ulfm", "-n", str(ranks), str(program)]
    done = subprocess.run(
        ["timeout", "-k", "1", str(PATIENCE), *launch],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    found = re.search(r"recovered in (\S+) ms", done.stdout)
    return float(found[1]) if found else None


def report(library: Library, ranks: int, jobs: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "recovery")
        source = str(HERE / "recovery.c")
        subprocess.check_call([*library.compiler, "-O2", source, *library.link, "-o", str(program)])
        results = [time_one_job(library, ranks, program) for _ in range(jobs)]
    times = [result for result in results if result is not None]
    line = f"{library.name}: {len(times)} of {jobs} jobs recovered"
    if times:
        line += f", in {statistics.median(times):.2f} ms (median) and at worst {max(times):.2f} ms"
    return line


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=HERE.parent / "build", help="or a prefix")
    parser.add_argument("--ranks", type=int, default=8)
    parser.add_argument("--jobs", type=int, default=11)
    options = parser.parse_args()
    shape = Shape(options.ranks)
    print(report(ructmpi(options.build.resolve(), shape), options.ranks, options.jobs), flush=True)
    try:
        print(report(openmpi5(shape), options.ranks, options.jobs))
    except Unavailable as reason:
        print(f"Open MPI 5 is left out: {reason}", file=sys.stderr)


if __name__ == "__main__":
    main()
