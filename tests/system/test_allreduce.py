"""MPI_Allreduce against a serial loop, on every algorithm."""

import re
from pathlib import Path

import pytest

GIB = 1 << 30

# The settings, and the algorithms that must then do the work.
PATHS = {
    "default": ({}, {"shm"}),
    "no-shm": ({"RUCT_SHM": "0"}, {"ring", "recursive-doubling"}),
    "ring": ({"RUCT_ALLREDUCE": "ring"}, {"ring"}),
    "doubling": ({"RUCT_ALLREDUCE": "recursive-doubling"}, {"recursive-doubling"}),
}


def algorithms_that_moved_data(stats):
    """Their names in the table of RUCT_STATS, with all those of shared memory as one."""
    rows = re.findall(r"MPI_Allreduce +(\S+) +\d+ +[1-9]\d* ", stats)
    return {"shm" if name.startswith("shm") else name for name in rows}


def run_cases(ructrun, programs, ranks, seed, rounds, env, *options):
    job = ructrun(
        ranks, programs / "allreduce_property", seed, rounds, *options, env=env, timeout=120
    )
    assert (job.returncode, job.stdout) == (0, f"{rounds} cases agree\n"), job.stderr
    return job


@pytest.mark.parametrize("ranks", [2, 3, 5, 8])
@pytest.mark.parametrize("path", PATHS)
def test_random_calls_agree_with_a_serial_loop(ructrun, programs, path, ranks):
    settings, algorithms = PATHS[path]
    seed = 100 * list(PATHS).index(path) + ranks
    job = run_cases(ructrun, programs, ranks, seed, 1200 // ranks, settings | {"RUCT_STATS": "1"})
    assert algorithms_that_moved_data(job.stderr) == algorithms


# The fast path is closed on an oversubscribed host unless the ranks spin.
SPINNING = {"RUCT_WAIT": "spin"}


@pytest.mark.parametrize("ranks, rounds", [(2, 600), (3, 100)])
def test_random_calls_that_may_take_the_fast_path_agree(ructrun, programs, ranks, rounds):
    run_cases(ructrun, programs, ranks, ranks, rounds, SPINNING, "serial")


@pytest.mark.parametrize("ranks", [2, 4])
@pytest.mark.parametrize("case", ["mix_the_paths", "follow_unfinished_calls"])
def test_fast_path_calls_work_beside_tasks_and_late_ranks(ructrun, programs, case, ranks):
    job = ructrun(ranks, programs / "allreduce_mixed_paths", case, env=SPINNING)
    assert (job.returncode, job.stderr) == (0, "")


def test_one_rank_gets_its_own_data(ructrun, programs):
    run_cases(ructrun, programs, 1, 1, 300, {})


@pytest.mark.parametrize("path", ["default", "no-shm"])
def test_many_more_ranks_than_cores_agree(ructrun, programs, path):
    run_cases(ructrun, programs, 13, 13, 30, PATHS[path][0])


@pytest.mark.parametrize("ranks", [33, 45])
def test_so_many_ranks_that_payloads_are_striped_agree(ructrun, programs, ranks):
    run_cases(ructrun, programs, ranks, ranks, 60, {})


def available_memory():
    meminfo = Path("/proc/meminfo").read_text()
    available = int(re.search(r"MemAvailable: +(\d+)", meminfo)[1]) * 1024
    for name in ["memory.max", "memory/memory.limit_in_bytes"]:
        limit = Path("/sys/fs/cgroup", name)
        if limit.exists() and limit.read_text().strip().isdigit():
            available = min(available, int(limit.read_text()))
    return available


def test_more_than_4_gib_is_reduced_in_place(ructrun, programs):
    if available_memory() < 11 * GIB:
        pytest.skip("needs 11 GiB of free memory")
    job = ructrun(2, programs / "allreduce_huge", timeout=240)
    assert (job.returncode, job.stdout) == (0, "0 wrong\n" * 2), job.stderr


@pytest.mark.parametrize("ranks", [3, 11, 67])
def test_the_tree_agrees_at_one_two_and_three_levels(ructrun, programs, ranks):
    env = {"RUCT_ALLREDUCE": "shm-tree", "RUCT_STATS": "1"}
    job = run_cases(ructrun, programs, ranks, ranks, 600 // ranks, env)
    assert re.search(r"MPI_Allreduce +shm-tree", job.stderr)
