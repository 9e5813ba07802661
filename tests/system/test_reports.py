"""Reports of disagreements and stalls: what the table of faults cannot say."""

import contextlib
import os
import re
import signal
import time

import faults
import pytest
from jobs import environment, read_until, started
from starts import finish


@pytest.fixture
def no_launcher(tmp_path):
    """Runs four ranks that meet in a folder, and gives their exit statuses and all their stderr."""

    def launch(*command, **settings):
        job = {"RUCT_RENDEZVOUS": str(tmp_path), "RUCT_JOB": "job", "RUCT_SIZE": "4"}
        env = environment() | job | {"RUCT_IFACE": "lo"} | settings
        with contextlib.ExitStack() as stack:
            ranks = [
                stack.enter_context(started(*command, env=env | {"RUCT_RANK": str(rank)}))
                for rank in range(4)
            ]
            results = [finish(rank) for rank in ranks]
        return [result[0] for result in results], "".join(result[2] for result in results)

    return launch


def faulty(build, name, stage="middle"):
    fault = faults.Fault(name, "")
    return faults.program_words(build / "bin/ructcc", build / "compat/faults", fault, stage)


@pytest.mark.parametrize("shm", "10")
def test_a_legal_program_is_not_reported(ructrun, programs, shm):
    job = ructrun(4, programs / "legal_waits", "look_like_faults", env={"RUCT_SHM": shm})
    assert (job.returncode, job.stdout, job.stderr) == (0, "", "")


def test_a_legal_program_is_not_reported_without_ructrun(no_launcher, programs):
    assert no_launcher(programs / "legal_waits", "look_like_faults") == ([0] * 4, "")


def test_a_program_that_works_between_probes_has_not_stalled(ructrun, programs):
    settings = {"RUCT_STALL_SECONDS": "1", "RUCT_TIMEOUT": "1"}
    job = ructrun(1, programs / "legal_waits", "work_between_probes", env=settings)
    assert (job.returncode, job.stderr) == (0, "")


@pytest.mark.parametrize(
    ("case", "stage", "shm", "call"),
    [
        ("op", "middle", "1", faults.MAX),
        ("nobody_sends", "middle", "0", faults.ROOT_0),
        ("finalize", "end", "1", "MPI_Finalize()"),
    ],
)
def test_without_ructrun_a_rank_says_what_it_knows(no_launcher, build, case, stage, shm, call):
    statuses, said = no_launcher(*faulty(build, f"disagree.{case}", stage), RUCT_SHM=shm)
    assert all(statuses)
    assert "ranks disagree in collective 12 on MPI_COMM_WORLD\n" in said
    assert f"  rank 2: {call}\n" in said


def test_without_ructrun_a_stalled_rank_prints_its_own_line(no_launcher, build):
    command = faulty(build, "stall.cycle")
    statuses, said = no_launcher(*command, RUCT_STALL_SECONDS="1", RUCT_TIMEOUT="2")
    line = (
        r"rank 0 on \S+ \(pid \d+\) has been waiting for 1 s in MPI_Recv for a message from rank 1"
    )
    assert all(statuses) and len(re.findall(line, said)) == 1, said
    assert "timed out after 2 s (RUCT_TIMEOUT) in MPI_" in said


def ignore_quit():
    """As a script does for a command that it runs in the background."""
    signal.signal(signal.SIGQUIT, signal.SIG_IGN)


@pytest.mark.parametrize(
    ("send", "options"), [(os.killpg, {}), (os.kill, {"preexec_fn": ignore_quit})]
)
def test_sigquit_prints_the_report_and_the_job_goes_on(build, programs, send, options):
    command = [build / "bin/ructrun", "-n", 3, programs / "legal_waits", "wait_for_input"]
    with started(*command, **options) as job:
        read_until(job.stdout.fileno(), b"\n")
        report = b""
        while b"ranks 1-2: waiting" not in report:
            send(job.pid, signal.SIGQUIT)
            report = read_until(job.stderr.fileno(), b"no communication since MPI_Init\n")
        pid = re.search(rb"rank 0 \(\S+, pid (\d+)\): running", report)[1].decode()
        assert b"collective 1 on MPI_COMM_WORLD, for rank 0\n" in report
        assert os.path.samefile(f"/proc/{pid}/exe", programs / "legal_waits")
        assert finish(job)[0] == 0


def test_time_spent_suspended_does_not_count_as_waiting(build, programs):
    command = [build / "bin/ructrun", "-n", 2, programs / "legal_waits", "wait_for_input"]
    with started(*command, env=environment() | {"RUCT_TIMEOUT": "3"}) as job:
        read_until(job.stdout.fileno(), b"\n")
        os.killpg(job.pid, signal.SIGSTOP)
        time.sleep(3)
        os.killpg(job.pid, signal.SIGCONT)
        time.sleep(0.2)
        assert finish(job) == (0, "", "")
