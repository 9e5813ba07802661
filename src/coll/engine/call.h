/* The arguments of one collective call, once they have been checked, and helpers with which
 * algorithms cut its buffers into pieces. A call only borrows what it points to; core/collective.h
 * keeps those objects alive. */
#pragma once

#include "base/settings.h"
#include "coll/engine/blocks.h"
#include "coll/engine/team.h"
#include "diag/signature.h"
#include "reduce/reduce.h"

/* As the root of a call on an intercommunicator: this rank passed MPI_PROC_NULL. */
#define RUCT_ROOT_UNKNOWN (-1)

typedef struct {
    ruct_team *team;
    ruct_coll_kind kind;
    union {
        int root;        /* 0 if the collective has no root and no such counts. */
        int counts_hash; /* For Allgatherv and Reduce_scatter: ruct_blocks_digest of the counts. */
    };
    /* The size that all ranks must agree on: of a block where those are equal, of all blocks for
     * Allgatherv and Reduce_scatter, 0 for the other forms with counts, else of the buffer. */
    size_t bytes;

    /* With MPI_IN_PLACE, `send` views the part of the receive buffer that holds the input. A buffer
     * that does not matter on this rank is empty. Bcast has only `receive`. */
    ruct_data send;
    ruct_data receive;

    const ruct_reduction *reduction; /* NULL if the collective does not reduce. */
    ruct_type_id type;               /* What the reduced type is made of. */
    /* Set by the queue, for persistent calls too. Only a wrong program has ranks differ in it. */
    bool nonblocking;

    /* Barrier and Allreduce neither set nor read the rest. */
    bool in_place;
    ruct_blocks send_blocks;
    ruct_blocks receive_blocks;
} ruct_call;

/* An Allgather of `own` from each member into the plain memory at `all`. */
static inline ruct_call ruct_call_allgather(ruct_team *team, ruct_coll_kind kind, ruct_data own,
                                            void *all)
{
    return (ruct_call){.team = team,
                       .kind = kind,
                       .bytes = own.bytes,
                       .send = own,
                       .receive = ruct_data_of_bytes(all, (size_t)team->size * own.bytes),
                       .receive_blocks = {.form = RUCT_BLOCKS_EQUAL, .longest = own.bytes}};
}

/* True if data passes between two groups (coll/inter/inter.h). A Barrier, and the library's own
 * Allgather, treat both as one. */
static inline bool ruct_call_is_inter(const ruct_call *call)
{
    return RUCT_UNLIKELY(call->team->split != 0) && call->kind != RUCT_COLL_BARRIER &&
           call->kind != RUCT_COLL_INTERNAL;
}

/* Of such a call, but for its reduction. */
RUCT_NOINLINE ruct_signature ruct_inter_signature(const ruct_call *call);

static inline ruct_signature ruct_call_signature(const ruct_call *call)
{
    ruct_signature signature = ruct_call_is_inter(call)
                                   ? ruct_inter_signature(call)
                                   : ruct_signature_make(call->kind, call->bytes, call->root);
    if (call->reduction != NULL) {
        ruct_signature_add_reduction(&signature, call->reduction->op, call->reduction->element,
                                     call->type);
    }
    return signature;
}

/* The signature that a rank shows its peers: with RUCT_CHECK=0, an empty one. */
static inline ruct_signature ruct_call_compared(ruct_signature signature)
{
    return RUCT_LIKELY(ruct_settings.check) ? signature : (ruct_signature){0};
}

static inline size_t ruct_call_buffer_bytes(const ruct_blocks *blocks, const ruct_data *whole)
{
    return blocks->form == RUCT_BLOCKS_LISTED ? ruct_blocks_total(blocks, 0, blocks->count)
                                              : whole->bytes;
}

/* False if the call's blocks are not even initialised. */
static inline bool ruct_call_has_blocks(const ruct_call *call)
{
    return call->kind != RUCT_COLL_ALLREDUCE && !ruct_coll_kind_is_barrier(call->kind);
}

/* The size of this rank's input or of its output, whichever is more. */
static inline size_t ruct_call_own_bytes(const ruct_call *call)
{
    if (!ruct_call_has_blocks(call)) {
        return call->bytes;
    }
    size_t sent = ruct_call_buffer_bytes(&call->send_blocks, &call->send);
    size_t received = ruct_call_buffer_bytes(&call->receive_blocks, &call->receive);
    return RUCT_MAX(sent, received);
}

/* Whether to send a block whose size only its two ranks know. Unless RUCT_CHECK=0, even an empty
 * one is sent. Otherwise a peer that has another size for it would wait for ever, or its mistake
 * would go unnoticed. */
static inline bool ruct_call_block_is_sent(size_t size)
{
    return size > 0 || ruct_settings.check;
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

/* The index-th piece of `piece` bytes of a span; empty beyond the end. */
static inline ruct_span ruct_span_piece(ruct_span span, size_t piece, size_t index)
{
    ruct_range range = ruct_range_piece(span.size, piece, index);
    return ruct_span_of(&span.data, span.offset + range.offset, range.size);
}

static inline ruct_span ruct_call_send_block(const ruct_call *call, int rank)
{
    return ruct_blocks_at(&call->send_blocks, &call->send, rank);
}

static inline ruct_span ruct_call_receive_block(const ruct_call *call, int rank)
{
    return ruct_blocks_at(&call->receive_blocks, &call->receive, rank);
}

/* A piece of a vector of `total` bytes: all of it, or as much as `limit` allows without cutting an
 * element that is to be reduced. */
static inline size_t ruct_call_piece_size(const ruct_call *call, size_t total, size_t limit)
{
    if (total <= limit) {
        return total;
    }
    return call->reduction != NULL ? ruct_call_whole_elements(call, limit) : limit;
}

/* An empty vector still takes one piece, which carries the signature. */
static inline size_t ruct_piece_count(size_t total, size_t piece)
{
    return total <= piece ? 1 : ruct_divide_up(total, piece);
}

/* In a collective that only moves data, copies the block that a rank gives itself. */
RUCT_MUST_USE static inline ruct_error ruct_call_copy_own_block(const ruct_call *call)
{
    if (call->in_place) {
        return RUCT_OK;
    }
    ruct_span from = ruct_call_send_block(call, call->team->rank);
    ruct_span to = ruct_call_receive_block(call, call->team->rank);
    return ruct_data_copy(&to.data, to.offset, &from.data, from.offset,
                          RUCT_MIN(from.size, to.size));
}
