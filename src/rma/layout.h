/* A target's datatype on its way to the target, which has never seen it. Only what copying needs
 * travels: the runs (datatype/run.h), which are as large as the type's description. */
#pragma once

#include "datatype/type.h"

/* The bytes that items touch, from the address of the first. */
typedef struct {
    int64_t low;
    int64_t high;
} ruct_bounds;

/* For at least one item, `offset` bytes on. False if a bound does not fit in 64 bits. */
RUCT_INLINE bool ruct_layout_bounds(const ruct_type *type, int64_t count, int64_t offset,
                                    ruct_bounds *bounds)
{
    int64_t last, first, end;
    return !(__builtin_mul_overflow(count - 1, type->extent, &last) ||
             __builtin_add_overflow(offset, type->true_lb, &first) ||
             __builtin_add_overflow(first, type->true_extent, &end) ||
             __builtin_add_overflow(first, RUCT_MIN(last, 0), &bounds->low) ||
             __builtin_add_overflow(end, RUCT_MAX(last, 0), &bounds->high));
}

/* A block from malloc. On the wire a run's `inner` is an index into `runs`, and 0 for none. */
typedef struct {
    int64_t size;
    int64_t extent;
    int64_t true_lb;
    int64_t true_extent;
    ruct_run runs[]; /* The first is that of one item. */
} ruct_layout;

RUCT_MUST_USE ruct_error ruct_layout_encode(const ruct_type *type, ruct_layout **layout,
                                            size_t *bytes);

/* Makes `type` fit for a view, for as long as `layout` lives. False if that is malformed. */
bool ruct_layout_decode(ruct_layout *layout, size_t bytes, ruct_type *type);
