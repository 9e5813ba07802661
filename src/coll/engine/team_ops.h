/* The collectives that the library runs for itself, when it makes a communicator. They block, and
 * take their turn in the team's queue like any other.  */
#pragma once

#include "coll/engine/call.h"
#include "coll/engine/subgroup.h"

/* Gives every member each member's `size` bytes, in rank order. `own` may be its place in `all`. */
RUCT_MUST_USE ruct_error ruct_team_allgather(ruct_team *team, const void *own, size_t size,
                                             void *all);

/* The same as a call, for a task that is not to block. */
ruct_call ruct_team_allgather_call(ruct_team *team, const void *own, size_t size, void *all);

/* For an undivided team. Reports show it as an MPI_Bcast, so let it follow an Allgather, in which
 * any long wait then falls. */
RUCT_MUST_USE ruct_error ruct_team_broadcast(ruct_team *team, int root, void *bytes, size_t size);

/* The exchange that makes new teams, among the members of `subgroup`, or of all `team` if that is
 * NULL. A rank that `joins` a new team reserves a context, which is the caller's if this succeeds.
 * If any such rank has no context left, it fails on all of them.
 *
 * `own` is an entry of `size` bytes. It starts with a ruct_member, which this fills in, and the
 * rest is the caller's. `all` gets everyone's entry, in rank order. */
RUCT_MUST_USE ruct_error ruct_team_exchange_contexts(ruct_team *team, const ruct_subgroup *subgroup,
                                                     bool joins, void *own, size_t size, void *all);

/* The two halves of that exchange, for a caller that runs the Allgather between them itself.
 * `error` is the Allgather's, and `all` has its `count` entries. */
void ruct_team_offer_context(const ruct_team *team, bool joins, ruct_member *own);
RUCT_MUST_USE ruct_error ruct_team_settle_contexts(ruct_error error, const ruct_member *own,
                                                   const void *all, size_t size, int count);

/* Makes a team of the same members with contexts of its own. If any member has no context left, it
 * fails on all of them. */
RUCT_MUST_USE ruct_error ruct_team_duplicate(ruct_team *team, ruct_team *copy);

/* Takes the team's next subsequence. It communicates only if they are used up (subsequences.h). */
RUCT_MUST_USE ruct_error ruct_team_take_subsequence(ruct_team *team, ruct_subsequence *taken);
