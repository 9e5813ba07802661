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

static void take(target t, int rank, ruct_rma_lock_hold hold)
{
    ruct_rma_lock_ticket ticket = ruct_control_request(t.control, hold);
    if (!ruct_control_is_granted(t.control, ticket)) {
        ruct_control_begin_waiting(t.control, rank);
        for (bool armed = false; !ruct_control_is_granted(t.control, ticket);) {
            world_wait(&armed);
        }
        ruct_control_end_waiting(t.control, rank);
    }
    ruct_control_mark_holder(t.control, rank);
}

static void access_under_lock(int rank, ruct_rma_lock_hold hold)
{
    target t = find_target();
    take(t, rank, hold);
    (hold == RUCT_HOLD_EXCLUSIVE ? explorer_write : explorer_read)(t.data, sizeof *t.data);
    ruct_control_release(t.control, rank, hold);
    ruct_doorbell_ring(0, ruct_control_waiters(t.control, 0));
}

static void writers(int rank)
{
    access_under_lock(rank, RUCT_HOLD_EXCLUSIVE);
    if (rank == 0) {
        access_under_lock(rank, RUCT_HOLD_SHARED);
    }
}

static void readers(int rank)
{
    access_under_lock(rank, rank == 0 ? RUCT_HOLD_EXCLUSIVE : RUCT_HOLD_SHARED);
}

/* Without the marks and the doorbell, for which three ranks at the gate have too many orders. */
static void passing(int rank)
{
    target t = find_target();
    ruct_rma_lock_hold hold = rank == 0 ? RUCT_HOLD_EXCLUSIVE : RUCT_HOLD_PASSING;
    if (!ruct_control_is_granted(t.control, ruct_control_request(t.control, hold))) {
        explorer_wait();
    }
    (rank == 0 ? explorer_write : explorer_read)(t.data, sizeof *t.data);
    ruct_control_release(t.control, rank, hold);
}

static void sleeping_at_gate(int rank)
{
    access_under_lock(rank, rank == 0 ? RUCT_HOLD_EXCLUSIVE : RUCT_HOLD_PASSING);
}

/* Rank 1 keeps its shared lock until a passing one has been granted, whenever rank 0 asks. */
static void overtaking(int rank)
{
    if (rank == 0) {
        access_under_lock(rank, RUCT_HOLD_EXCLUSIVE);
        return;
    }
    target t = find_target();
    take(t, rank, RUCT_HOLD_SHARED);
    ruct_rma_lock_ticket ticket = ruct_control_request(t.control, RUCT_HOLD_PASSING);
    if (!ruct_control_is_granted(t.control, ticket)) {
        explorer_fail("a passing request waits though no exclusive lock is held");
    }
    ruct_control_release(t.control, rank, RUCT_HOLD_SHARED);
    explorer_read(t.data, sizeof *t.data);
    ruct_control_mark_holder(t.control, rank);
    ruct_control_release(t.control, rank, RUCT_HOLD_PASSING);
    ruct_doorbell_ring(0, ruct_control_waiters(t.control, 0));
}

/* Each holds the shared lock until it has seen that the other does. */
static void sharing(int rank)
{
    target t = find_target();
    ruct_rma_lock_ticket ticket = ruct_control_request(t.control, RUCT_HOLD_SHARED);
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
    access_under_lock(rank, RUCT_HOLD_EXCLUSIVE);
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
        {"writers", 2, writers, NULL},       {"readers", 3, readers, NULL},
        {"sharing", 2, sharing, NULL},       {"sleeping", 2, sleeping, NULL},
        {"guard", 3, guard, NULL},           {"passing", 3, passing, NULL},
        {"overtaking", 2, overtaking, NULL}, {"sleeping-at-gate", 2, sleeping_at_gate, NULL},
    };
    for (size_t i = 0; i < RUCT_LENGTH(scenarios); i++) {
        if (argc == 1 || strcmp(argv[1], scenarios[i].name) == 0) {
            world_set_sleeping(strstr(scenarios[i].name, "sleeping") != NULL);
            printf("%s, %d ranks: %zu states\n", scenarios[i].name, scenarios[i].ranks,
                   explorer_explore(&scenarios[i]));
        }
    }
    return 0;
}
