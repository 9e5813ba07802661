/* Segments: blocks of zeroed memory that some of a host's ranks share for a while, as a window
 * does.
 *
 * A segment is a range at the end of the arena's file, so its offset is all that a peer needs to
 * map it. Offsets are never reused: a freed range is a hole, which costs nothing. A segment for one
 * rank alone is private memory. On a host that has no arena, one for several is System V's.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    RUCT_SEGMENT_PRIVATE,
    RUCT_SEGMENT_IN_ARENA,
    RUCT_SEGMENT_SYSTEM_V,
} ruct_shm_segment_kind;

typedef struct {
    ruct_shm_segment_kind kind;
    char *base; /* NULL if it is not mapped. */
    size_t length;
    uint64_t key;    /* Its offset in the arena, or System V's id. */
    bool is_counted; /* By this rank, among the host's live ones. */
} ruct_shm_segment;

/* Every rank starts with this. `shared` is true if there are several. */
ruct_shm_segment ruct_shm_segment_describe(size_t length, bool shared);

/* One rank calls this, and tells the others the key. It fails if the host has not that much memory
 * free, beyond what its other segments may yet take. */
RUCT_MUST_USE ruct_error ruct_shm_segment_create(ruct_shm_segment *segment);

/* Then every rank calls this. */
RUCT_MUST_USE ruct_error ruct_shm_segment_map(ruct_shm_segment *segment, uint64_t key);

/* A page is allocated when it is first touched. Where the kernel does not overcommit, that could
 * raise SIGBUS, so there this allocates the pages of a part now, near the calling rank's CPU. */
RUCT_MUST_USE ruct_error ruct_shm_segment_commit(const ruct_shm_segment *segment, size_t start,
                                                 size_t length);

/* The contents may be lost to all ranks, and the memory goes back to the system. */
void ruct_shm_segment_unmap(ruct_shm_segment *segment);
