"""Each row of the table in mpi-compat-suite/faults.py, at each stage and on each transport."""

import re

import faults
import pytest

ROWS = [
    pytest.param(fault, stage, transport, id=f"{fault.name}-{stage}-{transport}")
    for fault in faults.TABLE
    for stage in fault.stages
    for transport in fault.transports
]


@pytest.mark.parametrize(("fault", "stage", "transport"), ROWS)
def test_a_job_that_goes_wrong_says_why(request, build, run, fault, stage, transport):
    if transport == "hosts":
        command = faults.our_command(build, fault, stage, "--host", "n1:2,n2:2")
        command = request.getfixturevalue("cluster").on("head", *command)
    else:
        command = faults.our_command(build, fault, stage)
    job = run(command, env={"RUCT_SHM": str(int(transport != "ucx")), **fault.settings})
    assert re.search(fault.says, job.stderr), job.stderr
    assert re.fullmatch(fault.prints, job.stdout), job.stdout
    assert job.returncode == fault.status, job.stderr
