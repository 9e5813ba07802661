/* Gather and Scatter with a message between the root and each rank: for long blocks, where the
 * root's link is the limit whatever the route, and for the v forms, where only the root knows the
 * counts.
 *
 * Cost: p - 1 messages, one on each lane at a time, and no byte sent twice.
 * Buffers: no scratch. Each block travels straight from the input to the output.
 */
#include "coll/engine/algorithms.h"
#include "coll/engine/executor.h"

static bool plan_round(const ruct_call *call, const ruct_plan_position *at, ruct_round *round)
{
    int rank = call->team->rank;
    bool gathers = call->kind == RUCT_COLL_GATHER || call->kind == RUCT_COLL_GATHERV;
    if (rank != call->root) {
        const ruct_data *own = gathers ? &call->send : &call->receive;
        if (at->round > 0 || at->lane != (unsigned)rank % at->shape.lanes ||
            !ruct_call_block_is_sent(own->bytes)) {
            return false;
        }
        ruct_round_send_or_receive(round, gathers, call->root, ruct_span_whole(own));
        return true;
    }
    int peer = (int)(at->lane + at->round * at->shape.lanes);
    if (peer >= call->team->size) {
        return false;
    }
    if (peer == rank) {
        ruct_round_copy_own_block(round, call);
        return true;
    }
    ruct_span block =
        gathers ? ruct_call_receive_block(call, peer) : ruct_call_send_block(call, peer);
    if (ruct_call_block_is_sent(block.size)) {
        ruct_round_send_or_receive(round, !gathers, peer, block);
    }
    return true;
}

static const ruct_plan plan = {ruct_plan_lanes_for_peers, plan_round};

const ruct_algorithm ruct_gather_scatter_direct = RUCT_PLANNED("direct", plan);
