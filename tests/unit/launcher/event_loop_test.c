#include "launcher/io/event_loop.h"

#include "base/compiler.h"
#include "launcher/io/descriptors.h"
#include "support/unit.h"

static int ends[2];
static char handled[8]; /* A letter for each handler that ran, in order. */

static int set_up(UNUSED_STATE)
{
    memset(handled, 0, sizeof handled);
    return pipe(ends);
}

static int tear_down(UNUSED_STATE)
{
    ruct_descriptors_close(ends, RUCT_LENGTH(ends));
    return 0;
}

static bool handle_a(void *context)
{
    *strchr(context, '\0') = 'a';
    return true;
}

static bool handle_b(void *context)
{
    *strchr(context, '\0') = 'b';
    return true;
}

static bool handle_and_stop(void *context)
{
    *strchr(context, '\0') = 's';
    return false;
}

static void due_sources_are_handled_in_the_order_of_the_list(UNUSED_STATE)
{
    const ruct_event_source sources[] = {
        {-1, 0, 0, handle_b},
        {ends[0], POLLIN, RUCT_NO_DEADLINE, handle_and_stop}, /* The pipe is empty. */
        {ends[1], POLLOUT, RUCT_NO_DEADLINE, handle_a},
    };
    assert_true(ruct_event_dispatch(sources, RUCT_LENGTH(sources), RUCT_NO_DEADLINE, handled));
    assert_string_equal(handled, "ba");
}

static void a_handler_can_end_the_pass(UNUSED_STATE)
{
    const ruct_event_source sources[] = {
        {ends[1], POLLOUT, RUCT_NO_DEADLINE, handle_and_stop},
        {ends[1], POLLOUT, RUCT_NO_DEADLINE, handle_a},
    };
    assert_false(ruct_event_dispatch(sources, RUCT_LENGTH(sources), RUCT_NO_DEADLINE, handled));
    assert_string_equal(handled, "s");
}

static void the_earliest_deadline_ends_the_wait(UNUSED_STATE)
{
    int64_t soon = ruct_clock_now() + 5 * RUCT_MILLISECOND;
    const ruct_event_source sources[] = {
        {ends[0], POLLIN, soon + 100 * RUCT_SECOND, handle_a},
        {ends[0], POLLIN, soon, handle_b},
    };
    assert_true(ruct_event_dispatch(sources, RUCT_LENGTH(sources), RUCT_NO_DEADLINE, handled));
    assert_string_equal(handled, "b");

    soon = ruct_clock_now() + 5 * RUCT_MILLISECOND;
    assert_true(ruct_event_dispatch(sources, 1, soon, handled));
    assert_true(ruct_clock_now() >= soon);
    assert_string_equal(handled, "b");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(due_sources_are_handled_in_the_order_of_the_list),
        TEST(a_handler_can_end_the_pass),
        TEST(the_earliest_deadline_ends_the_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
