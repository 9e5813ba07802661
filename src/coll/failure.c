#include "coll/failure.h"

#include "bootstrap/bootstrap.h"
#include "datatype/wording.h"
#include "shm/circle.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

void ruct_coll_end_in_disagreement(const char *reason)
{
    ruct_page_raise(RUCT_ALARM_MISMATCH, reason);
    ruct_bootstrap_abort(EXIT_FAILURE, reason);
}

void ruct_coll_fail(const ruct_task *task, ruct_status status)
{
    const ruct_team *team = task->call.team;
    const ruct_circle *circle = team->circle;
    const ruct_journal_cover *cover = &team->journal->cover;
    char reason[2 * RUCT_MESSAGE_MAX];

    if (status == RUCT_ERR_MISMATCH && circle != NULL &&
        circle->dissenter.member != RUCT_CIRCLE_NO_DISSENTER) {
        /* Until a task has published, it checks the last step of the one before. */
        snprintf(reason, sizeof reason,
                 "ranks disagree %s collective %" PRIu64 " on %s\n  rank %d: %s\n  rank %d: %s",
                 task->steps.published > 0 ? "in" : "in or just before", task->number, cover->name,
                 ruct_job.rank, ruct_word_signature(circle->signature, cover->maker).text,
                 team->members[circle->dissenter.member].job_rank,
                 ruct_word_signature(circle->dissenter.signature, "").text);
    } else {
        /* A part has the signature of the whole, unless nothing is compared. */
        ruct_signature own =
            ruct_settings.check ? task->signature : ruct_call_signature(&task->call);
        snprintf(reason, sizeof reason, "%s, collective %" PRIu64 " on %s: %s",
                 ruct_word_signature(own, cover->maker).text, task->number, cover->name,
                 ruct_status_message());
    }
    if (status == RUCT_ERR_MISMATCH) {
        ruct_coll_end_in_disagreement(reason);
    }
    ruct_bootstrap_abort(EXIT_FAILURE, reason);
}
