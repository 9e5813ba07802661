"""Graph topologies and neighbourhood collectives. The compatibility suite has their plain uses."""

import re

import pytest
from scenarios import assert_quiet_success

PLACE = "collective 1 on a communicator from MPI_Cart_create"

# The class and the cause of each error, in the program's order.
CAUSES = [
    ("ARG", "nnodes is 2, but the communicator has 1 ranks"),
    ("ARG", "index[0] is -7"),
    ("RANK", "edges[0] is 1, but the graph has ranks 0 to 0"),
    ("TOPOLOGY", "comm has no graph topology"),
    ("TOPOLOGY", "comm has no distributed graph topology"),
    ("ARG", "degrees[0] is -7, which is negative"),
    ("RANK", "destinations[0] is 1"),
    ("ARG", "weights[0] is -7, which is negative"),
    ("RANK", "sources[0] is 1"),
    ("ARG", "destweights is MPI_WEIGHTS_EMPTY"),
    ("TOPOLOGY", "comm has no topology"),
    ("BUFFER", "sendbuf cannot be MPI_IN_PLACE"),
    ("ARG", "request is a null pointer"),
    ("COUNT", "for neighbour 1, recvcounts is -1"),
    ("TRUNCATE", "rank 0 sent 8 bytes to a buffer of 4"),
]


@pytest.fixture
def case(ructrun, programs):
    return lambda ranks, name, **env: ructrun(ranks, programs / "neighbors", name, env=env)


@pytest.mark.parametrize(
    ("ranks", "settings"), [(1, {}), (2, {"RUCT_CHECK": "0"}), (4, {}), (3, {"RUCT_SHM": "0"})]
)
def test_every_block_reaches_its_place_and_only_neighbours_are_waited_for(case, ranks, settings):
    assert_quiet_success(case(ranks, "legal", **settings))


def test_the_statistics_count_them(case):
    stats = case(2, "legal", RUCT_STATS="1").stderr
    assert re.search(r"MPI_Neighbor_alltoall +direct +1 +72 ", stats), stats


def test_a_bad_argument_is_named(case):
    job = case(1, "bad_arguments")
    assert job.returncode == 0, job.stderr
    for line, (error_class, cause) in zip(job.stdout.splitlines(), CAUSES, strict=True):
        assert line.startswith(f"MPI_ERR_{error_class}:") and cause in line


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("long_block", "rank 2 sent 8 bytes to a buffer of 4"),
        ("short_block", "rank 2 sent 0 bytes, but 4 were expected"),
    ],
)
def test_a_block_of_the_wrong_size_ends_the_job(case, name, cause):
    job = case(4, name)
    assert job.returncode == 1 and f"MPI_Neighbor_allgather(), {PLACE}: {cause}" in job.stderr


def test_ranks_in_different_collectives_are_reported(case):
    job = case(4, "another_collective")
    assert job.returncode == 1 and f"ranks disagree in {PLACE}\n" in job.stderr
    assert "  ranks 0-1,3: MPI_Neighbor_allgather()\n" in job.stderr
    assert re.search(r"  rank 2 \S+: MPI_Neighbor_alltoall\(\)\n", job.stderr)


def test_a_stall_report_blames_only_a_neighbour(case):
    job = case(4, "absent_neighbor", RUCT_TIMEOUT="1")
    waiting = "waiting in MPI_Neighbor_allgather()"
    assert f"ranks 1,3: {waiting}, {PLACE}, for a block from rank 2\n" in job.stderr
    assert f"{waiting}, {PLACE.replace('1', '2')}, for a block from rank 1\n" in job.stderr
