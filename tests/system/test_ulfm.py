"""ULFM's calls, and the flags with which ructrun lets a job go on after a death."""

import re

import foreign
import pytest
from conftest import ROOT
from foreign import succeed
from jobs import PATIENCE, read_until, started
from scenarios import OVER_TCP, SOURCES

LEAKS = f"LSAN_OPTIONS=print_suppressions=0:suppressions={ROOT}/tests/system/ucx.supp"
ULFM = ["--with-ft", "ulfm", "-x", LEAKS]
VICTIMS = {
    "agreements_fail_until_all_acknowledge": {0, 2},
    "a_revocation_frees_those_that_wait_for_the_living": {2, 3},
    "rank_0_dies_in_the_recovery": {0, 3},
    "wildcards_go_on_after_an_acknowledgement": {3},
    "both_groups_of_an_intercommunicator_shrink": {0},
    "a_rank_that_finalizes_is_not_waited_for": {1},
    "the_last_rank_finishes_alone": {0, 1, 2, 3},
    "groups_are_joined_after_the_world_is_revoked": {4},
    "a_spare_receive_outlasts_its_sender": {4},
    "a_first_send_hears_of_a_revocation": set(),
    "a_revocation_ends_buffered_and_partitioned_sends": set(),
    "a_sender_that_finalizes_is_not_waited_for": set(),
}
DEATH = r"ructrun: rank (\d) on \S+ (?:was killed|exited) .*; \d of \d ranks (?:is|are) left\n"

# What the other MPIs' headers lack.
PROTOTYPES = """
int MPIX_Comm_is_revoked(MPI_Comm, int *), MPIX_Comm_ack_failed(MPI_Comm, int, int *),
    MPIX_Comm_iagree(MPI_Comm, int *, MPI_Request *),
    MPIX_Comm_ishrink(MPI_Comm, MPI_Comm *, MPI_Request *);
"""


def assert_went_on(job, case):
    assert (job.returncode, job.stdout) == (0, "well\n" * (5 - len(VICTIMS[case]))), job.stderr
    assert re.sub(DEATH, "", job.stderr) == ""
    assert sorted(map(int, re.findall(DEATH, job.stderr))) == sorted(VICTIMS[case])


@pytest.mark.parametrize("case", VICTIMS)
def test_the_survivors_go_on(ructrun, programs, case):
    assert_went_on(ructrun(5, *ULFM, programs / "ulfm", case), case)


@pytest.mark.parametrize(
    ("case", "failures"),
    [("freed_sends_are_given_up", 4), ("a_freed_receive_outlasts_a_hopeless_one", 1)],
)
def test_survivors_give_up_the_freed_requests_that_cannot_end(ructrun, programs, case, failures):
    job = ructrun(5, *ULFM, programs / "ulfm", case)
    assert (job.returncode, job.stdout) == (0, "well\n" * 4), job.stderr
    assert 0 < job.stderr.count("an operation failed after MPI_Request_free") <= failures


@pytest.mark.parametrize(
    "case", ["wildcards_go_on_after_an_acknowledgement", "the_last_rank_finishes_alone"]
)
def test_the_survivors_go_on_across_hosts(run, build, programs, cluster, case):
    command = [build / "bin/ructrun", "--host", "n1:3,n2:2", *ULFM, programs / "ulfm", case]
    assert_went_on(run(cluster.on("head", *command)), case)


def test_the_survivors_go_on_without_a_whole_host(run, build, programs, cluster):
    """Rank 0 kills its agent, and with that itself and rank 1, which never gets to shrink."""
    steps = ["init", "agree", "0:kill-parent", "1:milliseconds=60000", "shrink", "finalize"]
    command = [build / "bin/ructrun", "--host", "n1:2,n2:2", *ULFM, programs / "steps", *steps]
    job = run(cluster.on("head", *command))
    assert (job.returncode, job.stdout) == (0, "2 left\n" * 2), job.stderr
    assert re.search(r"ructrun: .*n1.*; 2 of 4 ranks are left", job.stderr)


@pytest.mark.parametrize(("name", "abi"), [("openmpi5", "openmpi"), ("mpich5", "mpich")])
def test_the_survivors_go_on_in_another_abi(run, ructrun, build, unsanitized, name, abi, tmp_path):
    include = foreign.find(name).header.parent
    (tmp_path / "mpi-ext.h").touch()  # For MPICH, which has none.
    (tmp_path / "lacking.h").write_text(f"#include <mpi.h>\n{PROTOTYPES}")
    flags = [f"-I{include}", "-I.", f"-I{ROOT}/tests", "-include", "lacking.h"]
    succeed(run(["cc", *flags, "-c", SOURCES / "ulfm.c"], cwd=tmp_path))
    succeed(run([build / "bin/ructcc", f"--abi={abi}", "ulfm.o", "-pthread"], cwd=tmp_path))
    for case in list(VICTIMS)[:4]:
        assert_went_on(ructrun(5, *ULFM, tmp_path / "a.out", case), case)


@pytest.mark.parametrize("module", ["mpi", "mpi_f08", "openmpi5"])
def test_a_fortran_program_goes_on(run, ructrun, build, unsanitized, module, tmp_path):
    foreign.need("gfortran")
    include, abi = build / "include", "standard"
    if module == "openmpi5":
        include, abi = foreign.find(module).header.parent, "openmpi"
    flags = [f"-I{include}", "-w", *(["-DF08"] if module == "mpi_f08" else [])]
    succeed(run(["gfortran", *flags, "-c", SOURCES / "fortran/ulfm.F90"], cwd=tmp_path))
    succeed(run([build / "bin/ructfort", f"--abi={abi}", "ulfm.o"], cwd=tmp_path))
    assert succeed(ructrun(3, *ULFM, tmp_path / "a.out")) == "well\n" * 2


def test_the_example_loses_two_ranks_and_learns_its_model(ructrun, build):
    job = ructrun(5, *ULFM, build / "examples/train_ulfm", 3, 10, 0, 25)
    assert succeed(job).startswith("Right: the 3 ranks that are left")


def lines_of(job):
    return sorted(succeed(job).splitlines())


def expected_among_the_living():
    """What the three ranks of ulfm_living say."""
    lines = []
    for rank in range(3):
        remote = [0] if rank > 0 else [1, 2]
        flags = [~7, 0, -1, ~sum(1 << r for r in remote), int(1 not in remote), -1]
        lines += [f"{rank}: agreed on {flag}" for flag in flags]
        lines += [f"{rank}: summed {total}" for total in (3, 3, 3, sum(remote))]
    return sorted(lines)


@pytest.mark.parametrize("flags", [[], ["--grace", 60], ULFM], ids=["plain", "grace", "ulfm"])
def test_the_calls_work_where_nobody_dies(ructrun, programs, flags):
    job = ructrun(3, *flags, programs / "ulfm_living")
    assert (lines_of(job), job.stderr) == (expected_among_the_living(), "")


def test_the_calls_work_with_no_launcher(run, programs):
    assert "0: summed 0" in lines_of(run([programs / "ulfm_living"]))


@pytest.mark.parametrize("env", [{}, OVER_TCP], ids=["shm", "tcp"])
def test_the_calls_work_under_a_launcher_without_a_tracker(run, programs, env):
    mpiexec = foreign.conda("mpich5") / "bin/mpiexec"
    env = env | dict([LEAKS.split("=", 1)])
    job = run([mpiexec, "-n", 3, programs / "ulfm_living"], env=env)
    assert lines_of(job) == expected_among_the_living()


@pytest.mark.parametrize(
    ("flag", "death"),
    [
        ("--with-ft=mpi", "exit=0"),
        ("--enable-recovery", "abort-self=7"),
        ("-disable-auto-cleanup", "exit=3"),
    ],
)
def test_any_end_without_finalize_is_reported_and_outlived(ructrun, programs, flag, death):
    job = ructrun(3, flag, programs / "steps", "init", f"1:{death}", "shrink", "finalize")
    assert (job.returncode, job.stdout) == (0, "2 left\n" * 2), job.stderr
    assert re.findall(DEATH, job.stderr) == ["1"]


@pytest.mark.parametrize(
    ("flags", "steps", "status", "message"),
    [
        ([], "init 1:exit=3 shrink finalize 0:exit=5", 5, "rank 0 on .* exited with status 5"),
        ([], "init 1:exit=3 shrink exit=3", 3, "no rank has survived"),
        ([], "init agree 1:abort=7 milliseconds=60000", 7, "rank 1 on .*: MPI_Abort .*"),
        ([], "init 1:exit=3 barrier", 101, r"rank . on .* has died \(MPIX_ERR_PROC_FAILED\)"),
        ([], "1:exit=3 init", 3, "rank 1 on .* exited with status 3"),
        (["--grace", 1], "init 1:exit=3 milliseconds=60000", 3, "the time that --grace gave .*"),
        (["--with-ft", "no"], "init 1:exit=3 shrink", 3, "rank 1 on .* exited with status 3"),
    ],
)
def test_the_job_can_still_fail(ructrun, programs, flags, steps, status, message):
    job = ructrun(3, *ULFM, *flags, programs / "steps", *steps.split(), timeout=PATIENCE)
    assert job.returncode == status, job.stderr
    assert re.search(f"^ructrun: {message}$", job.stderr, re.M), job.stderr


def test_under_grace_alone_the_calls_work_and_the_old_class_stays(ructrun, programs):
    steps = ["init", "return", "1:exit=3", "lost", "shrink", "finalize"]
    job = ructrun(3, "--grace", 60, programs / "steps", *steps)
    assert (job.returncode, job.stdout) == (3, "2 left\n" * 2), job.stderr


def test_a_signal_ends_a_job_that_has_gone_on(build, programs):
    steps = ["init", "1:exit=3", "shrink", "milliseconds=60000"]
    with started(build / "bin/ructrun", "-n", 2, *ULFM, programs / "steps", *steps) as job:
        read_until(job.stdout.fileno(), b"1 left\n")
        job.terminate()
        assert job.wait(PATIENCE) == 128 + 15


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ("0:agree 1:shrink", "in agreement 1 on MPI_COMM_WORLD, some shrink it and others do not"),
        ("0:shrink", "rank 1 of MPI_COMM_WORLD has called MPI_Finalize instead"),
    ],
)
def test_ranks_that_do_not_make_the_same_call_are_told(ructrun, programs, steps, message):
    job = ructrun(2, programs / "steps", "init", *steps.split(), "finalize")
    assert job.returncode != 0 and message in job.stderr


def test_a_rank_with_much_unread_news_can_still_revoke(ructrun, programs, unsanitized):
    succeed(ructrun(2, programs / "ulfm_flood"))


def test_a_stalled_agreement_is_reported(ructrun, programs, unsanitized):
    steps = ["init", "0:agree", "milliseconds=60000"]
    job = ructrun(2, programs / "steps", *steps, env={"RUCT_TIMEOUT": "1"})
    assert "MPIX_Comm_agree" in job.stderr
    assert "for the other ranks of MPI_COMM_WORLD to agree" in job.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--with-ft", "maybe", "true"], '--with-ft takes ulfm or no, not "maybe"'),
        (["--enable-recovery", "--tracker-only"], "needs ranks that ructrun starts"),
    ],
)
def test_a_bad_use_of_the_flags_is_refused(ructrun, flags, message):
    job = ructrun(2, *flags)
    assert job.returncode == 2 and message in job.stderr
