/* Reduces the members' payloads in a serial loop over the ranks. */
#pragma once

#include "reduce/reduce.h"
#include "shm/circle.h"

/* out = ((x0 op x1) op x2) ..., where xi is `size` bytes at `offset` in member i's payload.
 * `own` stands for this rank's; it may be `out` only on ranks 0 and 1. */
RUCT_INLINE void ruct_fold(const ruct_circle *circle, const ruct_reduction *reduction, char *out,
                           const char *own, size_t offset, size_t size)
{
    size_t count = size / reduction->element_size;
    const char *left = circle->rank == 0 ? own : ruct_circle_payload(circle, 0) + offset;
    for (int i = 1; i < circle->size; i++) {
        const char *right = i == circle->rank ? own : ruct_circle_payload(circle, i) + offset;
        ruct_reduce(reduction, out, left, right, count);
        left = out;
    }
}

/* The best `own` for a plain input that has been published whole. The input itself is nearer than
 * its copy, whose lines the peers are pulling away. But in place the first result overwrites it,
 * when only ranks 0 and 1 have read it. */
RUCT_INLINE const char *ruct_fold_own(const ruct_circle *circle, const char *input, const char *out)
{
    return input != out || circle->rank < 2 ? input : ruct_circle_payload(circle, circle->rank);
}
