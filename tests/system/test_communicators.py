"""Communicators at their limits and in error. The compatibility suite has the ordinary calls."""

import os
import re

import pytest

with_and_without_shm = pytest.mark.parametrize("shm", ["1", "0"])

STALE = "it has been freed, or was never made"
CAUSES = {
    "free world": ("COMM", "comm is MPI_COMM_WORLD, which cannot be freed"),
    "no result": ("ARG", "MPI_Comm_dup: newcomm is a null pointer"),
    "color": ("ARG", "color is -1, which is negative and not MPI_UNDEFINED"),
    "split type": ("ARG", "split_type is -1"),
    "tag": ("TAG", "which is negative"),
    "outsiders": ("GROUP", "1 of the group's 2 members are not in comm"),
    "outsiders alone": ("GROUP", "1 of the group's 2 members are not in comm"),
    "two orders": ("GROUP", "1 of the group's 2 members gave another group"),
    "two orders alone": ("GROUP", "rank 1 gave another group"),
    "stale comm": ("COMM", STALE),
    "stale second comm": ("COMM", "comm2 is not a valid communicator"),
    "free twice": ("COMM", STALE),
    "rank": ("RANK", "ranks[1] names rank 2, but the group's size is 2"),
    "repeat": ("RANK", "ranks[1] names rank 1 a second time"),
    "negative n": ("ARG", "n is -1, which is negative"),
    "stride": ("ARG", "ranges[0] cannot get from 0 to 1 in steps of 0"),
    "direction": ("ARG", "ranges[0] cannot get from 1 to 0 in steps of 1"),
    "long range": ("RANK", "ranges[0] names rank -1"),
    "translate": ("RANK", "ranks1[0] names rank 5"),
    "null group": ("GROUP", "group2 is MPI_GROUP_NULL"),
    "stale group": ("GROUP", STALE),
    "indivisible": ("DIMS", "nnodes is 7, which is no multiple"),
    "all given": ("DIMS", "nnodes is 8, but the product of dims is 4"),
    "no nodes": ("DIMS", "nnodes is 0"),
    "large grid": ("ARG", "at least 4294967294 ranks, but the communicator has 2"),
    "its result": ("COMM", "comm is MPI_COMM_NULL"),
    "flat grid": ("DIMS", "dims[1] is 0"),
    "no grid": ("TOPOLOGY", "comm has no Cartesian topology"),
    "off the grid": ("ARG", "coords[0] is 2, but that dimension has size 2 and is not periodic"),
    "no such axis": ("DIMS", "direction is 1"),
    "no such rank": ("RANK", "rank is 2, but the communicator's size is 2"),
    "short array": ("ARG", "maxdims is 0"),
    "predefined": ("KEYVAL", "keyval is predefined"),
    "invalid key": ("KEYVAL", "keyval is MPI_KEYVAL_INVALID"),
    "stale key": ("KEYVAL", STALE),
    "free environment": ("INFO", "info is MPI_INFO_ENV, which cannot be freed"),
    "long key": ("INFO_KEY", "longer than the limit of 255"),
    "empty key": ("INFO_KEY", "key is empty"),
    "long value": ("INFO_VALUE", "longer than the limit of 1024"),
    "missing key": ("INFO_NOKEY", 'info has no key "key"'),
    "no such index": ("ARG", "n is 0, but info has 0 keys"),
    "stale info": ("INFO", STALE),
}


def test_each_error_has_its_class_and_names_its_cause(ructrun, programs):
    job = ructrun(2, programs / "comm_errors")
    assert job.returncode == 0, job.stderr
    told = dict(line.split("\t") for line in job.stdout.splitlines())
    assert told.keys() == CAUSES.keys()
    for title, (error_class, cause) in CAUSES.items():
        assert told[title].startswith(f"MPI_ERR_{error_class}:"), title
        assert cause in told[title]


def test_attribute_callbacks_may_fail_and_may_call_mpi(run, programs):
    events = [
        "largest tag 2147483647",
        "copy a, copy b, delete duplicate, dup: its code, null 1",
        "delete b, set: its code",
        "delete c, delete b, free: its code",
        "delete b, delete a, free: ok",
        "delete b and all, delete a, delete c, delete: ok, free: ok",
        "delete c, delete b, delete a, delete the world's and all, finalize: its code, finalized 1",
    ]
    job = run([programs / "attribute_callbacks"])
    assert (job.returncode, job.stdout.splitlines()) == (0, ", ".join(events).split(", "))


@pytest.mark.parametrize("name", ["keyvals", "communicators", "set_while_deleting"])
def test_many_attributes_keep_their_values_and_the_order_of_their_callbacks(run, programs, name):
    job = run([programs / "many_attributes", name])
    assert (job.returncode, job.stdout, job.stderr) == (0, "ok\n", "")


def test_each_rank_learns_how_it_was_started(ructrun, programs, tmp_path):
    program = programs / "how_started"
    job = ructrun(1, program, ":", "-n", 2, program, "one", "two", cwd=tmp_path)
    rest = f"command={program}, maxprocs=3, wdir={tmp_path}, thread_level=MPI_THREAD_SINGLE"
    assert sorted(job.stdout.splitlines()) == [
        f"program 0, {rest}",
        *2 * [f"program 1, argv=one two, {rest}"],
    ]


@pytest.fixture
def case(ructrun, programs):
    def launch(ranks, *arguments, **settings):
        job = ructrun(ranks, "--bind-to", "none", programs / "comm_cases", *arguments, env=settings)
        assert (job.returncode, job.stdout.count("ok\n")) == (0, ranks), job.stderr
        return job

    return launch


def test_ten_thousand_live_communicators_all_use_shared_memory(case):
    job = case(3, "many", 10000, RUCT_STATS="1")
    rows = re.findall(r"MPI_Allreduce +(\S+) +(\d+) ", job.stderr)
    assert [(name[:3], calls) for name, calls in rows] == [("shm", "10000")]


def test_communicators_beyond_those_with_shared_memory_work_too(case):
    case(2, "many", 17000)


@with_and_without_shm
def test_communicators_that_are_made_and_freed_leak_nothing(case, sanitizers, shm):
    if sanitizers:
        pytest.skip("sanitizers hold freed memory back")
    job = case(3, "churn", 60000, RUCT_SHM=shm)
    # One smallest block from malloc, lost by one of the five constructors, would make 330 KiB.
    assert int(re.search(r"grew by (\d+) KiB", job.stdout)[1]) < 200


@with_and_without_shm
def test_all_ranks_fail_together_when_one_has_too_many_communicators(case, shm):
    case(3, "exhaustion", RUCT_SHM=shm)


@with_and_without_shm
def test_create_group_leaves_the_parents_traffic_alone(case, shm):
    case(6, "apart", RUCT_SHM=shm)


@with_and_without_shm
def test_threads_make_communicators_at_the_same_time(case, shm):
    case(3, "threads", 50, RUCT_SHM=shm)


def test_a_freed_communicator_lasts_until_its_operations_end(case):
    case(2, "freed-in-use")


def test_a_message_that_was_never_received_does_not_reach_the_next_communicator(case):
    # Only without shared memory is the context sure to be used again at once.
    job = case(2, "stale-messages", RUCT_SHM="0")
    assert job.stderr.count("without receiving a message on it (source 1, tag 5, 4 bytes)") == 1


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
def test_a_split_by_hardware_follows_the_ranks_affinity(case):
    case(4, "hardware")
