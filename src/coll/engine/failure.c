#include "coll/engine/failure.h"

#include "bootstrap/bootstrap.h"
#include "datatype/type.h"
#include "shm/team.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

void ruct_coll_abort_on_mismatch(const char *reason)
{
    ruct_page_raise_alarm(RUCT_ALARM_MISMATCH, reason);
    ruct_bootstrap_abort(EXIT_FAILURE, reason);
}

void ruct_coll_fail(const ruct_task *task, ruct_error error)
{
    const ruct_team *team = task->call.team;
    const ruct_shm_team *shm = team->shm;
    const ruct_journal_label *label = &team->journal->label;
    char reason[2 * RUCT_ERROR_MESSAGE_MAX];

    if (error == RUCT_ERR_MISMATCH && shm != NULL &&
        shm->mismatch.member != RUCT_SHM_TEAM_NO_MISMATCH) {
        /* Until a task has published, it checks the last step of the one before. */
        snprintf(
            reason, sizeof reason,
            "ranks disagree %s collective %" PRIu64 " on %s\n  rank %d: %s\n  rank %d: %s",
            task->steps.published > 0 ? "in" : "in or just before", task->number, label->name,
            ruct_job.rank,
            ruct_signature_format(shm->signature, label->internal_call, ruct_type_id_describe).text,
            team->members[shm->mismatch.member].job_rank,
            ruct_signature_format(shm->mismatch.signature, "", ruct_type_id_describe).text);
    } else {
        /* A part has the signature of the whole, unless nothing is compared. */
        ruct_signature own =
            ruct_settings.check ? task->signature : ruct_call_signature(&task->call);
        snprintf(reason, sizeof reason, "%s, collective %" PRIu64 " on %s: %s",
                 ruct_signature_format(own, label->internal_call, ruct_type_id_describe).text,
                 task->number, label->name, ruct_error_message());
    }
    if (error == RUCT_ERR_MISMATCH) {
        ruct_coll_abort_on_mismatch(reason);
    }
    ruct_bootstrap_abort(EXIT_FAILURE, reason);
}
