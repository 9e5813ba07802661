/* Scatter with a message from the root to each rank: for long blocks, where the root's link is the
 * limit whatever the route, and for Scatterv, where only the root knows the counts.
 *
 * Cost: p - 1 messages, a lane's worth at a time, and no byte sent twice.
 * Buffers: no scratch.
 */
#include "coll/engine/algorithms.h"
#include "coll/engine/executor.h"

static bool plan_round(const ruct_call *call, const ruct_plan_position *at, ruct_round *round)
{
    int rank = call->team->rank;
    if (rank != call->root) {
        if (at->round > 0 || at->lane != (unsigned)rank % at->shape.lanes ||
            !ruct_call_block_is_sent(call->receive.bytes)) {
            return false;
        }
        ruct_round_receive(round, call->root, ruct_span_whole(&call->receive));
        return true;
    }
    int peer = (int)(at->lane + at->round * at->shape.lanes);
    if (peer >= call->team->size) {
        return false;
    }
    if (peer == rank) {
        ruct_round_copy_own_block(round, call);
    } else if (ruct_call_block_is_sent(ruct_blocks_size(&call->send_blocks, peer))) {
        ruct_round_send(round, peer, ruct_call_send_block(call, peer));
    }
    return true;
}

static const ruct_plan plan = {ruct_plan_lanes_for_peers, plan_round};

const ruct_algorithm ruct_scatter_direct = RUCT_PLANNED("direct", plan);
