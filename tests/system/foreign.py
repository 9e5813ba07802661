"""Other MPIs' headers and libraries, and which of them a job has loaded."""

import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import peers
import pytest

# The ABI of each. Those that peers.py knows are conda-forge's, and the others Debian's.
ABIS = {
    "openmpi4": "openmpi",
    "openmpi5": "openmpi",
    "mpich4": "mpich",
    "mpich5": "mpich",
    "intel": "mpich",
    "mpich5_abi": "standard",
}
OURS = {
    "standard": "libructmpi.so.1",
    "openmpi": "libructmpi_openmpi.so.1",
    "mpich": "libructmpi_mpich.so.1",
}


@dataclass
class Mpi:
    abi: str
    header: Path
    library: Path

    @property
    def flags(self):
        """Builds a program as conda-forge does: with a DT_RPATH, which beats LD_LIBRARY_PATH."""
        rpath = f"-Wl,--disable-new-dtags,-rpath,{self.library.parent}"
        return [f"-I{self.header.parent}", "-include", self.header, self.library, rpath]


def need(*commands):
    for command in commands:
        if not shutil.which(command):
            pytest.skip(f"{command} is not installed")


def conda(name):
    try:
        return peers.conda_prefix(name)
    except peers.Unavailable as reason:
        pytest.skip(str(reason))


def find(name):
    """Gives the MPI, or skips the test."""
    abi = ABIS[name]
    if name == "mpich5_abi":
        return Mpi(
            abi, conda("mpich5") / "include/mpi_abi.h", conda("mpich5") / "lib/libmpi_abi.so"
        )
    if name in peers.PACKAGES:
        # Intel's run-time package has no header, and its ABI is MPICH's.
        header = conda("mpich5" if name == "intel" else name) / "include/mpi.h"
        return Mpi(abi, header, conda(name) / "lib/libmpi.so")
    need(f"mpicc.{abi}")
    shown = subprocess.check_output([f"mpicc.{abi}", "-show"], text=True)
    include, folder, stem = (re.search(rf" -{flag}(\S+)", shown)[1] for flag in "ILl")
    return Mpi(abi, Path(include, "mpi.h"), Path(folder, f"lib{stem}.so"))


def succeed(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def watch(folder):
    """Options for ructrun that make the loader keep a log in the folder."""
    return ["-x", "LD_DEBUG=files", "-x", f"LD_DEBUG_OUTPUT={folder}/loader"]


def loaded(folder):
    """The MPI libraries in those logs, with links followed."""
    log = "".join(path.read_text() for path in folder.glob("loader.*"))
    paths = {Path(path).resolve() for path in re.findall(r"calling init: (.+)", log)}
    return {path for path in paths if re.match(r"lib(ruct)?mpi", path.name)}
