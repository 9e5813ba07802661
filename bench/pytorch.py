#!/usr/bin/env python3
"""Times all_reduce and a training step under PyTorch, on ructmpi and on Gloo in the same job.

Without --python, the first run downloads conda-forge's pytorch-cpu and PyPI's mpi4py.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

import peers

ROOT = Path(__file__).resolve().parent.parent


def python_with_pytorch() -> Path:
    """An environment of its own, since the tests install our wheel on top of the bare PyTorch."""
    python = peers.place_of("pytorch-mpi4py") / "bin/python"
    if not python.exists():
        base = peers.conda_prefix("pytorch") / "bin/python"
        subprocess.run(
            [base, "-m", "venv", "--system-site-packages", python.parents[1]], check=True
        )
    subprocess.run([python, "-m", "pip", "install", "--quiet", "mpi4py>=4.1"], check=True)
    return python


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prefix", type=Path, default=ROOT / "build", help="ructmpi's tree")
    parser.add_argument("--python", type=Path, help="one that has PyTorch and mpi4py")
    parser.add_argument("-n", "--ranks", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=9, help="of which the median counts")
    options = parser.parse_args()
    ructrun = options.prefix / "bin/ructrun"
    if not ructrun.exists():
        parser.error(f"there is no {ructrun}; build ructmpi, or name its tree with --prefix")
    try:
        python = options.python or python_with_pytorch()
    except peers.Unavailable as reason:
        parser.error(str(reason))
    command = [ructrun, "-n", options.ranks, python, ROOT / "bench/pytorch_time.py", options.rounds]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "python")}
    return subprocess.run(list(map(str, command)), env=environment, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
