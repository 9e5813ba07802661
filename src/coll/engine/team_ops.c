#include "coll/engine/team_ops.h"

#include "coll/engine/phases.h"

#include <stdlib.h>

ruct_call ruct_team_allgather_call(ruct_team *team, const void *own, size_t size, void *all)
{
    ruct_team_name_internal_call(team);
    return ruct_call_allgather(team, RUCT_COLL_INTERNAL, ruct_data_of_bytes(own, size), all);
}

ruct_error ruct_team_allgather(ruct_team *team, const void *own, size_t size, void *all)
{
    ruct_task task;
    task.call = ruct_team_allgather_call(team, own, size, all);
    return ruct_coll_run(&task);
}

ruct_error ruct_team_broadcast(ruct_team *team, int root, void *bytes, size_t size)
{
    ruct_task task;
    task.call = ruct_phase_bcast(team, root, ruct_data_of_bytes(bytes, size));
    return ruct_coll_run(&task);
}

/* In place of a context. */
enum {
    NOT_JOINING = RUCT_CONTEXTS,
    NONE_LEFT,
};

static ruct_error check_entries(const char *all, size_t size, int count)
{
    for (int i = 0; i < count; i++) {
        const ruct_member *member = (const void *)(all + (size_t)i * size);
        if (member->context == NONE_LEFT) {
            return ruct_fail(RUCT_ERR_OTHER,
                             "rank %d has reached the limit on communicators and persistent "
                             "collectives; free some",
                             member->job_rank);
        }
    }
    return RUCT_OK;
}

void ruct_team_offer_context(const ruct_team *team, bool joins, ruct_member *own)
{
    memset(own, 0, sizeof *own); /* Its padding travels too. */
    if (!joins || ruct_context_reserve(&own->context) != RUCT_OK) {
        own->context = joins ? NONE_LEFT : NOT_JOINING;
    }
    own->job_rank = team->members[team->rank].job_rank;
    own->epoch = ruct_context_epoch();
}

ruct_error ruct_team_settle_contexts(ruct_error error, const ruct_member *own, const void *all,
                                     size_t size, int count)
{
    if (error == RUCT_OK) {
        error = check_entries(all, size, count);
    }
    /* An exchange that was abandoned here may have ended well on another rank, which then reads the
     * context's control block. So that context is never used again. */
    if (error != RUCT_OK && !ruct_deaths_explain(error) && own->context < RUCT_CONTEXTS) {
        ruct_context_release(own->context);
    }
    return error;
}

ruct_error ruct_team_exchange_contexts(ruct_team *team, const ruct_subgroup *subgroup, bool joins,
                                       void *own, size_t size, void *all)
{
    /* An exchange that is doomed from the start must not cost a context. */
    int cause = subgroup != NULL ? ruct_subgroup_failure(team, subgroup) : ruct_team_failure(team);
    ruct_team_offer_context(team, joins && cause == RUCT_NONE_DEAD, own);
    ruct_error error = subgroup != NULL ? ruct_subgroup_allgather(team, subgroup, own, size, all)
                                        : ruct_team_allgather(team, own, size, all);
    return ruct_team_settle_contexts(error, own, all, size,
                                     subgroup != NULL ? subgroup->size : team->size);
}

ruct_error ruct_team_duplicate(ruct_team *team, ruct_team *copy)
{
    ruct_member *members = malloc((size_t)team->size * sizeof *members);
    if (members == NULL) {
        return ruct_fail_no_memory("a communicator");
    }
    ruct_member own;
    ruct_error error = ruct_team_exchange_contexts(team, NULL, true, &own, sizeof own, members);
    if (error != RUCT_OK) {
        free(members);
        return error;
    }
    return ruct_team_init_divided(copy, team->rank, team->size, team->split, members);
}

RUCT_COLD static ruct_error agree_on_subsequences(ruct_team *team)
{
    ruct_subsequence_run *runs = malloc((size_t)team->size * sizeof *runs);
    if (runs == NULL) {
        return ruct_fail_no_memory("a persistent collective");
    }
    ruct_subsequence_run own = ruct_subsequences_propose(&team->queue.subsequences);
    ruct_error error = ruct_team_allgather(team, &own, sizeof own, runs);
    if (error == RUCT_OK) {
        ruct_subsequences_adopt(&team->queue.subsequences, runs, team->size);
    }
    free(runs);
    return error;
}

ruct_error ruct_team_take_subsequence(ruct_team *team, ruct_subsequence *taken)
{
    while (ruct_subsequences_are_used_up(&team->queue.subsequences)) {
        RUCT_TRY(agree_on_subsequences(team));
    }
    ruct_subsequences_take(&team->queue.subsequences, taken);
    return RUCT_OK;
}
