/* Bcast down a tree: a binomial one for latency, or a pipelined binary one for bandwidth.
 *
 * Cost: the binomial tree takes ceil(log2 p) rounds of n bytes. In the binary tree no rank sends
 * more than 2n bytes, and the levels work on different segments at once.
 * Buffers: no scratch. A segment is passed on from where it has arrived.
 */
#include "coll/engine/tree.h"
#include "coll/engine/algorithms.h"
#include "coll/engine/executor.h"

#define SEGMENT (128 * RUCT_KIB)

static bool descend(ruct_tree_builder *build_tree, const ruct_call *call,
                    const ruct_plan_position *at, ruct_round *round)
{
    ruct_tree tree;
    ruct_segment segment;
    build_tree(call, &tree);
    if (!ruct_plan_find_segment(at, call->bytes, ruct_tree_degree(&tree), round, &segment)) {
        return false;
    }
    ruct_span span = ruct_span_at(&call->receive, segment.range);
    int child = segment.turn - (tree.parent != RUCT_NO_PEER);
    if (child < 0) {
        ruct_round_receive(round, tree.parent, span);
    } else {
        ruct_round_send(round, tree.children[child].rank, span);
    }
    return true;
}

static ruct_plan_shape binomial_shape(const ruct_call *call)
{
    return ruct_plan_in_segments(call, call->bytes, SIZE_MAX, 0);
}

static bool binomial_round(const ruct_call *call, const ruct_plan_position *at, ruct_round *round)
{
    return descend(ruct_tree_binomial, call, at, round);
}

static ruct_plan_shape pipeline_shape(const ruct_call *call)
{
    return ruct_plan_in_segments(call, call->bytes, SEGMENT, 0);
}

static bool pipeline_round(const ruct_call *call, const ruct_plan_position *at, ruct_round *round)
{
    return descend(ruct_tree_binary, call, at, round);
}

static const ruct_plan binomial = {binomial_shape, binomial_round};
static const ruct_plan pipeline = {pipeline_shape, pipeline_round};

const ruct_algorithm ruct_bcast_binomial = RUCT_PLANNED("binomial", binomial);
const ruct_algorithm ruct_bcast_pipeline = RUCT_PLANNED("pipeline", pipeline);
