/* For a program that divides MPI_COMM_WORLD into the two groups of an intercommunicator. */
#pragma once

#include "support/scenario.h"

static struct {
    MPI_Comm comm;
    int side; /* 1 in the second group. */
    int rank;
    int size;
    int remote_size;
    int remote_first; /* The remote group's rank 0, in MPI_COMM_WORLD. */
} inter;

/* The second group is the last `second` ranks. */
static inline void intercomm_open(int second)
{
    MPI_Comm local;
    inter.side = rank >= ranks - second;
    inter.remote_first = inter.side ? 0 : ranks - second;
    MPI_Comm_split(WORLD, inter.side, 0, &local);
    MPI_Intercomm_create(local, 0, WORLD, inter.remote_first, 0, &inter.comm);
    MPI_Comm_free(&local);
    MPI_Comm_rank(inter.comm, &inter.rank);
    MPI_Comm_size(inter.comm, &inter.size);
    MPI_Comm_remote_size(inter.comm, &inter.remote_size);
}
