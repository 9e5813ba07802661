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

/* A machine whose ranks are bound in order, one to a core, as ructrun binds them. */
typedef struct {
    int ranks;
    int per_cache;
    int per_socket;
    int levels;            /* The length of the longest chain of transfers. */
    int peers_read;        /* By one rank, at most. */
    int levels_off_cache;  /* At which any rank reads from beyond its last-level cache. */
    int levels_off_socket; /* Or from another socket. */
} machine;

static void the_longest_path_grows_with_the_logarithm_of_the_ranks(UNUSED_STATE)
{
    static const machine machines[] = {
        {8, 8, 8, 1, 7, 0, 0},        {64, 8, 64, 2, 14, 1, 0},    {64, 32, 32, 2, 14, 1, 1},
        {128, 8, 64, 3, 15, 2, 1},    {256, 16, 128, 3, 17, 2, 1}, {512, 8, 128, 3, 21, 2, 1},
        {1024, 16, 128, 4, 22, 3, 2},
    };
    for (const machine *m = machines; m < machines + RUCT_LENGTH(machines); m++) {
        machine seen = {
            m->ranks, m->per_cache, m->per_socket, ruct_butterfly_levels(m->ranks), 0, 0, 0};
        for (int level = 0; level < seen.levels; level++) {
            int most = 0;
            int off_cache = 0;
            int off_socket = 0;
            for (int rank = 0; rank < m->ranks; rank++) {
                int sources[RUCT_BUTTERFLY_RADIX];
                int count = ruct_butterfly_sources(rank, m->ranks, level, sources);
                most = RUCT_MAX(most, count - 1);
                for (int i = 0; i < count; i++) {
                    off_cache |= sources[i] / m->per_cache != rank / m->per_cache;
                    off_socket |= sources[i] / m->per_socket != rank / m->per_socket;
                }
            }
            seen.peers_read += most;
            seen.levels_off_cache += off_cache;
            seen.levels_off_socket += off_socket;
        }
        assert_memory_equal(&seen, m, sizeof seen);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_rank_sums_every_rank_once_and_in_order),
        cmocka_unit_test(the_longest_path_grows_with_the_logarithm_of_the_ranks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
