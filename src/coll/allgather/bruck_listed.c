/* Allgatherv by Bruck's method, for short blocks.
 *
 * Cost: ceil(log2 p) rounds, in which a rank receives every other block once. Before the round at
 * distance d a rank has the d blocks from its own on, and gets the next d from the rank d ahead.
 * Buffers: the blocks collect in scratch, this rank's first and without gaps, and then go to their
 * places.
 */
#include "coll/engine/algorithms.h"
#include "coll/engine/executor.h"

static ruct_plan_shape shape(const ruct_call *call)
{
    return (ruct_plan_shape){.lanes = 1, .scratch = call->bytes};
}

/* The bytes of `count` blocks from this rank's on, around the end. */
static size_t bytes_ahead(const ruct_call *call, int count)
{
    int rank = call->team->rank;
    int straight = RUCT_MIN(count, call->team->size - rank);
    return ruct_blocks_total(&call->receive_blocks, rank, rank + straight) +
           ruct_blocks_total(&call->receive_blocks, 0, count - straight);
}

static bool plan_round(const ruct_call *call, const ruct_plan_position *at, ruct_round *round)
{
    int rank = call->team->rank;
    int size = call->team->size;
    if (at->round == 0) {
        ruct_round_copy(round, ruct_span_of(&at->scratch, 0, call->send.bytes),
                        ruct_span_whole(&call->send));
        return true;
    }
    if (at->round <= ruct_log2_up(size)) {
        int distance = 1 << (at->round - 1);
        int count = RUCT_MIN(distance, size - distance);
        size_t held = bytes_ahead(call, distance);
        ruct_round_send(round, (rank - distance + size) % size,
                        ruct_span_of(&at->scratch, 0, bytes_ahead(call, count)));
        ruct_round_receive(
            round, (rank + distance) % size,
            ruct_span_of(&at->scratch, held, bytes_ahead(call, distance + count) - held));
        return true;
    }
    ruct_plan_cursor *placed = &round->cursors[0];
    if (placed->block == size) {
        return false;
    }
    ruct_span block = ruct_call_receive_block(call, (rank + placed->block++) % size);
    ruct_round_copy(round, block, ruct_span_of(&at->scratch, placed->offset, block.size));
    placed->offset += block.size;
    return true;
}

static const ruct_plan plan = {shape, plan_round};

const ruct_algorithm ruct_allgatherv_bruck = RUCT_PLANNED("bruck", plan);
