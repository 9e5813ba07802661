/* Reduce up a tree: a binomial one for latency, or a pipelined binary one for bandwidth.
 *
 * Cost: both cut the vector into segments. The binomial tree takes ceil(log2 p) rounds for each. In
 * the binary tree no rank receives more than 2n bytes, and the levels work on different segments at
 * once.
 * Order: each subtree is a range of ranks and lower ranks stay on the left, so the op need not
 * commute. The grouping depends on the root.
 * Buffers: two segments of scratch a lane. Only the root writes its output.
 */
#include "coll/engine/tree.h"
#include "coll/engine/algorithms.h"
#include "coll/engine/executor.h"

#define SEGMENT (128 * RUCT_KIB)

static ruct_plan_shape shape(const ruct_call *call)
{
    return ruct_plan_in_segments(call, call->bytes, SEGMENT, 2);
}

static bool ascend(ruct_tree_builder *build_tree, const ruct_call *call,
                   const ruct_plan_position *at, ruct_round *round)
{
    ruct_tree tree;
    ruct_segment segment;
    build_tree(call, &tree);
    if (!ruct_plan_find_segment(at, call->bytes, ruct_tree_degree(&tree), round, &segment)) {
        return false;
    }
    ruct_span theirs = ruct_plan_buffer(at, 0, segment.range.size);
    ruct_span partial = ruct_plan_buffer(at, 1, segment.range.size);
    ruct_span ours = segment.turn == 0 ? ruct_span_at(&call->send, segment.range) : partial;
    if (segment.turn == tree.child_count) {
        ruct_round_send(round, tree.parent, ours);
        return true;
    }
    int child = tree.children[tree.child_count - 1 - segment.turn].rank;
    bool final = tree.parent == RUCT_NO_PEER && segment.turn == tree.child_count - 1;
    ruct_round_receive(round, child, theirs);
    ruct_round_combine(round, final ? ruct_span_at(&call->receive, segment.range) : partial, ours,
                       theirs, child < call->team->rank);
    return true;
}

static bool binomial_round(const ruct_call *call, const ruct_plan_position *at, ruct_round *round)
{
    return ascend(ruct_tree_binomial, call, at, round);
}

static bool pipeline_round(const ruct_call *call, const ruct_plan_position *at, ruct_round *round)
{
    return ascend(ruct_tree_binary, call, at, round);
}

static const ruct_plan binomial = {shape, binomial_round};
static const ruct_plan pipeline = {shape, pipeline_round};

const ruct_algorithm ruct_reduce_binomial = RUCT_PLANNED("binomial", binomial);
const ruct_algorithm ruct_reduce_pipeline = RUCT_PLANNED("pipeline", pipeline);
