/* The ranks with which one rank exchanges blocks in a neighbourhood collective. The lists belong to
 * the communicator's topology. */
#pragma once

#include <stdbool.h>

/* MPI_PROC_NULL: its block is neither sent nor received. */
#define RUCT_NO_NEIGHBOR (-1)

typedef struct {
    int count;
    const int *ranks;   /* In the team; one for each block of the buffer. They may repeat. */
    const int *weights; /* May be NULL. */
} ruct_neighbors;

typedef struct {
    ruct_neighbors sources;
    ruct_neighbors destinations;
    /* On a grid, neighbours come in pairs, one on each side. What goes out on one side comes in on
     * the other, which matters if both are the same rank. */
    bool paired;
} ruct_neighborhood;

/* The block that the index-th message is for. Messages from one rank match in their order, so the
 * two receives of a pair swap places. */
static inline int ruct_neighbor_block(int index, bool is_paired_receive)
{
    return index ^ (int)is_paired_receive;
}
