/* Spreading the news that a communicator is revoked. What that does to its operations is the
 * team's business (coll/engine/team.h). */
#pragma once

#include "coll/engine/team.h"
#include "tracker/protocol.h"

/* Revokes the team here at once, and at every living member soon. It waits for none of them. */
RUCT_MUST_USE ruct_error ruct_revocation_spread(ruct_team *team);

/* Handles a REVOKED. */
RUCT_MUST_USE ruct_error ruct_revocation_on_news(const ruct_frame *frame);

/* For a new team, which a member that made it sooner may have revoked already. */
void ruct_revocation_catch_up(ruct_team *team);
