"""What the GPU's tests have in common. It is a plug-in, so every test file has its fixtures."""

import functools
import os
import re
import subprocess
import time

import peers
import pytest
from starts import workers

INHERITED_PATH = [folder for folder in os.environ.get("LD_LIBRARY_PATH", "").split(":") if folder]

OUT_OF_MEMORY = 2
MAP_FAILED = 205
UNSUPPORTED_PTX_VERSION = 222
ILLEGAL_ADDRESS = 700


def pytest_runtest_setup(item):
    if time.time() > item.config.getoption("--begin-by"):
        pytest.skip("no time is left")


class Gpu:
    """Runs the programs of tests/gpu with a driver, and with a UCX that suits the link."""

    def __init__(self, build, ructrun, real, cuda_ucx):
        self.programs = build / "tests/gpu"
        self.has_kernels = (build / "src/gpu/kernels.ptx").exists()
        self.ructrun = ructrun
        self.real = real
        self.driver = [] if real else [build / "tests/cuda_sim"]
        self.cuda_ucx = cuda_ucx

    def environment(self, link="ipc"):
        folders = self.driver + self.cuda_ucx() if link == "ucx" else self.driver
        env = {"RUCT_STATS": "1", "RUCT_GPU_LINK": "auto" if link == "ipc" else link}
        if folders:
            env["LD_LIBRARY_PATH"] = ":".join(map(str, folders + INHERITED_PATH))
        # UCX keeps its mappings of our slots for as long as it likes, and its events too.
        return env if link == "ucx" else env | {"CUDA_SIM_STRICT": "1"}

    def start(self, ranks, program, *arguments, link="ipc", env=None):
        env = self.environment(link) | (env or {})
        seconds = 45 if self.real else 120
        return self.ructrun(ranks, self.programs / program, *arguments, env=env, timeout=seconds)

    def run(self, *command, **options):
        """The job must succeed with no message but the statistics."""
        job = self.start(*command, **options)
        assert job.returncode == 0, job.stdout + job.stderr
        assert job.stderr.count("ructmpi: ") == 1 and "UCX" not in job.stdout, (
            job.stdout + job.stderr
        )
        return job


def algorithms(job):
    """Those that moved data in an Allreduce, with all the host's as one."""
    rows = re.findall(r"MPI_Allreduce +(\S+) +\d+ +[1-9]\d* ", job.stderr)
    return {name if name.startswith(("gpu-", "nccl")) else "host" for name in rows}


def ring(link):
    return f"gpu-ring:{link}"


@pytest.fixture(scope="module")
def cuda_ucx(request, tmp_path_factory, run, build):
    """Gives the folders of a UCX with CUDA transports: conda-forge's, since Debian's has none."""

    @functools.cache
    def folders():
        if request.config.getoption("--real-gpu"):
            if "other hosts ucx" in run([build / "bin/ructinfo"]).stdout:
                return []
            if not peers.is_installed("openmpi5"):
                pytest.skip("this UCX has no CUDA transports, and conda-forge's is not installed")
        try:
            source = peers.conda_prefix("openmpi5") / "lib"
        except peers.Unavailable as reason:
            pytest.skip(str(reason))
        # Its other libraries must not replace the system's.
        links = tmp_path_factory.mktemp("ucx")
        for library in [*source.glob("libuc[mpst].so.0"), source / "ucx"]:
            (links / library.name).symlink_to(library)
        return [links]

    return folders


@pytest.fixture(scope="module")
def any_gpu(request, build, ructrun, cuda_ucx):
    """Also in a build without kernels."""
    if not (build / "tests/gpu/property").exists():
        pytest.skip("the GPU's tests were not built: they need cuda.h")
    return Gpu(build, ructrun, request.config.getoption("--real-gpu"), cuda_ucx)


@pytest.fixture(scope="module")
def gpu(any_gpu):
    if not any_gpu.has_kernels:
        pytest.skip("the kernels were not built: they need nvcc")
    return any_gpu


@pytest.fixture(scope="module")
def simulated(gpu):
    if gpu.real:
        pytest.skip("needs the simulated driver")
    return gpu


@pytest.fixture
def on_two_hosts(simulated, request, tmp_path):
    """Runs even ranks on one test host and odd ranks on another, with the UCX that suits `link`."""
    cluster = request.getfixturevalue("cluster")  # Not before `simulated` may have skipped.

    def run(link, program, *arguments, size=4, env=None):
        job = {"RUCT_RENDEZVOUS": tmp_path, "RUCT_JOB": "gpu", "RUCT_SIZE": size}
        env = simulated.environment(link) | job | {"RUCT_GPU_LINK": "auto"} | (env or {})
        command = [simulated.programs / program, *arguments]
        with workers(cluster) as start:
            ranks = [start(cluster.hosts[r % 2], *command, RUCT_RANK=r, **env) for r in range(size)]
            outputs = [rank.communicate(timeout=120) for rank in ranks]
        stdout, stderr = (b"".join(stream).decode() for stream in zip(*outputs, strict=True))
        assert not any(rank.returncode for rank in ranks) and "UCX" not in stdout, stdout + stderr
        return subprocess.CompletedProcess(command, 0, stdout, stderr)

    return run
