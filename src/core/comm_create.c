#include "core/comm_create.h"

#include "base/hash.h"
#include "bootstrap/bootstrap.h"
#include "coll/engine/team_ops.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What each rank tells the others. Those of one color make a team, in order of key and rank. */
typedef struct {
    ruct_member member;
    int key;
    int64_t rank; /* Among those that exchange entries. It is wide so as to leave no padding. */
    int64_t color;
    uint64_t digest; /* The same throughout a color in one group, or the program is at fault. */
} split_entry;

/* One rank's part in making a team. */
typedef struct {
    split_entry own;               /* With its color, key and digest. */
    const ruct_subgroup *subgroup; /* Those that exchange entries; NULL for all of the parent. */
    int boundary;                  /* If they form two groups, the size of the first; else 0. */
    bool merges;                   /* The two become one. */
} recipe;

static int compare_entries(const void *left, const void *right)
{
    const split_entry *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : (int)(a->rank - b->rank);
}

/* Moves those of entries [first, end) that have this rank's color to `all[*kept]` and on, in their
 * new order. */
static ruct_error keep_own_color(const recipe *how, split_entry *all, int first, int end, int *kept)
{
    const split_entry *own = &how->own;
    /* Ranks that name both groups must all agree, and otherwise only those of one group. */
    bool like_own = how->subgroup != NULL || (own->rank >= first && own->rank < end);
    const split_entry *model = like_own ? own : &all[*kept];
    int start = *kept;
    for (int i = first; i < end; i++) {
        if (all[i].color != own->color) {
            continue;
        }
        all[(*kept)++] = all[i];
        if (all[i].digest != model->digest) {
            return ruct_fail(how->merges ? RUCT_ERR_ARG : RUCT_ERR_GROUP,
                             "ranks disagree: rank %d gave another %s", all[i].member.job_rank,
                             how->merges ? "high" : "group");
        }
    }
    qsort(&all[start], (size_t)(*kept - start), sizeof *all, compare_entries);
    return RUCT_OK;
}

/* Leaves the new team's entries at the front, and gives their number and its `split`. There are
 * none if one of two groups is empty. */
static ruct_error arrange(const recipe *how, split_entry *all, int *count, int *split)
{
    int kept = 0;
    RUCT_TRY(keep_own_color(how, all, 0, how->boundary, &kept));
    *split = kept;
    RUCT_TRY(keep_own_color(how, all, how->boundary, *count, &kept));
    *count = how->boundary == 0 || (*split > 0 && kept > *split) ? kept : 0;
    if (how->merges) {
        qsort(all, (size_t)kept, sizeof *all, compare_entries);
        *split = 0;
    }
    return RUCT_OK;
}

/* Makes the team of this rank's color. It takes over this rank's context, even if it fails. */
static ruct_error form_team(const recipe *how, split_entry *all, int count, ruct_team *team)
{
    int split = 0;
    ruct_error error = arrange(how, all, &count, &split);
    ruct_member *members =
        error == RUCT_OK && count > 0 ? malloc((size_t)count * sizeof *members) : NULL;
    if (members == NULL) {
        ruct_context_release(how->own.member.context);
        return error != RUCT_OK || count == 0 ? error : ruct_fail_no_memory("a communicator");
    }
    int rank = 0;
    for (int i = 0; i < count; i++) {
        members[i] = all[i].member;
        rank = all[i].rank == how->own.rank ? i : rank;
    }
    return ruct_team_init_divided(team, rank, count, split, members);
}

/* `team` is not touched if this rank is left out. */
static ruct_error split_team(ruct_team *parent, recipe how, ruct_team *team)
{
    int count = how.subgroup != NULL ? how.subgroup->size : parent->size;
    split_entry *all = malloc((size_t)count * sizeof *all);
    if (all == NULL) {
        return ruct_fail_no_memory("a communicator");
    }
    how.own.rank = how.subgroup != NULL ? how.subgroup->rank : parent->rank;
    bool joins = how.own.color != RUCT_NO_COLOR;
    ruct_error error =
        ruct_team_exchange_contexts(parent, how.subgroup, joins, &how.own, sizeof how.own, all);
    if (error == RUCT_OK && joins) {
        error = form_team(&how, all, count, team);
    }
    free(all);
    return error;
}

/* Gives the communicator its handle, or destroys it if it has got no team. */
static ruct_error finish(ruct_error error, ruct_comm **made)
{
    bool member = error == RUCT_OK && (*made)->team.size > 0;
    if (member) {
        ruct_comm_find_peers(*made);
        error = ruct_handle_add(RUCT_KIND_COMM, *made, &(*made)->object.handle);
    }
    if (!member || error != RUCT_OK) {
        ruct_comm_destroy(*made);
        *made = NULL;
    }
    return error;
}

/* Both of these hold the parent, since another thread may free it during a wait. */
ruct_error ruct_comm_duplicate(ruct_comm *parent, ruct_comm **made)
{
    RUCT_TRY(ruct_comm_allocate(parent, made));
    (*made)->topology = ruct_topology_retain(parent->topology);
    ruct_comm_retain(parent);
    ruct_error error = ruct_team_duplicate(&parent->team, &(*made)->team);
    ruct_comm_release(parent);
    return finish(error, made);
}

static ruct_error split_comm(ruct_comm *parent, recipe how, ruct_comm **made)
{
    RUCT_TRY(ruct_comm_allocate(parent, made));
    how.boundary = parent->team.split;
    ruct_comm_retain(parent);
    ruct_error error = split_team(&parent->team, how, &(*made)->team);
    ruct_comm_release(parent);
    return finish(error, made);
}

ruct_error ruct_comm_split(ruct_comm *parent, int64_t color, int key, ruct_comm **made)
{
    return split_comm(parent, (recipe){.own = {.color = color, .key = key}}, made);
}

ruct_error ruct_comm_merge(ruct_comm *parent, bool high, ruct_comm **made)
{
    recipe how = {.own = {.key = high, .digest = high}, .merges = true};
    return split_comm(parent, how, made);
}

static uint64_t digest_of(const int *job_ranks, int count)
{
    uint64_t digest = RUCT_HASH_START;
    for (int i = 0; i < count; i++) {
        digest = ruct_hash_add(digest, (uint64_t)job_ranks[i]);
    }
    return digest;
}

/* Checks that all of `group` is in the team's local group, and gives their ranks in the team unless
 * `ranks` is NULL. */
static ruct_error locate(const ruct_team *team, const ruct_group *group, int *ranks)
{
    int found = 0;
    ruct_team_group local = ruct_team_local_group(team);
    for (int i = local.first; i < local.first + local.size; i++) {
        int rank = ruct_group_find(group, team->members[i].job_rank);
        found += rank != RUCT_NOT_A_MEMBER;
        if (rank != RUCT_NOT_A_MEMBER && ranks != NULL) {
            ranks[rank] = i;
        }
    }
    return found == group->size
               ? RUCT_OK
               : ruct_fail(RUCT_ERR_GROUP, "%d of the group's %d members are not in comm",
                           group->size - found, group->size);
}

ruct_error ruct_comm_create(ruct_comm *parent, const ruct_group *group, ruct_comm **made)
{
    *made = NULL;
    RUCT_TRY(locate(&parent->team, group, NULL));
    int size = group->size;
    recipe how = {.own = {.color = RUCT_NO_COLOR, .key = ruct_group_find(group, ruct_job.rank)}};
    if (how.own.key != RUCT_NOT_A_MEMBER) {
        how.own.color = ruct_comm_is_inter(parent) ? 0 : group->job_ranks[0];
        how.own.digest = digest_of(group->job_ranks, size);
    }
    RUCT_TRY(split_comm(parent, how, made));
    int missing = *made != NULL ? size - ruct_team_local_group(&(*made)->team).size : 0;
    if (missing != 0) {
        ruct_object_close(&(*made)->object);
        *made = NULL;
        return ruct_fail(RUCT_ERR_GROUP,
                         "ranks disagree: %d of the group's %d members gave another group", missing,
                         size);
    }
    return RUCT_OK;
}

ruct_report_text ruct_comm_name_tag(int tag)
{
    ruct_report_text name;
    snprintf(name.text, sizeof name.text, "tag %d", tag);
    return name;
}

ruct_error ruct_comm_create_group(ruct_comm *parent, const ruct_group *group, int tag,
                                  ruct_comm **made)
{
    *made = NULL;
    int rank = ruct_group_find(group, ruct_job.rank);
    if (rank == RUCT_NOT_A_MEMBER) {
        return locate(&parent->team, group, NULL);
    }
    int *ranks = malloc((size_t)group->size * sizeof *ranks);
    if (ranks == NULL) {
        return ruct_fail_no_memory("a communicator");
    }
    ruct_error error = locate(&parent->team, group, ranks);
    if (error == RUCT_OK) {
        ruct_report_text tag_name = ruct_comm_name_tag(tag);
        recipe how = {.own.digest = digest_of(group->job_ranks, group->size),
                      .subgroup = &(ruct_subgroup){ranks, group->size, rank, tag, tag_name.text,
                                                   &parent->team}};
        error = split_comm(parent, how, made);
    }
    free(ranks);
    return error;
}

static ruct_error check_disjoint(const ruct_comm_groups *groups)
{
    for (int i = 0; i < groups->remote_size; i++) {
        if (ruct_group_find(groups->local, groups->remote[i]) != RUCT_NOT_A_MEMBER) {
            return ruct_fail(RUCT_ERR_GROUP, "rank %d is in both groups, which must be disjoint",
                             groups->remote[i]);
        }
    }
    return RUCT_OK;
}

/* The ranks form a subgroup of MPI_COMM_WORLD, which exists whether or not MPI_Init was called. Of
 * two groups, the first is the one whose rank 0 comes earlier there. */
ruct_error ruct_comm_create_from_groups(const ruct_comm *origin, const ruct_comm_groups *groups,
                                        ruct_comm **made)
{
    *made = NULL;
    RUCT_TRY(check_disjoint(groups));
    const ruct_group *local = groups->local;
    int size = local->size + groups->remote_size;
    int *ranks = malloc((size_t)size * sizeof *ranks);
    if (ranks == NULL) {
        return ruct_fail_no_memory("a communicator");
    }
    int before = 0, boundary = 0;
    if (groups->remote != NULL) {
        before = groups->remote[0] < local->job_ranks[0] ? groups->remote_size : 0;
        boundary = before > 0 ? before : local->size;
        memcpy(&ranks[before > 0 ? 0 : local->size], groups->remote,
               (size_t)groups->remote_size * sizeof *ranks);
    }
    memcpy(&ranks[before], local->job_ranks, (size_t)local->size * sizeof *ranks);

    int tag = (int)((groups->key ^ groups->key >> 31) & RUCT_TAG_USER_BITS);
    int rank = before + ruct_group_find(local, ruct_job.rank);
    recipe how = {.own.digest = ruct_hash_add(digest_of(ranks, size), (uint64_t)boundary),
                  .subgroup =
                      &(ruct_subgroup){ranks, size, rank, tag, groups->key_name, groups->parent},
                  .boundary = boundary};
    ruct_error error = ruct_comm_allocate(origin, made);
    if (error == RUCT_OK) {
        error = finish(split_team(&ruct_comm_world.team, how, &(*made)->team), made);
    }
    free(ranks);
    return error;
}
