/* Alltoall, Alltoallv and Alltoallw with a message for each pair of ranks.
 *
 * Cost: p - 1 exchanges, several at a time, one on each lane. In exchange d a rank sends to the one
 * d ahead and receives from the one d behind, so no rank is everyone's target at once. No byte is
 * sent twice.
 * Buffers: no scratch. Blocks travel straight from the input to the output, so not in place.
 */
#include "coll/engine/algorithms.h"
#include "coll/engine/executor.h"

static bool plan_round(const ruct_call *call, const ruct_plan_position *at, ruct_round *round)
{
    int rank = call->team->rank;
    int size = call->team->size;
    /* The local copy comes last, when the messages are on their way. */
    int distance = 1 + (int)(at->lane + at->round * at->shape.lanes);
    if (distance >= size) {
        if (distance == size) {
            ruct_round_copy_own_block(round, call);
        }
        return distance == size;
    }
    int to = (rank + distance) % size;
    int from = (rank - distance + size) % size;
    if (ruct_call_block_is_sent(ruct_blocks_size(&call->send_blocks, to))) {
        ruct_round_send(round, to, ruct_call_send_block(call, to));
    }
    if (ruct_call_block_is_sent(ruct_blocks_size(&call->receive_blocks, from))) {
        ruct_round_receive(round, from, ruct_call_receive_block(call, from));
    }
    return true;
}

static const ruct_plan plan = {ruct_plan_lanes_for_peers, plan_round};

const ruct_algorithm ruct_alltoall_pairwise = RUCT_PLANNED("pairwise", plan);
