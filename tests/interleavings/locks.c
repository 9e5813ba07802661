/* Explores each scenario of a window's locks, or the one named. A rank uses them as rma/lock.c and
 * rma/update.c do. Two holders that should have excluded each other show as a race. */
#include "explorer.h"
#include "rma/control.h"
#include "shm/doorbell.h"
#include "world.h"

#include <stdio.h>
#include <string.h>

/* Both counters start here, so that the exclusive half carries into the other in each run. */
#define NEARLY_FULL UINT32_MAX

typedef struct {
    ruct_win_control *control;
    int *data;
} target;

/* The world clears the arena before each run. */
static target find_target(void)
{
    size_t size = ruct_control_size(EXPLORER_RANKS_MAX);
    char *memory = ruct_arena_map_channels(0, size + sizeof(int));
    target found = {(void *)memory, (void *)(memory + size)};
    const uint64_t start = NEARLY_FULL, zero = 0;
    if (memcmp((void *)&found.control->requests, &zero, sizeof zero) == 0) {
        memcpy((void *)&found.control->requests, &start, sizeof start);
        memcpy((void *)&found.control->releases, &start, sizeof start);
    }
    return found;
}

static void access_under_lock(int rank, bool exclusive)
{
    target t = find_target();
    ruct_rma_lock_ticket ticket = ruct_control_request(t.control, rank, exclusive);
    if (!ruct_control_is_granted(t.control, ticket)) {
        ruct_control_begin_waiting(t.control, rank);
        for (bool armed = false; !ruct_control_is_granted(t.control, ticket);) {
            world_wait(&armed);
        }
        ruct_control_end_waiting(t.control, rank);
    }
    ruct_control_mark_holder(t.control, rank);
    (exclusive ? explorer_write : explorer_read)(t.data, sizeof *t.data);
    ruct_control_release(t.control, rank, exclusive);
    ruct_doorbell_ring(0, ruct_control_waiters(t.control, 0));
}

static void writers(int rank)
{
    access_under_lock(rank, true);
    if (rank == 0) {
        access_under_lock(rank, false);
    }
}

static void readers(int rank)
{
    access_under_lock(rank, rank == 0);
}

/* Each holds the shared lock until it has seen that the other does. */
static void sharing(int rank)
{
    target t = find_target();
    ruct_rma_lock_ticket ticket = ruct_control_request(t.control, rank, false);
    if (!ruct_control_is_granted(t.control, ticket)) {
        explorer_wait();
    }
    ruct_control_mark_holder(t.control, rank);
    if (atomic_load_explicit(&t.control->marks[0].holders, memory_order_relaxed) != 3) {
        explorer_wait();
    }
}

static void sleeping(int rank)
{
    access_under_lock(rank, true);
}

static void guard(int rank)
{
    (void)rank;
    target t = find_target();
    while (!ruct_control_try_guard(t.control)) {
        if (atomic_load_explicit(&t.control->guard, memory_order_relaxed) != 0) {
            explorer_wait();
        }
    }
    explorer_write(t.data, sizeof *t.data);
    ruct_control_unguard(t.control);
}

int main(int argc, char **argv)
{
    static const explorer_scenario scenarios[] = {
        {"writers", 2, writers, NULL}, {"readers", 3, readers, NULL},
        {"sharing", 2, sharing, NULL}, {"sleeping", 2, sleeping, NULL},
        {"guard", 3, guard, NULL},
    };
    for (size_t i = 0; i < RUCT_LENGTH(scenarios); i++) {
        if (argc == 1 || strcmp(argv[1], scenarios[i].name) == 0) {
            world_set_sleeping(scenarios[i].run == sleeping);
            printf("%s, %d ranks: %zu states\n", scenarios[i].name, scenarios[i].ranks,
                   explorer_explore(&scenarios[i]));
        }
    }
    return 0;
}
