"""Fixtures for the tests of the wheel, which tests/python/run builds."""

import subprocess
import sys
from pathlib import Path

import peers
import pytest


def pytest_addoption(parser):
    parser.addoption("--wheel-dir", default="build-python", help="the folder that has the wheel")


@pytest.fixture(scope="session")
def install(request, tmp_path_factory):
    """install(python) gives the root of a new environment, with the wheel and PyPI's mpi4py."""
    (wheel,) = Path(request.config.getoption("--wheel-dir")).resolve().glob("ructmpi-*.whl")

    def make(python, *flags):
        root = tmp_path_factory.mktemp("environment")
        subprocess.run([python, "-m", "venv", "--without-pip", *flags, root], check=True)
        pip = [conda_python(), "-m", "pip", "--python", root / "bin/python", "--quiet"]
        subprocess.run([*pip, "install", "--no-compile", wheel, "mpi4py>=4.1"], check=True)
        return root

    return make


def conda_python():
    try:
        return peers.conda_prefix("pytorch") / "bin/python"
    except peers.Unavailable as reason:
        pytest.skip(str(reason))


@pytest.fixture(scope="session")
def plain(install):
    return install(sys.executable)


@pytest.fixture(scope="session")
def pytorch(install):
    return install(conda_python(), "--system-site-packages")


@pytest.fixture(autouse=True)
def _usual_environment(monkeypatch):
    for name in ("PYTHONUNBUFFERED", "PYTHONPATH", "LD_LIBRARY_PATH"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
