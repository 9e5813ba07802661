#include "coll/engine/subsequences.h"

#include "support/unit.h"

enum {
    RANKS = 2,
    KEPT = 6,
};

#define PERIOD RUCT_SUBSEQUENCE_PERIOD

static ruct_subsequences of_rank[RANKS];
static int agreements;

static void take_on_all_ranks(ruct_subsequence taken[RANKS])
{
    for (; ruct_subsequences_are_used_up(&of_rank[0]); agreements++) {
        ruct_subsequence_run runs[RANKS];
        for (int rank = 0; rank < RANKS; rank++) {
            runs[rank] = ruct_subsequences_propose(&of_rank[rank]);
        }
        for (int rank = 0; rank < RANKS; rank++) {
            ruct_subsequences_adopt(&of_rank[rank], runs, RANKS);
        }
    }
    for (int rank = 0; rank < RANKS; rank++) {
        ruct_subsequences_take(&of_rank[rank], &taken[rank]);
    }
}

/* A few requests last, some on one rank only, while many come and go. */
static void a_number_is_not_reused_while_any_rank_has_it(UNUSED_STATE)
{
    static const uint64_t kept_at[KEPT] = {0, 1, 2, 1000, PERIOD - 1, PERIOD + 5};
    static const int freed_by[KEPT] = {-1, 0, 1, 0, 1, -1};
    static ruct_subsequence kept[KEPT][RANKS], brief[RANKS];
    int count = 0;
    bool all_is_well = true;
    for (uint64_t call = 0; call < 2 * PERIOD + 2000; call++) {
        bool lasts = count < KEPT && call == kept_at[count];
        ruct_subsequence *taken = lasts ? kept[count] : brief;
        take_on_all_ranks(taken);
        all_is_well &= taken[0].number == taken[1].number;
        for (int i = 0; i < count; i++) {
            all_is_well &= taken[0].number % PERIOD != kept[i][0].number % PERIOD;
        }
        for (int rank = 0; rank < RANKS; rank++) {
            if (!lasts || freed_by[count] == rank) {
                ruct_subsequence_release(&taken[rank]);
            }
        }
        count += lasts;
    }
    assert_true(all_is_well);
    assert_in_range(agreements, 2, 4 * KEPT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_number_is_not_reused_while_any_rank_has_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
