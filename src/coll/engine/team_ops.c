#include "coll/engine/team_ops.h"

#include "coll/engine/task.h"

#include <stdlib.h>

ruct_error ruct_team_allgather(ruct_team *team, const void *own, size_t size, void *all)
{
    ruct_team_name_internal_call(team);
    ruct_task task;
    task.call = ruct_call_allgather(team, RUCT_COLL_INTERNAL, ruct_data_of_bytes(own, size), all);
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

ruct_error ruct_team_exchange_contexts(ruct_team *team, const ruct_subgroup *subgroup, bool joins,
                                       void *own, size_t size, void *all)
{
    ruct_member *member = memset(own, 0, sizeof *member); /* Its padding travels too. */
    bool reserved = joins && ruct_context_reserve(&member->context) == RUCT_OK;
    if (!reserved) {
        member->context = joins ? NONE_LEFT : NOT_JOINING;
    }
    member->job_rank = team->members[team->rank].job_rank;
    member->epoch = ruct_context_epoch();

    ruct_error error = subgroup != NULL ? ruct_subgroup_allgather(team, subgroup, own, size, all)
                                        : ruct_team_allgather(team, own, size, all);
    if (error == RUCT_OK) {
        error = check_entries(all, size, subgroup != NULL ? subgroup->size : team->size);
    }
    if (error != RUCT_OK && reserved) {
        ruct_context_release(member->context);
    }
    return error;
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
