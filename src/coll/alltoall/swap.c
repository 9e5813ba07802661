/* Alltoall, Alltoallv and Alltoallw in place: each pair of ranks swaps its blocks.
 *
 * Cost: p - 1 swaps, several at a time, one on each lane. They are ordered in p turns: in turn t,
 * the ranks whose sum is t modulo p are partners. No byte is sent twice.
 * Buffers: a segment arrives in scratch, and overwrites this rank's own segment once that has been
 * sent.
 */
#include "coll/engine/algorithms.h"
#include "coll/engine/executor.h"

static ruct_plan_shape shape(const ruct_call *call)
{
    ruct_plan_shape shape = ruct_plan_lanes_for_peers(call);
    shape.segment = ruct_plan_segment_for_fixed_lanes(call, shape.lanes);
    shape.scratch = RUCT_MIN(call->receive_blocks.longest, shape.segment);
    return shape;
}

static bool plan_round(const ruct_call *call, const ruct_plan_position *at, ruct_round *round)
{
    int rank = call->team->rank;
    int size = call->team->size;
    size_t segment = at->shape.segment;
    ruct_plan_cursor *cursor = &round->cursors[0];
    int turn = (int)at->lane + cursor->block * (int)at->shape.lanes;
    if (turn >= size) {
        return false;
    }
    int partner = (turn - rank + size) % size;
    ruct_span block = ruct_call_receive_block(call, partner);
    size_t left = partner == rank ? 0 : block.size - cursor->offset;
    if (partner != rank && ruct_call_block_is_sent(left)) {
        ruct_span ours =
            ruct_span_of(&block.data, block.offset + cursor->offset, RUCT_MIN(left, segment));
        ruct_span theirs = ruct_span_of(&at->scratch, 0, ours.size);
        ruct_round_send(round, partner, ours);
        ruct_round_receive(round, partner, theirs);
        ruct_round_copy(round, ours, theirs);
    }
    /* A block always ends with a partial segment, even an empty one, so that a peer whose block is
     * longer overflows the receive and is detected. */
    *cursor = left >= segment ? (ruct_plan_cursor){cursor->block, cursor->offset + segment}
                              : (ruct_plan_cursor){cursor->block + 1, 0};
    return true;
}

static const ruct_plan plan = {shape, plan_round};

const ruct_algorithm ruct_alltoall_swap = RUCT_PLANNED("swap", plan);
