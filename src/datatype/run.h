/* The layout of a type, reduced to what copying needs.
 *
 * A run is `count` repeats, `stride` bytes apart. Each repeat is either `width` bytes with no gap,
 * or a list of inner runs. A run owns nothing: its lists belong to its type, or to the types that
 * this was made from. So a layout is as large as its description, whatever the counts.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct ruct_run {
    int64_t offset; /* Of the first repeat, from the origin of the list that holds this run. */
    int64_t count;
    int64_t stride;
    int64_t width;                /* The packed bytes of one repeat. */
    int64_t start;                /* The packed bytes of the runs before this one in its list. */
    const struct ruct_run *inner; /* NULL if a repeat has no gap. No run in it is empty. */
    size_t inner_count;
} ruct_run;

/* Offsets are summed modulo 2^64: only the address of real data has to be in range. */
static inline int64_t ruct_run_advance(int64_t offset, int64_t count, int64_t stride)
{
    return (int64_t)((uint64_t)offset + (uint64_t)count * (uint64_t)stride);
}

/* `count` copies of a run, `stride` apart, in the simplest form. The result may point to `run`. */
static inline ruct_run ruct_run_repeat(const ruct_run *run, int64_t count, int64_t stride)
{
    ruct_run result = *run;
    result.start = 0;
    if (count == 1) {
        return result;
    }
    if (run->count == 1) {
        result.count = count;
        result.stride = stride;
    } else if (ruct_run_advance(0, run->count, run->stride) == stride) {
        result.count *= count;
    } else {
        return (ruct_run){.count = count,
                          .stride = stride,
                          .width = run->count * run->width,
                          .inner = run,
                          .inner_count = 1};
    }
    if (result.inner == NULL && result.stride == result.width) {
        result.width *= result.count;
        result.count = 1;
    }
    return result;
}

/* The inner run that holds this packed byte of a repeat. */
static inline const ruct_run *ruct_run_find_inner(const ruct_run *run, int64_t byte)
{
    const ruct_run *first = run->inner;
    for (size_t count = run->inner_count; count > 1; count -= count / 2) {
        if (first[count / 2].start <= byte) {
            first += count / 2;
        }
    }
    return first;
}
