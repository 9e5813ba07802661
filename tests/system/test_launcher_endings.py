"""How a job ends: failures, signals, and what is left afterwards."""

import contextlib
import os
import re
import signal
import socket
import sys
import time

import pytest
from jobs import PATIENCE, eventually, gone, read_pids, read_until, started, state, status_fields

HOST = socket.gethostname()
# A rank, its child, and a detached orphan that ignores SIGTERM. Each prints its process id.
FAMILY = """
sleep 60 & echo $!
(setsid sh -c 'trap "" TERM; echo $$; exec sleep 60' &)
echo $$; read -r line && exit $line; wait
"""


@pytest.mark.parametrize(
    "steps, status, cause",
    [
        ("init 2:exit=3", 3, " exited with status 3"),
        ("init 2:raise=11", 139, " was killed by signal 11 (SIGSEGV)"),
        ("init 2:raise=9", 137, " was killed by signal 9 (SIGKILL)"),
        ("init 2:exit=0", 1, " exited without calling MPI_Finalize"),
        ("init 2:fork=1 2:exit=0", 1, " exited without calling MPI_Finalize"),
        ("2:exit=0 init", 1, " exited without calling MPI_Init"),
        ("2:milliseconds=200 2:exit=0 init", 1, " exited without calling MPI_Init"),
        ("2:exit=4 init", 4, " exited with status 4"),
        ("init 2:abort=7", 7, ": "),
        ("init 2:abort=256", 1, ": "),
        ("init 2:abort=-1", 255, ": "),
        ("init 2:abort=0", 0, ": "),
    ],
)
def test_the_first_failure_gives_one_message_and_its_status(
    ructrun, programs, tmp_path, steps, status, cause
):
    job = ructrun(4, programs / "steps", *steps.split(), "barrier", "finalize", cwd=tmp_path)
    assert job.returncode == status
    [message] = job.stderr.splitlines()
    assert message.startswith(f"ructrun: rank 2 on {HOST}{cause}")


def test_ranks_that_all_abort_give_one_message(ructrun, programs):
    job = ructrun(8, programs / "steps", "init", "abort=5")
    assert job.returncode == 5
    assert re.fullmatch(r"ructrun: rank \d on .*MPI_Abort.*\n", job.stderr)


@pytest.mark.parametrize(
    "step, then, status",
    [("exit=6", "exit $?", 6), ("abort=7", "true", 7), ("exit=0", "sleep 60", 1)],
)
def test_a_failure_behind_a_wrapper_ends_the_job(ructrun, programs, step, then, status):
    script = f'"$0" init 1:{step} barrier finalize; {then}'
    job = ructrun(2, "sh", "-c", script, programs / "steps")
    assert job.returncode == status
    assert f"ructrun: rank 1 on {HOST}" in job.stderr


def test_lines_printed_before_anothers_failure_are_not_lost(ructrun, programs):
    steps = ["init", "0:print=kept", "barrier", "1:abort=1", "milliseconds=60000"]
    job = ructrun(2, programs / "steps", *steps)
    assert (job.returncode, job.stdout) == (1, "kept\n")


def test_a_ranks_own_file_keeps_its_lines_too(ructrun, programs, tmp_path):
    steps = ["init", "0:print=kept", "barrier", "1:raise=9", "milliseconds=60000"]
    assert ructrun(2, "--output-filename", tmp_path, programs / "steps", *steps).returncode == 137
    assert (tmp_path / "rank.0/stdout").read_text() == "kept\n"


def test_a_bad_status_after_finalize_lets_the_others_finish(ructrun, programs):
    steps = ["init", "finalize", "1:exit=3", "milliseconds=100", "print=saved"]
    job = ructrun(2, programs / "steps", *steps)
    assert (job.returncode, job.stdout) == (3, "saved\n")


def test_ranks_that_do_not_use_mpi_may_end_at_different_times(ructrun):
    job = ructrun(2, "sh", "-c", "sleep 0.$PMI_RANK; echo $PMI_RANK")
    assert (job.returncode, sorted(job.stdout.split())) == (0, ["0", "1"])


@pytest.mark.parametrize("status", [0, 3])
def test_nothing_outlives_the_job(build, status):
    with started(build / "bin/ructrun", "-n", 1, "sh", "-c", FAMILY) as job:
        family = read_pids(job, 3)
        job.communicate(b"%d\n" % status, PATIENCE)
        assert job.returncode == status and gone(family)


@pytest.mark.parametrize("victim", ["ructrun", "its group", "its supervisor"])
def test_nothing_outlives_a_sigkill(build, victim):
    with started(build / "bin/ructrun", "-n", 2, "sh", "-c", FAMILY) as job:
        family = read_pids(job, 6)
        parents = {int(status_fields(pid)[1]) for pid in family}
        [supervisor] = [pid for pid in parents if status_fields(pid)[1] == str(job.pid)]
        eventually(lambda: os.getpgid(supervisor) == supervisor)
        target = {"ructrun": job.pid, "its group": -job.pid, "its supervisor": supervisor}[victim]
        os.kill(target, signal.SIGKILL)
        eventually(lambda: gone([*family, supervisor, job.pid]))


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP", "USR1", "USR2"])
def test_a_signal_reaches_the_handler_of_every_rank(build, name):
    handler = "sleep 0.$PMI_RANK; echo handled; exit 0"
    script = f"trap '{handler}' {name}; echo up; while :; do (sleep 0.02) 2>&-; done"
    with started(build / "bin/ructrun", "-n", 2, "sh", "-c", script) as job:
        read_until(job.stdout.fileno(), b"up\n", 2)
        job.send_signal(signal.Signals["SIG" + name])
        assert job.communicate(timeout=PATIENCE)[0] == b"handled\n" * 2
        assert job.returncode == 0


def test_a_job_ended_by_a_signal_blames_no_rank(build, programs):
    steps = ["init", "print=up", "milliseconds=60000"]
    with started(build / "bin/ructrun", "-n", 3, programs / "steps", *steps) as job:
        read_until(job.stdout.fileno(), b"up\n", 3)
        job.terminate()
        stderr = job.communicate(timeout=PATIENCE)[1]
        assert stderr == b"ructrun: the job was ended by signal 15 (SIGTERM)\n"
        assert job.returncode == 143


@pytest.mark.parametrize("requests", [1, 2])
def test_ranks_that_ignore_sigterm_are_killed(build, requests):
    script = "trap '' TERM; echo $$; exec sleep 60"
    with started(build / "bin/ructrun", "-n", 2, "sh", "-c", script) as job:
        ranks = read_pids(job, 2)
        for _ in range(requests):
            job.terminate()
            time.sleep(0.4)
        assert job.wait(PATIENCE) == 143 and gone(ranks)


def test_a_signal_reaches_a_nested_job_once(build):
    script = "trap 'echo got' USR1; trap 'exit 0' USR2; echo up; while :; do (sleep 0.02); done"
    nested = [build / "bin/ructrun", "-n", 1] * 2
    with started(*nested, "sh", "-c", script) as job:
        read_until(job.stdout.fileno(), b"up\n")
        job.send_signal(signal.SIGUSR1)
        read_until(job.stdout.fileno(), b"got\n")
        time.sleep(0.1)
        job.send_signal(signal.SIGUSR2)
        assert job.communicate(timeout=PATIENCE)[0] == b""


def test_a_job_can_be_suspended_and_resumed_by_signal(build):
    with started(build / "bin/ructrun", "-n", 2, "sh", "-c", "echo $$; exec sleep 60") as job:
        processes = [job.pid, *read_pids(job, 2)]
        job.send_signal(signal.SIGTSTP)
        eventually(lambda: all(state(pid) == "T" for pid in processes))
        job.send_signal(signal.SIGCONT)
        eventually(lambda: all(state(pid) == "S" for pid in processes))


def test_under_nohup_a_hang_up_is_ignored(build):
    script = "echo up; read -r line"
    with started("nohup", build / "bin/ructrun", "-n", 1, "sh", "-c", script) as job:
        read_until(job.stdout.fileno(), b"up\n")
        job.send_signal(signal.SIGHUP)
        job.communicate(b"\n", PATIENCE)
        assert job.returncode == 0


@contextlib.contextmanager
def with_ructrun_stopped(build):
    """Gives the job, its ranks and ructrun's process id, which is also their group."""
    # As under a shell: the kernel would hang up on a stopped group with no parent in its session.
    parent = "import os, subprocess as s, sys; exit(s.call(sys.argv[1:], preexec_fn=os.setpgrp))"
    command = [build / "bin/ructrun", "-n", 2, "sh", "-c", "echo $$; exec sleep 60"]
    with started(sys.executable, "-c", parent, *command) as job:
        ranks = read_pids(job, 2)
        ructrun = os.getpgid(ranks[0])
        os.kill(ructrun, signal.SIGSTOP)
        eventually(lambda: state(ructrun) == "T")
        yield job, ranks, ructrun


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_to_the_group_blames_no_rank_though_ructrun_gets_it_late(build, name):
    number = signal.Signals[name]
    with with_ructrun_stopped(build) as (job, ranks, ructrun):
        os.killpg(ructrun, number)
        eventually(lambda: gone(ranks))
        time.sleep(0.1)  # Long enough to have blamed one.
        os.kill(ructrun, signal.SIGCONT)
        said = job.communicate(timeout=PATIENCE)[1].decode()
        assert said == f"ructrun: the job was ended by signal {number.value} ({name})\n"
        assert job.returncode == 128 + number


def test_a_ructrun_that_was_stopped_while_its_job_ended_exits_when_it_goes_on(build):
    with with_ructrun_stopped(build) as (job, ranks, ructrun):
        supervisor = int(status_fields(ranks[0])[1])
        os.kill(ranks[0], signal.SIGTERM)
        eventually(lambda: state(supervisor) == "Z")
        os.kill(ructrun, signal.SIGCONT)
        assert job.wait(PATIENCE) == 128 + signal.SIGTERM
