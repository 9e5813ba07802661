/* Names the sends that wait for an answer, so that no packet carries a pointer.
 *
 * A handle is an index and a ticket, which changes with each use, so a late answer finds nothing.
 * Within a host the ticket also lies in a claim word (shm/pool.h). That lets a sender take a
 * message back with no help from its receiver.
 */
#pragma once

#include "msg/peer.h"

/* These set and clear `send->send.handle`. */
void ruct_send_handle_open(ruct_transfer *send);
void ruct_send_handle_close(ruct_transfer *send);

/* Makes the handle of a send that has been moved find it again. */
void ruct_send_handle_move(ruct_transfer *send);

/* NULL unless it is that of a send to this peer. */
ruct_transfer *ruct_send_handle_find(const ruct_peer *peer, ruct_send_handle handle);

/* `visit` may end the send that it is given. */
void ruct_send_handles_visit(void (*visit)(ruct_transfer *send));

void ruct_send_handles_clear(void);

static inline bool ruct_send_handle_has_claim_word(const ruct_peer *peer, ruct_send_handle handle)
{
    return handle != 0 && peer->channel != NULL && (uint32_t)handle < RUCT_POOL_CLAIMS;
}

/* For the sender: true if it has the claim word, and no receive can match the message any more. */
bool ruct_send_handle_withdraw(const ruct_transfer *send);

/* For the receiver: false if `peer` has withdrawn the message. With `claim`, it then no longer can.
 * The handle may be 0. */
bool ruct_send_handle_stands(ruct_peer *peer, ruct_send_handle handle, bool claim);
