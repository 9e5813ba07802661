"""ructrun --grace: the ranks that outlive a death get errors, and can finish."""

import re

import pytest
from conftest import ROOT
from jobs import PATIENCE, read_until, started

CASES = [
    "later-collectives",
    "later-messages",
    "pending-calls",
    "pending-neighbors",
    "pending-requests",
    "pending-partitions",
    "long-sums",
    "half-received",
    "regroup",
    "before-finalize",
    "in-finalize",
]
LEAKS = f"LSAN_OPTIONS=print_suppressions=0:suppressions={ROOT}/tests/system/ucx.supp"
GRACE = ["--grace", 3 * PATIENCE, "-x", LEAKS]


def assert_three_were_saved(job, case, host=r"\S+"):
    number = 14 if case == "in-finalize" else 9
    assert (job.returncode, job.stdout) == (128 + number, "saved\n" * 3), job.stderr
    assert re.fullmatch(f"ructrun: rank 3 on {host} was killed by signal {number} .*\n", job.stderr)


@pytest.mark.parametrize(
    ("case", "shm"),
    [(case, "1") for case in CASES] + [("pending-requests", "0"), ("long-sums", "0")],
)
def test_survivors_get_errors_and_finish(ructrun, programs, tmp_path, case, shm):
    # A helper thread would deliver the other half.
    env = {"RUCT_SHM": shm, "RUCT_PROGRESS": "off" if case == "half-received" else "auto"}
    job = ructrun(4, *GRACE, programs / "grace", case, env=env, cwd=tmp_path, timeout=PATIENCE)
    assert_three_were_saved(job, case)


@pytest.mark.parametrize("case", ["later-messages", "pending-requests", "long-sums", "in-finalize"])
def test_survivors_on_several_hosts_get_errors_and_finish(run, build, programs, cluster, case):
    command = [build / "bin/ructrun", "--host", "n1:2,n2:2", *GRACE, programs / "grace", case]
    assert_three_were_saved(run(cluster.on("head", *command), timeout=PATIENCE), case, "n2")


def test_survivors_outlive_a_whole_host(run, build, programs, cluster):
    """The last rank kills its agent, and with that itself."""
    steps = ["init", "return", "barrier", "2:milliseconds=100", "2:kill-parent", "lost", "finalize"]
    command = [build / "bin/ructrun", "--host", "n1:2,n2:1", *GRACE, programs / "steps", *steps]
    job = run(cluster.on("head", *command, "print=saved"), timeout=PATIENCE)
    assert job.stdout == "saved\n" * 2 and job.returncode != 0, job.stderr
    assert "n2" in job.stderr.splitlines()[-1]


@pytest.mark.parametrize(("death", "status"), [("exit=3", 3), ("exit=0", 1), ("abort=7", 7)])
def test_any_end_without_finalize_is_a_death(ructrun, programs, death, status):
    steps = ["init", "return", f"1:{death}", "lost", "finalize", "print=saved"]
    job = ructrun(3, *GRACE, programs / "steps", *steps, timeout=PATIENCE)
    assert (job.returncode, job.stdout) == (status, "saved\n" * 2)
    assert re.fullmatch("ructrun: rank 1 on .*\n", job.stderr)


@pytest.mark.parametrize("steps", ["init 1:exit=3 barrier", "1:exit=3 init"])
def test_ranks_that_cannot_take_an_error_end_at_once(ructrun, programs, steps):
    job = ructrun(3, *GRACE, programs / "steps", *steps.split(), timeout=PATIENCE)
    assert job.returncode == 3
    assert re.fullmatch("ructrun: rank 1 on .* exited with status 3\n", job.stderr)


def test_the_job_is_ended_when_the_grace_runs_out(ructrun, programs):
    steps = ["init", "1:exit=3", "milliseconds=300", "print=alive", "milliseconds=60000"]
    job = ructrun(2, "--grace", 1, programs / "steps", *steps, timeout=PATIENCE)
    assert (job.returncode, job.stdout) == (3, "alive\n")
    assert "--grace gave has run out" in job.stderr


def test_a_signal_cuts_the_grace_short(build, programs):
    steps = ["init", "return", "1:exit=3", "lost", "print=heard", "milliseconds=60000"]
    with started(build / "bin/ructrun", "-n", 2, *GRACE, programs / "steps", *steps) as job:
        read_until(job.stdout.fileno(), b"heard\n")
        job.terminate()
        assert job.wait(PATIENCE) == 3


@pytest.mark.parametrize("program", [["random_collectives", 5, 10], ["allreduce_property", 1, 20]])
def test_without_a_death_the_results_are_the_same(ructrun, programs, program):
    job = ructrun(3, *GRACE, programs / program[0], *program[1:], env={"RUCT_SHM": "0"})
    assert (job.returncode, job.stderr) == (0, "")


@pytest.mark.parametrize("seconds", ["-1", "soon", "0.5"])
def test_the_grace_is_a_whole_number_of_seconds(ructrun, seconds):
    job = ructrun(1, "--grace", seconds, "true")
    assert job.returncode == 2 and "whole number of seconds" in job.stderr
