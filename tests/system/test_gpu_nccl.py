"""RUCT_ALLREDUCE=nccl, on the stand-in for NCCL, or with --real-gpu on the real one."""

import re
import signal

import pytest
from gpus import algorithms

RIGHT = sorted(f"{call} right" for call in range(3) for _ in range(3))


def calls_by_nccl(job):
    row = re.search(r"MPI_Allreduce +nccl +(\d+) ", job.stderr)
    return int(row[1]) if row else 0


@pytest.fixture(scope="module")
def nccl(gpu, build, tmp_path_factory):
    """The environment that selects NCCL."""
    if gpu.real:
        # From 2.30, this lets NCCL run where there are fewer GPUs than ranks.
        env = {"RUCT_ALLREDUCE": "nccl", "NCCL_MULTI_RANK_GPU_ENABLE": "1"}
        job = gpu.start(2, "nccl_cases", "repeat", env=env)
        if job.returncode == 0 and (reason := re.search("cannot use NCCL.*", job.stderr)):
            pytest.skip(reason[0])
        return env
    folder = build / "tests/cuda_sim/nccl"
    if not (folder / "libnccl.so.2").exists():
        pytest.skip("the stand-in for NCCL was not built: it needs nccl.h")
    path = f"{folder}:{gpu.environment()['LD_LIBRARY_PATH']}"
    meeting_place = str(tmp_path_factory.mktemp("nccl"))
    return {"RUCT_ALLREDUCE": "nccl", "LD_LIBRARY_PATH": path, "TMPDIR": meeting_place}


def with_odd_rank(gpu, env, setting, case, *, odd=1, flags=()):
    """A job of three ranks, of which one has an extra variable."""
    words = []
    for rank in range(3):
        prefix = ["env", setting] if rank == odd else []
        words += [":", "-n", 1, *prefix, gpu.programs / "nccl_cases", case]
    return gpu.ructrun(1, *flags, *words[3:], env=gpu.environment() | env)


def test_nccl_gets_exactly_the_ops_and_types_that_it_treats_as_the_host_does(gpu, nccl):
    """Four ops on six integers and two on four reals, in four shapes each."""
    assert calls_by_nccl(gpu.run(2, "kernels", env=nccl)) == (4 * 6 + 2 * 4) * 4


@pytest.mark.parametrize(("memory", "shm"), [("device", "1"), ("vmm", "0")])
def test_random_calls_agree(gpu, nccl, memory, shm):
    job = gpu.run(2, "property", 90, 100, memory, memory, env=nccl | {"RUCT_SHM": shm})
    assert job.stdout == "100 cases agree\n" and calls_by_nccl(job) > 0


@pytest.mark.parametrize("situation", ["unfinished_work", "thread_without_context pool"])
def test_nccl_needs_no_help_with_contexts_or_the_default_stream(gpu, nccl, situation):
    assert calls_by_nccl(gpu.run(2, "situations", *situation.split(), env=nccl)) > 0


def test_calls_may_start_and_communicators_be_freed_in_opposite_orders(gpu, nccl):
    assert calls_by_nccl(gpu.run(2, "nccl_cases", "opposite_orders", env=nccl)) >= 2


def test_a_process_keeps_at_most_eight_communicators_of_nccls(simulated, nccl):
    assert calls_by_nccl(simulated.run(2, "nccl_cases", "many", env=nccl)) == 8


def test_a_freed_communicator_of_nccls_serves_the_same_ranks_again(gpu, nccl):
    assert calls_by_nccl(gpu.run(2, "nccl_cases", "short_lived", env=nccl)) == 20


def test_but_not_until_all_of_them_have_freed_it(gpu, nccl):
    assert calls_by_nccl(gpu.run(2, "nccl_cases", "freed_unevenly", env=nccl)) == 4


def test_a_persistent_allreduce_takes_nccl_at_every_start(gpu, nccl):
    assert calls_by_nccl(gpu.run(2, "situations", "persistent", env=nccl)) == 3


def test_our_calls_around_nccl_leave_a_graph_capture_intact(simulated, nccl):
    """The real NCCL's threads do not, while they make a communicator."""
    assert calls_by_nccl(simulated.run(2, "coexist", "capture", env=nccl)) > 0


def test_between_hosts_nccl_serves_too(on_two_hosts, nccl):
    job = on_two_hosts("staged", "nccl_cases", "repeat", size=3, env=nccl)
    assert (sorted(job.stdout.splitlines()), calls_by_nccl(job)) == (RIGHT, 3)


@pytest.mark.parametrize(
    "settings", [{"RUCT_ALLREDUCE": "auto"}, {"RUCT_REPRODUCIBLE": "1"}], ids=str
)
def test_nccl_is_used_only_by_name_and_never_for_reproducible_sums(simulated, nccl, settings):
    assert calls_by_nccl(simulated.run(3, "nccl_cases", "repeat", env=nccl | settings)) == 0


def test_a_context_that_is_not_primary_does_without_nccl(simulated, nccl):
    assert calls_by_nccl(simulated.run(2, "situations", "own_context", env=nccl)) == 0


def test_all_ranks_do_without_nccl_if_one_has_host_buffers(simulated, nccl):
    on_host = [":", "-n", 1, simulated.programs / "property", 60, 30, "host", "host"]
    job = simulated.run(2, "property", 60, 30, "device", "device", *on_host, env=nccl)
    assert algorithms(job) == {"host"}


def test_a_device_reset_is_survived(simulated, nccl):
    assert calls_by_nccl(simulated.run(2, "situations", "resets", 2, env=nccl)) > 0


def test_a_device_may_be_reset_as_soon_as_a_communicator_is_freed(simulated, nccl):
    assert calls_by_nccl(simulated.run(2, "nccl_cases", "free_and_reset", env=nccl)) == 10


def test_a_device_may_be_reset_as_soon_as_a_call_has_failed(simulated, nccl):
    job = with_odd_rank(simulated, nccl, "NCCL_SIM_FAIL=kernel", "fail_and_reset")
    assert job.returncode == 0, job.stderr


def test_finalize_gives_up_on_a_rank_that_has_reset_its_device(simulated, nccl, tmp_path):
    env = simulated.environment() | nccl
    job = simulated.ructrun(
        2, simulated.programs / "nccl_cases", "one_resets", env=env, cwd=tmp_path
    )
    assert job.returncode == 0, job.stderr
    assert re.findall(r"rank (.) on .* waiting for ncclCommAbort", job.stderr) == ["0"]


@pytest.mark.parametrize(
    ("odd", "setting", "cause"),
    [
        (1, "LD_LIBRARY_PATH={broken}", "libnccl.so.2: file too short"),
        (1, "NCCL_SIM_VERSION=22606", "older than NCCL 2.27"),
        (0, "NCCL_SIM_FAIL=id", "ncclGetUniqueId failed: no socket interface"),
        (1, "NCCL_SIM_FAIL=join", "ncclCommInitRankConfig failed: no route to a peer"),
        (1, "CUDA_VISIBLE_DEVICES=0", "two ranks share a GPU"),
    ],
)
def test_all_ranks_fall_back_if_nccl_cannot_serve_one(
    simulated, nccl, tmp_path, odd, setting, cause
):
    (tmp_path / "libnccl.so.2").touch()
    setting = setting.format(broken=f"{tmp_path}:{nccl['LD_LIBRARY_PATH']}")
    job = with_odd_rank(simulated, nccl, setting, "repeat", odd=odd)
    assert (job.returncode, sorted(job.stdout.splitlines())) == (0, RIGHT), job.stderr
    assert len(re.findall(f"rank . on .* cannot use NCCL.*{cause}", job.stderr)) == 1, job.stderr
    assert algorithms(job) == algorithms(simulated.run(3, "nccl_cases", "repeat"))


@pytest.mark.parametrize(
    ("step", "shm", "cause"),
    [
        ("launch", "1", "out of memory"),
        ("kernel", "1", "a connection was closed"),
        ("kernel", "0", "a connection was closed"),
    ],
)
def test_a_failure_on_one_rank_is_an_error_on_all_and_later_calls_work(
    simulated, nccl, step, shm, cause
):
    job = with_odd_rank(simulated, nccl | {"RUCT_SHM": shm}, f"NCCL_SIM_FAIL={step}", "repeat")
    lines = sorted(job.stdout.splitlines())
    assert (job.returncode, lines[:3], lines[6:]) == (0, RIGHT[:3], RIGHT[6:]), job.stderr
    wanted = f"NCCL failed on rank 1: ncclAllReduce failed: {cause}"
    assert all(wanted in line for line in lines[3:6]), lines


@pytest.mark.parametrize("step", ["join", "launch", "kernel"])
def test_with_grace_a_death_in_nccl_is_an_error_and_the_others_go_on(simulated, nccl, step):
    setting = f"NCCL_SIM_DIE={step}"
    job = with_odd_rank(simulated, nccl, setting, "outlive", odd=2, flags=["--grace", 30])
    assert (job.returncode, job.stdout) == (128 + signal.SIGKILL, "saved\n" * 2), job.stderr


@pytest.mark.parametrize("shm", ["1", "0"])
def test_ranks_with_different_counts_are_reported(simulated, nccl, shm):
    job = simulated.start(2, "situations", "different_counts", env=nccl | {"RUCT_SHM": shm})
    assert job.returncode != 0 and "ranks disagree" in job.stderr, job.stderr


def test_a_silent_hang_in_nccl_is_reported_as_a_stall(simulated, nccl):
    job = with_odd_rank(simulated, nccl | {"RUCT_TIMEOUT": "1"}, "NCCL_SIM_FAIL=hang", "repeat")
    assert job.returncode != 0 and "collective 2 on MPI_COMM_WORLD" in job.stderr, job.stderr
