"""Messages and requests, beyond what the compatibility suite compares with Open MPI."""

import pytest
from scenarios import OVER_TCP, assert_quiet_success, scenarios_of
from test_allreduce import GIB, available_memory

HUGE = "a_message_may_exceed_2_gib"

CAUSES = {
    "dest": "MPI_Send: dest is 1, but the communicator's ranks are 0 to 0",
    "source": "MPI_Probe: source is -77",
    "any tag": "tag is MPI_ANY_TAG, which only a receive may use",
    "recvtag": "MPI_Sendrecv_replace: recvtag is -9, which is negative",
    "count": "MPI_Irecv: count is -1",
    "null buffer": "MPI_Recv: buf is a null pointer, but count is 1",
    "null request": "MPI_Isend: request is a null pointer",
    "no status": "MPI_Get_count: status is MPI_STATUS_IGNORE",
    "no buffer": "MPI_Bsend: no buffer is attached",
    "two buffers": "a buffer is attached already",
    "full buffer": "has 100000 bytes, but the attached buffer has 50000 of 150000 free",
    "bad Mrecv": "MPI_Mrecv: datatype is MPI_DATATYPE_NULL",
    "short Mrecv": "MPI_Mrecv: rank 0 sent 100000 bytes with tag 0 to a buffer of 10",
    "stale message": "message is not a valid message",
    "not persistent": "MPI_Start: the request is not persistent",
    "in status": "array_of_requests[1]: rank 0 sent 3 bytes with tag 5 to a buffer of 1",
    "stale request": "MPI_Wait: request is not a valid request",
    "stale entry": "MPI_Waitany: array_of_requests[1] is not a valid request",
    "free null": "MPI_Request_free: request is MPI_REQUEST_NULL",
    "twice": "MPI_Waitsome: a request is in array_of_requests twice",
    "active": "MPI_Startall: the request is still active",
}


@pytest.mark.parametrize("env", [{}, OVER_TCP], ids=["shm", "tcp"])
@pytest.mark.parametrize("name", [name for name in scenarios_of("p2p_cases") if name != HUGE])
def test_a_scenario_holds_between_two_ranks(ructrun, programs, name, env):
    assert_quiet_success(ructrun(2, programs / "p2p_cases", name, env=env))


def test_a_message_may_exceed_2_gib(ructrun, programs):
    if available_memory() < 4 * GIB:
        pytest.skip("needs 4 GiB of free memory")
    assert_quiet_success(ructrun(2, programs / "p2p_cases", HUGE))


def test_each_error_names_its_cause(run, programs):
    job = run([programs / "p2p_errors"])
    assert (job.returncode, job.stderr) == (0, "")
    told = dict(line.split("\t") for line in job.stdout.splitlines())
    assert told.keys() == CAUSES.keys()
    for title, cause in CAUSES.items():
        assert cause in told[title]


def test_a_profiling_tool_sees_each_call_of_the_program_once_and_no_other(ructrun, programs):
    job = ructrun(2, programs / "profiled")
    made = ["Comm_rank", "Bsend", "Irecv", "Waitall", "Recv", "Allreduce", "Finalize"]
    assert job.returncode == 0, job.stderr
    assert sorted(job.stdout.split()) == sorted(2 * made)
