/* Allreduce by recursive doubling, for any number of ranks.
 *
 * Cost: floor(log2 p) exchanges of n bytes. If p is no power of two, the first ranks pair up: the
 * even one hands its input to the odd one and gets the result back, in two more rounds. A long
 * vector goes through in segments, so scratch stays bounded.
 * Order: a balanced tree with the lower ranks on the left, so the op need not commute. Partners
 * compute the same expression, and so the same bits.
 * Buffers: the output is written only after the round's send has ended.
 */
#include "coll/algorithms.h"
#include "coll/executor.h"

#define SEGMENT_MAX (128 * RUCT_KIB)
#define LANES ((size_t)4)

/* An empty vector still takes one segment, which carries the signature. */
static size_t segment_count(const ruct_call *call, size_t segment)
{
    return call->bytes <= segment ? 1 : ruct_divide_up(call->bytes, segment);
}

static ruct_plan_shape shape(const ruct_call *call)
{
    size_t segment =
        call->bytes <= SEGMENT_MAX ? call->bytes : ruct_call_whole_elements(call, SEGMENT_MAX);
    size_t segments = segment_count(call, segment);
    return (ruct_plan_shape){(unsigned)RUCT_MIN(segments, LANES), segment, segment};
}

static bool plan_round(const ruct_call *call, const ruct_plan_position *at, ruct_round *round)
{
    int rank = call->team->rank;
    int exchanges = 31 - __builtin_clz((unsigned)call->team->size);
    int pairs = call->team->size - (1 << exchanges);
    bool paired = rank < 2 * pairs;
    bool passive = paired && rank % 2 == 0;
    size_t rounds = passive ? 2 : (size_t)exchanges + (paired ? 2 : 0);

    size_t segment = at->lane + at->round / rounds * at->shape.lanes;
    size_t turn = at->round % rounds;
    if (segment >= segment_count(call, at->shape.segment)) {
        return false;
    }
    ruct_range range = ruct_range_piece(call->bytes, at->shape.segment, segment);
    ruct_span result = ruct_span_at(&call->receive, range);
    ruct_span ours = turn == 0 ? ruct_span_at(&call->send, range) : result;
    ruct_span theirs = ruct_span_of(&at->scratch, 0, range.size);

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
        /* Places number the active ranks from 0. */
        int place = (paired ? rank / 2 : rank - pairs) ^ (1 << (turn - paired));
        int partner = place < pairs ? 2 * place + 1 : place + pairs;
        ruct_round_send(round, partner, ours);
        ruct_round_receive(round, partner, theirs);
        ruct_round_reduce(round, result, partner < rank ? theirs : ours,
                          partner < rank ? ours : theirs);
    }
    return true;
}

static const ruct_plan plan = {shape, plan_round};

const ruct_algorithm ruct_allreduce_doubling = RUCT_PLANNED("recursive-doubling", plan);
