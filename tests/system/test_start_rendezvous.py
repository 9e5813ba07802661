"""Jobs with no launcher, which meet at RUCT_RENDEZVOUS."""

import itertools

import pytest
from jobs import eventually
from starts import column, finish, output_of, workers

PORTS = itertools.count(7000)


@pytest.fixture(params=["folder", "port"])
def where(request, tmp_path):
    return tmp_path if request.param == "folder" else f"n1:{next(PORTS)}"


in_a_folder = pytest.mark.parametrize("where", ["folder"], indirect=True)
on_a_port = pytest.mark.parametrize("where", ["port"], indirect=True)


@pytest.fixture
def rank(cluster, programs, where):
    """rank(1, 3) starts rank 1 of 3 on n2: tests/programs/start.c, or else the steps given."""
    with workers(cluster) as start:

        def rank(number, size, *steps, **variables):
            job = {
                "RUCT_RENDEZVOUS": where,
                "RUCT_JOB": "job",
                "RUCT_RANK": number,
                "RUCT_SIZE": size,
            }
            command = [programs / "steps", *steps] if steps else [programs / "start"]
            return start(cluster.hosts[number % 3], *command, **job | variables)

        yield rank


def test_ranks_meet_in_any_order_and_leave_nothing(rank, tmp_path):
    for _ in range(2):
        output = output_of([rank(number, 4) for number in (3, 2, 1, 0)])
        assert column(output, "leader") == "0 1 2 0"
        assert list(tmp_path.iterdir()) == []


@in_a_folder
def test_jobs_with_different_names_share_a_folder(rank, tmp_path):
    sizes = {"../a b": 2, "../a_b": 3}
    jobs = {name: [rank(0, size, RUCT_JOB=name)] for name, size in sizes.items()}
    eventually(lambda: len([f for f in tmp_path.iterdir() if not f.suffix]) == 2)
    assert all(file.stat().st_mode & 0o077 == 0 for file in tmp_path.iterdir() if not file.suffix)
    for name, size in sizes.items():
        jobs[name] += [rank(number, size, RUCT_JOB=name) for number in range(1, size)]
    assert [column(output_of(job), "name") for job in jobs.values()] == ["n1 n2", "n1 n2 n3"]


@in_a_folder
def test_a_live_jobs_name_is_refused_and_a_dead_jobs_file_misleads_no_one(rank, tmp_path):
    first = rank(0, 3, "system=exec 3<&0; (read line <&3; kill -9 $PPID) &", "init")
    eventually(lambda: [file.suffix for file in tmp_path.iterdir()] == [""])
    status, _, stderr = finish(rank(0, 2))
    assert status != 0 and "give each job its own RUCT_JOB" in stderr

    finish(first)
    (left,) = tmp_path.iterdir()
    status, _, stderr = finish(rank(1, 2, RUCT_START_TIMEOUT=1))
    assert status != 0 and 'rank 0 of job "job" did not appear' in stderr
    assert column(output_of([rank(1, 2), rank(0, 2)]), "name") == "n1 n2"
    assert not left.exists()


@on_a_port
def test_processes_of_other_jobs_are_refused_and_the_job_goes_on(rank):
    host = rank(0, 2, RUCT_TOKEN="secret")
    for stranger in [rank(1, 2), rank(1, 2, RUCT_TOKEN="secret", RUCT_JOB="other")]:
        status, _, stderr = finish(stranger)
        assert status != 0 and "the same RUCT_JOB and RUCT_TOKEN" in stderr
    with_crlf = rank(1, 2, RUCT_TOKEN="secret\r", RUCT_JOB="job\r", RUCT_SIZE="2\r")
    assert column(output_of([host, with_crlf]), "name") == "n1 n2"


@on_a_port
def test_one_job_may_follow_another_on_a_port_at_once(cluster, programs, where):
    job = {"RUCT_RENDEZVOUS": where, "RUCT_SIZE": 3}
    loop = 'for name in a a a b c; do RUCT_JOB=$name "$0" init hello finalize || exit; done'
    with workers(cluster) as start:
        ranks = [
            start(host, "sh", "-c", loop, programs / "steps", RUCT_RANK=number, **job)
            for number, host in enumerate(cluster.hosts)
        ]
        assert output_of(ranks) == "0 of 3\n" * 5 + "1 of 3\n" * 5 + "2 of 3\n" * 5


@in_a_folder
@pytest.mark.parametrize(
    ("ending", "words"),
    [
        (["2:raise=9"], "rank 2 on n3: it died"),
        (["2:abort=42"], "rank 2 on n3: MPI_Abort was called with code 42"),
        (["0:abort=42"], "rank 0 on n1: MPI_Abort was called with code 42"),
        (["0:fork=1", "0:raise=9"], "rank 0, which hosts the tracker, is gone"),
    ],
)
def test_a_rank_that_dies_ends_the_others(rank, ending, words):
    ranks = [rank(number, 3, "init", "barrier", *ending, "finalize") for number in range(3)]
    del ranks[int(ending[0][0])]
    for survivor in ranks:
        status, _, stderr = finish(survivor)
        assert status != 0 and words in stderr


@in_a_folder
def test_a_rank_outside_mpi_outlives_an_abort_until_it_waits(rank, tmp_path):
    away = tmp_path / "away"
    # The pauses are for the helper threads, which are then serving.
    steps = [
        "init",
        f"0:system=until [ -e {away} ]; do sleep 0.05; done; sleep 0.3",
        "0:abort=42",
        f"1:system=touch {away}; read line; sleep 0.3",
        "1:print=saved",
        "finalize",
    ]
    aborting, surviving = (rank(number, 2, *steps) for number in range(2))
    assert finish(aborting)[0] == 42
    status, stdout, stderr = finish(surviving)
    assert status != 0 and stdout == "saved\n" and "MPI_Abort was called with code 42" in stderr


def test_a_rank_that_has_registered_does_not_wait_for_another_rank_0(rank, cluster):
    first = rank(0, 3, "system=exec 3<&0; (read line <&3; kill -9 $PPID) &", "init")
    second = rank(1, 3)
    # The frames GREETING and SEATED.
    eventually(lambda: "bytes_received:32 " in cluster.shell("n2", "ss -ti state established"))
    finish(first)
    status, _, stderr = finish(second)
    assert status != 0 and "rank 0, which hosts the tracker, is gone" in stderr


def test_a_ranks_child_is_a_job_of_one_rank(rank, programs):
    steps = ["init", f"system={programs}/steps init hello finalize", "finalize"]
    assert output_of([rank(0, 2, *steps), rank(1, 2, *steps)]) == "0 of 1\n" * 2


@in_a_folder
def test_mpi_init_returns_a_failure_that_comes_in_the_middle_of_it(rank):
    survivor = rank(0, 2, RUCT_INITIAL_ERRHANDLER="mpi_errors_return")
    rank(1, 2, RUCT_SHM=0)
    status, stdout, _ = finish(survivor)
    assert status == 3 and "rank 1 on n2: MPI_Init: RUCT_SHM differs" in stdout


@in_a_folder
@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"RUCT_JOB": ""}, "RUCT_JOB is not"),
        ({"RUCT_RANK": 2}, "a number from 0 to 1"),
        ({"RUCT_SIZE": "two"}, 'RUCT_SIZE is "two"'),
        ({"RUCT_RENDEZVOUS": "n1:99999"}, "a port from 1 to 65535"),
        ({"RUCT_RENDEZVOUS": "/no/such/folder"}, "No such file or directory"),
    ],
)
def test_a_bad_setting_is_named_at_once(rank, variables, words):
    status, _, stderr = finish(rank(1, 2, **variables))
    assert status != 0 and words in stderr
