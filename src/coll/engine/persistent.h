/* The team on which a persistent collective runs. Ranks may start such requests in any order, so
 * each has a sequence of starts of its own, apart from its communicator's sequence of collectives.
 *
 * A rank's first requests each get a duplicate of the communicator's team, with a context and with
 * shared memory, and are as fast as any nonblocking call. Further ones take a subsequence: a number
 * that their messages carry in the communicator's own context (tags.h). That costs no context and
 * no shared memory, and while such a request waits it costs a poll nothing.
 */
#pragma once

#include "coll/engine/call.h"

/* Collective over the call's team, which must outlive `team`. */
RUCT_MUST_USE ruct_error ruct_persistent_team_create(const ruct_call *call, ruct_team *team);

/* It does not wait for the other members. */
void ruct_persistent_team_destroy(ruct_team *team);
