"""The cases of a program that uses tests/support/scenario.h."""

import re
from pathlib import Path

import pytest

SOURCES = Path(__file__).resolve().parent.parent / "programs"

# Every message goes through a socket on the loopback interface, as it would between hosts.
OVER_TCP = {"RUCT_SHM": "0", "UCX_TLS": "self,tcp", "UCX_NET_DEVICES": "lo"}

# Where the `launch` fixture runs a job.
ON_ONE_HOST = pytest.mark.parametrize("where", ["shm", "ucx"])
ANYWHERE = pytest.mark.parametrize("where", ["shm", "ucx", "hosts"])


def scenarios_of(program):
    names = re.findall(r"SCENARIO\((\w+)\)", (SOURCES / f"{program}.c").read_text())
    assert names
    return names


def assert_quiet_success(job):
    assert (job.returncode, job.stdout, job.stderr) == (0, "", "")
