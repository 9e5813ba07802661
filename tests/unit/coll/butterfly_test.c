#include "coll/allreduce/butterfly.h"

#include "support/unit.h"

enum {
    RANKS_MAX = 1024
};

/* The ranks whose inputs a sum holds. */
typedef struct {
    int first;
    int end;
} interval;

static void every_rank_sums_every_rank_once_and_in_order(UNUSED_STATE)
{
    static interval held[2][RANKS_MAX];
    for (int size = 2; size <= RANKS_MAX; size++) {
        int levels = ruct_butterfly_levels(size);
        for (int rank = 0; rank < size; rank++) {
            held[0][rank] = (interval){rank, rank + 1};
        }
        for (int level = 0; level < levels; level++) {
            const interval *below = held[level % 2];
            for (int rank = 0; rank < size; rank++) {
                int sources[RUCT_BUTTERFLY_RADIX] = {0};
                int count = ruct_butterfly_sources(rank, size, level, sources);
                interval sum = below[sources[0]];
                for (int i = 1; i < count; i++) {
                    assert_int_equal(below[sources[i]].first, sum.end);
                    sum.end = below[sources[i]].end;
                }
                held[(level + 1) % 2][rank] = sum;
            }
        }
        for (int rank = 0; rank < size; rank++) {
            assert_int_equal(held[levels % 2][rank].first, 0);
            assert_int_equal(held[levels % 2][rank].end, size);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_rank_sums_every_rank_once_and_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
