#include "core/comm_create.h"

#include "base/hash.h"
#include "bootstrap/bootstrap.h"
#include "coll/engine/team_ops.h"

#include <stdlib.h>

/* What each rank tells the others. Those of one color make a team, in order of key and rank. */
typedef struct {
    ruct_member member;
    int key;
    int64_t rank; /* Among those that exchange entries. It is wide so as to leave no padding. */
    int64_t color;
    uint64_t group_digest; /* The same throughout a color, or the program is at fault. */
} split_entry;

static int compare_entries(const void *left, const void *right)
{
    const split_entry *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : (int)(a->rank - b->rank);
}

/* Moves the entries of this rank's color to the front, in their new order. */
static ruct_error sort_own_color(const split_entry *own, split_entry *all, int *count)
{
    int kept = 0;
    for (int i = 0; i < *count; i++) {
        if (all[i].color != own->color) {
            continue;
        }
        if (all[i].group_digest != own->group_digest) {
            return ruct_fail(RUCT_ERR_GROUP, "ranks disagree: rank %d gave another group",
                             all[i].member.job_rank);
        }
        all[kept++] = all[i];
    }
    qsort(all, (size_t)kept, sizeof *all, compare_entries);
    *count = kept;
    return RUCT_OK;
}

/* Makes the team of this rank's color. It takes over this rank's context, even if it fails. */
static ruct_error form_team(const split_entry *own, split_entry *all, int count, ruct_team *team)
{
    ruct_error error = sort_own_color(own, all, &count);
    ruct_member *members =
        error == RUCT_OK ? malloc((size_t)RUCT_MAX(count, 1) * sizeof *members) : NULL;
    if (members == NULL) {
        ruct_context_release(own->member.context);
        return error != RUCT_OK ? error : ruct_fail_no_memory("a communicator");
    }
    int rank = 0;
    for (int i = 0; i < count; i++) {
        members[i] = all[i].member;
        rank = all[i].rank == own->rank ? i : rank;
    }
    return ruct_team_init(team, rank, count, members);
}

/* Splits `subgroup`, or all of `parent` if that is NULL. `own` comes with its color, key and
 * digest. `team` is not touched if there is no color. */
static ruct_error split_team(ruct_team *parent, const ruct_subgroup *subgroup, split_entry own,
                             ruct_team *team)
{
    int count = subgroup != NULL ? subgroup->size : parent->size;
    split_entry *all = malloc((size_t)count * sizeof *all);
    if (all == NULL) {
        return ruct_fail_no_memory("a communicator");
    }
    own.rank = subgroup != NULL ? subgroup->rank : parent->rank;
    bool joins = own.color != RUCT_NO_COLOR;
    ruct_error error = ruct_team_exchange_contexts(parent, subgroup, joins, &own, sizeof own, all);
    if (error == RUCT_OK && joins) {
        error = form_team(&own, all, count, team);
    }
    free(all);
    return error;
}

/* The parent is held from begin to end, since another thread may free it during a wait. */
static ruct_error begin(ruct_comm *parent, ruct_comm **made)
{
    RUCT_TRY(ruct_comm_allocate(parent, made));
    ruct_comm_retain(parent);
    return RUCT_OK;
}

static ruct_error end(ruct_comm *parent, ruct_error error, ruct_comm **made)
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
    ruct_comm_release(parent);
    return error;
}

ruct_error ruct_comm_duplicate(ruct_comm *parent, ruct_comm **made)
{
    RUCT_TRY(begin(parent, made));
    ruct_error error = ruct_team_duplicate(&parent->team, &(*made)->team);
    (*made)->topology = ruct_topology_retain(parent->topology);
    return end(parent, error, made);
}

static ruct_error split_comm(ruct_comm *parent, split_entry own, ruct_comm **made)
{
    RUCT_TRY(begin(parent, made));
    return end(parent, split_team(&parent->team, NULL, own, &(*made)->team), made);
}

ruct_error ruct_comm_split(ruct_comm *parent, int64_t color, int key, ruct_comm **made)
{
    return split_comm(parent, (split_entry){.color = color, .key = key}, made);
}

static uint64_t digest_of(const ruct_group *group)
{
    uint64_t digest = RUCT_HASH_START;
    for (int i = 0; i < group->size; i++) {
        digest = ruct_hash_add(digest, (uint64_t)group->job_ranks[i]);
    }
    return digest;
}

/* Checks that all of `group` is in the team, and gives their ranks there unless `ranks` is NULL. */
static ruct_error locate(const ruct_team *team, const ruct_group *group, int *ranks)
{
    int found = 0;
    for (int i = 0; i < team->size; i++) {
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
    split_entry own = {.color = RUCT_NO_COLOR, .key = ruct_group_find(group, ruct_job.rank)};
    if (own.key != RUCT_NOT_A_MEMBER) {
        own.color = group->job_ranks[0];
        own.group_digest = digest_of(group);
    }
    RUCT_TRY(split_comm(parent, own, made));
    if (*made != NULL && (*made)->team.size != size) {
        int missing = size - (*made)->team.size;
        ruct_object_close(&(*made)->object);
        *made = NULL;
        return ruct_fail(RUCT_ERR_GROUP,
                         "ranks disagree: %d of the group's %d members gave another group", missing,
                         size);
    }
    return RUCT_OK;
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
    error = error == RUCT_OK ? begin(parent, made) : error;
    if (error == RUCT_OK) {
        ruct_subgroup members = {ranks, group->size, rank, tag};
        split_entry own = {.group_digest = digest_of(group)};
        error = end(parent, split_team(&parent->team, &members, own, &(*made)->team), made);
    }
    free(ranks);
    return error;
}
