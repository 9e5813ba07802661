/* Counts what a long Allreduce in shared memory moves between cores. One process plays every rank,
 * and runs the real algorithm. */
#include "coll/algorithms.h"
#include "shm/circle.h"

#include "support/unit.h"

enum {
    RANKS_MAX = 256,
    BYTES = 2 << 20,
};

/* Only the addresses matter here, so all ranks share the two buffers. */
static char input[BYTES];
static char output[BYTES];

static ruct_team teams[RANKS_MAX];
static ruct_task tasks[RANKS_MAX];
static size_t bytes_reduced[RANKS_MAX];

/* Each call takes in one peer's bytes. */
static void count(void *out, const void *left, const void *right, size_t bytes, void *context)
{
    (void)out, (void)left, (void)right, (void)context;
    bytes_reduced[ruct_arena.rank] += bytes;
}

static const ruct_reduction counting = {.kernel = count, .element_size = 1, .op = RUCT_OP_USER};

static void begin_all(int size)
{
    static ruct_circle_seat seats[RANKS_MAX];
    int fd = -1;
    assert_int_equal(ruct_arena_create(size, &fd), RUCT_OK);
    assert_int_equal(ruct_arena_map(fd, 0, size), RUCT_OK);
    for (int rank = 0; rank < size; rank++) {
        seats[rank] = (ruct_circle_seat){rank, 0};
    }
    for (int rank = 0; rank < size; rank++) {
        bytes_reduced[rank] = 0;
        teams[rank] = (ruct_team){.rank = rank, .size = size};
        assert_int_equal(ruct_circle_create(rank, size, seats, &teams[rank].circle), RUCT_OK);
        tasks[rank].call = (ruct_call){.team = &teams[rank],
                                       .kind = RUCT_COLL_ALLREDUCE,
                                       .bytes = BYTES,
                                       .send = ruct_data_of_bytes(input, BYTES),
                                       .receive = ruct_data_of_bytes(output, BYTES),
                                       .reduction = &counting};
        tasks[rank].status = RUCT_PENDING;
        assert_int_equal(ruct_task_begin(&tasks[rank], &ruct_allreduce_shm_slices), RUCT_OK);
    }
}

/* The most cache lines that any rank takes from other cores: its slice of each peer's payload, as
 * many replies in its own, and each peer's flag at each step. */
static size_t most_lines_taken(int size)
{
    begin_all(size);
    for (int running = size, rank = 0; running > 0; rank = (rank + 1) % size) {
        ruct_arena.rank = rank;
        if (tasks[rank].status == RUCT_PENDING) {
            tasks[rank].status = ruct_task_step(&tasks[rank]);
            running -= tasks[rank].status != RUCT_PENDING;
        }
    }
    size_t most = 0;
    for (int rank = 0; rank < size; rank++) {
        assert_int_equal(tasks[rank].status, RUCT_OK);
        size_t flags = teams[rank].circle->step * (size_t)(size - 1);
        most = RUCT_MAX(most, 2 * bytes_reduced[rank] / RUCT_CACHE_LINE + flags);
        ruct_circle_destroy(teams[rank].circle);
    }
    ruct_arena_unmap();
    return most;
}

static void a_ranks_traffic_stays_within_two_percent_of_twice_the_vector(UNUSED_STATE)
{
    size_t twice = 2 * (size_t)BYTES / RUCT_CACHE_LINE;
    for (int size = 4; size <= RANKS_MAX; size *= 4) {
        assert_in_range(most_lines_taken(size), twice * 3 / 4, twice + twice / 50);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_ranks_traffic_stays_within_two_percent_of_twice_the_vector),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
