"""Sessions with and without MPI_Init. The compatibility suite has their queries."""

import pytest
from scenarios import OVER_TCP, assert_quiet_success, scenarios_of

ENDINGS = {
    "call_between_sessions": "MPI_Barrier: called after MPI_Session_finalize",
    "failure_between_sessions": "exited with status 3",
    "exit_in_a_second_session": "exited without calling MPI_Finalize",
    "mismatch_with_no_session": "disagree",
}


@pytest.mark.parametrize("case", [c for c in scenarios_of("sessions") if c not in ENDINGS])
def test_a_session_works(ructrun, programs, case):
    assert_quiet_success(ructrun(3, programs / "sessions", case))


def test_sessions_work_without_a_launcher(run, programs):
    assert_quiet_success(run([programs / "sessions", "around_the_world_model"]))


@pytest.mark.parametrize(
    "case",
    [
        "one_after_another",
        "first_after_finalize",
        "first_after_finalize_on_some_ranks",
        "with_no_session_and_no_exit_handlers",
    ],
)
def test_ucx_is_left_cleanly(ructrun, programs, case):
    assert_quiet_success(ructrun(2, programs / "sessions", case, env=OVER_TCP))


def test_finalize_reports_stats_in_a_program_that_could_open_a_session(ructrun, programs):
    case = "with_no_session_and_no_exit_handlers"
    job = ructrun(2, programs / "sessions", case, env={"RUCT_STATS": "1"})
    assert job.returncode == 0 and "MPI_Barrier" in job.stderr, job.stderr


@pytest.mark.parametrize("case", ENDINGS)
def test_a_job_that_cannot_go_on_ends_and_says_why(ructrun, programs, case):
    job = ructrun(3, programs / "sessions", case)
    assert job.returncode != 0 and ENDINGS[case] in job.stderr, job.stderr


def test_a_library_may_open_a_session_on_one_rank_only(ructrun, programs):
    assert_quiet_success(ructrun(3, programs / "session_in_library"))


def test_a_librarys_first_session_after_finalize_is_refused_with_advice(ructrun, programs):
    job = ructrun(2, programs / "session_in_library", "late")
    assert job.returncode != 0 and "to use a session after that call, open one before" in job.stderr
