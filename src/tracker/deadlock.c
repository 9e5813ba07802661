/* Finds the survivors of a death in a deadlock, and says which of their waits are to fail.
 *
 * It goes in rounds. A rank that waits sends one BLOCKED, and the next only after it has had a
 * ROUND and has polled its links again. If all say that nothing has happened to them in between,
 * they all waited at the moment of that ROUND, and have since seen all that lay in shared memory.
 * If their packets also balance, none is in the network. So nothing will ever move again.
 */
#include "tracker/state.h"

#include <arpa/inet.h>
#include <string.h>

static void review_round(ruct_tracker *tracker)
{
    ruct_tracker_round *round = &tracker->round;
    if (round->blocked == 0 || round->blocked < tracker->size - tracker->ended) {
        return;
    }
    bool is_deadlock = !round->has_moved && round->balance == 0;
    ruct_frame verdict = {.kind = RUCT_FRAME_ROUND,
                          .rank = RUCT_EVERY_RANK,
                          .number = is_deadlock ? round->urgency : 0};
    *round = (ruct_tracker_round){0};
    for (int rank = 0; rank < tracker->size; rank++) {
        tracker->members[rank].is_blocked = false;
    }
    ruct_server_broadcast(tracker->server, &verdict);
}

ruct_error ruct_tracker_on_blocked(ruct_tracker *tracker, const ruct_frame *frame)
{
    ruct_tracker_member *member = &tracker->members[frame->rank];
    ruct_blocked report;
    if (frame->length != sizeof report || member->is_blocked) {
        return ruct_fail(RUCT_ERR_MALFORMED_FRAME,
                         "malformed frame: rank %d says out of turn that it waits", frame->rank);
    }
    memcpy(&report, frame->payload, sizeof report);
    uint32_t balance;
    memcpy(&balance, report.balance, sizeof balance);

    ruct_tracker_round *round = &tracker->round;
    member->is_blocked = true;
    round->blocked++;
    round->balance += ntohl(balance);
    round->has_moved |= !report.is_stuck;
    round->urgency = RUCT_MAX(round->urgency, frame->number);
    review_round(tracker);
    return RUCT_OK;
}

void ruct_tracker_leave_round(ruct_tracker *tracker, int rank)
{
    tracker->round.blocked -= tracker->members[rank].is_blocked;
    tracker->round.has_moved = true;
    tracker->members[rank].is_blocked = false;
    review_round(tracker);
}
