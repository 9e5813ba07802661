/* Collectives between the two groups of an intercommunicator, whose team holds both (team.h).
 *
 * Such a call differs from others (call.h) in three ways. Its `root` is a rank of the whole team,
 * or RUCT_ROOT_UNKNOWN. Its blocks are indexed by rank in the remote group, but those of a
 * Reduce_scatter by rank in the local one. And it is never in place.
 */
#pragma once

#include "coll/engine/task.h"

/* True on a rank that passed MPI_PROC_NULL, and so takes no part. */
static inline bool ruct_inter_is_idle(const ruct_call *call)
{
    return call->root == RUCT_ROOT_UNKNOWN; /* No counts_hash is negative. */
}

static inline bool ruct_inter_is_root(const ruct_call *call)
{
    return ruct_coll_kind_is_rooted(call->kind) && call->root == call->team->rank;
}

/* These two are for a rank that is not idle. */
bool ruct_inter_sends(const ruct_call *call);
bool ruct_inter_receives(const ruct_call *call);

const ruct_algorithm *ruct_inter_select(const ruct_call *call);

/* Any form of Gather, Scatter, Allgather and Alltoall. */
extern const ruct_algorithm ruct_inter_direct;

/* Bcast, the reductions, Gather, Scatter and Allgather. */
extern const ruct_algorithm ruct_inter_leaders;
