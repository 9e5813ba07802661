"""ructrun inside an allocation of a real Slurm."""

import pytest
from test_cluster_ssh import lines, script
from test_launcher_gpus import describe_host


@pytest.fixture
def allocated(run, build, slurm):
    """allocated("-N2", program, ...) runs ructrun under salloc, on head."""

    def launch(request, *words, **options):
        command = ["salloc", "--quiet", *request.split(), build / "bin/ructrun", *words]
        return run(slurm.on("head", *command), **options)

    return launch


def test_hosts_and_slots_come_from_slurm_and_agents_start_through_srun(allocated):
    show = "echo $PMI_RANK $(hostname) step $SLURM_STEP_ID ${SSH_CLIENT:-no ssh} $MINE"
    env = {"MINE": "mine", "SSH_CLIENT": ""}
    assert lines(allocated("-N2 -n10", "sh", "-c", show, env=env)) == [
        f"{rank} {'n1' if rank < 8 else 'n2'} step 0 no ssh mine" for rank in range(10)
    ]


def test_some_of_the_nodes_may_be_picked_in_any_order_and_letter_case(allocated):
    job = allocated("-N3", "--host", "N3,n1", "sh", "-c", "echo $PMI_RANK $(hostname)")
    assert lines(job) == ["0 n3", "1 n1"]


def test_a_batch_script_runs_an_mpi_job_twice(run, build, programs, slurm, tmp_path):
    job = f"'{build}/bin/ructrun' '{programs}/steps' init barrier hello finalize\n"
    batch = script(tmp_path / "job", f"set -e\n{job}{job}touch done")
    wait = 'until [ -e done ] || [ -z "$(squeue -h)" ]; do sleep 0.05; done'
    command = f"sbatch -Q -N2 --ntasks-per-node=2 -o out {batch}; {wait}; cat out"
    job = run(slurm.on("head", "sh", "-c", command, cwd=tmp_path))
    assert lines(job) == sorted([f"{rank} of 4" for rank in range(4)] * 2)


def test_cpus_per_task_give_each_rank_its_cores(allocated):
    machine = {"HWLOC_SYNTHETIC": "core:8 pu:1"}
    words = ["--report-bindings", "printenv", "SLURM_CPUS_PER_TASK"]
    job = allocated("-N2 --ntasks-per-node=2 -c3", *words, env=machine)
    assert job.stdout == "3\n" * 4
    assert [line.split()[9] for line in job.stderr.splitlines()] == ["0-2", "3-5"] * 2


GPUS = ["sh", "-c", "echo $(hostname):$CUDA_VISIBLE_DEVICES"]


@pytest.fixture
def gpu_nodes(tmp_path):
    (tmp_path / "host.xml").write_text(describe_host())
    return {"HWLOC_XMLFILE": str(tmp_path / "host.xml")}


@pytest.mark.parametrize(
    "request_, words, expected",
    [
        ("-N2 -n6 --gpus-per-task=1", "", "n1:0 n1:1 n1:2 n1:3 n2:0 n2:1"),
        ("-N3 --ntasks-per-node=2 --gpus-per-task=2", "-H n2:2", "n2:0,1 n2:2,3"),
        ("-N2 --gpus=8", "", "n1:0,1,2,3 n2:0,1,2,3"),
        ("-N2 --gpus=8", "-n 1", "n1:0,1,2,3"),
        ("-N2 --gpus-per-node=2", "", "n1:0,1 n2:0,1"),
        ("-N2 -n8 --ntasks-per-gpu=1", "-N 1", "n1:0,1,2,3 n2:0,1,2,3"),
    ],
)
def test_ranks_get_the_gpus_that_were_allocated(allocated, gpu_nodes, request_, words, expected):
    assert lines(allocated(request_, *words.split(), *GPUS, env=gpu_nodes)) == expected.split()


def test_gpus_per_task_hold_with_the_variable_of_slurm_23_11(run, build, slurm, gpu_nodes):
    request = ["salloc", "--quiet", "-N2", "--ntasks-per-node=2", "--gpus-per-task=1"]
    newer = ["env", "-u", "SLURM_GPUS_PER_TASK", "SLURM_TRES_PER_TASK=cpu=1,gres/gpu=1"]
    job = run(slurm.on("head", *request, *newer, build / "bin/ructrun", *GPUS), env=gpu_nodes)
    assert lines(job) == ["n1:0", "n1:1", "n2:0", "n2:1"]


def test_a_failure_gives_its_one_message_and_status(allocated, programs):
    steps = [programs / "steps", "init", "2:exit=5", "barrier"]
    job = allocated("-N3", *steps)
    assert (job.returncode, job.stderr) == (5, "ructrun: rank 2 on n3 exited with status 5\n")


def test_a_node_without_ructrun_is_named_in_sruns_words(run, build, slurm):
    """Each host has its own /dev/shm."""
    for host in ("head", "n1"):
        slurm.shell(host, f"cp '{build}/bin/ructrun' /dev/shm/ructrun")
    job = run(slurm.on("head", "salloc", "--quiet", "-N2", "/dev/shm/ructrun", "true"))
    assert job.returncode == 1
    assert "cannot start an agent on n2: " in job.stderr and "No such file" in job.stderr
