/* Reduces the members' payloads in a serial loop over the ranks. */
#pragma once

#include "reduce/reduce.h"
#include "shm/team.h"

/* out = ((x0 op x1) op x2) ..., where xi is `size` bytes at `offset` in member i's payload.
 * `own` stands for this rank's; it may be `out` only on ranks 0 and 1. */
RUCT_INLINE void ruct_fold(const ruct_shm_team *shm, const ruct_reduction *reduction, char *out,
                           const char *own, size_t offset, size_t size)
{
    size_t count = size / reduction->element_size;
    const char *left = shm->rank == 0 ? own : ruct_shm_team_payload(shm, 0) + offset;
    for (int i = 1; i < shm->size; i++) {
        const char *right = i == shm->rank ? own : ruct_shm_team_payload(shm, i) + offset;
        ruct_reduce(reduction, out, left, right, count);
        left = out;
    }
}

/* The best `own` for a plain input that has been published whole. The input itself is nearer than
 * its copy, whose lines the peers are pulling away. But in place the first result overwrites it,
 * when only ranks 0 and 1 have read it. */
RUCT_INLINE const char *ruct_fold_own(const ruct_shm_team *shm, const char *input, const char *out)
{
    return input != out || shm->rank < 2 ? input : ruct_shm_team_payload(shm, shm->rank);
}
