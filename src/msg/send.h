/* The sender's half of the protocol. */
#pragma once

#include "msg/peer.h"

/* Sends what the link has room for, of the peer's two queues. True if both are then empty. */
bool ruct_send_flush(ruct_peer *peer);

RUCT_MUST_USE ruct_error ruct_send_take_answer(ruct_peer *peer, ruct_packet_kind kind,
                                               const ruct_packet *packet);

/* Ends the send if it has nothing left to wait for. */
void ruct_send_settle(ruct_transfer *send);

/* The queue of its peer's that a pending send is in, or NULL. */
ruct_transfer_queue *ruct_send_queue(const ruct_transfer *send);

/* Takes a pending send out of its queue, and closes its handle. */
void ruct_send_unlink(ruct_transfer *send);

/* cancel.c: turns a send that has left into the recall of its message. */
void ruct_send_recall(ruct_transfer *send);

/* Gives up the recalls that have waited too long. True if any other is left. */
bool ruct_send_review_recalls(void);
