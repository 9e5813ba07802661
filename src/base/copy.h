/* Copies to and from shared memory. No two ranges overlap.
 *
 * `streaming` asks for non-temporal stores, for output that would only push useful data out of the
 * cache. Other threads may see such stores late, until ruct_copy_fence.
 */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* The out-of-line part of ruct_copy. */
RUCT_NOINLINE void ruct_copy_long(void *to, const void *from, size_t size);
void ruct_copy_streaming(void *to, const void *from, size_t size);

/* Copies `unit` to 2 * `unit` bytes, as two moves of constant size. */
RUCT_INLINE void ruct_copy_ends(void *to, const void *from, size_t size, size_t unit)
{
    memcpy(to, from, unit);
    memcpy((char *)to + size - unit, (const char *)from + size - unit, unit);
}

/* memcpy, without its slow case: from 2 KiB on memcpy uses `rep movsb`, which some CPUs run five
 * times slower if the target's offset in its page is just above the source's. That is the usual
 * case here, as malloc's large blocks start 16 bytes into a page. If `size` is 0, the pointers may
 * be null. */
RUCT_INLINE void ruct_copy(void *to, const void *from, size_t size)
{
    if (size >= 8 && size <= 16) {
        ruct_copy_ends(to, from, size, 8);
    } else if (size > 2 * RUCT_KIB) {
        ruct_copy_long(to, from, size);
    } else if (size > 0) {
        memcpy(to, from, size);
    }
}

/* For at most a cache line, with no call. */
RUCT_INLINE void ruct_copy_short(void *to, const void *from, size_t size)
{
    if (size > 32) {
        ruct_copy_ends(to, from, size, 32);
    } else if (size > 16) {
        ruct_copy_ends(to, from, size, 16);
    } else if (size >= 8) {
        ruct_copy_ends(to, from, size, 8);
    } else if (size >= 4) {
        ruct_copy_ends(to, from, size, 4);
    } else if (size >= 2) {
        ruct_copy_ends(to, from, size, 2);
    } else if (size == 1) {
        memcpy(to, from, 1);
    }
}

/* Moves `staged` to `out` and refills it from `in`, in one pass. If another core wrote `staged`,
 * each of its cache lines is thus fetched only once, and that latency overlaps the reads of
 * `in`. */
void ruct_copy_relay(char *out, char *staged, const char *in, size_t size, bool streaming);

void ruct_copy_fence(void);

/* Whether streaming stores are faster towards one set of readers. Zero it before the first use. */
typedef struct {
    size_t copied; /* Bytes since it last chose ordinary stores. */
    int wins;      /* Trials in a row that streaming has won. */
} ruct_copy_policy;

/* A shorter copy is too quick to time, and would not make up for the fence. */
#define RUCT_COPY_OUTWARD_MIN (16 * RUCT_KIB)

/* Copies into memory that other cores read last and will read next, choosing between ordinary and
 * streaming stores. The caller needs no fence.
 *
 * An ordinary store must first take each cache line back from those cores. Within a shared cache
 * that is quick; from further away it takes twice as long as streaming through memory. A virtual
 * machine's topology does not tell which case holds, and may change, so now and then a copy times
 * both.
 */
void ruct_copy_outward(ruct_copy_policy *policy, void *to, const void *from, size_t size);
