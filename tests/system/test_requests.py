"""Partitioned messages, Isendrecv and generalized requests, beyond the compatibility suite."""

import pytest
from scenarios import ANYWHERE, assert_quiet_success

ON_RINGS = pytest.mark.parametrize("where", ["shm"])


@ANYWHERE
def test_every_kind_of_request_delivers_and_refuses_what_it_should(launch):
    assert_quiet_success(launch(2, "request_cases", "on_one_thread"))


@ON_RINGS
def test_a_ready_partition_leaves_while_its_sender_computes(launch):
    assert_quiet_success(launch(2, "request_cases", "without_the_sender"))


@ON_RINGS
def test_threads_share_a_partitioned_message_and_end_generalized_requests(launch):
    assert_quiet_success(launch(2, "request_cases", "on_threads"))


@ON_RINGS
def test_a_partition_that_is_never_ready_is_reported(launch):
    job = launch(2, "request_cases", "forget_a_partition", RUCT_TIMEOUT="1")
    assert job.returncode != 0
    assert "for MPI_Pready on 1 of 4 partitions" in job.stderr
    assert "from rank 0 with tag 6 on MPI_COMM_WORLD, in partitions" in job.stderr
