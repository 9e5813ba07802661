"""Under heavy traffic, memory stays bounded, matching stays linear, and every send can end."""

import pytest
from scenarios import ANYWHERE, ON_ONE_HOST, assert_quiet_success

MIB = 1024  # Memory is in KiB, as in /proc and for ulimit.


@pytest.fixture
def memory(unsanitized, launch):
    """Runs a case of message_memory.c, and gives each field's largest value and its mean."""

    def measure(ranks, *arguments, **options):
        job = launch(ranks, "message_memory", *arguments, **options)
        assert (job.returncode, job.stderr) == (0, ""), job.stdout + job.stderr
        found = {}
        for field, most, mean in map(str.split, job.stdout.splitlines()):
            found |= {field: int(most), f"mean {field}": int(mean)}
        return found

    return measure


@ANYWHERE
def test_a_slow_receiver_holds_its_sender_back(memory):
    assert memory(2, "slow_receiver")["VmHWM"] <= 100 * MIB


@ON_ONE_HOST
def test_a_slow_receiver_needs_little_address_space(memory):
    memory(2, "slow_receiver", address_space=400_000)


@ANYWHERE
def test_a_late_rank_does_not_let_reduces_pile_up_at_the_root(memory):
    assert memory(4, "late_rank_in_reduce")["VmHWM"] <= 100 * MIB


@ANYWHERE
@pytest.mark.parametrize("limit", [None, 1500 * MIB], ids=["unlimited", "ulimit"])
def test_unexpected_messages_take_little_more_address_space_than_their_size(memory, limit):
    assert memory(2, "unexpected_messages", address_space=limit)["VmPeak"] <= 1000 * MIB


@ON_ONE_HOST
@pytest.mark.parametrize(
    ("ranks", "calls", "ints", "limit"),
    [(8, 10_000, 64, None), (2, 1200, 64, 1_000_000), (4, 200, 262_144, None)],
    ids=["many", "ulimit", "long"],
)
def test_concurrent_collectives_work_and_give_their_memory_back(memory, ranks, calls, ints, limit):
    after = memory(ranks, "concurrent_collectives", calls, ints, address_space=limit)
    assert after["RssShmem"] <= 200 * MIB and after["VmSize"] <= 1000 * MIB


@ON_ONE_HOST
def test_a_ranks_page_tables_stay_small_among_128_ranks(memory):
    assert memory(128, "one_barrier")["mean VmPTE"] <= 500


@pytest.mark.parametrize("where", ["shm"])
@pytest.mark.parametrize("case", ["messages_beyond_credit", "regular_sender_gets_credit"])
def test_an_eager_message_must_fit_its_senders_credit(launch, case):
    """With the default eager limit, this takes some hundred ranks."""
    assert_quiet_success(launch(24, "message_progress", case, timeout=60, UCX_RNDV_THRESH="2M"))


@ANYWHERE
def test_a_send_that_nobody_receives_can_be_cancelled(launch):
    assert_quiet_success(launch(2, "message_progress", "cancel_send", timeout=20))


@pytest.mark.parametrize("where", ["shm"])
@pytest.mark.parametrize("ints", [1, 16384])
def test_on_a_host_a_cancelled_send_ends_though_its_receiver_is_away(launch, ints):
    job = launch(2, "message_progress", "cancel_while_receiver_is_away", ints, timeout=30)
    assert_quiet_success(job)


@ON_ONE_HOST
def test_cancelling_a_send_does_not_scan_the_backlog(launch):
    assert_quiet_success(launch(2, "message_progress", "cancel_backlog", timeout=60))


@ANYWHERE
@pytest.mark.parametrize("burst", [100, 1000])
def test_isend_moves_earlier_sends_that_found_the_queue_full(launch, burst):
    assert_quiet_success(
        launch(2, "message_progress", "isend_after_full_queue", burst, RUCT_PROGRESS="off")
    )


@ANYWHERE
def test_a_wildcard_receive_does_not_scan_other_backlogs(launch):
    """Linear matching takes about a second, and quadratic matching many minutes."""
    assert_quiet_success(launch(3, "message_progress", "wildcard_behind_backlogs", timeout=60))


@pytest.mark.parametrize("where", ["shm"])
def test_a_backlog_that_has_drained_slows_no_later_receive(launch):
    """This takes under a second, or minutes if each round walks the backlog's table."""
    assert_quiet_success(launch(1, "message_progress", "reordering_after_a_backlog", timeout=60))


@pytest.mark.parametrize("where", ["shm"])
def test_a_send_that_ends_at_once_still_makes_progress(launch):
    assert_quiet_success(launch(2, "message_progress", "short_sends_take_what_has_come"))
