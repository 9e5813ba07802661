"""Jobs under other launchers: Slurm's srun, MPICH's mpiexec and Open MPI's mpirun."""

import shutil
import sys

import peers
import pytest
from starts import column

# libpmix does not free all that it allocates.
ENVIRONMENT = {"ASAN_OPTIONS": "detect_leaks=0"}


def conda_mpiexec(name):
    try:
        return peers.conda_prefix(name) / "bin/mpiexec"
    except peers.Unavailable as reason:
        pytest.skip(str(reason))


def command_of(launcher):
    """The words that start three ranks: two on n1, and one on n2."""
    if launcher.startswith("srun-"):
        return ["srun", "-N2", "-n3", "-w", "n1,n2", f"--mpi={launcher[5:]}"]
    if launcher == "mpich5":
        return [conda_mpiexec(launcher), "-launcher", "ssh", "-hosts", "n1:2,n2:1", "-n", 3]
    mpirun = conda_mpiexec(launcher) if launcher == "openmpi5" else shutil.which("mpirun.openmpi")
    if mpirun is None:
        pytest.skip("Open MPI's mpirun is in the package openmpi-bin")
    ranks = ["--host", "n1:2,n2:1", "-n", 3, "--bind-to", "none", "-x", "ASAN_OPTIONS"]
    return [mpirun, "--allow-run-as-root", "--mca", "odls_base_sigkill_timeout", 0, *ranks]


@pytest.fixture(params=["srun-pmi2", "srun-pmix", "mpich5", "openmpi4", "openmpi5"])
def launcher(request):
    return request.param


@pytest.fixture
def launch(run, slurm, launcher):
    def launch(*command):
        return run(slurm.on("head", *command_of(launcher), *command), env=ENVIRONMENT)

    return launch


def only(*launchers):
    return pytest.mark.parametrize("launcher", launchers)


def test_a_job_runs_across_hosts(launch, programs):
    job = launch(programs / "start")
    assert job.returncode == 0, job.stderr
    assert "ructmpi" not in job.stderr
    assert column(job.stdout, "name") == "n1 n1 n2"
    assert column(job.stdout, "leader") == "0 0 2"


def test_a_fence_waits_for_all_and_long_values_can_be_got_during_one(launch, build):
    job = launch(build / "tests/unit/bootstrap.bootstrap", "--rank")
    assert job.returncode == 0, job.stderr


def test_a_ranks_child_is_a_job_of_one_rank(launch, programs):
    steps = programs / "steps"
    child = f"system={steps} init hello finalize && setsid -w {steps} init hello finalize"
    job = launch(steps, "init", f"1:{child}", "hello", "finalize", f"2:{child}")
    assert job.returncode == 0, job.stderr
    assert sorted(job.stdout.splitlines()) == ["0 of 1"] * 4 + ["0 of 3", "1 of 3", "2 of 3"]


def test_an_abort_is_shown_and_ends_the_job(launch, launcher, programs):
    # Past the first barrier no rank is fetching an address, which would jam Open MPI 5's daemon.
    job = launch(programs / "steps", "init", "barrier", "2:abort=42", "barrier", "finalize")
    assert "rank 2 on n2: MPI_Abort was called with code 42" in job.stderr
    # Slurm kills the step, and srun reports that signal in preference to any code.
    assert job.returncode in ([42, 137] if launcher.startswith("srun") else [42])


@only("srun-pmi2", "srun-pmix", "mpich5")
def test_a_fault_before_a_rank_has_joined_ends_the_job(launch, programs):
    spoil = '[ "$(hostname)" = n1 ] || export RUCT_SHM=maybe; exec "$0"'
    job = launch("sh", "-c", spoil, programs / "start")
    assert job.returncode != 0
    assert 'rank 2 on n2: MPI_Init: RUCT_SHM is "maybe"' in job.stderr


@only("srun-pmi2")
def test_a_rank_that_omits_finalize_does_not_leave_the_others_waiting(launch, programs):
    job = launch(
        "sh",
        "-c",
        '[ $PMI_RANK = 2 ] || set -- "$@" barrier; exec "$@"',
        "-",
        programs / "steps",
        "init",
    )
    assert job.returncode != 0
    assert "rank 2 on n2: it exited without calling MPI_Finalize" in job.stderr


@only("srun-none")
def test_plain_srun_is_refused_with_the_cure(launch, programs):
    job = launch(programs / "start")
    assert job.returncode != 0 and job.stdout == ""
    assert "give srun --mpi=pmi2 or --mpi=pmix" in job.stderr


@only("srun-pmi2")
def test_a_wrapper_that_closes_the_pmi_socket_is_refused(launch, programs):
    wrapper = "import subprocess, sys; sys.exit(subprocess.call(sys.argv[1:]))"
    job = launch(sys.executable, "-c", wrapper, programs / "start")
    assert job.returncode != 0 and job.stdout == ""
    assert "let any wrapper pass on the descriptor PMI_FD" in job.stderr


def test_pmix_variables_without_a_server_are_refused(run, cluster, programs):
    job = run(cluster.on("n1", "env", "PMIX_NAMESPACE=gone", "PMIX_RANK=1", programs / "start"))
    assert job.returncode != 0 and job.stdout == ""
    assert "ructrun or srun --mpi=pmi2" in job.stderr


@only("srun-pmi2")
def test_a_missing_rank_times_the_start_out(launch, programs):
    script = '[ $PMI_RANK = 2 ] || RUCT_START_TIMEOUT=1 exec "$0"'
    job = launch("sh", "-c", script, programs / "start")
    assert job.returncode != 0
    assert "start-up timed out" in job.stderr


@only("mpich5")
def test_each_program_knows_its_number(launch, programs):
    job = launch(programs / "start", ":", "-n", 1, programs / "start")
    assert column(job.stdout, "appnum") == "0 0 0 1"


@only("openmpi5")
def test_open_mpis_flag_sets_the_initial_error_handler(launch, programs):
    job = launch("--initial-errhandler", "return", programs / "start")
    assert column(job.stdout, "returns") == "1 1 1"


@only("srun-pmi2")
@pytest.mark.parametrize(
    ("container", "leaders"),
    [("unshare --uts sh -c 'hostname box; exec $0'", "0 0 2"), ("unshare --ipc", "0 1 2")],
)
def test_namespaces_decide_what_a_host_is_and_names_do_not(launch, programs, container, leaders):
    script = f'[ $PMI_RANK = 1 ] && exec {container} "$0"; exec "$0"'
    job = launch("sh", "-c", script, programs / "start")
    assert job.returncode == 0, job.stderr
    assert column(job.stdout, "leader") == leaders
