/* Trees over a team, for any root, in which every subtree is a range of consecutive ranks.
 *
 * So a subtree's blocks are one piece of a buffer, and a reduction that takes in its children from
 * the last to the first keeps rank order.
 */
#pragma once

#include "coll/engine/plan.h"

typedef struct {
    int rank; /* At its top. */
    int first;
    int end;
} ruct_subtree;

/* One rank's place in a tree. */
typedef struct {
    int parent; /* RUCT_NO_PEER at the root. */
    ruct_subtree own;
    int child_count;
    ruct_subtree children[32];
} ruct_tree;

typedef void ruct_tree_builder(const ruct_call *call, ruct_tree *tree);

/* Halves the range again and again. Children come largest first, so if each rank serves them in
 * turn, all are reached in ceil(log2 p) rounds. */
ruct_tree_builder ruct_tree_binomial;

/* At most two children, and a depth of at most 1 + floor(log2 p). */
ruct_tree_builder ruct_tree_binary;

/* The rounds in which a rank deals with each of its neighbours once. */
static inline int ruct_tree_degree(const ruct_tree *tree)
{
    return tree->child_count + (tree->parent != RUCT_NO_PEER);
}

/* The shape of a plan in which a rank that forwards keeps its binomial subtree's blocks. */
ruct_plan_shape ruct_tree_shape_for_blocks(const ruct_call *call);

/* The blocks of `part`, in a buffer that holds those of this rank's subtree. */
static inline ruct_span ruct_tree_blocks(const ruct_tree *tree, const ruct_data *buffer,
                                         size_t block, ruct_subtree part)
{
    return ruct_span_of(buffer, (size_t)(part.first - tree->own.first) * block,
                        (size_t)(part.end - part.first) * block);
}
