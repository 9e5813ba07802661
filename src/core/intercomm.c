/* The leaders swap the job ranks of their groups, and each tells its own group. All ranks then know
 * both groups, and go on as MPI_Intercomm_create_from_groups does. */
#include "core/intercomm.h"

#include "base/hash.h"
#include "bootstrap/bootstrap.h"
#include "coll/engine/team_ops.h"
#include "core/comm_create.h"

#include <stdlib.h>
#include <string.h>

/* What each rank tells its group. Only the leader fills in more than `leader`. */
typedef struct {
    uint64_t key; /* Tells this call from others that threads make at the same time. */
    int leader;
    int remote_size;
    int64_t error; /* It is wide so as to leave no padding. */
} announcement;

/* Sends the other leader `size` bytes, and gets as many. */
static ruct_error swap(const ruct_bridge *bridge, const void *own, size_t size, void *theirs)
{
    const ruct_team *team = &bridge->peer_comm->team;
    int other = ruct_team_remote_group(team).first + bridge->remote_leader;
    int pair[] = {RUCT_MIN(team->rank, other), RUCT_MAX(team->rank, other)};
    ruct_report_text tag_name = ruct_comm_name_tag(bridge->tag);
    ruct_subgroup leaders = {pair, 2, team->rank == pair[1], bridge->tag, tag_name.text, team};
    char *both = malloc(2 * size);
    if (both == NULL) {
        return ruct_fail_no_memory("a communicator");
    }
    ruct_error error = ruct_subgroup_allgather(team, &leaders, own, size, both);
    if (error == RUCT_OK) {
        memcpy(theirs, both + (size_t)(1 - leaders.rank) * size, size);
    }
    free(both);
    return error;
}

/* `*remote_ranks` is the caller's to free, even after a failure. */
static ruct_error meet_other_leader(const ruct_group *local, const ruct_bridge *bridge,
                                    announcement *news, int **remote_ranks)
{
    RUCT_TRY(bridge->error);
    int other = bridge->peer_comm->peers[bridge->remote_leader].job_rank;
    if (ruct_group_find(local, other) != RUCT_NOT_A_MEMBER) {
        return ruct_fail(RUCT_ERR_RANK,
                         "remote_leader is %d, which is in local_comm; the groups must be disjoint",
                         bridge->remote_leader);
    }
    news->key = ruct_hash_add(RUCT_HASH_START, bridge->peer_comm->team.journal->id);
    news->key = ruct_hash_add(news->key, (uint64_t)bridge->tag);
    news->key = ruct_hash_add(news->key, (uint64_t)RUCT_MIN(other, ruct_job.rank));
    news->key = ruct_hash_add(news->key, (uint64_t)RUCT_MAX(other, ruct_job.rank));
    RUCT_TRY(swap(bridge, &local->size, sizeof local->size, &news->remote_size));

    size_t longer = (size_t)RUCT_MAX(local->size, news->remote_size);
    int *ranks = *remote_ranks = calloc(longer, sizeof *ranks);
    if (ranks == NULL) {
        return ruct_fail_no_memory("a communicator");
    }
    memcpy(ranks, local->job_ranks, (size_t)local->size * sizeof *ranks);
    return swap(bridge, ranks, longer * sizeof *ranks, ranks);
}

static ruct_error check_announcements(const ruct_team *team, const announcement *all, int leader)
{
    for (int rank = 0; rank < team->size; rank++) {
        if (all[rank].leader != leader) {
            return ruct_fail(RUCT_ERR_RANK, "ranks disagree: rank %d gave local_leader %d, not %d",
                             team->members[rank].job_rank, all[rank].leader, leader);
        }
    }
    ruct_error error = (ruct_error)all[leader].error;
    if (error != RUCT_OK && team->rank != leader) {
        return ruct_fail(error, "the call failed on the local leader, rank %d",
                         team->members[leader].job_rank);
    }
    return error;
}

/* Replaces `*news` with the leader's. */
static ruct_error announce(ruct_team *team, announcement *news)
{
    announcement *all = malloc((size_t)team->size * sizeof *all);
    if (all == NULL) {
        return ruct_fail_no_memory("a communicator");
    }
    ruct_error error = ruct_team_allgather(team, news, sizeof *news, all);
    if (error == RUCT_OK) {
        error = check_announcements(team, all, news->leader);
        *news = all[news->leader];
    }
    free(all);
    return error;
}

static ruct_error learn_remote_group(ruct_team *team, const ruct_group *local,
                                     const ruct_bridge *bridge, announcement *news, int **ranks)
{
    if (team->rank == news->leader) {
        news->error = meet_other_leader(local, bridge, news, ranks);
    }
    RUCT_TRY(announce(team, news));
    size_t size = (size_t)news->remote_size * sizeof **ranks;
    if (*ranks == NULL && (*ranks = malloc(size)) == NULL) {
        return ruct_fail_no_memory("a communicator");
    }
    return ruct_team_broadcast(team, news->leader, *ranks, size);
}

ruct_error ruct_intercomm_create(ruct_comm *local, int local_leader, ruct_bridge bridge,
                                 ruct_comm **made)
{
    *made = NULL;
    ruct_group *group;
    RUCT_TRY(ruct_group_of_team(&local->team, &group));
    /* Another thread may free either communicator during a wait. */
    ruct_comm_retain(local);
    ruct_comm_retain(bridge.peer_comm);

    announcement news = {.leader = local_leader};
    int *ranks = NULL;
    ruct_error error = learn_remote_group(&local->team, group, &bridge, &news, &ranks);
    if (error == RUCT_OK) {
        ruct_comm_groups groups = {
            group, ranks, news.remote_size, news.key, "the same groups", &local->team};
        error = ruct_comm_create_from_groups(local, &groups, made);
    }
    free(ranks);
    ruct_comm_release(bridge.peer_comm);
    ruct_comm_release(local);
    ruct_group_destroy(group);
    return error;
}
