/* The step of shm-direct with no task around it, for a blocking Allreduce of plain memory.
 *
 * A task, its selection and the wait loop take a quarter of a short call's time. So such a call
 * first tries to do without, and becomes a task only if its peers are late or disagree. They cannot
 * tell the difference, and need not take the same way.
 */
#pragma once

#include "coll/engine/fold.h"
#include "coll/engine/task.h"

typedef struct {
    ruct_team *team;
    const char *input; /* May be `output`. */
    char *output;
    size_t bytes;                    /* At least 1. */
    const ruct_reduction *reduction; /* Not a user's, which would release the lock. */
    ruct_type_id type;
} ruct_fast_path_call;

/* NULL if the call must be a task from the start. Otherwise it must go on with ruct_fast_path_run.
 */
RUCT_INLINE char *ruct_fast_path_outbox(ruct_team *team, size_t bytes)
{
    char *outbox;
    bool ready = bytes <= team->fast_path_max && team->first == NULL &&
                 ruct_shm_team_test_all(team->shm) == RUCT_OK &&
                 ruct_shm_team_pair_outbox(team->shm, bytes, &outbox) == RUCT_OK;
    return ready ? outbox : NULL;
}

/* Gives false if the call has only published its input. ruct_coll_resume then does the rest. */
RUCT_MUST_USE RUCT_INLINE bool ruct_fast_path_run(ruct_fast_path_call call, char *outbox)
{
    ruct_team *team = call.team;
    ruct_shm_team *shm = team->shm;
    const ruct_reduction *reduction = call.reduction;
    ruct_signature signature = ruct_signature_make(RUCT_COLL_ALLREDUCE, call.bytes, 0);
    ruct_signature_add_reduction(&signature, reduction->op, reduction->element, call.type);
    ruct_coll_record(team, signature);

    ruct_copy(outbox, call.input, call.bytes);
    ruct_shm_team_publish(shm, ruct_call_compared(signature));
    team->history = ruct_signature_chain(team->history, shm->signature);
    for (int turn = 0; ruct_shm_team_test_all(shm) != RUCT_OK; turn++) {
        if (turn == RUCT_QUIET_TURNS) {
            return false;
        }
        ruct_cpu_relax();
    }
    ruct_fold(shm, reduction, call.output, ruct_fold_own(shm, call.input, call.output), 0,
              call.bytes);
    ruct_shm_team_finish(shm);
    return true;
}
