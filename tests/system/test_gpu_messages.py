"""Messages of device data: which way they go, and how they wait for the program's kernels."""

import signal

import pytest

OUT_OF_MEMORY = 2
MAP_FAILED = 205
UNSUPPORTED_PTX_VERSION = 222
ILLEGAL_ADDRESS = 700


def check(gpu, ranks, *arguments, link="ipc", cwd=None, **env):
    env = gpu.environment(link) | {"RUCT_STATS": "0"} | env
    program = gpu.programs / "device_messages"
    job = gpu.ructrun(ranks, program, *arguments, env=env, cwd=cwd, timeout=120)
    assert (job.returncode, job.stdout, job.stderr) == (0, "right\n" * ranks, "")


def test_no_kind_of_message_touches_host_memory(gpu):
    check(gpu, 3, "direct", "all")


def test_nor_does_one_to_the_rank_itself(gpu):
    check(gpu, 1, "direct", "a_few")


@pytest.mark.parametrize("env", [{"CUDA_VISIBLE_DEVICES": "0"}, {"RUCT_SHM": "0"}], ids=str)
def test_nor_does_one_on_a_shared_gpu_or_without_shared_memory(gpu, env):
    check(gpu, 2, "direct", "a_few", **env)


def test_messages_are_staged_on_request(any_gpu):
    check(any_gpu, 2, "staged", "a_few", link="staged")


def test_messages_are_staged_between_gpus_without_peer_access(simulated):
    check(simulated, 2, "staged", "a_few", CUDA_SIM_PEERS="")


@pytest.mark.parametrize(
    ("symbol", "error"),
    [
        ("cuIpcGetMemHandle", MAP_FAILED),
        ("cuIpcOpenMemHandle_v2", MAP_FAILED),
        ("cuModuleLoadData", UNSUPPORTED_PTX_VERSION),
        ("cuEventCreate", OUT_OF_MEMORY),
    ],
)
def test_messages_arrive_if_one_rank_cannot_set_up(simulated, symbol, error):
    check(simulated, 3, "staged", "failing", symbol, error)


def test_a_failed_pack_ends_the_job_with_its_cause(simulated):
    job = simulated.start(2, "device_messages", "staged", "failing", "kernel", ILLEGAL_ADDRESS)
    assert job.returncode != 0 and "CUDA_ERROR_ILLEGAL_ADDRESS" in job.stderr, job.stderr


def test_a_first_short_send_returns_while_its_receiver_is_away(gpu, tmp_path):
    check(gpu, 2, "staged", "receiver_is_away", cwd=tmp_path)


def test_the_helper_thread_moves_device_messages(gpu, tmp_path):
    check(gpu, 2, "staged", "sender_is_away", cwd=tmp_path)


def test_messages_survive_device_resets(simulated):
    check(simulated, 2, "direct", "resets")


@pytest.mark.parametrize(("ranks", "case"), [(2, "destroyed_context"), (1, "destroyed_pool")])
def test_new_memory_at_a_pools_old_address_is_not_taken_for_the_pool(simulated, ranks, case):
    check(simulated, ranks, "direct", case)


@pytest.mark.parametrize("link", ["ipc", "staged", "ucx"])
@pytest.mark.parametrize("held", [0b01, 0b11])
def test_nonblocking_calls_wait_for_kernels_while_mpi_goes_on(simulated, link, held):
    check(simulated, 2, "staged", "busy_stream", held, link=link)


def test_a_call_does_not_wait_for_later_kernels(simulated):
    check(simulated, 2, "staged", "ignored_stream", "after")


def test_without_gpu_sync_a_call_waits_for_no_kernel(simulated):
    check(simulated, 2, "staged", "ignored_stream", "before", RUCT_GPU_SYNC="0")


@pytest.mark.parametrize("call", ["MPI_Send", "MPI_Allreduce"])
def test_a_stall_report_names_the_default_stream(simulated, call):
    job = simulated.start(
        2, "device_messages", "staged", "stalled", call, env={"RUCT_TIMEOUT": "1"}
    )
    assert job.returncode != 0 and call in job.stderr, job.stderr
    assert "for the program's own work on the GPU's default stream" in job.stderr, job.stderr


def test_with_grace_the_pool_outlives_a_receiver(simulated):
    program = [simulated.programs / "device_messages", "direct", "death"]
    env = simulated.environment() | {"RUCT_PROGRESS": "off"}
    job = simulated.ructrun(3, "--grace", 30, *program, env=env)
    assert (job.returncode, job.stdout) == (128 + signal.SIGKILL, "right\n" * 2), job.stderr
