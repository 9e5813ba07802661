/* Elementwise reductions on the host.
 *
 * Every kernel set gives the same bits, in its vector body and in its tail: integers wrap, and
 * MAX and MIN give NaN if either operand is one.
 */
#pragma once

#include "base/element.h"
#include "base/error.h"

#include <stdbool.h>

/* out[i] = left[i] op right[i], for `count` packed elements at any alignment. `out` may be `left`
 * or `right`, and overlaps them in no other way. `context` serves user-defined ops. */
typedef void (*ruct_kernel)(void *out, const void *left, const void *right, size_t count,
                            void *context);

typedef struct {
    ruct_kernel kernel;
    void *context;
    size_t element_size;
    ruct_element element; /* RUCT_ELEMENT_NONE for a user-defined op. */
    ruct_op_id op;
    bool commutative;
} ruct_reduction;

/* Chooses the best kernel set for this CPU. Call it before any other function here. */
void ruct_reduce_init(void);

/* The chosen set, such as "avx2". */
const char *ruct_reduce_set_name(void);

/* NULL if the standard does not allow this op on this element. Takes constant time. */
const ruct_reduction *ruct_reduce_find(ruct_op_id op, ruct_element element);

/* Such as "MPI_SUM". */
const char *ruct_op_id_name(ruct_op_id op);

/* `left` holds the contribution of the lower ranks. */
static inline void ruct_reduce(const ruct_reduction *reduction, void *out, const void *left,
                               const void *right, size_t count)
{
    reduction->kernel(out, left, right, count, reduction->context);
}
