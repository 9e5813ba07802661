"""What this machine has: GPUs, cores, CUDA's toolkit, NCCL and other MPIs."""

import os
import re
import shutil
from pathlib import Path

import peers
from report import Report

ROOT = Path(__file__).resolve().parents[2]
RUNTIME = ROOT / "runtime"  # Only an archive has it.
NCCL = "libnccl.so.2"


def library_path() -> list[str]:
    """The user's own, without what the script put in front."""
    folders = os.environ.get("LD_LIBRARY_PATH", "").split(":")
    return [folder for folder in folders if folder and Path(folder) != RUNTIME / "lib"]


def count_cores() -> int:
    def siblings(cpu: int) -> str:
        file = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        return file.read_text() if file.exists() else str(cpu)

    return len({siblings(cpu) for cpu in os.sched_getaffinity(0)})


def toolkits() -> list[Path]:
    named = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH")]
    nvcc = shutil.which("nvcc")
    beside_nvcc = [Path(nvcc).resolve().parents[1]] if nvcc else []
    return [*(Path(folder) for folder in named if folder), *beside_nvcc, Path("/usr/local/cuda")]


def in_toolkit(file: str) -> Path | None:
    return next((folder / file for folder in toolkits() if (folder / file).exists()), None)


def other_mpis(prefixes: list[Path]) -> list[Path]:
    """If the user names none, an Open MPI that is at hand. conda-forge's knows CUDA."""
    if prefixes:
        return [prefix.resolve() for prefix in prefixes]
    if peers.is_installed("openmpi5"):
        return [peers.place_of("openmpi5")]
    tool = shutil.which("ompi_info")
    return [Path(tool).parents[1]] if tool else []


class Machine:
    def __init__(self, build: Path, scratch: Path) -> None:
        self.build = build
        self.scratch = scratch
        self.ructrun = build / "bin/ructrun"
        self.programs = build / "tests/gpu"
        self.cores = count_cores()
        self.gpus = 0
        self.info = ""

        # For programs that are not ours, which must not get the archive's libraries.
        self.foreign_env = os.environ | {"LD_LIBRARY_PATH": ":".join(library_path())}
        settings = ("PYTHON", "PYTEST", "RUCT_")
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(settings)}
        self.add_to_library_path(build / "lib")
        if RUNTIME.exists():
            self.env["HWLOC_PLUGINS_PATH"] = ""  # The machine's belong to another hwloc.

    @property
    def ranks(self) -> int:
        """Two share a single GPU."""
        return max(self.gpus, 2)

    def add_to_library_path(self, folder: Path) -> None:
        rest = self.env.get("LD_LIBRARY_PATH")
        self.env["LD_LIBRARY_PATH"] = f"{folder}:{rest}" if rest else str(folder)

    def find_nccl(self, report: Report) -> Path | None:
        """The folder of the one that the user's programs would get, such as PyTorch's."""
        folders = [Path(folder) for folder in library_path()]
        python = shutil.which("python3") or shutil.which("python")
        if python:
            ask = "import sys; print('\\n'.join(sys.path + [sys.prefix]))"
            for place in report.run([python, "-c", ask], self.foreign_env, 1 / 2).output.split(
                "\n"
            ):
                folders += [Path(place, "nvidia/nccl/lib"), Path(place, "lib")] if place else []
        folders += [toolkit / name for toolkit in toolkits() for name in ("lib64", "lib")]
        return next((folder for folder in folders if os.path.exists(folder / NCCL)), None)

    def survey(self, report: Report) -> None:
        if RUNTIME.exists():
            report.say(f"This archive was {(RUNTIME / 'origin').read_text().strip()}.")
        info = report.run([self.build / "bin/ructinfo"], self.env, 2 / 3)
        self.info = info.output
        self.gpus = len(re.findall(r"^  GPU \d", self.info, re.M))
        report.say("\n".join(re.findall(r"^(?:UCX|GPU|  GPU \d|    links).*", self.info, re.M)))
        if self.gpus == 0:
            report.fail("the GPU's checks", info.problem or "there is no GPU to check")

        nccl = self.find_nccl(report)
        report.say(f"NCCL: {nccl / NCCL if nccl else 'left to the dynamic linker to find'}")
        if nccl:
            # The folder's other libraries must not replace ours.
            (self.scratch / "nccl").mkdir()
            (self.scratch / "nccl" / NCCL).symlink_to((nccl / NCCL).resolve())
            self.add_to_library_path(self.scratch / "nccl")
        for command in ("uname -a", "lscpu", "nvidia-smi", "nvidia-smi topo -m"):
            report.run(command.split(), self.foreign_env, 1 / 2)
