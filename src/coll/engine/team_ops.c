#include "coll/engine/team_ops.h"

#include "coll/engine/task.h"
#include "progress/stall.h"

#include <stdio.h>
#include <stdlib.h>

ruct_error ruct_team_allgather(ruct_team *team, const void *own, size_t size, void *all)
{
    ruct_journal_label *label = &team->journal->label;
    snprintf(label->internal_call, sizeof label->internal_call, "%s", ruct_stall_call());
    ruct_task task;
    task.call = (ruct_call){
        .team = team,
        .kind = RUCT_COLL_INTERNAL,
        .bytes = size,
        .send = ruct_data_of_bytes(own, size),
        .receive = ruct_data_of_bytes(all, size * (size_t)team->size),
        .receive_blocks = {.form = RUCT_BLOCKS_EQUAL, .longest = size},
    };
    return ruct_coll_run(&task);
}

/* What a member with no context gives as its job rank. */
#define NO_CONTEXT (-1)

static ruct_error exchange_members(ruct_team *team, const ruct_member *own, ruct_member *members)
{
    RUCT_TRY(ruct_team_allgather(team, own, sizeof *own, members));
    for (int i = 0; i < team->size; i++) {
        if (members[i].job_rank == NO_CONTEXT) {
            return ruct_fail(RUCT_ERR_OTHER,
                             "rank %d has reached the limit on communicators and persistent "
                             "collectives; free some",
                             team->members[i].job_rank);
        }
    }
    return RUCT_OK;
}

ruct_error ruct_team_duplicate(ruct_team *team, ruct_team *copy)
{
    ruct_member *members = malloc((size_t)team->size * sizeof *members);
    if (members == NULL) {
        return ruct_fail_no_memory("a communicator");
    }
    ruct_member own;
    memset(&own, 0, sizeof own); /* Its padding travels too. */
    bool reserved = ruct_context_reserve(&own.context) == RUCT_OK;
    own.job_rank = reserved ? team->members[team->rank].job_rank : NO_CONTEXT;
    own.serial = ruct_context_serial();

    ruct_error error = exchange_members(team, &own, members);
    if (error == RUCT_OK) {
        return ruct_team_init(copy, team->rank, team->size, members);
    }
    if (reserved) {
        ruct_context_release(own.context);
    }
    free(members);
    return error;
}
