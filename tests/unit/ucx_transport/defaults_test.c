#include "ucx_transport/defaults.h"

#include "support/unit.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int count_in(char **entries, const char *start)
{
    int count = 0;
    for (; *entries != NULL; entries++) {
        count += strncmp(*entries, start, strlen(start)) == 0;
    }
    return count;
}

static void what_another_thread_may_be_reading_is_neither_changed_nor_freed(UNUSED_STATE)
{
    assert_int_equal(clearenv() | setenv("UCX_LOG_FILE", "mine", 1), 0);
    char **before = environ;
    assert_int_equal(ruct_ucx_defaults_apply(false), RUCT_OK);
    char **during = environ;
    assert_string_equal(getenv("UCX_LOG_FILE"), "mine");
    assert_string_equal(getenv("UCX_MODULES"), "none");
    assert_int_equal(count_in(before, ""), 1);

    ruct_ucx_defaults_withdraw();
    assert_ptr_equal(environ, before);
    assert_int_equal(count_in(during, "UCX_MODULES="), 1);
}

static void a_variable_that_is_set_meanwhile_stays(UNUSED_STATE)
{
    assert_int_equal(clearenv() | setenv("OLD", "1", 1), 0);
    for (const char *const *name = (const char *[]){"OLD", "NEW", NULL}; *name != NULL; name++) {
        assert_int_equal(ruct_ucx_defaults_apply(false), RUCT_OK);
        setenv(*name, "2", 1);
        ruct_ucx_defaults_withdraw();
        assert_string_equal(getenv(*name), "2");
        assert_int_equal(count_in(environ, "UCX_"), 0);
    }
}

static void a_default_that_is_overwritten_meanwhile_keeps_its_new_value(UNUSED_STATE)
{
    assert_int_equal(clearenv(), 0);
    assert_int_equal(ruct_ucx_defaults_apply(false), RUCT_OK);
    setenv("UCX_TLS", "mine", 1);
    ruct_ucx_defaults_withdraw();
    assert_non_null(getenv("UCX_TLS"));
    assert_string_equal(getenv("UCX_TLS"), "mine");
    assert_int_equal(count_in(environ, "UCX_"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_another_thread_may_be_reading_is_neither_changed_nor_freed),
        cmocka_unit_test(a_variable_that_is_set_meanwhile_stays),
        cmocka_unit_test(a_default_that_is_overwritten_meanwhile_keeps_its_new_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
