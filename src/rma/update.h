/* Accumulates and compare-and-swap, on a window's memory that this process can reach. The origin
 * runs them on a mapped target, and the target runs them for any other origin. Both hold the
 * target's guard (rma/control.h), and let go of it between pieces of whole elements. */
#pragma once

#include "reduce/reduce.h"
#include "rma/win.h"

/* The ops of an accumulate are those of ruct_op_id, and these. */
enum {
    RUCT_RMA_REPLACE = RUCT_OP_USER + 1,
    RUCT_RMA_NO_OP,
};

typedef struct {
    const ruct_reduction *reduction; /* NULL for those two. */
    uint8_t op;
    uint8_t type; /* A ruct_type_id, or RUCT_TYPE_MIXED. */
} ruct_rma_op;

/* Of plain memory, for which the guard is held some microseconds. */
#define RUCT_UPDATE_PIECE (64 * RUCT_KIB)

/* The largest type that can be compared and swapped. */
#define RUCT_SWAP_MAX ((size_t)16)

/* False if the op does not apply to the type. Both may have any value. */
RUCT_INLINE bool ruct_rma_op_bind(unsigned op, unsigned type, ruct_rma_op *bound)
{
    bound->op = (uint8_t)op;
    bound->type = (uint8_t)type;
    bound->reduction = op < RUCT_OP_IDS && type < RUCT_TYPE_IDS
                           ? ruct_reduce_find(op, ruct_predefined_types[type].element)
                           : NULL;
    return bound->reduction != NULL ||
           ((op == RUCT_RMA_REPLACE || op == RUCT_RMA_NO_OP) && type <= RUCT_TYPE_MIXED);
}

/* The bytes that must be updated as one. */
static inline size_t ruct_rma_op_unit(ruct_rma_op op)
{
    return op.type < RUCT_TYPE_IDS ? (size_t)ruct_predefined_types[op.type].size : 1;
}

/* Copies `target` to `result`, and combines `origin` into it. Either may be NULL, and neither is
 * shorter. `target` is in the part of the window's rank `rank`. */
RUCT_MUST_USE ruct_error ruct_update(const ruct_win *win, int rank, ruct_rma_op op,
                                     const ruct_data *target, const ruct_data *origin,
                                     const ruct_data *result);

/* `operands` holds the new value and then the expected one. `before` gets the old. */
RUCT_MUST_USE ruct_error ruct_update_swap(const ruct_win *win, int rank, const ruct_data *target,
                                          const char *operands, char *before);
