/* The checks of collectives on an intercommunicator, where other arguments matter than within one
 * group. Each binding's function turns to one of these first; they end in ruct_launch too. */
#pragma once

#include "mpi/coll/collectives.h"

/* False for a handle that is not valid. */
static inline bool ruct_is_intercomm(MPI_Comm handle)
{
    const ruct_comm *comm = ruct_find_comm(handle);
    return RUCT_UNLIKELY(comm != NULL && ruct_comm_is_inter(comm));
}

RUCT_COLD ruct_error ruct_inter_refuse_in_place(void);

/* Bcast, whose `send` and `receive` are the same, and every Gather, Scatter, Allgather and
 * Alltoall. `root` is ignored where the collective has none. */
RUCT_MUST_USE ruct_error ruct_inter_move(ruct_coll_kind kind, const ruct_buffer_args *send,
                                         const ruct_buffer_args *receive, int root, MPI_Comm comm,
                                         ruct_mode mode);

/* Reduce. Scan and Exscan fail. */
RUCT_MUST_USE ruct_error ruct_inter_reduce(ruct_coll_kind kind, const ruct_buffer_args *send,
                                           const ruct_buffer_args *receive, MPI_Op op, int root,
                                           MPI_Comm comm, ruct_mode mode);
