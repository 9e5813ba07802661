#include "base/clock.h"
#include "base/settings.h"
#include "progress/progress.h"

#include "support/unit.h"

#include <sched.h>
#include <sys/eventfd.h>
#include <unistd.h>

static struct {
    int polls;
    int arms;
    int wakes;
    int yields;
    int64_t yield_lasts;
    bool busy;   /* Each poll finds work. */
    bool refuse; /* To be armed. */
} mock;

/* Time passes only by looking at it, and by yielding. */
static int64_t time_now;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved. */
int clock_gettime(clockid_t clock, struct timespec *now)
{
    (void)clock;
    time_now += RUCT_MICROSECOND;
    *now = (struct timespec){time_now / RUCT_SECOND, time_now % RUCT_SECOND};
    return 0;
}

int sched_yield(void)
{
    mock.yields++;
    time_now += mock.yield_lasts;
    return 0;
}

static void on_poll(void)
{
    mock.polls++;
    if (mock.busy) {
        ruct_progress_made();
    }
}

static bool on_arm(void)
{
    mock.arms++;
    return !mock.refuse;
}

static void on_readable(void)
{
    mock.wakes++;
}

/* Its descriptor is always readable, so no test sleeps. */
static ruct_poller poller = {.poll = on_poll, .arm = on_arm, .on_readable = on_readable};

static int add_poller(UNUSED_STATE)
{
    memset(&mock, 0, sizeof mock);
    time_now += RUCT_SECOND;
    ruct_settings.wait = RUCT_WAIT_AUTO;
    ruct_progress_set_oversubscribed(false);
    poller.fd = eventfd(1, 0);
    ruct_progress_add(&poller);
    return 0;
}

static int remove_poller(UNUSED_STATE)
{
    ruct_progress_remove(&poller);
    return close(poller.fd);
}

static void turn(ruct_wait *wait, int turns)
{
    while (turns-- > 0) {
        ruct_wait_turn(wait);
    }
}

static void a_wait_for_memory_spins_first_and_then_polls_too(UNUSED_STATE)
{
    ruct_wait wait = ruct_wait_begin(RUCT_WAIT_FOR_MEMORY);
    turn(&wait, 8);
    assert_int_equal(mock.polls, 0);
    turn(&wait, 100);
    assert_true(mock.polls > 0);
}

static void a_oversubscribed_host_does_not_spin(UNUSED_STATE)
{
    ruct_progress_set_oversubscribed(true);
    ruct_wait wait = ruct_wait_begin(RUCT_WAIT_FOR_MEMORY);
    turn(&wait, 1);
    assert_int_equal(mock.polls, 1);
}

static void the_caller_looks_again_between_arming_and_sleeping(UNUSED_STATE)
{
    ruct_wait wait = ruct_wait_begin(RUCT_WAIT_FOR_MESSAGE);
    while (mock.arms == 0) {
        ruct_wait_turn(&wait);
    }
    assert_int_equal(mock.wakes, 0);
    turn(&wait, 1);
    assert_int_equal(mock.wakes, 1);
}

static void a_wait_does_not_sleep_while_work_goes_on(UNUSED_STATE)
{
    ruct_settings.wait = RUCT_WAIT_SLEEP;
    mock.busy = true;
    ruct_wait wait = ruct_wait_begin(RUCT_WAIT_FOR_MESSAGE);
    turn(&wait, 100);
    assert_int_equal(mock.arms, 0);
}

static void a_poller_that_cannot_be_armed_is_polled_again(UNUSED_STATE)
{
    mock.refuse = true;
    ruct_wait wait = ruct_wait_begin(RUCT_WAIT_FOR_DESCRIPTOR);
    turn(&wait, 5);
    assert_int_equal(mock.polls, 5);
    assert_int_equal(mock.arms, 5);
}

static void a_spinning_wait_still_hears_its_descriptors(UNUSED_STATE)
{
    ruct_settings.wait = RUCT_WAIT_SPIN;
    ruct_wait wait = ruct_wait_begin(RUCT_WAIT_FOR_MESSAGE);
    while (mock.wakes == 0) {
        ruct_wait_turn(&wait);
    }
    assert_int_equal(mock.arms, 0);
}

/* Has a wait lose its CPU for a time slice and go on for `more_turns`. Then begins another. */
static bool yields_again_after_a_slow_yield(int more_turns)
{
    ruct_progress_set_oversubscribed(true);
    mock.yield_lasts = 3 * RUCT_MILLISECOND;
    ruct_wait wait = ruct_wait_begin(RUCT_WAIT_FOR_MEMORY);
    turn(&wait, 1 + more_turns);
    assert_int_equal(mock.yields, 1);

    mock.yield_lasts = 0;
    wait = ruct_wait_begin(RUCT_WAIT_FOR_MEMORY);
    turn(&wait, 1);
    return mock.yields == 2;
}

static void a_yield_that_made_a_wait_late_has_the_next_one_sleep(UNUSED_STATE)
{
    assert_false(yields_again_after_a_slow_yield(0));
    assert_int_equal(mock.arms, 1);
}

static void a_long_yield_is_forgiven_if_the_wait_goes_on_after_it(UNUSED_STATE)
{
    assert_true(yields_again_after_a_slow_yield(1));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, add_poller, remove_poller)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_wait_for_memory_spins_first_and_then_polls_too),
        TEST(a_oversubscribed_host_does_not_spin),
        TEST(the_caller_looks_again_between_arming_and_sleeping),
        TEST(a_wait_does_not_sleep_while_work_goes_on),
        TEST(a_poller_that_cannot_be_armed_is_polled_again),
        TEST(a_spinning_wait_still_hears_its_descriptors),
        TEST(a_yield_that_made_a_wait_late_has_the_next_one_sleep),
        TEST(a_long_yield_is_forgiven_if_the_wait_goes_on_after_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
