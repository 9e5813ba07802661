#include "core/group.h"

#include "bootstrap/bootstrap.h"

#include <stdlib.h>

enum {
    RANK_BITS = 16,
    RANK_MASK = (1 << RANK_BITS) - 1,
};

_Static_assert(RUCT_JOB_SIZE_MAX <= 1 << RANK_BITS, "a rank does not fit in half of an entry");

ruct_group ruct_group_empty;

/* A group is made by begin, append and end. Its arrays follow it in one block. */
static ruct_error begin(int capacity, ruct_group **made)
{
    ruct_group *group = malloc(sizeof *group + (size_t)capacity * (sizeof(int) + sizeof(uint32_t)));
    if (group == NULL) {
        return ruct_fail_no_memory("a group");
    }
    int *job_ranks = (int *)(group + 1);
    *group = (ruct_group){.job_ranks = job_ranks, .sorted = (uint32_t *)&job_ranks[capacity]};
    *made = group;
    return RUCT_OK;
}

static void append(ruct_group *group, int job_rank)
{
    group->job_ranks[group->size] = job_rank;
    group->sorted[group->size] = (uint32_t)job_rank << RANK_BITS | (uint32_t)group->size;
    group->size++;
}

static int compare_job_ranks(const void *a, const void *b)
{
    return (int)(*(const uint32_t *)a >> RANK_BITS) - (int)(*(const uint32_t *)b >> RANK_BITS);
}

static ruct_error end(ruct_group *group)
{
    qsort(group->sorted, (size_t)group->size, sizeof *group->sorted, compare_job_ranks);
    return RUCT_OK;
}

void ruct_group_destroy(ruct_group *group)
{
    free(group);
}

int ruct_group_find(const ruct_group *group, int job_rank)
{
    if (group->size == 0) {
        return RUCT_NOT_A_MEMBER;
    }
    uint32_t wanted = (uint32_t)job_rank << RANK_BITS;
    const uint32_t *found =
        bsearch(&wanted, group->sorted, (size_t)group->size, sizeof wanted, compare_job_ranks);
    return found != NULL ? (int)(*found & RANK_MASK) : RUCT_NOT_A_MEMBER;
}

static ruct_error of_ranks(const ruct_team *team, ruct_team_group ranks, ruct_group **made)
{
    RUCT_TRY(begin(ranks.size, made));
    for (int i = 0; i < ranks.size; i++) {
        append(*made, team->members[ranks.first + i].job_rank);
    }
    return end(*made);
}

ruct_error ruct_group_of_team(const ruct_team *team, ruct_group **made)
{
    return of_ranks(team, ruct_team_local_group(team), made);
}

ruct_error ruct_group_of_peers(const ruct_team *team, ruct_group **made)
{
    return of_ranks(team, ruct_team_remote_group(team), made);
}

ruct_error ruct_group_of_job_ranks(int count, const int *job_ranks, ruct_group **made)
{
    RUCT_TRY(begin(count, made));
    for (int i = 0; i < count; i++) {
        append(*made, job_ranks[i]);
    }
    return end(*made);
}

ruct_error ruct_group_include(const ruct_group *group, int count, const int *ranks,
                              ruct_group **made)
{
    RUCT_TRY(begin(count, made));
    for (int i = 0; i < count; i++) {
        append(*made, group->job_ranks[ranks[i]]);
    }
    return end(*made);
}

ruct_error ruct_group_exclude(const ruct_group *group, int count, const int *ranks,
                              ruct_group **made)
{
    ruct_group *excluded;
    RUCT_TRY(ruct_group_include(group, count, ranks, &excluded));
    ruct_error error = ruct_group_difference(group, excluded, made);
    ruct_group_destroy(excluded);
    return error;
}

/* Appends the members of `from` that are in `other`, or else those that are not. */
static void append_where(ruct_group *group, const ruct_group *from, bool in,
                         const ruct_group *other)
{
    for (int i = 0; i < from->size; i++) {
        if ((ruct_group_find(other, from->job_ranks[i]) != RUCT_NOT_A_MEMBER) == in) {
            append(group, from->job_ranks[i]);
        }
    }
}

ruct_error ruct_group_union(const ruct_group *a, const ruct_group *b, ruct_group **made)
{
    RUCT_TRY(begin(a->size + b->size, made));
    append_where(*made, a, false, &ruct_group_empty);
    append_where(*made, b, false, a);
    return end(*made);
}

ruct_error ruct_group_intersection(const ruct_group *a, const ruct_group *b, ruct_group **made)
{
    RUCT_TRY(begin(RUCT_MIN(a->size, b->size), made));
    append_where(*made, a, true, b);
    return end(*made);
}

ruct_error ruct_group_difference(const ruct_group *a, const ruct_group *b, ruct_group **made)
{
    RUCT_TRY(begin(a->size, made));
    append_where(*made, a, false, b);
    return end(*made);
}

ruct_group_comparison ruct_group_compare(const ruct_group *a, const ruct_group *b)
{
    if (a->size != b->size) {
        return RUCT_GROUPS_UNEQUAL;
    }
    ruct_group_comparison result = RUCT_GROUPS_IDENTICAL;
    for (int i = 0; i < a->size; i++) {
        if (compare_job_ranks(&a->sorted[i], &b->sorted[i]) != 0) {
            return RUCT_GROUPS_UNEQUAL;
        }
        if (a->sorted[i] != b->sorted[i]) {
            result = RUCT_GROUPS_SIMILAR;
        }
    }
    return result;
}
