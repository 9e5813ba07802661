/* Trees over a team, for any root, in which every subtree is a range of consecutive ranks.
 *
 * So a subtree's blocks are one piece of a buffer, and a reduction that combines its children from
 * the last to the first keeps rank order.
 */
#pragma once

#include "coll/engine/plan.h"

typedef struct {
    int rank; /* The root of the subtree. */
    int first;
    int end;
} ruct_subtree;

/* One rank's neighbours in a tree. */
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
