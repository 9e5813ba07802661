/* Gather up a binomial tree, for short blocks.
 *
 * Cost: ceil(log2 p) rounds, in which the root receives (p - 1) n bytes, for blocks of n.
 * Buffers: a rank other than the root collects its subtree's blocks in scratch, at most half of
 * all.
 */
#include "coll/engine/algorithms.h"
#include "coll/engine/executor.h"
#include "coll/engine/tree.h"

static bool plan_round(const ruct_call *call, const ruct_plan_position *at, ruct_round *round)
{
    int rank = call->team->rank;
    int turn = (int)at->round;
    ruct_tree tree;
    ruct_tree_binomial(call, &tree);
    const ruct_data *collected = rank == call->root ? &call->receive : &at->scratch;

    if (turn == 0 && rank == call->root) {
        ruct_round_copy_own_block(round, call);
    } else if (turn == 0) {
        ruct_subtree self = {rank, rank, rank + 1};
        ruct_round_copy(round, ruct_tree_blocks(&tree, collected, call->bytes, self),
                        ruct_span_whole(&call->send));
    } else if (turn <= tree.child_count) {
        ruct_subtree child = tree.children[tree.child_count - turn];
        ruct_round_receive(round, child.rank,
                           ruct_tree_blocks(&tree, collected, call->bytes, child));
    } else if (turn == ruct_tree_degree(&tree)) {
        ruct_round_send(round, tree.parent, ruct_span_whole(collected));
    } else {
        return false;
    }
    return true;
}

static const ruct_plan plan = {ruct_tree_shape_for_blocks, plan_round};

const ruct_algorithm ruct_gather_binomial = RUCT_PLANNED("binomial", plan);
