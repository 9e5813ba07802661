/* An allgather among some of a team's members while the rest do other things, as
 * MPI_Comm_create_group needs.
 *
 * Its messages carry the team's contexts with RUCT_CONTEXT_SUBGROUP set. So they match no receive
 * of the program's, and have no place in the team's sequence of collectives or in its shared
 * memory.
 */
#pragma once

#include "coll/engine/team.h"

/* It owns nothing. */
typedef struct {
    const int *ranks; /* Of its members, in the team. */
    int size;
    int rank;             /* An index into `ranks`. */
    int tag;              /* Tells apart subgroups of one team that run at the same time. */
    const char *tag_name; /* For reports, such as "tag 5". */
    /* The team whose revocation ends it, which need not be the one that carries it. May be NULL. */
    const ruct_team *parent;
} ruct_subgroup;

/* As ruct_team_failure, but the death of one of the team's other members is none. */
int ruct_subgroup_failure(const ruct_team *team, const ruct_subgroup *subgroup);

/* Gives each member everyone's `size` bytes, in the order of `ranks`. It blocks. Like any
 * collective, it ends the job if it fails, unless it is abandoned. */
RUCT_MUST_USE ruct_error ruct_subgroup_allgather(const ruct_team *team,
                                                 const ruct_subgroup *subgroup, const void *own,
                                                 size_t size, void *all);
