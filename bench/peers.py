"""Other MPI libraries, and PyTorch, from conda-forge: for the benchmark and the tests."""

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

PACKAGES = {"openmpi5": "openmpi=5", "mpich5": "mpich=5", "intel": "impi_rt"}
# With OpenBLAS, which is a fraction of the size of MKL.
PYTORCH = ["pytorch-cpu=2.13", "python=3.12", "numpy", "pip", "libblas=*=*openblas"]


class Unavailable(Exception):
    """A peer is not installed and cannot be; the text says why."""


def place_of(name: str) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("RUCTMPI_PEERS") or cache / "ructmpi/peers").resolve() / name


def is_installed(name: str) -> bool:
    return (place_of(name) / "bin" / ("torchrun" if name == "pytorch" else "mpiexec")).exists()


def conda_prefix(name: str) -> Path:
    """Where the peer is installed. The first use downloads it into $RUCTMPI_PEERS."""
    prefix = place_of(name)
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with prefix.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Another process may be half-way through installing it.
        if not is_installed(name):
            install(name, prefix)
    return prefix


def install(name: str, prefix: Path) -> None:
    packages = PYTORCH if name == "pytorch" else [PACKAGES[name]]
    package = packages[0]
    if not shutil.which("micromamba"):
        raise Unavailable(f"{package} comes from conda-forge, and micromamba is not installed")
    print(f"Installing {package} from conda-forge into {prefix}", file=sys.stderr)
    command = [
        "micromamba",
        "create",
        "-qy",
        "-p",
        str(prefix),
        "--override-channels",
        "-c",
        "conda-forge",
        *packages,
    ]
    done = subprocess.run(["timeout", "600", *command], capture_output=True, text=True, check=False)
    if done.returncode:
        raise Unavailable(f"micromamba could not install {package}: {done.stderr.strip()}")
