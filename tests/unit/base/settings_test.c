#include "base/log.h"
#include "base/settings.h"

#include "support/unit.h"

#include <stdio.h>
#include <stdlib.h>

static char logged[1024];

static bool capture(const char *text, size_t length, bool once)
{
    (void)once;
    size_t used = strlen(logged);
    snprintf(logged + used, sizeof logged - used, "%.*s", (int)length, text);
    return true;
}

static int start_clean(UNUSED_STATE)
{
    logged[0] = '\0';
    ruct_log_set_sink(capture);
    return clearenv();
}

static void unset_and_empty_variables_give_the_defaults(UNUSED_STATE)
{
    setenv("RUCT_SHM", "", 1);
    assert_int_equal(ruct_settings_load(), RUCT_OK);
    assert_int_equal(ruct_settings.shm, 1);
    assert_int_equal(ruct_settings.allreduce, RUCT_ALLREDUCE_AUTO);
    assert_int_equal(ruct_settings.start_timeout, 300);
}

static void case_and_a_stray_carriage_return_do_not_matter(UNUSED_STATE)
{
    setenv("RUCT_SHM", "Off\r", 1);
    setenv("RUCT_ALLREDUCE", " RING", 1);
    setenv("RUCT_START_TIMEOUT", "7\r", 1);
    assert_int_equal(ruct_settings_load(), RUCT_OK);
    assert_int_equal(ruct_settings.shm, 0);
    assert_int_equal(ruct_settings.allreduce, RUCT_ALLREDUCE_RING);
    assert_int_equal(ruct_settings.start_timeout, 7);
}

static void a_bad_value_is_an_error_that_names_the_good_ones(UNUSED_STATE)
{
    static const char *const cases[][3] = {
        {"RUCT_WAIT", "spin sleep", "auto, spin or sleep"},
        {"RUCT_STATS", "2", "0 or 1"},
        {"RUCT_START_TIMEOUT", "-1", "whole number of seconds"},
        {"RUCT_START_TIMEOUT", "10s", "whole number of seconds"},
    };
    for (size_t i = 0; i < RUCT_LENGTH(cases); i++) {
        setenv(cases[i][0], cases[i][1], 1);
        assert_int_equal(ruct_settings_load(), RUCT_ERR_SETTING);
        assert_contains(ruct_error_message(), cases[i][0]);
        assert_contains(ruct_error_message(), cases[i][2]);
        unsetenv(cases[i][0]);
    }
}

static void only_a_misspelt_name_gets_a_warning(UNUSED_STATE)
{
    setenv("RUCT_SHM", "0", 1);
    setenv("RUCT_STAT", "1", 1);
    ruct_settings_warn_unknown();
    assert_string_equal(
        logged, "ructmpi: RUCT_STAT is not a setting, and is ignored; did you mean RUCT_STATS?\n");
}

static void ranks_may_differ_only_in_settings_of_their_own(UNUSED_STATE)
{
    assert_int_equal(ruct_settings_load(), RUCT_OK);
    ruct_settings_values of_rank_0 = ruct_settings;
    of_rank_0.stats = 1;
    assert_int_equal(ruct_settings_compare(&of_rank_0), RUCT_OK);
    of_rank_0.shm = 0;
    assert_int_equal(ruct_settings_compare(&of_rank_0), RUCT_ERR_SETTING);
    assert_contains(ruct_error_message(), "RUCT_SHM");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(unset_and_empty_variables_give_the_defaults, start_clean),
        cmocka_unit_test_setup(case_and_a_stray_carriage_return_do_not_matter, start_clean),
        cmocka_unit_test_setup(a_bad_value_is_an_error_that_names_the_good_ones, start_clean),
        cmocka_unit_test_setup(only_a_misspelt_name_gets_a_warning, start_clean),
        cmocka_unit_test_setup(ranks_may_differ_only_in_settings_of_their_own, start_clean),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
