/* Scan and Exscan by doubling: in each round a rank adds on the left what the rank d behind has
 * reduced so far, for d = 1, 2, 4 and so on. Exscan is the Scan of inputs moved one rank up.
 *
 * Cost: ceil(log2 p) rounds of n bytes, and one more for Exscan.
 * Order: lower ranks stay on the left, so the op need not commute.
 * Buffers: a segment of scratch a lane. The output is written only after the round's send has
 * ended, and Exscan never writes rank 0's.
 */
#include "coll/engine/algorithms.h"
#include "coll/engine/executor.h"

#define SEGMENT (256 * RUCT_KIB)

static ruct_plan_shape shape(const ruct_call *call)
{
    return ruct_plan_in_segments(call, call->bytes, SEGMENT, 1);
}

static bool plan_round(const ruct_call *call, const ruct_plan_position *at, ruct_round *round)
{
    int rank = call->team->rank;
    int size = call->team->size;
    int shift = call->kind == RUCT_COLL_EXSCAN;
    ruct_segment segment;
    if (!ruct_plan_find_segment(at, call->bytes, 1 + (int)ruct_log2_up(size - shift), round,
                                &segment)) {
        return false;
    }
    ruct_span input = ruct_span_at(&call->send, segment.range);
    ruct_span result = ruct_span_at(&call->receive, segment.range);
    ruct_span theirs = ruct_plan_buffer(at, 0, segment.range.size);

    if (segment.turn == 0 && shift == 0) {
        ruct_round_copy(round, result, input);
    } else if (segment.turn == 0) {
        if (rank + 1 < size) {
            ruct_round_send(round, rank + 1, input);
        }
        if (rank > 0) {
            ruct_round_receive(round, rank - 1, theirs);
            ruct_round_copy(round, result, theirs);
        }
    } else if (rank >= shift) {
        int distance = 1 << (segment.turn - 1);
        if (rank + distance < size) {
            ruct_round_send(round, rank + distance, result);
        }
        if (rank - distance >= shift) {
            ruct_round_receive(round, rank - distance, theirs);
            ruct_round_reduce(round, result, theirs, result);
        }
    }
    return true;
}

static const ruct_plan plan = {shape, plan_round};

const ruct_algorithm ruct_scan_doubling = RUCT_PLANNED("recursive-doubling", plan);
