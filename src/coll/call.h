/* One collective call, after its arguments have been checked. It owns nothing. */
#pragma once

#include "base/signature.h"
#include "coll/team.h"
#include "datatype/span.h"
#include "reduce/reduce.h"

typedef struct {
    ruct_team *team;
    ruct_coll_kind kind;
    int root;     /* 0 if the collective has none. */
    size_t bytes; /* The size that all ranks must agree on; 0 if there is none. */

    /* With MPI_IN_PLACE, `send` views the part of the receive buffer that holds the input. */
    ruct_data send;
    ruct_data receive;

    const ruct_reduction *reduction; /* NULL if the collective does not reduce. */
    ruct_type_id type;               /* What the reduced type is made of. */
} ruct_call;

static inline ruct_signature ruct_call_signature(const ruct_call *call)
{
    ruct_signature signature = ruct_signature_make(call->kind, call->bytes, call->root);
    if (call->reduction != NULL) {
        ruct_signature_add_reduction(&signature, call->reduction->op, call->reduction->element,
                                     call->type);
    }
    return signature;
}

/* The most whole elements that fit in `bytes`, and at least one, in bytes. */
static inline size_t ruct_call_whole_elements(const ruct_call *call, size_t bytes)
{
    size_t element = call->reduction->element_size;
    return element >= bytes ? element : bytes - bytes % element;
}

/* A range of packed bytes. */
typedef struct {
    size_t offset;
    size_t size;
} ruct_range;

/* The index-th piece of `piece` bytes of [0, total); empty beyond the end. */
static inline ruct_range ruct_range_piece(size_t total, size_t piece, size_t index)
{
    size_t offset = RUCT_MIN(index * piece, total);
    return (ruct_range){offset, RUCT_MIN(piece, total - offset)};
}

static inline ruct_span ruct_span_at(const ruct_data *data, ruct_range range)
{
    return ruct_span_of(data, range.offset, range.size);
}
