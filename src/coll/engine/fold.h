/* Reduces the payloads of a shm team's current step, in a serial loop over the ranks. */
#pragma once

#include "reduce/reduce.h"
#include "shm/team.h"

/* out = ((x0 op x1) op x2) ..., where xi is `size` bytes at `offset` in member i's payload. This
 * rank's operand is read from `own`, which may be `out` only on ranks 0 and 1. */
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

/* The fastest `own` for a plain input that has been published whole. The input is still in this
 * core's cache, while peers are fetching the cache lines of its copy. But in place the first
 * partial result overwrites the input, so ranks above 1 must read the copy. */
RUCT_INLINE const char *ruct_fold_own(const ruct_shm_team *shm, const char *input, const char *out)
{
    return input != out || shm->rank < 2 ? input : ruct_shm_team_payload(shm, shm->rank);
}
