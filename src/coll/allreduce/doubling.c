/* Allreduce by recursive doubling, for any number of ranks.
 *
 * Cost: floor(log2 p) exchanges of n bytes. If p is no power of two, the first ranks pair up: the
 * even one hands its input to the odd one and gets the result back, in two more rounds. A long
 * vector goes through in segments, so scratch stays bounded.
 * Order: a balanced tree with the lower ranks on the left, so the op need not commute. Partners
 * compute the same expression, and so the same bits.
 * Buffers: the output is written only after the round's send has ended.
 */
#include "coll/engine/algorithms.h"
#include "coll/engine/executor.h"

#define SEGMENT_MAX (128 * RUCT_KIB)

static ruct_plan_shape shape(const ruct_call *call)
{
    return ruct_plan_in_segments(call, call->bytes, SEGMENT_MAX, 1);
}

static bool plan_round(const ruct_call *call, const ruct_plan_position *at, ruct_round *round)
{
    int rank = call->team->rank;
    int exchanges = 31 - __builtin_clz((unsigned)call->team->size);
    int pairs = call->team->size - (1 << exchanges);
    bool paired = rank < 2 * pairs;
    bool passive = paired && rank % 2 == 0;
    int rounds = passive ? 2 : exchanges + (paired ? 2 : 0);

    ruct_segment segment;
    if (!ruct_plan_find_segment(at, call->bytes, rounds, round, &segment)) {
        return false;
    }
    int turn = segment.turn;
    ruct_range range = segment.range;
    ruct_span result = ruct_span_at(&call->receive, range);
    ruct_span ours = turn == 0 ? ruct_span_at(&call->send, range) : result;
    ruct_span theirs = ruct_plan_buffer(at, 0, range.size);

    if (passive && turn == 0) {
        ruct_round_send(round, rank + 1, ours);
    } else if (passive) {
        ruct_round_receive(round, rank + 1, result);
    } else if (paired && turn == 0) {
        ruct_round_receive(round, rank - 1, theirs);
        ruct_round_reduce(round, result, theirs, ours);
    } else if (paired && turn == rounds - 1) {
        ruct_round_send(round, rank - 1, result);
    } else {
        /* A vrank numbers the active ranks from 0. */
        int vrank = (paired ? rank / 2 : rank - pairs) ^ (1 << (turn - paired));
        int partner = vrank < pairs ? 2 * vrank + 1 : vrank + pairs;
        ruct_round_send(round, partner, ours);
        ruct_round_receive(round, partner, theirs);
        ruct_round_reduce(round, result, partner < rank ? theirs : ours,
                          partner < rank ? ours : theirs);
    }
    return true;
}

static const ruct_plan plan = {shape, plan_round};

const ruct_algorithm ruct_allreduce_doubling = RUCT_PLANNED("recursive-doubling", plan);
