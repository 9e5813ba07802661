"""Sessions with and without MPI_Init. The compatibility suite has their queries."""

import pytest
from scenarios import OVER_TCP, assert_quiet_success, scenarios_of

ENDINGS = {
    "call_between_sessions": "MPI_Barrier: called after MPI_Session_finalize",
    "failure_between_sessions": "exited with status 3",
}


@pytest.mark.parametrize("case", [c for c in scenarios_of("sessions") if c not in ENDINGS])
def test_a_session_works(ructrun, programs, case):
    assert_quiet_success(ructrun(3, programs / "sessions", case))


def test_sessions_work_without_a_launcher(run, programs):
    assert_quiet_success(run([programs / "sessions", "around_the_world_model"]))


def test_ucx_is_closed_at_exit(ructrun, programs):
    assert_quiet_success(ructrun(2, programs / "sessions", "one_after_another", env=OVER_TCP))


@pytest.mark.parametrize("case", ENDINGS)
def test_a_job_that_cannot_go_on_ends_and_says_why(ructrun, programs, case):
    job = ructrun(3, programs / "sessions", case)
    assert job.returncode != 0 and ENDINGS[case] in job.stderr, job.stderr


def test_a_library_may_open_a_session_on_one_rank_only(ructrun, programs):
    assert_quiet_success(ructrun(3, programs / "session_in_library"))


def test_a_librarys_first_session_after_finalize_is_refused_with_advice(ructrun, programs):
    job = ructrun(2, programs / "session_in_library", "late")
    assert job.returncode != 0 and "to use a session after that call, open one before" in job.stderr
