/* The fast path: a blocking Allreduce that runs the step of shm-direct with no task around it.
 *
 * A task, its selection and the wait loop take a quarter of a short call's time. So such a call
 * first runs without them, and becomes a task only if its peers are late or disagree. They see the
 * same step either way, so the members of a team need not all take the fast path.
 */
#pragma once

#include "coll/allreduce/shm_direct.h"
#include "coll/engine/stats.h"
#include "coll/engine/task.h"

typedef struct {
    ruct_team *team;
    const char *input; /* Plain memory, like `output`, which it may be. */
    char *output;
    size_t bytes;
    const ruct_reduction *reduction; /* Not a user's, which would release the lock. */
    ruct_type_id type;
} ruct_fast_path_call;

/* Whether a call of this size may take the fast path. It must not overtake a queued collective. */
RUCT_INLINE bool ruct_fast_path_is_open(const ruct_team *team, size_t bytes)
{
    return bytes > 0 && bytes <= team->allreduce.fast_path_max && team->queue.first == NULL;
}

/* Returns false if the call is unfinished. The caller then passes `*published` on to
 * ruct_fast_path_resume. */
RUCT_MUST_USE RUCT_INLINE bool ruct_fast_path_run(ruct_fast_path_call call, size_t *published)
{
    ruct_signature signature = ruct_signature_make(RUCT_COLL_ALLREDUCE, call.bytes, 0);
    ruct_signature_add_reduction(&signature, call.reduction->op, call.reduction->element,
                                 call.type);
    ruct_team_record(call.team, signature);
    signature = ruct_call_compared(signature);
    ruct_team_extend_history(call.team, signature);

    ruct_data input = ruct_data_of_bytes(call.input, call.bytes);
    *published = 0;
    ruct_shm_team *shm = call.team->shm;
    if (RUCT_UNLIKELY(ruct_shm_direct_publish(shm, signature, &input) != RUCT_OK)) {
        return false;
    }
    *published = 1;
    /* Here it delays nobody, since the input is on its way to the peers meanwhile. */
    if (ruct_profiling()) {
        ruct_stats_note_fast_path(call.team, call.bytes);
    }
    return ruct_shm_direct_reduce(shm, call.reduction, &input, call.output, RUCT_QUIET_TURNS) ==
           RUCT_OK;
}

/* Completes an unfinished call as a task, which waits for the peers or reports the failure. It
 * stays out of line, so that its task is not in the fast path's frame, and profiles show when it
 * runs. */
RUCT_MUST_USE RUCT_NOINLINE ruct_error ruct_fast_path_resume(ruct_fast_path_call call,
                                                             size_t published);
