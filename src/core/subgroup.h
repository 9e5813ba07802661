/* A huddle is some of a team's ranks, who exchange a few bytes while the rest do other things.
 *
 * Its messages carry the team's contexts with RUCT_CONTEXT_ASIDE set. So they match no receive of
 * the program's, and have no place in the team's sequence of collectives or in its shared memory.
 */
#pragma once

#include "coll/engine/team.h"

typedef struct {
    const ruct_team *team;
    const int *ranks; /* In the team. */
    int size;
    int rank; /* An index into `ranks`. */
    int tag;  /* Tells apart huddles of one team that run at the same time. */
} ruct_subgroup;

/* Gives each member everyone's `size` bytes, in no set order, in ceil(log2(members)) rounds. Like
 * any collective, it ends the job if it fails, but for a survivable death of one of its members. */
RUCT_MUST_USE ruct_error ruct_subgroup_allgather(const ruct_subgroup *subgroup, const void *own,
                                                 size_t size, void *all);
