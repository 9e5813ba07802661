"""MPI beside what else a program does with CUDA: choosing a GPU, and capturing graphs."""

import os

import pytest
from gpus import algorithms
from test_launcher_gpus import describe_host


def gpus_of_ranks(job):
    """For each rank, the buses of device 0 and of device rank % count."""
    rows = sorted(line.split() for line in job.stdout.splitlines())
    return [(first[5:7], by_rank[5:7]) for _, first, by_rank in rows]


def test_with_gpus_per_rank_either_habit_gives_a_rank_its_own_gpu(simulated, tmp_path):
    (tmp_path / "host.xml").write_text(describe_host())
    env = simulated.environment() | {"HWLOC_XMLFILE": str(tmp_path / "host.xml")}
    program = [simulated.programs / "coexist", "choose_gpu"]
    job = simulated.ructrun(4, "--gpus-per-rank", 1, *program, env=env)
    assert gpus_of_ranks(job) == [(f"A{rank}", f"A{rank}") for rank in range(4)], job.stderr
    assert algorithms(job) == {"gpu-direct"}


@pytest.mark.parametrize(
    ("env", "on_simulator"),
    [
        ({}, "gpu-direct"),
        ({"RUCT_ALLREDUCE": "gpu-ring"}, "gpu-ring:ipc"),
        ({"CUDA_SIM_PEERS": ""}, "gpu-ring:staged"),
    ],
)
def test_hiding_the_peers_gpu_costs_no_link(gpu, env, on_simulator):
    """--gpus-per-rank rests on this, which only a real driver can confirm."""
    visible = gpu.run(2, "coexist", "choose_gpu", env=env)
    if len({line.split()[2] for line in visible.stdout.splitlines()}) < 2:
        pytest.skip("needs two GPUs")
    first, second, *_ = os.environ.get("CUDA_VISIBLE_DEVICES", "0,1").split(",")
    peer = ["env", f"CUDA_VISIBLE_DEVICES={second}", gpu.programs / "coexist", "choose_gpu"]
    env = env | {"CUDA_VISIBLE_DEVICES": first}
    hidden = gpu.run(1, "coexist", "choose_gpu", ":", "-n", 1, *peer, env=env)
    assert algorithms(hidden) == algorithms(visible)
    assert gpu.real or algorithms(hidden) == {on_simulator}


@pytest.mark.parametrize("link", ["ipc", "staged"])
def test_calls_leave_another_threads_graph_capture_intact(any_gpu, link):
    any_gpu.run(2, "coexist", "capture", link=link)


def test_gpus_may_be_hidden_after_mpi_init(simulated):
    job = simulated.run(2, "coexist", "hide_gpus_and_choose")
    assert gpus_of_ranks(job) == [("A0", "A0"), ("A1", "A1")]


@pytest.mark.parametrize("case", ["hide_gpus", "hide_gpus_and_choose"])
def test_hiding_gpus_after_ucx_has_initialised_cuda_is_reported(simulated, case):
    job = simulated.start(2, "coexist", case, link="ucx")
    assert job.returncode == 0, job.stderr
    assert job.stderr.count("set CUDA_VISIBLE_DEVICES after MPI_Init") == 2, job.stderr
