"""The backend for PyTorch, under each launcher. A job's cases are in the programs beside this."""

import re
from pathlib import Path

import pytest
from starts import column, workers

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
PATIENCE = 240  # Importing PyTorch alone takes seconds.


@pytest.fixture
def python(pytorch):
    return pytorch / "bin/python"


@pytest.fixture
def torchrun(python):
    return [python, "-m", "torch.distributed.run"]


@pytest.fixture
def job(run, pytorch, python):
    def launch(ranks, program, *arguments, **options):
        command = [pytorch / "bin/ructrun", "-n", ranks, python, HERE / program, *arguments]
        return run(command, timeout=PATIENCE, **options)

    return launch


def check_cases(job, *programs):
    """Rank 0 prints the name of each case that every rank has passed."""
    assert job.returncode == 0, job.stderr
    text = "".join((HERE / program).read_text() for program in programs)
    assert job.stdout.split() == re.findall(r"^def (case_\w+)", text, re.M)


def test_operations_and_trained_weights_are_those_of_gloo(job):
    """Gloo starts through ructrun's env:// too."""
    check_cases(job(3, "cases.py", "operations", "training"), "operations.py", "training.py")


def test_device_memory_and_streams_on_stand_ins(job, build):
    driver = build / "tests/cuda_sim"
    if not (driver / "libcuda.so.1").exists():
        pytest.skip("the build tree has no simulated driver")
    check_cases(job(2, "cases.py", "devices", env={"LD_LIBRARY_PATH": str(driver)}), "devices.py")


def test_the_example_trains_under_torchrun(run, torchrun):
    command = [*torchrun, "--standalone", "--nproc-per-node=2", ROOT / "examples/ddp.py"]
    job = run(command, timeout=PATIENCE)
    losses = [float(loss) for loss in re.findall(r"on 2 ranks: loss (\S+)", job.stdout)]
    assert job.returncode == 0 and losses[-1] < losses[0] / 20, job.stderr


@pytest.mark.parametrize("mpi", ["none", "pmi2"])
def test_srun_needs_no_set_up(run, slurm, python, mpi):
    srun = ["srun", f"--mpi={mpi}", "-N2", "--ntasks-per-node=1", "--kill-on-bad-exit"]
    job = run(slurm.on("head", *srun, python, HERE / "starting.py", "sum"), timeout=PATIENCE)
    assert sorted(job.stdout.splitlines()) == ["0 0/1 2", "1 0/1 2"], job.stderr


def test_ranks_that_pytorch_spawns_meet_through_its_store(job, tmp_path):
    """They pass over their parent's launcher. The last of the three jobs fails."""
    ended = job(1, "starting.py", "spawn", tmp_path)
    assert (ended.returncode, ended.stdout) == (1, "tcp 2\nfile 2\nfile 2\n"), ended.stderr
    assert "ProcessRaisedException" in ended.stderr and "ValueError: bad batch" in ended.stderr


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("raise", "ValueError: bad batch"),
        ("sleep", "all_reduce has passed its group's time-out"),
        ("exit", "since rank 0 has called MPI_Finalize"),
    ],
)
def test_one_ranks_fault_ends_the_job_and_loses_no_line(job, fault, cause):
    ended = job(2, "starting.py", fault)
    assert ended.returncode == 1 and cause in ended.stderr
    assert sorted(ended.stdout.splitlines()) == ["last words of 0", "last words of 1"]


def test_c_programs_join_torchrun_on_two_hosts_after_a_restart(
    cluster, torchrun, programs, tmp_path
):
    """The first rank 0 is killed in MPI_Init, once it has a tracker, whose address so stays in the
    store. The other host's agent does not count that as a restart."""
    script = """
        if [ ! -e killed ]; then
            [ $RANK = 0 ] || exec sleep 600
            "$0" & until [ "$(ls /proc/$!/task | wc -l)" -gt 1 ]; do sleep 0.05; done
            sleep 0.3; kill -9 $!; sleep 0.1; : >killed; exit 1
        fi
        exec "$0"
    """
    flags = ["--nnodes=2", "--nproc-per-node=2", "--max-restarts=2", "--monitor-interval=0.1"]
    flags += ["--rdzv-backend=c10d", "--rdzv-endpoint=n1:7900", "--rdzv-id=job", "--no-python"]
    with workers(cluster) as start:
        command = ["env", "-C", tmp_path, *torchrun, *flags, "sh", "-c", script, programs / "start"]
        agents = [start(host, *command) for host in ("n1", "n2")]
        results = [agent.communicate(timeout=PATIENCE) for agent in agents]
        assert [agent.returncode for agent in agents] == [0, 0], results
    assert column("".join(stdout.decode() for stdout, _ in results), "leader") == "0 0 2 2"


def test_the_inner_of_two_launchers_counts(run, pytorch, torchrun, programs):
    """Under ructrun, torchrun's workers form a job, and then each starts one of ructrun's."""
    ructrun = pytorch / "bin/ructrun"
    script = f'"$@" && {ructrun} -n 3 "$@"'
    inner = ["sh", "-c", script, "sh", programs / "steps", "init", "hello", "finalize"]
    flags = ["--standalone", "--nproc-per-node=2", "--no-python"]
    job = run([ructrun, "-n", 1, *torchrun, *flags, *inner], timeout=PATIENCE)
    expected = ["0 of 2", "1 of 2"] + ["0 of 3", "1 of 3", "2 of 3"] * 2
    assert sorted(job.stdout.splitlines()) == sorted(expected), job.stderr
