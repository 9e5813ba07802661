/* The schedule of SIGTERM and SIGKILL, on a simulated clock. */
#include "launcher/job/termination.h"

#include "support/unit.h"

#define MS(count) ((count)*RUCT_MILLISECOND)

static const ruct_relayed_signal sigterm = {SIGTERM, false};
static const ruct_relayed_signal ctrl_c = {SIGINT, true};

static ruct_termination t;

static int set_up(UNUSED_STATE)
{
    ruct_termination_init(&t);
    return 0;
}

static void the_earliest_failure_sets_sigterm_and_sigkill_follows(UNUSED_STATE)
{
    ruct_termination_schedule(&t, MS(10), MS(100));
    ruct_termination_schedule(&t, MS(1000), MS(101));
    assert_int_equal(ruct_termination_deadline(&t), MS(110));
    ruct_termination_on_sigterm_sent(&t, MS(115));
    assert_int_equal(ruct_termination_deadline(&t), MS(135));
}

static void a_death_does_not_cut_the_signal_handlers_short(UNUSED_STATE)
{
    ruct_termination_on_user_signal(&t, sigterm, false, MS(100));
    ruct_termination_schedule(&t, MS(10), MS(101));
    assert_int_equal(ruct_termination_deadline(&t), MS(5100));
}

static void neither_does_a_death_that_is_seen_before_its_signal(UNUSED_STATE)
{
    ruct_termination_schedule(&t, MS(10), MS(99));
    ruct_termination_on_user_signal(&t, ctrl_c, true, MS(100));
    assert_int_equal(ruct_termination_deadline(&t), MS(5100));
}

static void a_second_signal_ends_the_job_unless_it_is_the_same_request(UNUSED_STATE)
{
    ruct_termination_on_user_signal(&t, sigterm, false, MS(100));
    ruct_termination_on_user_signal(&t, sigterm, false, MS(200));
    assert_int_equal(ruct_termination_deadline(&t), MS(5100));
    ruct_termination_on_user_signal(&t, sigterm, false, MS(400));
    assert_int_equal(ruct_termination_deadline(&t), MS(400));
}

static void a_ctrl_c_that_the_job_survives_is_forgotten(UNUSED_STATE)
{
    ruct_termination_on_user_signal(&t, ctrl_c, false, MS(100));
    assert_int_equal(ruct_termination_deadline(&t), RUCT_NO_DEADLINE);
    ruct_termination_schedule(&t, MS(10), MS(6000));
    assert_int_equal(ruct_termination_deadline(&t), MS(6010));
    assert_int_equal(t.user_signal, 0);
}

static void leftover_processes_get_a_second_from_when_no_rank_is_left(UNUSED_STATE)
{
    ruct_termination_track_ranks(&t, false, MS(100));
    ruct_termination_track_ranks(&t, false, MS(200));
    assert_int_equal(ruct_termination_deadline(&t), MS(1100));
    ruct_termination_track_ranks(&t, true, MS(300)); /* One of them has called MPI_Init. */
    assert_int_equal(ruct_termination_deadline(&t), RUCT_NO_DEADLINE);
}

#define TEST(name) cmocka_unit_test_setup(name, set_up)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_earliest_failure_sets_sigterm_and_sigkill_follows),
        TEST(a_death_does_not_cut_the_signal_handlers_short),
        TEST(neither_does_a_death_that_is_seen_before_its_signal),
        TEST(a_second_signal_ends_the_job_unless_it_is_the_same_request),
        TEST(a_ctrl_c_that_the_job_survives_is_forgotten),
        TEST(leftover_processes_get_a_second_from_when_no_rank_is_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
