"""Persistent collectives beyond the first, which run in their communicator's context."""

import pytest
from scenarios import assert_quiet_success


@pytest.fixture
def case(ructrun, programs):
    return lambda name, **env: ructrun(2, programs / "persistent_collectives", name, env=env)


@pytest.mark.parametrize("settings", [{}, {"RUCT_REPRODUCIBLE": "1"}], ids=["", "reproducible"])
def test_each_agrees_with_the_serial_model(ructrun, programs, settings):
    assert_quiet_success(
        ructrun(3, programs / "random_collectives", 3, 24, "crowded", env=settings)
    )


def test_there_may_be_more_of_them_than_contexts(case):
    assert_quiet_success(case("beyond_all_contexts"))


def test_a_start_is_no_sign_of_a_mismatch(case):
    assert_quiet_success(case("started_across_a_barrier", RUCT_SHM="0"))


def test_ranks_that_disagree_are_found_before_any_start(case):
    job = case("another_op")
    assert job.returncode == 1 and "ranks disagree in collective 1 on MPI_COMM_WORLD" in job.stderr
    assert "rank 1: MPI_Allreduce(count=1, MPI_INT, MPI_MAX)" in job.stderr


def test_a_stall_report_names_the_request_and_the_rank_that_has_not_started_it(case):
    job = case("never_started", RUCT_TIMEOUT="1")
    assert job.returncode == 1
    assert "collective 1 on a persistent request of MPI_COMM_WORLD, for rank 1\n" in job.stderr
