#include "coll/engine/tree.h"

static bool holds(ruct_subtree subtree, int rank)
{
    return subtree.first <= rank && rank < subtree.end;
}

static void begin(const ruct_call *call, ruct_tree *tree)
{
    tree->parent = RUCT_NO_PEER;
    tree->own = (ruct_subtree){call->root, 0, call->team->size};
    tree->child_count = 0;
}

void ruct_tree_binomial(const ruct_call *call, ruct_tree *tree)
{
    int rank = call->team->rank;
    begin(call, tree);
    for (ruct_subtree range = tree->own; range.end - range.first > 1;) {
        int middle = range.first + (range.end - range.first) / 2;
        ruct_subtree kept = {range.rank, range.first, middle};
        ruct_subtree given = {middle, middle, range.end};
        if (range.rank >= middle) {
            kept = (ruct_subtree){range.rank, middle, range.end};
            given = (ruct_subtree){range.first, range.first, middle};
        }
        if (range.rank == rank) {
            tree->children[tree->child_count++] = given;
        } else if (given.rank == rank) {
            tree->parent = range.rank;
            tree->own = given;
        }
        range = holds(kept, rank) ? kept : given;
    }
}

static ruct_subtree from_middle(int first, int end)
{
    return (ruct_subtree){first + (end - first) / 2, first, end};
}

void ruct_tree_binary(const ruct_call *call, ruct_tree *tree)
{
    int rank = call->team->rank;
    ruct_subtree *own = &tree->own;
    begin(call, tree);
    while (own->rank != rank) {
        tree->parent = own->rank;
        *own = rank < own->rank ? from_middle(own->first, own->rank)
                                : from_middle(own->rank + 1, own->end);
    }
    if (own->first < rank) {
        tree->children[tree->child_count++] = from_middle(own->first, rank);
    }
    if (rank + 1 < own->end) {
        tree->children[tree->child_count++] = from_middle(rank + 1, own->end);
    }
}
