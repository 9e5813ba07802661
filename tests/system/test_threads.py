"""Programs with threads. CI also runs these under ThreadSanitizer, whose reports fail them."""

import re

import pytest
from scenarios import OVER_TCP, assert_quiet_success, scenarios_of

JOBS = {
    "alone": (1, {}),
    "pair": (2, {}),
    "sleepy": (3, {"RUCT_WAIT": "sleep"}),
    "tcp": (2, OVER_TCP),
}
FOR_FOUR = "join_the_same_groups_at_once"


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("name", [name for name in scenarios_of("threads") if name != FOR_FOUR])
def test_concurrent_calls_give_right_results(ructrun, programs, name, job):
    ranks, env = JOBS[job]
    assert_quiet_success(ructrun(ranks, programs / "threads", name, env=env))


def test_intercommunicators_that_differ_only_in_their_leaders_are_kept_apart(ructrun, programs):
    assert_quiet_success(ructrun(4, programs / "threads", FOR_FOUR))


def test_threads_may_open_the_first_sessions_together(ructrun, programs):
    assert_quiet_success(ructrun(2, programs / "sessions", "from_threads"))


@pytest.mark.parametrize("job", ["pair", "sleepy"])
def test_threads_share_a_file_and_have_their_own(ructrun, programs, tmp_path, job):
    ranks, env = JOBS[job]
    assert_quiet_success(ructrun(ranks, programs / "file_cases", "threads", env=env, cwd=tmp_path))


def test_threads_recover_from_a_death_side_by_side(ructrun, programs):
    job = ructrun(4, "--with-ft", "ulfm", programs / "ulfm", "threads_recover_side_by_side")
    assert (job.returncode, job.stdout) == (0, "well\n" * 3), job.stderr
    assert re.fullmatch(r"ructrun: rank 1 .*; 3 of 4 ranks are left\n", job.stderr)
