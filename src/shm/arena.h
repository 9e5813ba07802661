/* The arena is the memory that a host's ranks share: one sparse memfd, which takes no room in
 * /dev/shm and vanishes with its last user. Each process maps it once, as ruct_arena.
 *
 *     header | control blocks | pair buffers | staging blocks
 *
 * Each rank has a control block for each context, and pair buffers for the first few. These are
 * mapped with the header. A staging block holds two long payloads of one rank, and is mapped when
 * it is first used, so the supply has no end in practice and costs nothing until then. Staging
 * blocks lie by number and then by rank. Ranks here are numbered within the host.
 */
#pragma once

#include "base/error.h"
#include "progress/cpus.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define RUCT_SHM_CONTEXTS 16384 /* Higher contexts have no control block. */
#define RUCT_SHM_INLINE ((size_t)112)
#define RUCT_SHM_PAYLOAD_MAX (512 * RUCT_KIB)
#define RUCT_SHM_BLOCK (2 * RUCT_SHM_PAYLOAD_MAX)
#define RUCT_SHM_NO_BLOCK UINT16_MAX

#define RUCT_SHM_PAIR_CONTEXTS 16 /* Higher contexts have no pair buffers. */
#define RUCT_SHM_PAIR_BUFFER (32 * RUCT_KIB)
#define RUCT_SHM_IN_PAIR_BUFFER (UINT16_MAX - 1) /* In place of a staging block's number. */

/* CPUs prefetch cache lines in pairs, so data with another writer or access pattern gets its own
 * two. */
#define RUCT_SHM_ALIGN (2 * RUCT_CACHE_LINE)

/* One step's message. The first 48 bytes of payload share the flag's cache line. */
typedef struct {
    alignas(RUCT_SHM_ALIGN) _Atomic uint16_t step; /* Written last. */
    uint16_t block; /* Or RUCT_SHM_NO_BLOCK, or RUCT_SHM_IN_PAIR_BUFFER. */
    uint32_t call;  /* With `shape`, a ruct_signature. */
    uint64_t shape;
    char payload[RUCT_SHM_INLINE]; /* Used if `block` is RUCT_SHM_NO_BLOCK. */
} ruct_shm_slot;

/* A control block: what one rank publishes for one communicator. */
typedef struct {
    ruct_shm_slot slots[2]; /* By the step's parity. */
    /* The last step of the last collective that it has finished. It is wider than a slot's step,
     * since one collective may take 65,536 steps. */
    alignas(RUCT_SHM_ALIGN) _Atomic uint32_t done;
    atomic_int references; /* Members that may still read this block; each removes its own. */
} ruct_shm_control;

/* One rank's half of the buffers that the two members of a pair write in turn (team.h). */
typedef struct {
    alignas(RUCT_SHM_ALIGN) char by_parity[2][RUCT_SHM_PAIR_BUFFER];
} ruct_shm_pair_buffers;

typedef struct {
    alignas(RUCT_SHM_ALIGN) atomic_int joined;
    /* As the arena's creator finds them, so that all ranks use the same chunks. */
    ruct_caches caches;
    alignas(RUCT_SHM_ALIGN) _Atomic uint64_t sleepers[]; /* A bit for each rank. */
} ruct_shm_header;

typedef struct {
    ruct_shm_header *header; /* NULL while there is no arena. */
    ruct_shm_control *control;
    ruct_shm_pair_buffers *pair_buffers;
    int rank;
    int size;
    char **blocks; /* Those mapped so far, by block * size + rank. */
    size_t block_capacity;
    int fd;
} ruct_shm_arena;

extern ruct_shm_arena ruct_arena;

/* Makes the memfd for `size` ranks. The caller maps it or closes it. */
RUCT_MUST_USE ruct_error ruct_arena_create(int size, size_t channels_size, int *fd);

/* Maps a part of the region at the end of the file that belongs to shm/channel.h. The caller unmaps
 * it. NULL, with the cause recorded, if it cannot be mapped. */
void *ruct_arena_map_channels(size_t offset, size_t length);

/* Takes `fd` over, even if it fails. */
RUCT_MUST_USE ruct_error ruct_arena_map(int fd, int rank, int size);
void ruct_arena_unmap(void);

static inline ruct_shm_control *ruct_arena_control(int rank, unsigned context)
{
    return &ruct_arena.control[(size_t)rank * RUCT_SHM_CONTEXTS + context];
}

static inline ruct_shm_pair_buffers *ruct_arena_pair_buffers(int rank, unsigned context)
{
    return &ruct_arena.pair_buffers[(size_t)rank * RUCT_SHM_PAIR_CONTEXTS + context];
}

RUCT_COLD char *ruct_arena_map_block(size_t index);

/* NULL, with the cause recorded, if it cannot be mapped. */
static inline char *ruct_arena_block(int rank, unsigned block)
{
    size_t index = (size_t)block * (size_t)ruct_arena.size + (size_t)rank;
    if (RUCT_LIKELY(index < ruct_arena.block_capacity && ruct_arena.blocks[index] != NULL)) {
        return ruct_arena.blocks[index];
    }
    return ruct_arena_map_block(index);
}
