/* Groups: ordered sets of the job's ranks. A group never changes, and belongs to whoever made it.
 *
 * Making one of n members costs O(n log n), and finding a member O(log n).
 */
#pragma once

#include "coll/engine/team.h"
#include "core/handle.h"

#define RUCT_NOT_A_MEMBER (-1)

typedef struct {
    int size;
    ruct_handle handle;  /* The bindings add and remove it. */
    ruct_handle session; /* The one that it is derived from, or 0. The bindings set it too. */
    int *job_ranks;      /* The job rank of each rank of the group. */
    uint32_t *sorted;    /* job rank:16 | rank:16, ascending. */
} ruct_group;

typedef enum {
    RUCT_GROUPS_IDENTICAL,
    RUCT_GROUPS_SIMILAR,
    RUCT_GROUPS_UNEQUAL,
} ruct_group_comparison;

extern ruct_group ruct_group_empty;

/* The team's local group, and its remote one. */
RUCT_MUST_USE ruct_error ruct_group_of_team(const ruct_team *team, ruct_group **made);
RUCT_MUST_USE ruct_error ruct_group_of_peers(const ruct_team *team, ruct_group **made);

/* `job_ranks` are distinct. */
RUCT_MUST_USE ruct_error ruct_group_of_job_ranks(int count, const int *job_ranks,
                                                 ruct_group **made);

/* `ranks` are distinct ranks of `group`. */
RUCT_MUST_USE ruct_error ruct_group_include(const ruct_group *group, int count, const int *ranks,
                                            ruct_group **made);
RUCT_MUST_USE ruct_error ruct_group_exclude(const ruct_group *group, int count, const int *ranks,
                                            ruct_group **made);

/* Members keep their order, and those of `a` come first. */
RUCT_MUST_USE ruct_error ruct_group_union(const ruct_group *a, const ruct_group *b,
                                          ruct_group **made);
RUCT_MUST_USE ruct_error ruct_group_intersection(const ruct_group *a, const ruct_group *b,
                                                 ruct_group **made);
RUCT_MUST_USE ruct_error ruct_group_difference(const ruct_group *a, const ruct_group *b,
                                               ruct_group **made);

/* Takes NULL too. */
void ruct_group_destroy(ruct_group *group);

/* The rank in `group`, or RUCT_NOT_A_MEMBER. */
int ruct_group_find(const ruct_group *group, int job_rank);

ruct_group_comparison ruct_group_compare(const ruct_group *a, const ruct_group *b);
