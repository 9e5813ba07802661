#include "support/unit.h"

#include "base/clock.h"
#include "diag/stats.h"

/* A job of ten seconds, in which every `period`-th rank from `first` waits for one and the rest for
 * five. The caller frees the report. */
static char *report_of(int size, int first, int period)
{
    ruct_stats stats = {.job_size = size};
    for (int rank = 0; rank < size; rank++) {
        int64_t waited = (rank >= first && (rank - first) % period == 0 ? 1 : 5) * RUCT_SECOND;
        ruct_stats_row row = {"MPI_Allreduce", "ring", 10, 800, waited + RUCT_SECOND, waited};
        assert_int_equal(ruct_stats_add_rank(&stats, rank, "n1", 10 * RUCT_SECOND), RUCT_OK);
        assert_int_equal(ruct_stats_add_row(&stats, &row), RUCT_OK);
    }
    char *text;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    ruct_stats_write(&stats, stream);
    assert_int_equal(fclose(stream), 0);
    ruct_stats_clear(&stats);
    return text;
}

static int count_lines(const char *text)
{
    int count = 1;
    for (; *text != '\0'; text++) {
        count += *text == '\n';
    }
    return count;
}

static void a_thousand_ranks_take_as_many_lines_as_four(UNUSED_STATE)
{
    char *small = report_of(4, 2, 1000);
    char *large = report_of(1000, 617, 1000);
    assert_contains(small, " 10           800    5.000000    4.000000    1.000000      4\n");
    assert_contains(small, "the others waited most for rank 2 on n1 (4.000000 s)");
    assert_contains(large, "the others waited most for rank 617 on n1 (4.000000 s)");
    assert_int_equal(count_lines(large), count_lines(small));
    free(small);
    free(large);
}

static void three_of_many_slow_ranks_are_named(UNUSED_STATE)
{
    char *report = report_of(1000, 1, 2);
    assert_contains(report, "), rank 5 on n1 (2.002002 s) and 497 more");
    free(report);
}

static void ranks_that_wait_alike_are_not_blamed(UNUSED_STATE)
{
    char *report = report_of(8, 0, 1);
    assert_contains(report, "no rank kept the others waiting");
    free(report);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thousand_ranks_take_as_many_lines_as_four),
        cmocka_unit_test(three_of_many_slow_ranks_are_named),
        cmocka_unit_test(ranks_that_wait_alike_are_not_blamed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
