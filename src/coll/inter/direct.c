/* Gather, Scatter, Allgather and Alltoall between two groups, in all their forms, with a message
 * for each block.
 *
 * Cost: if the larger group has n ranks, n exchanges, several at a time, one on each lane. Exchange
 * d pairs the ranks whose numbers in their groups add up to d modulo n, so no rank is everyone's
 * target at once.
 * Buffers: no scratch. Blocks travel straight from the input to the output.
 */
#include "coll/engine/executor.h"
#include "coll/inter/inter.h"

static int exchanges(const ruct_team *team)
{
    return RUCT_MAX(team->split, team->size - team->split);
}

static ruct_plan_shape shape(const ruct_call *call)
{
    return (ruct_plan_shape){.lanes = (unsigned)RUCT_MIN(exchanges(call->team), RUCT_PEER_LANES)};
}

static bool is_partner(const ruct_call *call, int peer)
{
    return !ruct_coll_kind_is_rooted(call->kind) || ruct_inter_is_root(call) || peer == call->root;
}

static bool plan_round(const ruct_call *call, const ruct_plan_position *at, ruct_round *round)
{
    const ruct_team *team = call->team;
    int count = exchanges(team);
    int exchange = (int)(at->lane + at->round * at->shape.lanes);
    if (exchange >= count) {
        return false;
    }
    ruct_team_group remote = ruct_team_remote_group(team);
    int own = team->rank - ruct_team_local_group(team).first;
    int index = (exchange - own + count) % count;
    int peer = remote.first + index;
    if (index >= remote.size || !is_partner(call, peer)) {
        return true;
    }
    if (ruct_inter_sends(call)) {
        ruct_span block = ruct_call_send_block(call, index);
        ruct_round_send(round, ruct_call_block_is_sent(block.size) ? peer : RUCT_NO_PEER, block);
    }
    if (ruct_inter_receives(call)) {
        ruct_span block = ruct_call_receive_block(call, index);
        ruct_round_receive(round, ruct_call_block_is_sent(block.size) ? peer : RUCT_NO_PEER, block);
    }
    return true;
}

static const ruct_plan plan = {shape, plan_round};

const ruct_algorithm ruct_inter_direct = RUCT_PLANNED("inter-direct", plan);
