/* What the parts of gpu-direct (direct.h) share.
 *
 * A route cuts its data into pieces, and each piece reaches its goal in one or two hops. A hop is a
 * write into a cell of the receiver's bank; a cell holds one piece from one sender. The route is
 * written in moves, and knows nothing of slots or of waiting.
 */
#pragma once

#include "coll/engine/task.h"
#include "gpu/queue.h"
#include "gpu/slots.h"

/* A set of a team's ranks. */
typedef uint64_t ruct_rank_mask;

#define RUCT_DIRECT_RANKS_MAX 64

/* Pieces that are under way at once, so that a kernel runs while the host hands over another's. */
#define RUCT_DIRECT_LANES ((size_t)2)

/* Cells keep the alignment of the program's buffers. */
#define RUCT_DIRECT_CELL_UNIT ((size_t)256)

typedef struct ruct_direct ruct_direct;

typedef struct {
    /* Makes this rank's moves for a piece that has made `hop` hops, from 0 to `hops`. */
    void (*make_moves)(ruct_direct *direct, unsigned hop, size_t piece);
    unsigned hops;
    size_t longest; /* The most bytes that one rank gives another in one hop, over all pieces. */
    bool separates_hops; /* A rank writes to the same peer in both hops, and so needs two cells. */
    bool has_own_cell;   /* A rank writes to itself too. */
} ruct_route;

struct ruct_direct {
    ruct_task *task;
    ruct_route route;
    ruct_gpu_queue *queue;
    char *banks[RUCT_DIRECT_RANKS_MAX]; /* By rank, for this rank's kernels. */
    char *scratch;                      /* A bank that no peer maps, if a buffer needs packing. */
    bool failed;
    char cause[160];

    /* The rest is the state of rounds.c. */
    size_t cell; /* The size of a piece. */
    size_t pieces;
    size_t lanes;
    size_t rounds;
    size_t launched;                      /* Rounds. */
    size_t published;                     /* Those that have ended here. */
    size_t seen;                          /* Those that have ended on every rank. */
    uint64_t marks_at[RUCT_DIRECT_LANES]; /* The queue's count at the end of a round. */
    unsigned hop;                         /* Of the moves that are being made. */
    bool has_moves;                       /* In this round. */
    ruct_gpu_batch batch;
    size_t scratch_used; /* In this round. */
    unsigned unpack_count;
    struct {
        ruct_span output;
        char *packed;
    } unpacks[RUCT_DIRECT_RANKS_MAX]; /* What follows this round's moves. */
};

/* What the kernels see in the call's buffers. A sum of complex numbers is one of their parts. */
ruct_element ruct_direct_element(const ruct_call *call);

/* Moves take only data without gaps whose elements are aligned. Any other goes through scratch. */
static inline bool ruct_direct_needs_packing(const ruct_call *call, const ruct_data *buffer)
{
    size_t element = call->reduction != NULL ? call->reduction->element_size : 1;
    return buffer->bytes > 0 && (buffer->layout != NULL || (uintptr_t)buffer->base % element != 0);
}

bool ruct_direct_has_route(const ruct_call *call);

/* True if the size of a block is known only to its sender and its receiver. */
bool ruct_direct_has_private_sizes(const ruct_call *call);

/* What a rank must tell the others of its blocks in such a call. All zero for any other. */
typedef struct {
    size_t longest; /* Of those that it sends. */
    /* Their hashes, less those of the blocks that it expects. The sum over the ranks is 0 if both
     * ends agree on every size. */
    uint64_t balance;
} ruct_direct_blocks;

ruct_direct_blocks ruct_direct_blocks_of(const ruct_call *call);

/* For a call that has a route. `longest_block` is the greatest `longest` of any rank. */
ruct_route ruct_direct_route(const ruct_call *call, size_t longest_block);

/* Reduces what the ranks of `from` gave this one in the previous hop, in rank order, and gives the
 * result to the ranks of `to`. This rank stands for `input` in the first set and for `output` in
 * the second, or for its own cell where that is NULL. */
typedef struct {
    ruct_rank_mask from;
    const ruct_span *input;
    ruct_rank_mask to;
    const ruct_span *output;
    size_t size; /* May be 0. */
} ruct_direct_move;

void ruct_direct_add(ruct_direct *direct, ruct_direct_move move);

/* The members up to `cause` must be set. The team's current step must have been seen. */
void ruct_direct_begin(ruct_direct *direct);

/* When CUDA fails, the rank goes on publishing steps without kernels, so that the call ends on
 * every rank, with RUCT_ERR_AGREED. Once it has ended, no peer writes to this rank's bank. */
RUCT_MUST_USE ruct_error ruct_direct_step(ruct_direct *direct);

/* Gives true for RUCT_OK, and otherwise sets `failed` and keeps the first cause. */
bool ruct_direct_succeeds(ruct_direct *direct, ruct_error error);
