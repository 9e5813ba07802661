/* Gather up a binomial tree and Scatter down it, for short blocks.
 *
 * In a Gather a rank takes its own block, receives from each child, the smallest subtree first, and
 * sends to its parent. A Scatter is the same rounds backwards, with each transfer reversed.
 *
 * Cost: ceil(log2 p) rounds, in which the root moves (p - 1) n bytes, for blocks of n.
 * Buffers: a rank other than the root holds its subtree's blocks in scratch, at most ceil(p / 2).
 */
#include "coll/engine/algorithms.h"
#include "coll/engine/executor.h"
#include "coll/engine/tree.h"

static ruct_plan_shape shape(const ruct_call *call)
{
    ruct_tree tree;
    ruct_tree_binomial(call, &tree);
    size_t blocks = tree.parent == RUCT_NO_PEER ? 0 : (size_t)(tree.own.end - tree.own.first);
    return (ruct_plan_shape){.lanes = 1, .scratch = blocks * call->bytes};
}

/* The blocks of `part`, in a buffer that holds those of this rank's subtree. */
static ruct_span blocks_of(const ruct_call *call, const ruct_tree *tree, const ruct_data *held,
                           ruct_subtree part)
{
    return ruct_span_of(held, (size_t)(part.first - tree->own.first) * call->bytes,
                        (size_t)(part.end - part.first) * call->bytes);
}

static bool plan_round(const ruct_call *call, const ruct_plan_position *at, ruct_round *round)
{
    ruct_tree tree;
    ruct_tree_binomial(call, &tree);
    int last = ruct_tree_degree(&tree);
    if (at->round > (size_t)last) {
        return false;
    }
    int rank = call->team->rank;
    bool gathers = call->kind == RUCT_COLL_GATHER;
    int turn = gathers ? (int)at->round : last - (int)at->round;
    const ruct_data *all = gathers ? &call->receive : &call->send;
    const ruct_data *held = rank == call->root ? all : &at->scratch;

    if (turn == 0 && rank == call->root) {
        ruct_round_copy_own_block(round, call);
    } else if (turn == 0) {
        ruct_span own = blocks_of(call, &tree, held, (ruct_subtree){rank, rank, rank + 1});
        ruct_round_copy(round, gathers ? own : ruct_span_whole(&call->receive),
                        gathers ? ruct_span_whole(&call->send) : own);
    } else if (turn <= tree.child_count) {
        ruct_subtree child = tree.children[tree.child_count - turn];
        ruct_round_send_or_receive(round, !gathers, child.rank,
                                   blocks_of(call, &tree, held, child));
    } else {
        ruct_round_send_or_receive(round, gathers, tree.parent, ruct_span_whole(held));
    }
    return true;
}

static const ruct_plan plan = {shape, plan_round};

const ruct_algorithm ruct_gather_scatter_binomial = RUCT_PLANNED("binomial", plan);
