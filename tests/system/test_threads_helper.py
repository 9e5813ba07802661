"""The helper thread. CI also runs these under ThreadSanitizer, whose reports fail them."""

import pytest
from scenarios import ANYWHERE, ON_ONE_HOST, assert_quiet_success

IN_SHARED_MEMORY = pytest.mark.parametrize("where", ["shm"])
AT_ANY_LEVEL = pytest.mark.parametrize("level", [[], ["multiple"]], ids=["funneled", "multiple"])


@ANYWHERE
@pytest.mark.parametrize(
    "case", ["collectives_advance", "long_sends_advance", "long_receives_advance"]
)
def test_operations_advance_while_a_rank_is_outside_mpi(launch, case):
    assert_quiet_success(launch(3, "helper_thread", case, timeout=30))


@IN_SHARED_MEMORY
def test_a_message_of_many_short_partitions_advances(launch):
    assert_quiet_success(launch(2, "helper_thread", "short_partitions_are_received", timeout=30))


@IN_SHARED_MEMORY
@AT_ANY_LEVEL
@pytest.mark.parametrize(
    "case",
    [
        "buffered_sends_advance",
        "a_loop_of_long_local_calls_lets_it_in",
        "a_programs_op_runs_only_in_its_calls",
        "a_signal_waits_for_the_program",
        "a_forked_child_makes_local_calls_and_exits",
        "an_idle_helper_rarely_wakes",
    ],
)
def test_it_serves_without_side_effects(launch, case, level):
    assert_quiet_success(launch(2, "helper_thread", case, *level, timeout=30))


@ON_ONE_HOST
@AT_ANY_LEVEL
def test_the_program_may_return_at_any_moment(launch, level):
    assert_quiet_success(launch(2, "helper_thread", "program_and_helper_take_turns", *level))


@IN_SHARED_MEMORY
@pytest.mark.parametrize(
    "case",
    [
        "another_threads_query_does_not_let_the_helper_in",
        "serialized_threads_take_turns_with_the_helper",
        "an_absent_receivers_backlog_stays_bounded",
    ],
)
def test_it_keeps_the_librarys_guarantees(launch, case):
    assert_quiet_success(launch(2, "helper_thread", case))


def test_a_query_from_another_thread_does_not_shut_it_out(ructrun, programs, tmp_path, unsanitized):
    command = [programs / "helper_thread", "it_returns_after_a_retirement_amid_queries"]
    assert_quiet_success(ructrun(2, "--bind-to", "none", *command, cwd=tmp_path, timeout=30))


@ANYWHERE
def test_a_cancelled_send_ends_whatever_its_receiver_does(launch):
    case = "sends_are_cancelled_though_the_receiver_never_posted_anything"
    assert_quiet_success(launch(2, "helper_thread", case, timeout=30))


@IN_SHARED_MEMORY
@pytest.mark.parametrize(("setting", "helpers"), [("auto", 1), ("off", 0)])
def test_it_starts_only_when_needed_and_allowed(launch, setting, helpers):
    case = "prints_helpers_before_and_after_a_need"
    job = launch(2, "helper_thread", case, RUCT_PROGRESS=setting)
    assert (job.returncode, job.stdout, job.stderr) == (0, f"0 {helpers}\n" * 2, "")
