"""Which path a short blocking Allreduce takes. Results cannot tell, so callgrind watches rank 0."""

import os
import re

import foreign
import pytest

# A call that is a task from the start runs the first of these functions, and one that becomes a
# task on the fast path runs the second. One that ends on the fast path runs neither.
TASK, RESUMED = "ruct_coll_run", "ruct_fast_path_resume"

# With this, the fast path is open even on a machine with one CPU.
SPINNING = {"RUCT_WAIT": "spin"}


@pytest.fixture
def slow_paths(run, build, programs, tmp_path, unsanitized):
    """Runs a case of tests/programs/fast_path.c, and gives those of the two functions that ran."""
    foreign.need("valgrind")

    def watch(case, env, *flags, **options):
        profile = tmp_path / "callgrind.out"
        callgrind = ["valgrind", "-q", "--tool=callgrind", "--toggle-collect=*MPI_Allreduce"]
        callgrind += ["--compress-strings=no", f"--callgrind-out-file={profile}"]
        rank = [programs / "fast_path", case]
        launcher = [build / "bin/ructrun", *flags]
        job = run([*launcher, "-n", 1, *callgrind, *rank, ":", "-n", 1, *rank], env=env, **options)
        assert job.returncode == 0, job.stderr
        # The compiler may add a suffix such as .constprop.0 to a name.
        functions = set(re.findall(r"^fn=(\w+)", profile.read_text(), re.M))
        assert functions & {"MPI_Allreduce", "PMPI_Allreduce"}
        return functions & {TASK, RESUMED}

    return watch


def test_a_short_call_whose_peer_is_there_needs_no_task(slow_paths):
    assert slow_paths("within_the_limits", SPINNING) == set()


def test_a_call_whose_peer_is_late_starts_on_the_fast_path_and_ends_as_a_task(slow_paths):
    assert slow_paths("late_peer", SPINNING) == {RESUMED}


@pytest.mark.parametrize("case", ["too_long", "with_gaps", "user_op"])
def test_the_fast_path_refuses_a_call_that_it_cannot_serve(slow_paths, case):
    assert slow_paths(case, SPINNING) == {TASK}


def test_the_fast_path_does_not_overtake_a_nonblocking_collective(slow_paths):
    assert TASK in slow_paths("behind_a_pending_call", SPINNING)


@pytest.mark.parametrize("setting", ["RUCT_SHM=0", "RUCT_ALLREDUCE=shm-tree"])
def test_a_setting_closes_the_fast_path(slow_paths, setting):
    name, value = setting.split("=")
    assert slow_paths("one_int", SPINNING | {name: value}) == {TASK}


def test_statistics_and_the_trace_leave_the_fast_path_open(slow_paths, tmp_path):
    env = SPINNING | {"RUCT_STATS": "1", "RUCT_TRACE": str(tmp_path / "trace.json")}
    assert TASK not in slow_paths("one_int", env)


def test_grace_leaves_the_fast_path_open(slow_paths):
    assert slow_paths("within_the_limits", SPINNING, "--grace", 10) == set()


def test_a_loaded_cuda_driver_closes_the_fast_path(slow_paths, build):
    driver = build / "tests/cuda_sim/libcuda.so.1"
    assert slow_paths("one_int", SPINNING, "-x", f"LD_PRELOAD={driver}") == {TASK}


def test_more_ranks_than_cpus_close_the_fast_path(slow_paths):
    def use_one_cpu():
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    assert slow_paths("one_int", {}, preexec_fn=use_one_cpu) == {TASK}
