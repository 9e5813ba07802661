/* Messages that came before their receives.
 *
 * Each is queued under its communicator, in order of arrival. Most receives take the oldest, and
 * need nothing more. The first one that does not has the backlog indexed for its kind of wildcards,
 * so no receive or probe ever scans messages that it cannot match. A recall does likewise.
 */
#pragma once

#include "msg/peer.h"

extern size_t ruct_unexpected_count;

void ruct_unexpected_start(void);
void ruct_unexpected_stop(void);

/* For an envelope that matches no receive. It fails only for want of memory. */
RUCT_MUST_USE ruct_error ruct_unexpected_store(ruct_peer *peer, ruct_packet_kind kind,
                                               const ruct_packet *packet, const char *payload,
                                               size_t size);

/* The same for one that has matched a receive, which is no longer posted but may have to wait. */
RUCT_MUST_USE RUCT_NOINLINE ruct_error ruct_unexpected_store_for(ruct_transfer *receive,
                                                                 ruct_peer *peer,
                                                                 ruct_packet_kind kind,
                                                                 const ruct_packet *packet,
                                                                 const char *payload, size_t size);

/* Gives a claimed message to a receive that has begun. The second is for use outside a poll. */
void ruct_unexpected_deliver(ruct_unexpected *message, ruct_transfer *transfer);
void ruct_unexpected_deliver_and_answer(ruct_unexpected *message, ruct_transfer *receive);

/* If the message lies in this peer's pool on the GPU, copies it to the host's memory. One that
 * cannot be read stays there, so that its receive fails. The second does it for all that are
 * queued.
 */
void ruct_unexpected_save_from_pool(ruct_unexpected *message, ruct_peer *peer);
void ruct_unexpected_save_all_from_pool(ruct_peer *peer);

void ruct_unexpected_recall(ruct_peer *peer, const ruct_packet *packet);

/* Pulls the payloads of held senders for which there is room. True if any sender is still held. */
bool ruct_unexpected_review_held(void);
