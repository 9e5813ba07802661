/* How this rank reaches an arbiter (tracker/arbiter.h), and hears from one.
 *
 * That is the tracker's if the job has one. Otherwise no rank outlives a death, so any can
 * arbitrate, and the same frames travel as active messages. Neither way uses the communicator
 * itself, which may be revoked or have lost members.
 */
#pragma once

#include "coll/engine/team.h"
#include "tracker/ballot.h"
#include "tracker/protocol.h"

/* Before the first frame can arrive. It does not communicate. */
void ruct_arbitration_start(void);

/* Sends an AGREE or a REVOKE. Without a tracker it goes to `host`, a rank of the job. The answer
 * may have been handled when this returns. */
RUCT_MUST_USE ruct_error ruct_arbitration_send(int host, int kind, const void *payload,
                                               size_t length);

/* True while a frame has yet to leave this rank, which only a poll brings about. */
bool ruct_arbitration_is_sending(void);

static inline ruct_seat ruct_seat_of(const ruct_member *member)
{
    return (ruct_seat){ruct_be16_make((unsigned)member->job_rank), ruct_be16_make(member->context),
                       ruct_be32_make(member->epoch)};
}

static inline ruct_member ruct_member_at(const ruct_seat *seat)
{
    return (ruct_member){ruct_be16_value(seat->job_rank), ruct_be16_value(seat->context),
                         ruct_be32_value(seat->epoch)};
}
