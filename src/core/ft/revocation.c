#include "core/ft/revocation.h"

#include "bootstrap/bootstrap.h"
#include "core/ft/arbitration.h"
#include "core/request.h"
#include "progress/progress.h"

#include <stdlib.h>

/* By context: the epoch of its latest use that was revoked while it had no team. */
static uint32_t revoked_early[RUCT_CONTEXTS];

ruct_error ruct_revocation_spread(ruct_team *team)
{
    if (ruct_team_is_revoked(team)) {
        return RUCT_OK; /* An arbiter has been told. */
    }
    ruct_seat *seats = malloc((size_t)team->size * sizeof *seats);
    if (seats == NULL) {
        return ruct_fail_no_memory("a revocation");
    }
    for (int i = 0; i < team->size; i++) {
        seats[i] = ruct_seat_of(&team->members[i]);
    }
    ruct_error error = ruct_arbitration_send(ruct_job.rank, RUCT_FRAME_REVOKE, seats,
                                             (size_t)team->size * sizeof *seats);
    free(seats);
    RUCT_TRY(error);
    ruct_team_revoke(team);
    ruct_request_poll_after_start();
    return RUCT_OK;
}

ruct_error ruct_revocation_on_news(const ruct_frame *frame)
{
    const ruct_seat *seat = (const ruct_seat *)frame->payload;
    if (frame->length != sizeof *seat || ruct_member_at(seat).context >= RUCT_CONTEXTS) {
        return ruct_fail(RUCT_ERR_MALFORMED_FRAME,
                         "malformed frame: a revocation names no context");
    }
    ruct_member own = ruct_member_at(seat);
    ruct_team *team = ruct_team_of_context(own.context);
    if (team == NULL) {
        revoked_early[own.context] = RUCT_MAX(revoked_early[own.context], own.epoch);
    } else if (team->members[team->rank].epoch == own.epoch) {
        ruct_team_revoke(team);
        ruct_progress_made();
    }
    return RUCT_OK;
}

void ruct_revocation_catch_up(ruct_team *team)
{
    const ruct_member *own = &team->members[team->rank];
    if (revoked_early[own->context] == own->epoch) {
        ruct_team_revoke(team);
    }
}
