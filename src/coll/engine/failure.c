#include "coll/engine/failure.h"

#include "bootstrap/bootstrap.h"
#include "datatype/wording.h"
#include "shm/team.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

void ruct_coll_end_in_disagreement(const char *reason)
{
    ruct_page_raise(RUCT_ALARM_MISMATCH, reason);
    ruct_bootstrap_abort(EXIT_FAILURE, reason);
}

void ruct_coll_fail(const ruct_task *task, ruct_error error)
{
    const ruct_team *team = task->call.team;
    const ruct_shm_team *shm = team->shm;
    const ruct_journal_cover *cover = &team->journal->cover;
    char reason[2 * RUCT_ERROR_MESSAGE_MAX];

    if (error == RUCT_ERR_MISMATCH && shm != NULL &&
        shm->dissenter.member != RUCT_SHM_TEAM_NO_DISSENTER) {
        /* Until a task has published, it checks the last step of the one before. */
        snprintf(reason, sizeof reason,
                 "ranks disagree %s collective %" PRIu64 " on %s\n  rank %d: %s\n  rank %d: %s",
                 task->steps.published > 0 ? "in" : "in or just before", task->number, cover->name,
                 ruct_job.rank, ruct_word_signature(shm->signature, cover->maker).text,
                 team->members[shm->dissenter.member].job_rank,
                 ruct_word_signature(shm->dissenter.signature, "").text);
    } else {
        /* A part has the signature of the whole, unless nothing is compared. */
        ruct_signature own =
            ruct_settings.check ? task->signature : ruct_call_signature(&task->call);
        snprintf(reason, sizeof reason, "%s, collective %" PRIu64 " on %s: %s",
                 ruct_word_signature(own, cover->maker).text, task->number, cover->name,
                 ruct_error_message());
    }
    if (error == RUCT_ERR_MISMATCH) {
        ruct_coll_end_in_disagreement(reason);
    }
    ruct_bootstrap_abort(EXIT_FAILURE, reason);
}
