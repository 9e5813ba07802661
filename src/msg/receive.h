/* The receiver's half of the protocol, and the receives that wait to be matched.
 *
 * A posted receive is in the table for its wildcards. An envelope looks in each table that is not
 * empty, and takes the receive that was posted first.
 */
#pragma once

#include "msg/flow.h"
#include "msg/payload.h"

extern struct ruct_posted_receives {
    size_t wildcard_count;
    uint64_t order;
    ruct_match_table tables[RUCT_MATCH_ANY + 1];
    uint32_t epochs[RUCT_CONTEXT_SUBGROUP]; /* By context. */
} ruct_posted;

void ruct_receive_start(void);
void ruct_receive_stop(void);

ruct_transfer *ruct_receive_find_with_wildcards(ruct_tag tag, ruct_transfer *exact);

static inline bool ruct_receive_is_current(ruct_tag tag, uint32_t epoch)
{
    return ruct_posted.epochs[ruct_tag_context(tag)] == epoch;
}

/* The receive that an envelope matches, or NULL. */
RUCT_INLINE ruct_transfer *ruct_receive_find(ruct_tag tag, uint32_t epoch)
{
    if (RUCT_UNLIKELY(!ruct_receive_is_current(tag, epoch))) {
        return NULL;
    }
    ruct_match_node *node = ruct_match_table_find(&ruct_posted.tables[RUCT_MATCH_EXACT], tag, NULL);
    ruct_transfer *exact = node != NULL ? RUCT_CONTAINER(node, ruct_transfer, node) : NULL;
    return ruct_posted.wildcard_count == 0 ? exact : ruct_receive_find_with_wildcards(tag, exact);
}

RUCT_INLINE void ruct_receive_unpost(ruct_transfer *receive)
{
    ruct_match_table_remove(&ruct_posted.tables[receive->receive.wildcards], &receive->node);
    ruct_posted.wildcard_count -= receive->receive.wildcards != RUCT_MATCH_EXACT;
    ruct_msg.long_transfers -= receive->data.bytes > ruct_msg.eager_max;
}

/* For a receive that has all the bytes that it will get. */
RUCT_INLINE void ruct_receive_end(ruct_transfer *receive)
{
    bool truncated = receive->envelope.bytes > receive->data.bytes;
    ruct_transfer_end(receive, RUCT_UNLIKELY(truncated) && receive->copy_error == RUCT_OK
                                   ? RUCT_ERR_TRUNCATE
                                   : receive->copy_error);
}

/* Gives a receive that is not posted a whole message. */
RUCT_INLINE void ruct_receive_deliver(ruct_transfer *receive, ruct_tag tag, const char *payload,
                                      size_t size)
{
    receive->envelope = (ruct_envelope){tag, size};
    if (RUCT_LIKELY(ruct_data_is_plain(&receive->data) && size <= receive->data.bytes)) {
        ruct_copy(receive->data.base, payload, size);
        ruct_transfer_end(receive, RUCT_OK);
    } else {
        receive->length = size;
        ruct_transfer_write(receive, payload, size);
        ruct_receive_end(receive);
    }
}

/* Has a receive whose `envelope` is set take the rest of an eager message, after these bytes. */
void ruct_receive_fill(ruct_peer *peer, ruct_transfer *receive, const char *payload, size_t size);

/* Has such a receive ask for a payload that waits at its sender. */
void ruct_receive_pull(ruct_peer *peer, ruct_transfer *receive, ruct_packet_kind kind,
                       ruct_send_handle handle);

/* Has `successor` take the bytes that are still to come for a receive that fills or pulls. Its
 * `moved` must be the same. */
void ruct_receive_hand_over(ruct_transfer *receive, ruct_transfer *successor);

/* The same, with a successor that throws them away. */
void ruct_receive_discard_rest(ruct_transfer *receive);

/* Takes a receive that fills or pulls away from its peer. */
void ruct_receive_unlink(ruct_transfer *receive);

RUCT_MUST_USE ruct_error ruct_receive_envelope(ruct_peer *peer, ruct_packet_kind kind,
                                               const ruct_packet *packet, const char *payload,
                                               size_t size);

/* The receive that pulls from the send with this handle, or with 0 the oldest. NULL if there is
 * none. */
static inline ruct_transfer *ruct_receive_find_pull(const ruct_peer *peer, ruct_send_handle handle)
{
    ruct_transfer *receive = TAILQ_FIRST(&peer->pulls);
    while (receive != NULL && RUCT_UNLIKELY(receive->receive.handle != handle) && handle != 0) {
        receive = TAILQ_NEXT(receive, queue);
    }
    return receive;
}

RUCT_MUST_USE RUCT_NOINLINE ruct_error ruct_receive_pooled_envelope(ruct_peer *peer,
                                                                    const ruct_packet *packet);
RUCT_MUST_USE RUCT_NOINLINE ruct_error ruct_receive_pooled_fragment(ruct_peer *peer,
                                                                    const ruct_packet *packet);

/* `receive` is the one whose turn it is, or NULL if the peer owes no bytes. */
RUCT_MUST_USE ruct_error ruct_receive_fragment(ruct_peer *peer, ruct_transfer *receive,
                                               const char *payload, size_t size);
