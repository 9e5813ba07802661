#include "base/settings.h"
#include "progress/progress.h"

#include "support/unit.h"

#include <sys/eventfd.h>
#include <unistd.h>

static struct {
    int polls;
    int arms;
    int wakes;
    bool busy;   /* Each poll finds work. */
    bool refuse; /* To be armed. */
} mock;

static void on_poll(void)
{
    mock.polls++;
    if (mock.busy) {
        ruct_progress_note();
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
    ruct_settings.wait = RUCT_WAIT_AUTO;
    ruct_progress_set_crowded(false);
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

static void a_crowded_host_does_not_spin(UNUSED_STATE)
{
    ruct_progress_set_crowded(true);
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

#define TEST(name) cmocka_unit_test_setup_teardown(name, add_poller, remove_poller)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_wait_for_memory_spins_first_and_then_polls_too),
        TEST(a_crowded_host_does_not_spin),
        TEST(the_caller_looks_again_between_arming_and_sleeping),
        TEST(a_wait_does_not_sleep_while_work_goes_on),
        TEST(a_poller_that_cannot_be_armed_is_polled_again),
        TEST(a_spinning_wait_still_hears_its_descriptors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
