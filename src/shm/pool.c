#include "shm/pool.h"

#include <string.h>

/* Reading a tail takes a cache line from its reader, so this many buffers are used before that. */
#define ALWAYS_USED (RUCT_POOL_BUFFERS / 16)

static struct {
    ruct_pool_loans *borrowers;
    unsigned used; /* Buffers from here on have never been touched. */
    unsigned shuttles;
    unsigned free_count;
    uint8_t free[RUCT_POOL_BUFFERS];
    uint8_t next[RUCT_POOL_BUFFERS];
    uint32_t due_at[RUCT_POOL_BUFFERS]; /* The tail at which it comes back. */
} pool;

void ruct_pool_reset(void)
{
    memset(&pool, 0, sizeof pool);
}

/* Positions wrap, and a loan may be looked at only long after it came back. */
static bool is_unread(const ruct_ring_writer *writer, uint32_t due_at)
{
    return due_at - writer->tail - 1 < writer->head - writer->tail;
}

static void collect(bool read_tails)
{
    for (ruct_pool_loans **link = &pool.borrowers, *loans; (loans = *link) != NULL;) {
        if (read_tails) {
            ruct_ring_refresh(loans->writer);
        }
        while (loans->count > 0 && !is_unread(loans->writer, pool.due_at[loans->first])) {
            pool.free[pool.free_count++] = loans->first;
            loans->first = pool.next[loans->first];
            loans->count--;
        }
        if (loans->count == 0) {
            *link = loans->next;
        } else {
            link = &loans->next;
        }
    }
}

unsigned ruct_pool_take(ruct_pool_loans *loans, unsigned limit)
{
    if (pool.free_count == 0 || loans->count >= limit) {
        collect(false);
        if ((pool.free_count == 0 && pool.used >= ALWAYS_USED) || loans->count >= limit) {
            collect(true);
        }
        if (loans->count >= limit) {
            return RUCT_RING_NO_BUFFER;
        }
    }
    if (pool.free_count > 0) {
        return pool.free[--pool.free_count];
    }
    return pool.used < RUCT_POOL_BUFFERS ? pool.used++ : RUCT_RING_NO_BUFFER;
}

void ruct_pool_lend(ruct_pool_loans *loans, unsigned buffer)
{
    pool.due_at[buffer] = loans->writer->head;
    if (loans->count++ == 0) {
        loans->first = (uint8_t)buffer;
        loans->next = pool.borrowers;
        pool.borrowers = loans;
    } else {
        pool.next[loans->last] = (uint8_t)buffer;
    }
    loans->last = (uint8_t)buffer;
}

unsigned ruct_pool_issue_shuttle(void)
{
    return pool.shuttles < RUCT_POOL_SHUTTLES ? RUCT_POOL_BUFFERS + pool.shuttles++
                                              : RUCT_RING_NO_BUFFER;
}
