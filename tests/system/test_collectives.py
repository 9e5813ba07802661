"""Every collective against a serial model, its edges, and what it says of bad calls."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

PATHS = pytest.mark.parametrize("shm", ["1", "0"], ids=["shm", "network"])


def algorithms_run(stats):
    return set(re.findall(r"^ +MPI_(\w+) +([a-z]\S*) +\d+ ", stats, re.M))


def rows_under(heading):
    """The rows, as lists of cells, of the first table under one of the manual's headings."""
    section = (ROOT / "docs/collectives.md").read_text().split(f"\n### {heading}\n")[1]
    table = re.search(r"(^\|.*\n)+", section, re.M)[0]
    return [[cell.strip() for cell in row.split("|")[1:-1]] for row in table.splitlines()[2:]]


def algorithms_documented(on_host):
    """Pairs of a call and an algorithm, for host buffers on ranks that share a host."""
    rows = rows_under("In shared memory" if on_host else "On the network")
    named = {call for calls, _, _ in rows for call in calls.split(", ")}
    every_call = {
        call for calls, _, _ in rows_under("On the network") for call in calls.split(", ")
    }
    place = "Shared memory" if on_host else "Network"
    rows += [["Allreduce", *rest] for where, *rest in rows_under("Allreduce") if where == place]
    return {
        (call, name)
        for calls, _, algorithm in rows
        for call in (every_call - named if calls == "Any other" else calls.split(", "))
        for name in re.findall(r"`([a-z-]+)`", algorithm)
        if name != "by-host"
    }


@pytest.fixture
def case(ructrun, programs):
    def run(ranks, shm, *words, **settings):
        env = {"RUCT_SHM": shm} | settings
        return ructrun(ranks, programs / "collective_cases", *words, env=env)

    return run


@PATHS
@pytest.mark.parametrize("ranks", [1, 2, 3, 5])
def test_random_sequences_agree_with_a_serial_model(ructrun, programs, ranks, shm):
    job = ructrun(ranks, programs / "random_collectives", ranks, 48, env={"RUCT_SHM": shm})
    assert job.returncode == 0, job.stderr


@PATHS
def test_every_documented_algorithm_runs_and_agrees_with_the_model(ructrun, programs, shm):
    env = {"RUCT_SHM": shm, "RUCT_STATS": "1"}
    job = ructrun(8, programs / "random_collectives", 8, 64, env=env, timeout=120)
    assert job.returncode == 0, job.stderr
    ran = {pair for pair in algorithms_run(job.stderr) if pair[1] != "alone"}
    documented = algorithms_documented(on_host=shm == "1")
    assert ran <= documented
    # These need more ranks, and GPUs.
    assert {name for _, name in documented - ran} <= {"shm-tree", "gpu-direct"}


@PATHS
@pytest.mark.parametrize("ints", [3, 40_000])
def test_handles_may_be_freed_while_collectives_use_them(case, shm, ints):
    job = case(3, shm, "freed_handles", ints)
    assert job.returncode == 0, job.stderr


@PATHS
@pytest.mark.parametrize("name", ["unusual_arguments", "far_blocks"])
def test_unusual_arguments_work(case, shm, name):
    job = case(3, shm, name)
    assert job.returncode == 0, job.stderr


@pytest.mark.parametrize("ranks", [3, 7])
def test_sums_on_one_host_are_those_of_a_serial_loop(case, ranks):
    job = case(ranks, "1", "serial_sums")
    assert job.returncode == 0, job.stderr


def test_statistics_leave_out_the_librarys_own_collectives(case):
    job = case(2, "1", "only_internal", RUCT_STATS="1")
    assert "MPI_Comm_split" in job.stderr
    assert (job.returncode, algorithms_run(job.stderr)) == (0, set())


def test_statistics_count_the_bytes_of_uneven_blocks(case):
    job = case(2, "1", "uneven_blocks", RUCT_STATS="1")
    counted = dict(re.findall(r"^ +MPI_(\w+) +[a-z]\S* +1 +(\d+) ", job.stderr, re.M))
    assert counted == {"Gatherv": "10", "Scatterv": "10", "Alltoallv": "16"}


def test_bad_arguments_are_named_and_leave_the_ranks_in_step(case):
    job = case(2, "1", "bad_arguments")
    assert job.returncode == 0, job.stderr
    said = dict(line.split("\t") for line in job.stdout.splitlines())
    expected = {
        "high root": "root is 2, but the communicator has ranks 0 to 1",
        "negative root": "root is -1",
        "bcast in place": "buffer cannot be MPI_IN_PLACE",
        "in place off root": "only the root may pass",
        "negative count": "recvcount is -1, which is negative",
        "negative entry": "for rank 1, recvcounts is -2",
        "null list": "sdispls is a null pointer",
        "null counts": "recvcounts is a null pointer",
        "null entry": "for rank 1, sendtypes is MPI_DATATYPE_NULL",
        "null buffer": "recvbuf is a null pointer, but count is 1",
        "uncommitted": "sendtype has not been committed",
        "too long": "sends itself 8 bytes, but receives 4",
        "too short": "sends itself 4 bytes, but receives 8",
        "overlap": "overlap; pass MPI_IN_PLACE",
        "same blocks": "overlap; pass MPI_IN_PLACE",
        "same typed blocks": "overlap; pass MPI_IN_PLACE",
        "blocks apart": "no error",
        "wrong op": "MPI_BAND does not apply to MPI_FLOAT",
        "null request": "request is a null pointer",
        "good": "no error",
    }
    assert said.keys() == expected.keys()
    for title, words in expected.items():
        assert words in said[title]


@PATHS
@pytest.mark.parametrize("difference", ["root", "count", "op", "call"])
def test_ranks_that_disagree_end_the_job(case, shm, difference):
    job = case(2, shm, "disagreement", difference)
    assert job.returncode != 0
    assert "ranks disagree" in job.stderr


@PATHS
def test_a_block_that_does_not_fit_ends_the_job(case, shm):
    job = case(2, shm, "disagreement", "room")
    assert job.returncode != 0
    assert re.search(r"MPI_Gatherv.*rank 1 sen.* 4\b", job.stderr), job.stderr


@PATHS
@pytest.mark.parametrize("difference", ["gathered_counts", "scattered_counts"])
def test_counts_that_differ_but_add_up_alike_end_the_job(case, shm, difference):
    job = case(2, shm, "disagreement", difference)
    assert job.returncode == 1
    assert "ranks disagree in collective 1" in job.stderr
    assert len(set(re.findall(r"recvcounts #(\w+)", job.stderr))) == 2, job.stderr


@PATHS
@pytest.mark.parametrize("call", ["Gatherv", "Scatterv", "Alltoallv"])
def test_an_empty_block_leaves_its_place_alone_and_nobody_waiting(case, shm, call):
    job = case(2, shm, "nothing_sent", call, RUCT_TIMEOUT="10")
    assert job.returncode == 0, job.stderr


@PATHS
@pytest.mark.parametrize("call", ["Gatherv", "Scatterv", "Alltoallv"])
def test_a_block_with_no_place_at_all_ends_the_job(case, shm, call):
    job = case(2, shm, "nothing_expected", call)
    assert job.returncode == 1
    assert re.search(rf"MPI_{call}.*rank 1 sen.* 0\b", job.stderr), job.stderr
    assert "tag" not in job.stderr


@PATHS
@pytest.mark.parametrize("ints", ["0", "65536"], ids=["empty", "one full segment"])
def test_blocks_of_unequal_sizes_are_not_swapped_in_place(case, shm, ints):
    job = case(2, shm, "unequal_swap", ints, RUCT_TIMEOUT="10")
    assert job.returncode == 1
    assert re.search(r"MPI_Alltoallv.*rank 1 sen", job.stderr), job.stderr
