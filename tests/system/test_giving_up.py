"""No rank waits for ever for one that has finalized, or that has given up after a death."""

import re
import time

import pytest
from jobs import PATIENCE
from test_grace import GRACE, assert_three_were_saved

# Some of these end with windows and files open, and so leak them.
NO_LEAK_CHECK = ["-x", "LSAN_OPTIONS=detect_leaks=0"]


@pytest.mark.parametrize(
    ("case", "shm"),
    [
        ("sender_has_finalized", "1"),
        ("member_has_finalized", "1"),
        ("others_regroup", "1"),
        ("calls_differ", "1"),
        ("calls_differ", "0"),
        ("buffers_are_detached", "1"),
        ("slow_survivor", "1"),
        ("many_communicators", "1"),
        ("many_revocations", "1"),
    ],
)
def test_every_survivor_saves(ructrun, programs, tmp_path, case, shm):
    command = [*GRACE, *NO_LEAK_CHECK, programs / "giving_up", case]
    job = ructrun(4, *command, env={"RUCT_SHM": shm}, cwd=tmp_path, timeout=PATIENCE)
    assert_three_were_saved(job, case)


def test_threads_and_loops_of_probes_give_up_too(ructrun, programs, tmp_path):
    test_every_survivor_saves(ructrun, programs, tmp_path, "threads_and_polls", "1")


@pytest.mark.parametrize("case", ["sender_has_finalized", "member_has_finalized"])
def test_every_survivor_saves_on_several_hosts(run, build, programs, cluster, tmp_path, case):
    command = [build / "bin/ructrun", "--host", "n1:1,n2:3", "--wdir", tmp_path, *GRACE]
    command += [*NO_LEAK_CHECK, programs / "giving_up", case]
    assert_three_were_saved(run(cluster.on("head", *command), timeout=PATIENCE), case, "n2")


@pytest.mark.parametrize(
    ("case", "shm", "call", "sender"),
    [
        ("receive", "0", "MPI_Recv", "rank 1"),
        ("probe_any", "1", "MPI_Probe", "every rank that could send"),
        ("wait_for_all", "1", "MPI_Waitall", "rank 1"),
        ("funneled_after_a_session", "1", "MPI_Waitall", "rank 1"),
    ],
)
def test_a_receive_from_a_finalized_rank_ends_the_job(ructrun, programs, case, shm, call, sender):
    job = ructrun(3, programs / "finalized_sender", case, env={"RUCT_SHM": shm}, timeout=PATIENCE)
    headline = f"rank 0 would wait for ever in {call} .*, since {sender} has called MPI_Finalize"
    assert job.returncode == 1 and re.search(headline, job.stderr), job.stderr
    assert job.stderr.lower().count("_finalize") > 1, "the report of all ranks must follow"


def test_a_revocation_is_given_time_however_old_the_wait(ructrun, programs, tmp_path):
    job = ructrun(3, programs / "finalized_sender", "late_sender", cwd=tmp_path, timeout=PATIENCE)
    assert job.returncode == 1 and "would wait for ever" in job.stderr, job.stderr
    assert time.time() - (tmp_path / "finalizing").stat().st_mtime > 0.45


def test_a_wait_for_any_that_may_still_end_is_spared(ructrun, programs):
    job = ructrun(3, programs / "finalized_sender", "wait_for_any", timeout=PATIENCE)
    assert (job.returncode, job.stderr) == (0, "")


def test_threads_may_still_cancel_a_receive_whatever_the_programs_name(ructrun, programs, tmp_path):
    """Threads inherit that name, and this is the one that UCX gives its own."""
    (tmp_path / "async").symlink_to(programs / "finalized_sender")
    job = ructrun(3, tmp_path / "async", "thread_cancels", timeout=PATIENCE)
    assert (job.returncode, job.stderr) == (0, "")
