"""gpu-direct: collectives among one host's GPUs. test_gpu.py has what it shares with the ring."""

import re

import pytest
from gpus import ILLEGAL_ADDRESS, MAP_FAILED, OUT_OF_MEMORY, UNSUPPORTED_PTX_VERSION, algorithms

COLLECTIVES = 14


def direct_calls(job):
    """How many calls took gpu-direct, for each collective that ever did."""
    return [int(calls) for calls in re.findall(r"MPI_\w+ +gpu-direct +(\d+) ", job.stderr)]


@pytest.mark.parametrize(
    ("ranks", "elements"),
    [
        (2, [1, 2_200_000]),  # Three pieces.
        (3, [200_000, 2_200_000]),  # Slices, in one piece and in several.
        (8, [9, 60_000]),
        (35, [12_000]),  # A round no longer fits one launch.
    ],
)
def test_every_collective_gives_the_hosts_bits_and_stays_on_the_device(gpu, ranks, elements):
    if gpu.real and ranks > 8:
        pytest.skip("so many contexts may not fit a real GPU")
    job = gpu.run(ranks, "direct", "sizes", *elements)
    assert direct_calls(job) == [len(elements)] * COLLECTIVES, job.stderr


def test_any_root_alignment_and_form_of_a_call_stays_on_the_device(gpu):
    assert direct_calls(gpu.run(3, "direct", "traits")) == [8] * COLLECTIVES


@pytest.mark.parametrize(("ranks", "elements"), [(2, 1_100_000), (3, 250_000)])
def test_data_with_gaps_stays_on_the_device(gpu, ranks, elements):
    assert direct_calls(gpu.run(ranks, "direct", "layouts", elements)) == [4] * COLLECTIVES


def test_one_rank_with_host_buffers_takes_all_to_the_hosts_algorithms(gpu):
    # In the last four, rank 2 has no data, and so cannot have it on the host.
    assert sorted(direct_calls(gpu.run(3, "direct", "mixed"))) == [1] * (COLLECTIVES - 4) + [2] * 4


def test_a_block_that_does_not_fit_is_named(gpu):
    job = gpu.start(2, "direct", "overflow")
    assert job.returncode != 0 and "rank 0 sends more than the 32 bytes" in job.stderr, job.stderr


def test_a_rank_that_never_starts_cuda_may_join_ranks_with_device_buffers(gpu):
    on_host = [":", "-n", 1, gpu.programs / "property", 61, 80, "host", "host"]
    job = gpu.run(2, "property", 61, 80, "device", "device", *on_host)
    assert (job.stdout, algorithms(job)) == ("80 cases agree\n", {"host"})


@pytest.mark.parametrize(
    ("ranks", "memory", "env"),
    [
        (6, "device", {"RUCT_REPRODUCIBLE": "1"}),
        (3, "managed", {"RUCT_ALLREDUCE": "gpu-direct"}),
        (3, "vmm", {}),
    ],
)
def test_random_calls_have_the_bits_of_a_serial_loop(gpu, ranks, memory, env):
    job = gpu.run(ranks, "property", 90 + ranks, 50, memory, memory, "serial", env=env)
    assert job.stdout == "50 cases agree\n" and "gpu-direct" in algorithms(job)


def test_an_allreduce_on_eight_gpus_needs_few_hand_overs_and_driver_calls(simulated):
    job = simulated.run(8, "direct", "costs", env={"CUDA_SIM_DEVICES": "8"})
    short, long = (
        [int(count) for count in re.findall(r"\d+", line.partition(":")[2])]
        for line in job.stdout.splitlines()
    )
    hand_overs, calls, waits = short
    assert hand_overs <= 2 and calls <= 12 and waits <= 2, job.stdout
    hand_overs, calls, waits = long
    assert hand_overs <= 3 and calls <= 25 and waits <= 2, job.stdout


@pytest.mark.parametrize(
    ("symbol", "error", "warnings"),
    [
        ("cuMemAlloc_v2", OUT_OF_MEMORY, 0),
        ("cuIpcOpenMemHandle_v2", MAP_FAILED, 0),
        ("cuModuleLoadData", UNSUPPORTED_PTX_VERSION, 1),
    ],
)
def test_all_ranks_stage_a_call_if_one_cannot_set_up(simulated, symbol, error, warnings):
    job = simulated.start(3, "direct", "failure", symbol, error, 0)
    assert (job.returncode, job.stdout) == (0, "done\n" * 3), job.stderr
    assert re.search(r"MPI_Bcast +shm +[23] ", job.stderr), job.stderr
    warning = "rank 1 .* cannot use gpu-direct, so MPI_Bcast .*UNSUPPORTED_PTX_VERSION"
    assert len(re.findall(warning, job.stderr)) == warnings


def test_a_failure_between_pieces_reaches_even_the_root_of_a_bcast(simulated):
    job = simulated.run(3, "direct", "failure", "cuLaunchKernel", ILLEGAL_ADDRESS, 1)
    assert len(re.findall("GPU of rank 1 failed.*CUDA_ERROR_ILLEGAL_ADDRESS", job.stdout)) == 3


@pytest.mark.parametrize(
    ("situation", "env", "expected"),
    [
        ("repeated", {"CUDA_SIM_LINKS": "nvlink"}, "gpu-direct"),
        ("repeated", {"CUDA_SIM_LINKS": "pcie"}, "gpu-ring:ipc+staged"),
        ("repeated", {"CUDA_SIM_LINKS": "pcie", "CUDA_VISIBLE_DEVICES": "2,3"}, "gpu-direct"),
        ("repeated", {"CUDA_SIM_LINKS": "pcie", "RUCT_ALLREDUCE": "gpu-direct"}, "gpu-direct"),
        ("small", {"CUDA_SIM_LINKS": "pcie"}, "gpu-direct"),
    ],
)
def test_a_long_allreduce_does_not_write_across_a_host_bridge(simulated, situation, env, expected):
    assert algorithms(simulated.run(4, "situations", situation, env=env)) == {expected}
