/* The arena is the memory that a host's ranks share: one sparse memfd, which takes no room in
 * /dev/shm and vanishes with its last user. Each process maps it once, as ruct_arena.
 *
 *     header | control blocks | pair buffers | staging buffers of each size class | channels |
 * segments
 *
 * After the header come areas, each an array of items of one size for every rank. An area is a
 * sequence of rows, and a row holds one slab of each rank: a page of items, or one larger item. So
 * the items that a collective uses lie side by side, and few page tables cover them, while no page
 * has two owners.
 *
 * An area is mapped on demand, in windows that double in size: rows 0-1, 2-3, 4-7 and so on. Any
 * number of items thus takes few mappings. Ranks here are numbered within the host.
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
#define RUCT_SHM_WIDE_PAYLOAD_MAX (4096 * RUCT_KIB) /* For coll/engine/widening.h alone. */

#define RUCT_SHM_PAIR_CONTEXTS 16 /* Higher contexts have no pair buffers. */
#define RUCT_SHM_PAIR_BUFFER (32 * RUCT_KIB)

/* Staging buffers come in size classes, each twice the one before, up to RUCT_SHM_PAYLOAD_MAX. A
 * further class has that size too, but its buffers are cut into stripes, and a row holds the first
 * stripe of every rank, then the second, and so on. Few page tables then cover one part of all of
 * them. The last class is for wide payloads. */
#define RUCT_SHM_STRIPED_CLASS 12
#define RUCT_SHM_WIDE_CLASS (RUCT_SHM_STRIPED_CLASS + 1)
#define RUCT_SHM_CLASSES (RUCT_SHM_WIDE_CLASS + 1)
#define RUCT_SHM_STRIPE (64 * RUCT_KIB) /* Whole pages on every architecture. */
#define RUCT_SHM_STAGING_MIN (RUCT_SHM_PAYLOAD_MAX >> (RUCT_SHM_STRIPED_CLASS - 1))
#define RUCT_SHM_STAGING_BUFFERS (2 * RUCT_SHM_CONTEXTS) /* Of one rank, in each other class. */
#define RUCT_SHM_WIDE_TEAMS 4 /* The wide class has two buffers for each of so many. */

/* A class's first two windows stay mapped, and keep their memory. The rest is surplus. */
#define RUCT_SHM_KEPT_ROWS 4

enum {
    RUCT_SHM_CONTROL_AREA,
    RUCT_SHM_PAIR_AREA,
    RUCT_SHM_STAGING_AREA, /* Plus the size class. */
    RUCT_SHM_STRIPED_AREA = RUCT_SHM_STAGING_AREA + RUCT_SHM_STRIPED_CLASS,
    RUCT_SHM_WIDE_AREA = RUCT_SHM_STAGING_AREA + RUCT_SHM_WIDE_CLASS,
    RUCT_SHM_AREAS = RUCT_SHM_STAGING_AREA + RUCT_SHM_CLASSES,
    RUCT_SHM_AREA_WINDOWS = 16,
    RUCT_SHM_WINDOWS = RUCT_SHM_AREAS * RUCT_SHM_AREA_WINDOWS,
};

/* Names an item to every process: its window in the low byte, and above it the offset in that. */
typedef uint64_t ruct_shm_location;

/* Where a step's payload lies. */
enum {
    RUCT_SHM_IN_SLOT,
    RUCT_SHM_IN_PAIR_BUFFER,
    RUCT_SHM_IN_STAGING,
};

/* CPUs prefetch cache lines in pairs, so data with another writer or access pattern gets its own
 * two. */
#define RUCT_SHM_ALIGN (2 * RUCT_CACHE_LINE)

/* One step's message. The first 48 bytes of payload share the flag's cache line. */
typedef struct {
    alignas(RUCT_SHM_ALIGN) _Atomic uint16_t step; /* Written last. */
    uint16_t place;                                /* RUCT_SHM_IN_SLOT or one of its kin. */
    uint32_t call;                                 /* With `shape`, a ruct_signature. */
    uint64_t shape;
    union {
        char payload[RUCT_SHM_INLINE];
        ruct_shm_location location; /* Of the staging buffer. */
    };
} ruct_shm_slot;

/* A control block: what one rank publishes for one communicator. */
typedef struct {
    ruct_shm_slot slots[2]; /* By the step's parity. */
    /* The last step of the last collective that it has finished. It is wider than a slot's step,
     * since one collective may take 65,536 steps. */
    alignas(RUCT_SHM_ALIGN) _Atomic uint32_t done;
    atomic_int references; /* Members that may still read this block; each removes its own. */
    _Atomic bool has_left; /* It has abandoned the team's collectives. */
    /* Private to the owner: its destroyed team, while that still holds staging buffers. */
    struct ruct_shm_team *destroyed;
    alignas(RUCT_SHM_ALIGN) _Atomic uint32_t proposal; /* See proposal.h; 0 if there is none. */
} ruct_shm_control;

/* A power of two, as every item's size is. */
#define RUCT_SHM_CONTROL_STRIDE (4 * (size_t)RUCT_SHM_ALIGN)

/* One rank's half of the buffers that the two members of a pair write in turn (team.h). */
typedef struct {
    alignas(RUCT_SHM_ALIGN) char by_parity[2][RUCT_SHM_PAIR_BUFFER];
} ruct_shm_pair_buffers;

typedef struct {
    alignas(RUCT_SHM_ALIGN) atomic_int joined;
    /* As the arena's creator finds them, so that all ranks use the same chunks. */
    ruct_caches caches;
    /* Of shm/segment.h. Relaxed, as they guard no data. */
    _Atomic uint64_t segment_bytes_made;
    _Atomic uint64_t segment_bytes_live;
    alignas(RUCT_SHM_ALIGN) _Atomic uint64_t sleepers[]; /* A bit for each rank. */
} ruct_shm_header;

typedef struct {
    ruct_shm_header *header; /* NULL while there is no arena. */
    int rank;
    int size;
    int fd;
    size_t page;
    bool address_space_is_limited;   /* By ulimit -v. */
    char *windows[RUCT_SHM_WINDOWS]; /* NULL where not mapped. */
} ruct_shm_arena;

extern ruct_shm_arena ruct_arena;

/* Whether so many bytes, written in one go, would only push everything else out of the cache, and
 * themselves too. Streaming stores suit them. */
static inline bool ruct_arena_outgrows_cache(size_t bytes)
{
    return bytes > RUCT_MIB && ruct_arena.header != NULL &&
           bytes >= ruct_arena.header->caches.share / 2;
}

/* Makes the memfd for `size` ranks. The caller maps it or closes it. */
RUCT_MUST_USE ruct_error ruct_arena_create(int size, size_t channels_size, int *fd);

/* Maps a part of the region at the end of the file that belongs to shm/channel.h. The caller unmaps
 * it. NULL, with the cause recorded, if it cannot be mapped. */
void *ruct_arena_map_channels(size_t offset, size_t length);

/* Where that region begins in the file. */
size_t ruct_arena_channels_offset(void);

/* Takes `fd` over, even if it fails. */
RUCT_MUST_USE ruct_error ruct_arena_map(int fd, int rank, int size);
void ruct_arena_unmap(void);

/* Maps whole pages of the file. NULL if it cannot, with the limit that was hit as the cause. */
void *ruct_arena_map_range(size_t offset, size_t length);

static inline size_t ruct_arena_item_size(unsigned area)
{
    switch (area) {
    case RUCT_SHM_CONTROL_AREA:
        return RUCT_SHM_CONTROL_STRIDE;
    case RUCT_SHM_PAIR_AREA:
        return sizeof(ruct_shm_pair_buffers);
    case RUCT_SHM_STRIPED_AREA:
        return RUCT_SHM_PAYLOAD_MAX;
    case RUCT_SHM_WIDE_AREA:
        return RUCT_SHM_WIDE_PAYLOAD_MAX;
    default:
        return RUCT_SHM_STAGING_MIN << (area - RUCT_SHM_STAGING_AREA);
    }
}

/* Wide buffers are too large to keep. */
static inline size_t ruct_arena_kept_rows(unsigned area)
{
    return area == RUCT_SHM_WIDE_AREA ? 0 : RUCT_SHM_KEPT_ROWS;
}

/* The bytes between the end of one stripe of a buffer and the start of its next. */
static inline size_t ruct_arena_stripe_gap(void)
{
    return (size_t)(ruct_arena.size - 1) * RUCT_SHM_STRIPE;
}

size_t ruct_arena_items_per_slab(unsigned area);
ruct_shm_location ruct_arena_locate(unsigned area, int rank, size_t item);

/* NULL if the location's window is not mapped. */
static inline void *ruct_arena_find(ruct_shm_location location)
{
    char *window = ruct_arena.windows[(uint8_t)location];
    return RUCT_LIKELY(window != NULL) ? window + (location >> 8) : NULL;
}

/* Maps the location's window if need be. NULL, with the cause recorded, if it cannot. */
void *ruct_arena_reach(ruct_shm_location location);

/* Gives the memory of one of this rank's slabs back to the system. Nobody may still use it. */
void ruct_arena_discard_slab(unsigned area, size_t row);

bool ruct_arena_is_surplus(ruct_shm_location location);

/* Unmaps each surplus window, unless `is_used` says otherwise. True if any stays mapped. */
bool ruct_arena_unmap_surplus(bool (*is_used)(const char *window, size_t length));
