/* Allgather by Bruck's method, with every block kept in its final place.
 *
 * Cost: ceil(log2 p) steps and (p - 1) n bytes, for blocks of n. Before the step at distance d a
 * rank has the d blocks from its own on, and gets the next d from the rank d ahead. A run of blocks
 * that wraps around the end of the buffer goes as two messages.
 * Buffers: no scratch. The input is read once, at the start.
 */
#include "coll/engine/algorithms.h"
#include "coll/engine/executor.h"

/* The part of `count` blocks from `first` on that lies before the buffer's end, or the part that
 * wraps. Gives false if it has no blocks. */
static bool find_part(const ruct_call *call, int first, int count, bool wrapped, ruct_span *part)
{
    int straight = RUCT_MIN(count, call->team->size - first);
    int blocks = wrapped ? count - straight : straight;
    *part = ruct_span_of(&call->receive, wrapped ? 0 : (size_t)first * call->bytes,
                         (size_t)blocks * call->bytes);
    return blocks > 0;
}

static bool plan_round(const ruct_call *call, const ruct_plan_position *at, ruct_round *round)
{
    int rank = call->team->rank;
    int size = call->team->size;
    ruct_span part;
    if (at->round == 0) {
        ruct_round_copy_own_block(round, call);
        return true;
    }
    int distance = 1 << (at->round - 1) / 2;
    bool wrapped = at->round % 2 == 0;
    if (distance >= size) {
        return false;
    }
    int count = RUCT_MIN(distance, size - distance);
    int ahead = (rank + distance) % size;
    if (find_part(call, rank, count, wrapped, &part)) {
        ruct_round_send(round, (rank - distance + size) % size, part);
    }
    if (find_part(call, ahead, count, wrapped, &part)) {
        ruct_round_receive(round, ahead, part);
    }
    return true;
}

static const ruct_plan plan = {ruct_plan_one_lane, plan_round};

const ruct_algorithm ruct_allgather_bruck = RUCT_PLANNED("bruck", plan);
