"""Fixtures for the system tests, which use a built tree as a user would."""

import contextlib
import math
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent

# The tests use the project's Python tools.
sys.path += [str(ROOT / folder) for folder in ("bench", "mpi-compat-suite", "scripts")]
sys.path += [str(ROOT / folder) for folder in ("tests/cluster", "tests/system")]

pytest_plugins = ["gpus"]


def pytest_addoption(parser):
    parser.addoption("--build-dir", default=str(ROOT / "build"), help="the CMake build tree")
    parser.addoption("--real-gpu", action="store_true", help="use this machine's CUDA driver")
    parser.addoption("--long", action="store_true", help="also run the cases marked `long`")
    parser.addoption("--begin-by", type=float, default=math.inf, help="skip from this Unix time on")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--long"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("long")])
        items[:] = [item for item in items if not item.get_closest_marker("long")]


@pytest.fixture(scope="session")
def build(request):
    """The build tree, whose bin, lib and include have the shape of an installed one."""
    return Path(request.config.getoption("--build-dir")).resolve()


@pytest.fixture(scope="session")
def sanitizers(build):
    """The tree's RUCT_SANITIZE, such as "address,undefined"; empty if it has none."""
    return re.search(r"^RUCT_SANITIZE:\w+=(.*)", (build / "CMakeCache.txt").read_text(), re.M)[1]


@pytest.fixture
def unsanitized(sanitizers):
    """For tests that a sanitizer would break, or that would only repeat themselves under one."""
    if sanitizers:
        pytest.skip("this runs only in the tree without sanitizers")


def run_bounded(command, *, env=None, timeout=60, input=None, text=True, **options):
    """Runs a command in a process group of its own, which a time-out ends as a whole.

    `env` is added to this process's environment, less any settings of ructmpi's or UCX's.
    """
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("RUCT_", "UCX_"))}
    options.setdefault("stdin", subprocess.DEVNULL if input is None else subprocess.PIPE)
    options.setdefault("stdout", subprocess.PIPE)
    options.setdefault("stderr", subprocess.PIPE)
    command = [str(word) for word in command]
    with subprocess.Popen(
        command, env=inherited | (env or {}), text=text, start_new_session=True, **options
    ) as process:
        try:
            stdout, stderr = process.communicate(input, timeout)
        except subprocess.TimeoutExpired:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            stdout, stderr = process.communicate(timeout=10)
            pytest.fail(f"{command} ran for over {timeout} s\n{stdout}\n{stderr}")
    return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)


@pytest.fixture(scope="session")
def run():
    return run_bounded


@pytest.fixture(scope="session")
def ructrun(build):
    """ructrun(4, program, argument, ..., env={...}) gives the finished job."""

    def launch(ranks, *command, **options):
        return run_bounded([build / "bin/ructrun", "-n", ranks, *command], **options)

    return launch


@pytest.fixture(scope="session")
def programs(build):
    """The folder of the MPI programs that were built from tests/programs."""
    return build / "tests/programs"


@pytest.fixture
def jobs(run, build, sanitizers, tmp_path):
    """For packaged programs: jobs.ours("openmpi", 4, "hpcc"), or jobs.open_mpi(4, "hpcc")."""
    from packaged import Jobs

    if sanitizers:
        pytest.skip("a sanitized library runs only in a sanitized program")
    return Jobs(run, build, tmp_path)


@pytest.fixture(scope="session")
def make_cluster():
    """make_cluster(2, "ipv6", slurm=True) gives test hosts, or skips the test with the reason."""
    from cluster import Cluster, Unavailable

    with contextlib.ExitStack() as clusters:

        def make(count, *features, slurm=False):
            try:
                made = clusters.enter_context(Cluster(count, *features))
                if slurm:
                    made.start_slurm()
            except Unavailable as reason:
                pytest.skip(str(reason))
            return made

        yield make


@pytest.fixture(scope="session")
def cluster(make_cluster):
    """The hosts head and n1 to n3: run(cluster.on("head", "ssh", "n1", "hostname"))."""
    return make_cluster(3)


@pytest.fixture(scope="session")
def slurm(make_cluster):
    """The same, under Slurm: run(slurm.on("head", "srun", "-N2", "hostname"))."""
    return make_cluster(3, slurm=True)


@pytest.fixture
def launch(request, run, build, programs, tmp_path, where):
    """Runs a program on this host, there with RUCT_SHM=0, or with a test host for each rank."""

    def job(ranks, program, *arguments, address_space=None, timeout=120, **env):
        command = [programs / program, *arguments]
        if address_space:
            command = ["sh", "-c", f'ulimit -v {address_space}; exec "$@"', "sh", *command]
        launcher = [build / "bin/ructrun", "-n", ranks]
        if where == "hosts":
            cluster = request.getfixturevalue("four_hosts")
            launcher += ["--host", ",".join(cluster.hosts[:ranks])]
            launcher = cluster.on("head", *launcher, cwd=tmp_path)
        env |= {"RUCT_SHM": "0"} if where == "ucx" else {}
        return run([*launcher, *command], env=env, cwd=tmp_path, timeout=timeout)

    return job


@pytest.fixture(scope="module")
def four_hosts(make_cluster):
    return make_cluster(4)
