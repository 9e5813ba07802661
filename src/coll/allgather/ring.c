/* Allgather and Allgatherv around a ring, for long blocks.
 *
 * Cost: each rank sends every block but its successor's, once. Blocks above the mean size are cut
 * into pieces that follow one another round the ring, so there are at most 2p rounds however uneven
 * the blocks are, and p - 1 if they are equal.
 * Buffers: no scratch. A rank sends its own block and then what it has received, in that order. A
 * block takes at least one round, so a piece has always arrived before its turn to leave.
 */
#include "coll/engine/algorithms.h"
#include "coll/engine/executor.h"

static ruct_plan_shape shape(const ruct_call *call)
{
    int size = call->team->size;
    size_t total = ruct_blocks_total(&call->receive_blocks, 0, size);
    return (ruct_plan_shape){.lanes = 1, .segment = ruct_divide_up(total, (size_t)size)};
}

/* Takes the next piece of the p - 1 blocks that run backwards from `first`'s. */
static ruct_span next_piece(const ruct_call *call, size_t piece, int first,
                            ruct_plan_cursor *cursor)
{
    int size = call->team->size;
    if (cursor->block == size - 1) {
        return (ruct_span){0};
    }
    ruct_span span = ruct_call_receive_block(call, (first - cursor->block + size) % size);
    size_t left = span.size - cursor->offset;
    span.offset += cursor->offset;
    span.size = RUCT_MIN(left, piece);
    *cursor = left > piece ? (ruct_plan_cursor){cursor->block, cursor->offset + piece}
                           : (ruct_plan_cursor){cursor->block + 1, 0};
    return span;
}

static bool plan_round(const ruct_call *call, const ruct_plan_position *at, ruct_round *round)
{
    int rank = call->team->rank;
    int size = call->team->size;
    int previous = (rank + size - 1) % size;
    ruct_plan_cursor *sent = &round->cursors[0];
    ruct_plan_cursor *received = &round->cursors[1];
    if (at->round == 0) {
        ruct_round_copy_own_block(round, call);
        return true;
    }
    if (sent->block == size - 1 && received->block == size - 1) {
        return false;
    }
    ruct_span leaving = next_piece(call, at->shape.segment, rank, sent);
    ruct_span arriving = next_piece(call, at->shape.segment, previous, received);
    if (leaving.size > 0) {
        ruct_round_send(round, (rank + 1) % size, leaving);
    }
    if (arriving.size > 0) {
        ruct_round_receive(round, previous, arriving);
    }
    return true;
}

static const ruct_plan plan = {shape, plan_round};

const ruct_algorithm ruct_allgather_ring = RUCT_PLANNED("ring", plan);
