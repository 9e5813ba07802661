#include "support/unit.h"

#include "diag/json.h"
#include "diag/trace_file.h"

#include <unistd.h>

#define BAD "\xef\xbf\xbd"

static void any_bytes_become_a_valid_string(UNUSED_STATE)
{
    static const char *const cases[][2] = {
        {"a\"\\\n\x01", "\"a\\\"\\\\\\n\\u0001\""},
        {"\xc3\xa9\xf0\x9f\x90\xa2", "\"\xc3\xa9\xf0\x9f\x90\xa2\""},
        {"\xc0\xa2", "\"" BAD BAD "\""},                 /* An overlong quote. */
        {"\xed\xa0\x80", "\"" BAD BAD BAD "\""},         /* A surrogate. */
        {"\xf4\x90\x80\x80", "\"" BAD BAD BAD BAD "\""}, /* Beyond the last character. */
        {"1234567\xc3\xa9", "\"1234567" BAD "\""},       /* Cut by the size. */
    };
    for (size_t i = 0; i < RUCT_LENGTH(cases); i++) {
        char text[64];
        FILE *stream = fmemopen(text, sizeof text, "w");
        ruct_json_write_string(stream, cases[i][0], 8);
        assert_int_equal(fclose(stream), 0);
        assert_string_equal(text, cases[i][1]);
    }
}

/* Rank 1's host counts 2 ticks in a nanosecond, and its clock runs 10% fast. */
static void drift_is_spread_between_the_readings_and_absent_ranks_are_counted(UNUSED_STATE)
{
    struct {
        ruct_trace_header header;
        ruct_trace_event event;
    } packed = {{.job_size = 2,
                 .rank = 1,
                 .host = 1,
                 .first = {1000, 500000},
                 .last = {221000, 610000},
                 .readings = {{500000, 0}, {610000, 100000}},
                 .event_count = 1,
                 .path = "/tmp/ructmpi-trace-XXXXXX"},
                {.start = 111000, .end = 133000}};
    int fd = mkstemp(packed.header.path);
    assert_true(fd >= 0);
    ruct_trace_file file = {0};
    ruct_trace_file_add(&file, (const char *)&packed, sizeof packed - 1);
    ruct_trace_file_add(&file, (const char *)&packed, sizeof packed);
    const char *outcome = ruct_trace_file_close(&file);
    assert_contains(outcome, "1 of 2 ranks left no trace");
    char text[1024] = "";
    assert_true(read(fd, text, sizeof text - 1) > 0);
    close(fd);
    unlink(packed.header.path);
    assert_contains(text, "\"ts\":50.000,\"dur\":10.000");
}

static void the_programs_names_leave_room_for_the_librarys(UNUSED_STATE)
{
    static ruct_trace trace;
    ruct_trace_begin(&trace, &(ruct_trace_header){.job_size = 1000});
    assert_int_equal(trace.capacity, 2048);
    uint16_t last = 0;
    for (int i = 0; i < 2 * RUCT_TRACE_NAMES_MAX; i++) {
        char name[32];
        snprintf(name, sizeof name, "name %d", i);
        last = ruct_trace_intern(&trace, name, true);
    }
    assert_string_equal(trace.names[last].text, "(name dropped)");
    assert_int_equal(ruct_trace_intern(&trace, "name 0", true), 1);
    assert_string_equal(trace.names[ruct_trace_intern(&trace, "MPI_Send", false)].text, "MPI_Send");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_bytes_become_a_valid_string),
        cmocka_unit_test(drift_is_spread_between_the_readings_and_absent_ranks_are_counted),
        cmocka_unit_test(the_programs_names_leave_room_for_the_librarys),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
