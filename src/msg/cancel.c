/* Cancelling sends.
 *
 * A message that has not left is simply unlinked. One that waits for an answer on this host is
 * withdrawn through its claim word. Any other is recalled, which takes the receiver's help; on this
 * host the sender waits for that only so long, and the cancellation then fails, as it may.
 */
#include "base/clock.h"
#include "bootstrap/deaths.h"
#include "msg/failure.h"
#include "msg/payload.h"
#include "msg/send.h"
#include "msg/send_handles.h"

#define LONGEST_RECALL RUCT_SECOND

static bool recalls_are_left;

static void end(ruct_transfer *send, bool cancelled)
{
    ruct_send_unlink(send);
    send->cancelled = cancelled;
    send->send.answered = true;
    send->send.dropped = cancelled;
    ruct_transfer_end(send, RUCT_OK);
}

void ruct_send_recall(ruct_transfer *send)
{
    ruct_peer *peer = send->peer;
    if (peer->ignores_recalls || peer->failure != NULL || ruct_deaths_include(peer->rank)) {
        end(send, false);
        return;
    }
    send->data.bytes = send->moved = 0;
    send->state = RUCT_TRANSFER_RECALLING;
    TAILQ_INSERT_TAIL(&peer->envelopes, send, queue);
    ruct_peer_mark_busy(peer);
    ruct_send_handle_open(send);
    send->send.recall_until = ruct_clock_now() + LONGEST_RECALL;
    ruct_msg.needs_review = true;
}

/* A receiver that has let a recall time out is away, and further ones would only wait as long.
 * Its next answer shows that it is back. */
static void give_up(ruct_transfer *send)
{
    ruct_peer *peer = send->peer;
    if (send->state == RUCT_TRANSFER_RECALLING && !peer->ignores_recalls) {
        /* This recall never left, so one for no message asks for that answer. */
        ruct_peer_answer(peer, RUCT_PACKET_RECALL,
                         (ruct_packet){.tag = RUCT_TAG_SOURCE_BITS, .handle = send->send.handle});
    }
    peer->ignores_recalls = true;
    end(send, false);
}

static void review(ruct_transfer *send)
{
    bool has_left = send->state != RUCT_TRANSFER_RECALLING;
    if (send->send.recall_until == 0 || send->peer->channel == NULL ||
        (has_left && !ruct_send_handle_has_claim_word(send->peer, send->send.handle))) {
        return;
    }
    if (ruct_clock_now() >= send->send.recall_until &&
        (!has_left || ruct_send_handle_withdraw(send))) {
        give_up(send);
    } else {
        recalls_are_left = true;
    }
}

bool ruct_send_review_recalls(void)
{
    recalls_are_left = false;
    ruct_send_handles_visit(review);
    return recalls_are_left;
}

static void cancel_ended(ruct_transfer *send)
{
    if (send->error != RUCT_OK || send->send.answered) {
        send->cancelled = send->error == RUCT_OK && send->send.dropped;
        return;
    }
    ruct_transfer_begin(send, &(ruct_data){0});
    send->state = RUCT_TRANSFER_SENT;
    send->send.handle = 0;
    send->send.in_flight = 0;
    send->send.synchronous = false;
    send->send.cancel_wanted = true;
    ruct_send_recall(send);
}

void ruct_msg_cancel_send(ruct_transfer *send)
{
    if (send->error != RUCT_PENDING) {
        cancel_ended(send);
        return;
    }
    if (send->send.cancel_wanted) {
        return;
    }
    if (send->state == RUCT_TRANSFER_EAGER && send->peer->channel != NULL) {
        /* The rest must follow, but the receiver may be away for long. */
        ruct_send_go_on_from_a_copy(send);
        send->state = RUCT_TRANSFER_SENT;
        send->send.cancel_wanted = true;
        ruct_send_recall(send);
        return;
    }
    send->send.cancel_wanted = true;
    if (send->state == RUCT_TRANSFER_QUEUED) {
        end(send, true);
    } else if (send->send.handle != 0) {
        ruct_peer_answer(send->peer, RUCT_PACKET_RECALL,
                         (ruct_packet){.tag = send->envelope.tag, .serial = send->send.serial});
        if (ruct_send_handle_withdraw(send)) {
            end(send, true);
        }
    }
}

void ruct_msg_stand_in_for(const ruct_transfer *send, ruct_transfer *stand_in)
{
    stand_in->error = RUCT_OK;
    stand_in->cancelled = false;
    stand_in->peer = send->peer;
    stand_in->envelope.tag = send->envelope.tag;
    stand_in->send.epoch = send->send.epoch;
    stand_in->send.serial = send->send.serial;
    stand_in->send.answered = stand_in->send.dropped = false;
}
