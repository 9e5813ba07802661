#include "coll/engine/failure.h"

#include "bootstrap/bootstrap.h"
#include "shm/team.h"

#include <stdio.h>
#include <stdlib.h>

void ruct_coll_abort_on_mismatch(const char *reason)
{
    ruct_page_raise_alarm(RUCT_ALARM_MISMATCH, reason);
    ruct_bootstrap_abort(EXIT_FAILURE, reason);
}

void ruct_coll_abort_on_pair(const char *headline, const char *own_call, int peer,
                             const char *peer_call)
{
    char reason[2 * RUCT_ERROR_MESSAGE_MAX];
    snprintf(reason, sizeof reason, "%s\n  rank %d: %s\n  rank %d: %s", headline, ruct_job.rank,
             own_call, peer, peer_call);
    ruct_coll_abort_on_mismatch(reason);
}

_Noreturn static void abort_on_shm_mismatch(const ruct_task *task)
{
    const ruct_team *team = task->call.team;
    const ruct_shm_team *shm = team->shm;
    /* Until a task has published, it checks the last step of the one before. */
    ruct_mismatch_place place =
        task->steps.published > 0 ? RUCT_MISMATCH_IN : RUCT_MISMATCH_IN_OR_JUST_BEFORE;
    ruct_coll_abort_on_pair(
        ruct_mismatch_headline(place, task->number, team->journal->label.name).text,
        ruct_team_format_call(team, shm->signature).text,
        team->members[shm->mismatch.member].job_rank,
        ruct_signature_format(shm->mismatch.signature, "", ruct_type_id_describe).text);
}

void ruct_coll_fail(const ruct_task *task, ruct_error error)
{
    const ruct_team *team = task->call.team;
    if (error == RUCT_ERR_MISMATCH && team->shm != NULL &&
        team->shm->mismatch.member != RUCT_SHM_TEAM_NO_MISMATCH) {
        abort_on_shm_mismatch(task);
    }
    /* A part has the signature of the whole, unless nothing is compared. */
    ruct_signature own = ruct_settings.check ? task->signature : ruct_call_signature(&task->call);
    ruct_coll_abort_on_error(
        error, ruct_team_format_call(team, own),
        ruct_team_format_place(team, task->number, ruct_task_subsequence(task) != 0));
}

void ruct_coll_abort_on_error(ruct_error error, ruct_report_text call, ruct_report_text place)
{
    char reason[2 * RUCT_ERROR_MESSAGE_MAX];
    snprintf(reason, sizeof reason, "%s, %s: %s", call.text, place.text, ruct_error_message());
    if (error == RUCT_ERR_MISMATCH) {
        ruct_coll_abort_on_mismatch(reason);
    }
    ruct_bootstrap_abort(EXIT_FAILURE, reason);
}
