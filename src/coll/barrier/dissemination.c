/* Dissemination barrier: in round k a rank signals the one 2^k ahead.
 *
 * Cost: ceil(log2 p) rounds of empty messages.
 */
#include "coll/engine/algorithms.h"
#include "coll/engine/executor.h"

static bool plan_round(const ruct_call *call, const ruct_plan_position *at, ruct_round *round)
{
    const ruct_team *team = call->team;
    int distance = 1 << at->round;
    if (distance >= team->size) {
        return false;
    }
    ruct_span nothing = ruct_span_whole(&at->scratch);
    ruct_round_send(round, (team->rank + distance) % team->size, nothing);
    ruct_round_receive(round, (team->rank - distance + team->size) % team->size, nothing);
    return true;
}

static const ruct_plan plan = {ruct_plan_one_lane, plan_round};

const ruct_algorithm ruct_barrier_dissemination = RUCT_PLANNED("dissemination", plan);
