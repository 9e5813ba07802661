/* Flow control: it bounds what unexpected messages cost a receiver, and gives way before it could
 * deadlock a program.
 *
 * An eager message uses its sender's credit. The receiver gives credit back while its unexpected
 * messages are within its budget. A sender without credit sends the envelope alone, as
 * REQUEST_HELD, and its send waits. The payload is pulled when a receive matches it, whatever the
 * budget, or when the budget has room.
 *
 * Many programs count on small sends being buffered. So a receiver that holds a point-to-point
 * sender back, and has nothing else to do, doubles its budget. A collective may synchronise, and
 * gets no such relief.
 */
#pragma once

#include "msg/peer.h"

/* What a message costs beyond its payload: about what is kept of an unexpected one. */
#define RUCT_FLOW_OVERHEAD ((size_t)128)

static inline size_t ruct_flow_cost(size_t bytes)
{
    return bytes + RUCT_FLOW_OVERHEAD;
}

#define RUCT_FLOW_WINDOW_MAX (3 * RUCT_MIB)

/* An eager message must fit its sender's credit, or each of many senders could add a whole one to
 * the receiver's bound. The cap is for an eager limit that the user has raised. */
static inline size_t ruct_flow_credit_needed(size_t bytes)
{
    return RUCT_MIN(ruct_flow_cost(bytes), RUCT_FLOW_WINDOW_MAX / 2);
}

static inline bool ruct_flow_has_credit(const ruct_peer *peer, size_t bytes)
{
    return peer->credit >= (int64_t)ruct_flow_credit_needed(bytes);
}

void ruct_flow_start(void);
void ruct_flow_open(ruct_peer *peer);

RUCT_MUST_USE ruct_error ruct_flow_take_credit(ruct_peer *peer, uint64_t bytes);

/* Gives back what the budget allows of the peer's credit, if that is worth a packet. */
RUCT_NOINLINE void ruct_flow_grant(ruct_peer *peer);

/* For each eager message that arrives, after ruct_flow_store if it is unexpected. */
static inline void ruct_flow_charge(ruct_peer *peer, size_t bytes)
{
    peer->owed += ruct_flow_cost(bytes);
    if (RUCT_UNLIKELY(peer->owed >= peer->window / 4)) {
        ruct_flow_grant(peer);
    }
}

/* For each message that was held back, when its payload is asked for. */
void ruct_flow_pull_held(ruct_peer *peer, size_t bytes);

bool ruct_flow_has_room(size_t bytes);
void ruct_flow_store(ruct_peer *peer, size_t bytes);
void ruct_flow_release(ruct_peer *peer, size_t bytes);

/* At each poll while a sender is held back. True if the budget has grown. */
bool ruct_flow_relieve(void);

/* Call it when a sender is held back and none was before, and after storing a held payload. */
void ruct_flow_begin_holding(void);
