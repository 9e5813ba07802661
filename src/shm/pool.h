/* Each rank's pool of buffers, through which it sends what is too long for a ring, and its claim
 * words. Peers map a rank's pool when it first refers them to it.
 *
 * A buffer is lent with a record, and comes back once the ring's tail has passed that record. The
 * last to come back is the first to go out again, so few buffers are used, and they stay in cache.
 */
#pragma once

#include "base/error.h"
#include "shm/ring.h"

#define RUCT_POOL_BUFFER (32 * RUCT_KIB)
#define RUCT_POOL_BUFFERS 128U
#define RUCT_POOL_SHUTTLES 63U /* They follow those: see shm/shuttle.h. */
#define RUCT_POOL_CLAIMS 16384U

typedef struct {
    /* A word settles who gets a message that waits at its receiver: a receive that matches it, or
     * its sender, who cancels it. Whoever swaps the sender's ticket for 0 has won. It guards no
     * data, so all accesses are relaxed; the record that carries the ticket orders its store. */
    _Atomic uint32_t claims[RUCT_POOL_CLAIMS];
    char buffers[RUCT_POOL_BUFFERS + RUCT_POOL_SHUTTLES][RUCT_POOL_BUFFER];
} ruct_pool;

/* The buffers that are lent to one ring, oldest first. It starts zeroed, but for `writer`. */
typedef struct ruct_pool_loans {
    ruct_ring_writer *writer;
    struct ruct_pool_loans *next; /* Among those that hold any. */
    unsigned count;
    uint8_t first;
    uint8_t last;
} ruct_pool_loans;

void ruct_pool_reset(void);

/* A buffer, or RUCT_RING_NO_BUFFER if none is free or the ring holds `limit` already. */
unsigned ruct_pool_take(ruct_pool_loans *loans, unsigned limit);

/* Call it just after publishing the record that names the buffer. */
void ruct_pool_lend(ruct_pool_loans *loans, unsigned buffer);

/* A buffer that is never asked back, or RUCT_RING_NO_BUFFER. */
unsigned ruct_pool_issue_shuttle(void);

static inline bool ruct_pool_claim(ruct_pool *pool, uint32_t index, uint32_t ticket)
{
    return atomic_compare_exchange_strong_explicit(&pool->claims[index], &ticket, 0,
                                                   memory_order_relaxed, memory_order_relaxed);
}
