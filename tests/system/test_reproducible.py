"""RUCT_REPRODUCIBLE=1 gives the bits of a serial loop, whatever else is set."""

import re

import pytest

ON = {"RUCT_REPRODUCIBLE": "1"}
OTHERS = [{}, {"RUCT_SHM": "0"}, {"RUCT_ALLREDUCE": "ring"}, {"RUCT_ALLREDUCE": "shm-tree"}]


@pytest.mark.parametrize("others", OTHERS, ids=str)
def test_every_reduction_has_the_bits_of_a_serial_loop(ructrun, programs, others):
    ranks = 11 if "shm-tree" in others.values() else 5
    job = ructrun(ranks, programs / "serial_bits", env=ON | others)
    assert (job.returncode, job.stdout) == (0, "0 differ\n"), job.stderr


def test_the_check_can_tell_another_order(ructrun, programs):
    job = ructrun(4, programs / "serial_bits", env={"RUCT_SHM": "0"})
    assert job.returncode == 0, job.stderr
    assert re.fullmatch(r"[1-9]\d* differ\n", job.stdout)


def test_every_type_and_op_is_reduced_serially_over_ucx(ructrun, programs):
    job = ructrun(3, programs / "allreduce_property", 7, 200, "serial", env=ON | {"RUCT_SHM": "0"})
    assert (job.returncode, job.stdout) == (0, "200 cases agree\n"), job.stderr


def test_every_collective_is_still_right_over_ucx(ructrun, programs):
    job = ructrun(5, programs / "random_collectives", 7, 40, env=ON | {"RUCT_SHM": "0"})
    assert job.returncode == 0, job.stdout + job.stderr
