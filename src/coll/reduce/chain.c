/* Reduce, Scan and Exscan along a chain: each rank adds its input to what the one before it sends.
 *
 * Cost: p - 1 messages one after another, and one more if the root is not the last rank. Segments
 * follow one another down the chain, so a rank sends and receives n bytes once.
 * Order: a serial loop over the ranks, as RUCT_REPRODUCIBLE requires; nothing else selects this
 * algorithm.
 * Buffers: two segments of scratch a lane. A segment of the input is read before that segment of
 * the output is written.
 */
#include "coll/engine/algorithms.h"
#include "coll/engine/executor.h"

#define SEGMENT (128 * RUCT_KIB)

enum {
    ADD,
    PASS_ON,
    DELIVER,
    TURNS
};

static ruct_plan_shape shape(const ruct_call *call)
{
    return ruct_plan_in_segments(call, call->bytes, SEGMENT, 2);
}

static bool plan_round(const ruct_call *call, const ruct_plan_position *at, ruct_round *round)
{
    ruct_segment segment;
    if (!ruct_plan_find_segment(at, call->bytes, TURNS, round, &segment)) {
        return false;
    }
    int rank = call->team->rank;
    int last = call->team->size - 1;
    bool to_root = call->kind == RUCT_COLL_REDUCE;
    ruct_span input = ruct_span_at(&call->send, segment.range);
    ruct_span result = ruct_span_at(&call->receive, segment.range);
    ruct_span below = ruct_plan_buffer(at, 0, segment.range.size);
    ruct_span sum = rank == 0 ? input : ruct_plan_buffer(at, 1, segment.range.size);

    if (segment.turn == ADD && rank > 0) {
        ruct_round_receive(round, rank - 1, below);
        ruct_round_reduce(round, sum, below, input);
    } else if (segment.turn == PASS_ON && rank < last) {
        ruct_round_send(round, rank + 1, sum);
    } else if (segment.turn == PASS_ON && to_root && call->root != last) {
        ruct_round_send(round, call->root, sum);
    } else if (segment.turn == DELIVER && call->kind == RUCT_COLL_EXSCAN) {
        if (rank > 0) {
            ruct_round_copy(round, result, below);
        }
    } else if (segment.turn == DELIVER && (!to_root || rank == call->root)) {
        if (to_root && rank != last) {
            ruct_round_receive(round, last, result);
        } else {
            ruct_round_copy(round, result, sum);
        }
    }
    return true;
}

static const ruct_plan plan = {shape, plan_round};

const ruct_algorithm ruct_reduce_chain = RUCT_PLANNED("chain", plan);
