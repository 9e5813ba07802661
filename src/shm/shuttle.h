/* Shuttles: buffers that go back and forth between two ranks with traffic both ways.
 *
 * A lent buffer's lines change cores twice for each use: to be written, and to be read. A shuttle
 * belongs to whichever rank read it last, who fills it next, so its lines are already in that
 * core's cache. That takes about a quarter off an exchange.
 *
 * The record that names a shuttle hands it over. A rank issues shuttles from its pool as a pair
 * proves busy, and never takes one back; without one it lends a buffer.
 */
#pragma once

#include "shm/pool.h"

#define RUCT_SHUTTLES_PER_PEER 8
#define RUCT_SHUTTLE_READS_PER_ISSUE 8

/* A ring's lines change cores twice, too. So beyond this length a shuttle is faster than the ring.
 */
#define RUCT_SHUTTLE_MIN (4 * RUCT_CACHE_LINE)

/* A record's buffer is one of the writer's pool if its number is below this, and otherwise a
 * shuttle of the reader's pool. */
#define RUCT_SHUTTLE_RETURNING (RUCT_POOL_BUFFERS + RUCT_POOL_SHUTTLES)
_Static_assert(RUCT_SHUTTLE_RETURNING + RUCT_POOL_SHUTTLES <= RUCT_RING_NO_BUFFER,
               "a header has room for every number");

/* One rank's, for one peer. It starts zeroed. */
typedef struct {
    uint64_t reads; /* Of the peer's records that are long enough, since the last issue. */
    uint8_t issued;
    uint8_t count;
    uint8_t held[2 * RUCT_SHUTTLES_PER_PEER]; /* Numbered as this rank will send them. */
} ruct_shuttles;

/* The shuttle that was read last, a new one, or RUCT_RING_NO_BUFFER. */
static inline unsigned ruct_shuttle_take(ruct_shuttles *shuttles)
{
    if (shuttles->count > 0) {
        return shuttles->held[--shuttles->count];
    }
    if (shuttles->reads < RUCT_SHUTTLE_READS_PER_ISSUE ||
        shuttles->issued == RUCT_SHUTTLES_PER_PEER) {
        return RUCT_RING_NO_BUFFER;
    }
    unsigned buffer = ruct_pool_issue_shuttle();
    shuttles->reads = 0;
    shuttles->issued += buffer != RUCT_RING_NO_BUFFER;
    return buffer;
}

/* For each record that this rank has finished reading. */
static inline void ruct_shuttle_keep(ruct_shuttles *shuttles, ruct_ring_header header)
{
    unsigned buffer = header.buffer;
    shuttles->reads += header.length > RUCT_SHUTTLE_MIN;
    if (buffer != RUCT_RING_NO_BUFFER && buffer >= RUCT_POOL_BUFFERS) {
        shuttles->held[shuttles->count++] =
            (uint8_t)(buffer < RUCT_SHUTTLE_RETURNING ? buffer + RUCT_POOL_SHUTTLES
                                                      : buffer - RUCT_POOL_SHUTTLES);
    }
}

static inline char *ruct_buffer_at(ruct_pool *writers, ruct_pool *readers, unsigned buffer)
{
    return buffer < RUCT_SHUTTLE_RETURNING ? writers->buffers[buffer]
                                           : readers->buffers[buffer - RUCT_POOL_SHUTTLES];
}
