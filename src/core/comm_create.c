#include "core/comm_create.h"

#include "bootstrap/bootstrap.h"
#include "coll/engine/team_ops.h"
#include "core/subgroup.h"

#include <stdlib.h>

#define NO_CONTEXT (-1)

/* What each rank tells the others. Those of one color make a team, in order of key and rank. */
typedef struct {
    int64_t color;
    uint64_t group_digest; /* The same throughout a color, or the program is at fault. */
    int key;
    int rank;
    int job_rank;
    int context;
    uint64_t serial;
} application;

/* The ranks that exchange applications: all of a team, or the chosen ones in a huddle. */
typedef struct {
    ruct_team *team;
    int size;
    int rank;
    const int *chosen;
    int tag;
} assembly;

static int compare_applications(const void *left, const void *right)
{
    const application *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : a->rank - b->rank;
}

static ruct_error exchange(const assembly *a, const application *own, application *all)
{
    if (a->chosen != NULL) {
        ruct_subgroup subgroup = {a->team, a->chosen, a->size, a->rank, a->tag};
        RUCT_TRY(ruct_subgroup_allgather(&subgroup, own, sizeof *own, all));
    } else {
        RUCT_TRY(ruct_team_allgather(a->team, own, sizeof *own, all));
    }
    for (int i = 0; i < a->size; i++) {
        if (all[i].color != RUCT_NO_COLOR && all[i].context == NO_CONTEXT) {
            return ruct_fail(RUCT_ERR_OTHER,
                             "rank %d has reached the limit on communicators and persistent "
                             "collectives; free some",
                             all[i].job_rank);
        }
    }
    return RUCT_OK;
}

/* Moves the applications of this rank's color to the front, in their new order. */
static ruct_error line_up(const application *own, application *all, int *count)
{
    int kept = 0;
    for (int i = 0; i < *count; i++) {
        if (all[i].color != own->color) {
            continue;
        }
        if (all[i].group_digest != own->group_digest) {
            return ruct_fail(RUCT_ERR_GROUP, "ranks disagree: rank %d gave another group",
                             all[i].job_rank);
        }
        all[kept++] = all[i];
    }
    qsort(all, (size_t)kept, sizeof *all, compare_applications);
    *count = kept;
    return RUCT_OK;
}

/* Takes over this rank's context, even if it fails. */
static ruct_error form_team(const application *own, const application *all, int size,
                            ruct_team *team)
{
    ruct_member *members = malloc((size_t)RUCT_MAX(size, 1) * sizeof *members);
    if (members == NULL) {
        ruct_context_release((uint16_t)own->context);
        return ruct_fail_no_memory("a communicator");
    }
    int rank = 0;
    for (int i = 0; i < size; i++) {
        members[i] =
            (ruct_member){all[i].job_rank, (uint16_t)all[i].context, (uint32_t)all[i].serial};
        rank = all[i].rank == own->rank ? i : rank;
    }
    return ruct_team_init(team, rank, size, members);
}

/* `own` comes with its color, key and digest. `team` is not touched if there is no color. */
static ruct_error apply(const assembly *a, application own, ruct_team *team)
{
    int size = a->size;
    application *all = malloc((size_t)size * sizeof *all);
    if (all == NULL) {
        return ruct_fail_no_memory("a communicator");
    }
    uint16_t context = 0;
    bool reserved = own.color != RUCT_NO_COLOR && ruct_context_reserve(&context) == RUCT_OK;
    own.context = reserved ? context : NO_CONTEXT;
    own.serial = ruct_context_serial();
    own.rank = a->rank;
    own.job_rank = ruct_job.rank;

    ruct_error error = exchange(a, &own, all);
    if (reserved) {
        error = error == RUCT_OK ? line_up(&own, all, &size) : error;
        if (error == RUCT_OK) {
            error = form_team(&own, all, size, team);
        } else {
            ruct_context_release(context);
        }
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
    if (error == RUCT_OK && parent->cart != NULL) {
        error = ruct_cart_copy(parent->cart, NULL, &(*made)->cart);
    }
    return end(parent, error, made);
}

static ruct_error apply_to_all(ruct_comm *parent, application own, ruct_comm **made)
{
    RUCT_TRY(begin(parent, made));
    assembly everyone = {&parent->team, parent->team.size, parent->team.rank, NULL, 0};
    return end(parent, apply(&everyone, own, &(*made)->team), made);
}

ruct_error ruct_comm_split(ruct_comm *parent, int64_t color, int key, ruct_comm **made)
{
    return apply_to_all(parent, (application){.color = color, .key = key}, made);
}

/* FNV-1a, by ranks. */
static uint64_t digest_of(const ruct_group *group)
{
    uint64_t digest = UINT64_C(0xcbf29ce484222325);
    for (int i = 0; i < group->size; i++) {
        digest = (digest ^ (uint64_t)group->job_ranks[i]) * UINT64_C(0x100000001b3);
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

ruct_error ruct_comm_select(ruct_comm *parent, const ruct_group *group, ruct_comm **made)
{
    *made = NULL;
    RUCT_TRY(locate(&parent->team, group, NULL));
    int size = group->size;
    application own = {.color = RUCT_NO_COLOR, .key = ruct_group_find(group, ruct_job.rank)};
    if (own.key != RUCT_NOT_A_MEMBER) {
        own.color = group->job_ranks[0];
        own.group_digest = digest_of(group);
    }
    RUCT_TRY(apply_to_all(parent, own, made));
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
    int *chosen = malloc((size_t)group->size * sizeof *chosen);
    if (chosen == NULL) {
        return ruct_fail_no_memory("a communicator");
    }
    ruct_error error = locate(&parent->team, group, chosen);
    error = error == RUCT_OK ? begin(parent, made) : error;
    if (error == RUCT_OK) {
        assembly members = {&parent->team, group->size, rank, chosen, tag};
        application own = {.group_digest = digest_of(group)};
        error = end(parent, apply(&members, own, &(*made)->team), made);
    }
    free(chosen);
    return error;
}
