/* Gather with a message from each rank to the root: for long blocks, where the root's link is the
 * limit whatever the route, and for Gatherv, where only the root knows the counts.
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
            !ruct_call_block_is_sent(call->send.bytes)) {
            return false;
        }
        ruct_round_send(round, call->root, ruct_span_whole(&call->send));
        return true;
    }
    int peer = (int)(at->lane + at->round * at->shape.lanes);
    if (peer >= call->team->size) {
        return false;
    }
    if (peer == rank) {
        ruct_round_copy_own_block(round, call);
    } else if (ruct_call_block_is_sent(ruct_blocks_size(&call->receive_blocks, peer))) {
        ruct_round_receive(round, peer, ruct_call_receive_block(call, peer));
    }
    return true;
}

static const ruct_plan plan = {ruct_plan_lanes_for_peers, plan_round};

const ruct_algorithm ruct_gather_direct = RUCT_PLANNED("direct", plan);
