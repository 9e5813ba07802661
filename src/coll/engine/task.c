#include "coll/engine/task.h"

#include "coll/engine/executor.h"
#include "progress/stall.h"
#include "shm/team.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

ruct_error ruct_task_scratch(ruct_task *task, size_t size, char **scratch)
{
    if (size <= sizeof task->small_scratch) {
        *scratch = task->small_scratch;
        return RUCT_OK;
    }
    *scratch = task->allocated = task->allocated != NULL ? task->allocated : malloc(size);
    task->allocated_size = size;
    return *scratch != NULL
               ? RUCT_OK
               : ruct_fail(RUCT_ERR_NO_MEM, "out of memory for %zu bytes of scratch", size);
}

void ruct_task_drop_scratch(ruct_task *task)
{
    free(task->allocated);
    task->allocated = NULL;
}

ruct_error ruct_task_begin(ruct_task *task, const ruct_algorithm *algorithm)
{
    task->signature = ruct_call_compared(ruct_call_signature(&task->call));
    task->history = ruct_team_extend_history(task->call.team, task->signature);
    return ruct_task_init(task, algorithm);
}

void ruct_team_name_internal_call(const ruct_team *team)
{
    ruct_journal_label *label = &team->journal->label;
    snprintf(label->internal_call, sizeof label->internal_call, "%s", ruct_stall_call());
}

ruct_report_text ruct_team_format_place(const ruct_team *team, uint64_t number, bool in_subsequence)
{
    ruct_report_text place;
    snprintf(place.text, sizeof place.text, "collective %" PRIu64 " on %s%s", number,
             in_subsequence ? RUCT_PERSISTENT_PREFIX : "", team->journal->label.name);
    return place;
}

void ruct_task_describe(const ruct_task *task, ruct_wait_reason *wait_reason)
{
    const ruct_team *team = task->call.team;
    bool in_subsequence = ruct_task_subsequence(task) != 0;
    ruct_wait_reason_add(wait_reason, "%s, %s",
                         ruct_team_format_call(team, ruct_call_signature(&task->call)).text,
                         ruct_team_format_place(team, task->number, in_subsequence).text);
    ruct_team_offer_to_give_up(team);
    if (!in_subsequence) {
        wait_reason->number = task->number;
        wait_reason->context = ruct_team_context(team);
        return;
    }
    /* No journal shows who is missing. */
    bool has_plan = task->algorithm != NULL && task->algorithm->plan != NULL;
    int awaited = has_plan ? ruct_executor_find_awaited(task) : RUCT_NO_PEER;
    if (awaited != RUCT_NO_PEER) {
        wait_reason->peer = team->members[awaited].job_rank;
        ruct_wait_reason_add(wait_reason, ", for rank %d", wait_reason->peer);
    }
}

ruct_error ruct_task_begin_part(ruct_task *part, const ruct_task *whole)
{
    part->signature = whole->signature;
    part->history = whole->history;
    part->number = whole->number;
    part->call.nonblocking = whole->call.nonblocking;
    part->queued_on = whole->call.nonblocking ? whole->queued_on : NULL;
    /* A GPU's failure would end the part with an error that the other hosts never hear of. */
    return ruct_task_init(part, ruct_coll_select_host(&part->call));
}

/* A test in shared memory that finds a mismatch leaves the task as one that finds nothing does. */
RUCT_COLD static bool is_excused(const ruct_team *team)
{
    return team->shm != NULL && team->shm->mismatch.member != RUCT_SHM_TEAM_NO_MISMATCH &&
           ruct_team_excuse_mismatch(team);
}

ruct_error ruct_task_step(ruct_task *task)
{
    ruct_error error = task->algorithm->step(task);
    if (RUCT_UNLIKELY(error == RUCT_ERR_MISMATCH) && is_excused(task->call.team)) {
        return RUCT_PENDING; /* Until the queue abandons it. */
    }
    if (error != RUCT_PENDING && RUCT_UNLIKELY(task->allocated != NULL)) {
        free(task->allocated);
    }
    return error;
}

void ruct_task_abandon(ruct_task *task, int cause)
{
    if (task->algorithm->abandon != NULL) {
        task->algorithm->abandon(task, cause);
    }
    free(task->allocated);
}
