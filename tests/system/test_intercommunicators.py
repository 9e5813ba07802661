"""Intercommunicators and MPI_Comm_idup. The compatibility suite has the ordinary calls."""

import re

import pytest
from scenarios import OVER_TCP, assert_quiet_success
from test_grace import GRACE

NAME = "an intercommunicator from MPI_Intercomm_create"


@pytest.mark.parametrize("settings", [{}, {"RUCT_REPRODUCIBLE": "1"}, {"RUCT_CHECK": "0"}], ids=str)
def test_every_collective_is_right_in_every_mode(ructrun, programs, settings):
    assert_quiet_success(ructrun(4, programs / "intercomm_collectives", 1, 2, env=settings))


def test_short_blocks_of_a_large_group_go_through_its_leader(ructrun, programs):
    job = ructrun(11, programs / "intercomm_collectives", 9, env={"RUCT_STATS": "1"})
    assert job.returncode == 0, job.stderr
    assert re.search(r"MPI_Allgather +inter-leaders", job.stderr)


def test_every_collective_is_right_across_hosts(run, build, programs, cluster):
    command = [build / "bin/ructrun", "--host", "n1:3,n2:2", "--map-by", "node"]
    assert_quiet_success(run(cluster.on("head", *command, programs / "intercomm_collectives", 2)))


@pytest.mark.parametrize("settings", [{}, OVER_TCP], ids=["shm", "tcp"])
def test_legal_calls_work_and_bad_ones_are_refused(ructrun, programs, settings):
    assert_quiet_success(ructrun(4, programs / "intercomm_cases", "all_legal", env=settings))


@pytest.mark.parametrize(
    ("case", "calls"),
    [
        ("other_root", [f"MPI_Bcast(4 bytes, root={root} of MPI_COMM_WORLD)" for root in (0, 1)]),
        ("no_root", [f"MPI_Bcast(4 bytes, root={root} of MPI_COMM_WORLD)" for root in (0, 2)]),
        ("other_count", ["MPI_Gather(8 bytes", "MPI_Gather(4 bytes", "(root=MPI_PROC_NULL)"]),
        ("other_way_round", ["(4 bytes one way, 8 the other)", "(8 bytes one way, 4 the other)"]),
        ("other_op", ["MPI_INT, MPI_SUM)", "MPI_INT, MPI_MAX)"]),
    ],
)
def test_groups_that_disagree_are_reported(ructrun, programs, case, calls):
    job = ructrun(4, programs / "intercomm_cases", case)
    assert job.returncode != 0
    assert f"ranks disagree in collective 1 on {NAME}\n" in job.stderr
    assert all(call in job.stderr for call in calls), job.stderr


def test_a_stall_report_names_remote_ranks_by_their_rank_in_the_job(ructrun, programs):
    job = ructrun(4, programs / "intercomm_cases", "stall", env={"RUCT_TIMEOUT": "1"})
    assert job.returncode != 0
    assert f"MPI_Recv for a message from rank 3 with tag 5 on {NAME}\n" in job.stderr
    assert "MPI_Intercomm_create for rank 2 to go on with tag 1\n" in job.stderr


def test_a_death_in_the_remote_group_gives_errors(ructrun, programs):
    job = ructrun(4, *GRACE, programs / "intercomm_cases", "death")
    assert (job.returncode, job.stdout) == (137, "saved\n" * 3), job.stderr
