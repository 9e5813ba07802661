/* Wakes ranks that sleep while they wait for shared memory.
 *
 * A rank about to sleep sets its bit in the arena's header. Whoever then writes something for it
 * clears the bit and sends a datagram. A rank that stays awake leaves its bit set, at the cost of
 * one needless datagram.
 */
#pragma once

#include "shm/arena.h"

/* The arena must be mapped. `name` is the same on all of the host's ranks. */
RUCT_MUST_USE ruct_error ruct_doorbell_open(const char *name);
void ruct_doorbell_close(void);

/* Sets this rank's bit, as the wait loop does before a sleep. Always true. */
bool ruct_doorbell_arm(void);

/* About how many of the host's ranks run or wait for a CPU; 0 without an arena. */
int ruct_doorbell_count_awake(void);

RUCT_COLD void ruct_doorbell_wake(size_t word, uint64_t ranks);

/* Wakes those of ranks [64 * word, 64 * word + 64) that are in `ranks` and asleep.
 *
 * The load is relaxed, and no fence orders it after the caller's store, since a fence would cost as
 * much as the collective. The wait loop covers the rare missed wake-up with a short first sleep. */
static inline void ruct_doorbell_ring(size_t word, uint64_t ranks)
{
    ranks &= atomic_load_explicit(&ruct_arena.header->sleepers[word], memory_order_relaxed);
    if (RUCT_UNLIKELY(ranks != 0)) {
        ruct_doorbell_wake(word, ranks);
    }
}
