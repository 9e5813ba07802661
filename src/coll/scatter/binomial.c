/* Scatter down a binomial tree, for short blocks.
 *
 * Cost: ceil(log2 p) rounds, in which the root sends (p - 1) n bytes, for blocks of n.
 * Buffers: a rank other than the root takes its subtree's blocks into scratch, at most half of all.
 */
#include "coll/engine/algorithms.h"
#include "coll/engine/executor.h"
#include "coll/engine/tree.h"

static bool plan_round(const ruct_call *call, const ruct_plan_position *at, ruct_round *round)
{
    int rank = call->team->rank;
    ruct_tree tree;
    ruct_tree_binomial(call, &tree);
    const ruct_data *held = rank == call->root ? &call->send : &at->scratch;
    int turn = (int)at->round - (rank != call->root);

    if (turn < 0) {
        ruct_round_receive(round, tree.parent, ruct_span_whole(held));
    } else if (turn < tree.child_count) {
        ruct_subtree child = tree.children[turn];
        ruct_round_send(round, child.rank, ruct_tree_blocks(&tree, held, call->bytes, child));
    } else if (turn > tree.child_count) {
        return false;
    } else if (rank == call->root) {
        ruct_round_copy_own_block(round, call);
    } else {
        ruct_subtree self = {rank, rank, rank + 1};
        ruct_round_copy(round, ruct_span_whole(&call->receive),
                        ruct_tree_blocks(&tree, held, call->bytes, self));
    }
    return true;
}

static const ruct_plan plan = {ruct_tree_shape_for_blocks, plan_round};

const ruct_algorithm ruct_scatter_binomial = RUCT_PLANNED("binomial", plan);
