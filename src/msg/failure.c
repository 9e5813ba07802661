#include "msg/failure.h"

#include "base/clock.h"
#include "bootstrap/bootstrap.h"
#include "bootstrap/deaths.h"
#include "msg/bulk.h"
#include "msg/device.h"
#include "msg/link_ucx.h"
#include "msg/receive.h"
#include "msg/send.h"
#include "msg/send_handles.h"

#include <sched.h>
#include <stdlib.h>

/* Where deaths are survivable, a broken link most likely means one, of which the launcher is about
 * to tell. So the failure is held back for this long. */
#define HOLD (10 * RUCT_SECOND)

static bool any_link_has_broken;
static ruct_byte_queue revoked; /* Of ruct_destination, until their sends have ended. */

void ruct_peer_fail(ruct_peer *peer)
{
    if (peer->failure == NULL) {
        size_t size = strlen(ruct_error_message()) + 1;
        peer->failure = memcpy(ruct_msg_allocate(size, "a failure"), ruct_error_message(), size);
        peer->failed_at = ruct_clock_now();
    }
    any_link_has_broken = ruct_msg.needs_review = true;
}

void ruct_send_hold_for_failure(ruct_transfer *send)
{
    if (send->state == RUCT_TRANSFER_SENT && send->send.handle == 0) {
        ruct_send_handle_open(send);
    }
}

void ruct_msg_refuse(ruct_transfer *transfer, int cause)
{
    *transfer = (ruct_transfer){.error = ruct_deaths_error_for(cause), .abandoned_for = cause};
}

static void free_orphan(ruct_transfer *orphan)
{
    ruct_msg.orphans--;
    free(orphan);
}

void ruct_send_go_on_from_a_copy(ruct_transfer *send)
{
    size_t size = send->data.bytes;
    ruct_transfer *orphan = ruct_msg_allocate(sizeof *orphan + size, "an abandoned message");
    *orphan = *send;
    orphan->data = ruct_data_of_bytes(orphan + 1, size);
    orphan->device = NULL;
    orphan->on_end = free_orphan;
    ruct_msg.orphans++;
    ruct_msg_require(ruct_data_read(&send->data, 0, size, orphan + 1));
    ruct_transfer_queue *queue = ruct_send_queue(send);
    if (queue != NULL) {
        TAILQ_INSERT_BEFORE(send, orphan, queue);
        TAILQ_REMOVE(queue, send, queue);
    }
    ruct_send_handle_move(orphan);
    ruct_link_ucx_hand_over(send, orphan);
}

static bool is_dead(const ruct_peer *peer)
{
    return ruct_deaths_include(peer->rank);
}

static void detach(ruct_transfer *transfer)
{
    switch (transfer->state) {
    case RUCT_TRANSFER_POSTED:
        ruct_receive_unpost(transfer);
        break;
    case RUCT_TRANSFER_FILLING:
    case RUCT_TRANSFER_PULLING:
        ruct_receive_discard_rest(transfer);
        break;
    case RUCT_TRANSFER_DEFERRED:
        ruct_device_undefer(transfer);
        break;
    case RUCT_TRANSFER_UNPACKING:
        break;
    default:
        if (is_dead(transfer->peer)) {
            ruct_send_unlink(transfer);
            ruct_link_ucx_hand_over(transfer, NULL);
        } else {
            /* It may not have heard of the death, and would take any other bytes for the data. */
            ruct_send_go_on_from_a_copy(transfer);
        }
    }
}

bool ruct_msg_is_lent(const ruct_transfer *transfer)
{
    return transfer->error == RUCT_PENDING && !ruct_deaths.survivable &&
           (transfer->state == RUCT_TRANSFER_IN_BULK ||
            (transfer->state >= RUCT_TRANSFER_QUEUED && transfer->send.in_flight > 0 &&
             !is_dead(transfer->peer)));
}

void ruct_msg_abandon(ruct_transfer *transfer, int cause)
{
    if (transfer->error != RUCT_PENDING) {
        return;
    }
    /* Its owner hears of the end only below, since that may free it. */
    void (*on_end)(ruct_transfer *) = transfer->on_end;
    transfer->on_end = NULL;
    while (ruct_msg_is_lent(transfer)) {
        ruct_msg_poll_links();
        sched_yield();
    }
    if (transfer->error == RUCT_PENDING) {
        detach(transfer);
    }
    transfer->on_end = on_end;
    transfer->abandoned_for = cause;
    ruct_transfer_end(transfer, ruct_deaths_error_for(cause));
}

static bool failure_is_due(const ruct_peer *peer)
{
    return peer->failure != NULL && !is_dead(peer) &&
           (!ruct_deaths.survivable || ruct_clock_now() - peer->failed_at >= HOLD);
}

/* A collective's sends to a dead rank are for their owner to abandon. */
static bool is_lost(const ruct_transfer *send)
{
    return is_dead(send->peer) &&
           (!(send->envelope.tag & RUCT_TAG_COLLECTIVE) || send->on_end == free_orphan);
}

static void fail_send(ruct_transfer *send)
{
    ruct_send_unlink(send);
    if (ruct_deaths.survivable) {
        ruct_link_ucx_hand_over(send, NULL);
        send->send.in_flight = 0;
    }
    send->copy_error = RUCT_ERR_TRANSPORT;
    send->cause = send->peer->failure;
    ruct_send_settle(send); /* It waits for any packet that UCX reads from its buffer. */
}

static void fail_receive(ruct_transfer *receive)
{
    ruct_receive_unlink(receive);
    receive->cause = receive->peer->failure;
    ruct_transfer_end(receive, RUCT_ERR_TRANSPORT);
}

static void review_send(ruct_transfer *send)
{
    if (is_lost(send)) {
        ruct_msg_abandon(send, send->peer->rank);
    } else if (failure_is_due(send->peer)) {
        fail_send(send);
    }
}

static void visit_queue(ruct_transfer_queue *queue, void (*visit)(ruct_transfer *transfer))
{
    for (ruct_transfer *transfer = TAILQ_FIRST(queue), *next; transfer != NULL; transfer = next) {
        next = TAILQ_NEXT(transfer, queue);
        visit(transfer);
    }
}

static void fail_receives(ruct_peer *peer)
{
    visit_queue(&peer->pulls, fail_receive);
    ruct_bulk_fail_receives(peer);
    if (peer->filling != NULL) {
        fail_receive(peer->filling);
    }
}

bool ruct_peers_review(void)
{
    if (!any_link_has_broken && ruct_deaths.count == 0) {
        return false;
    }
    bool holding = false;
    for (int rank = 0; rank < ruct_job.size; rank++) {
        ruct_peer *peer = ruct_msg.peers[rank];
        if (peer == NULL || (peer->failure == NULL && !is_dead(peer))) {
            continue;
        }
        holding |= !is_dead(peer) && !failure_is_due(peer);
        visit_queue(&peer->envelopes, review_send);
        visit_queue(&peer->streams, review_send);
        for (ruct_transfer *send; (send = ruct_link_ucx_find_send(peer, is_lost)) != NULL;) {
            ruct_msg_abandon(send, rank);
        }
        if (is_dead(peer)) {
            ruct_device_reclaim(peer);
        }
        if (failure_is_due(peer)) {
            fail_receives(peer);
        }
    }
    ruct_send_handles_visit(review_send);
    return holding;
}

/* Even for a rank that is no peer yet: the news may come in the middle of the first send to it. */
void ruct_msg_revoke(ruct_destination to)
{
    ruct_msg_require(ruct_byte_queue_append(&revoked, &to, sizeof to));
    ruct_msg.needs_review = true;
}

/* By peer first, then by the use of its context. */
static int compare_destinations(const void *left, const void *right)
{
    const ruct_destination *a = left;
    const ruct_destination *b = right;
    if (a->peer != b->peer) {
        return a->peer - b->peer;
    }
    return a->epoch != b->epoch ? (a->epoch > b->epoch ? 1 : -1)
                                : (int)ruct_tag_context(a->tag) - (int)ruct_tag_context(b->tag);
}

static size_t revoked_count(void)
{
    return revoked.length / sizeof(ruct_destination);
}

/* `revoked` must have been sorted. */
static bool is_revoked(const ruct_transfer *send)
{
    if ((send->envelope.tag & RUCT_TAG_COLLECTIVE) || send->send.is_active ||
        send->on_end == free_orphan) {
        return false;
    }
    ruct_destination to = {send->peer->rank, send->send.epoch, send->envelope.tag};
    return bsearch(&to, ruct_byte_queue_front(&revoked), revoked_count(), sizeof to,
                   compare_destinations) != NULL;
}

static bool some_are_lent;

static void review_revoked_send(ruct_transfer *send)
{
    if (!is_revoked(send)) {
        return;
    }
    if (ruct_msg_is_lent(send)) {
        some_are_lent = true;
    } else {
        ruct_msg_abandon(send, RUCT_CAUSE_REVOKED);
    }
}

bool ruct_revoked_sends_review(void)
{
    if (revoked.length == 0) {
        return false;
    }
    some_are_lent = false;
    ruct_destination *all = (void *)ruct_byte_queue_front(&revoked);
    qsort(all, revoked_count(), sizeof *all, compare_destinations);
    for (size_t i = 0; i < revoked_count(); i++) {
        ruct_peer *peer = ruct_msg.peers[all[i].peer];
        if (peer != NULL && (i == 0 || all[i].peer != all[i - 1].peer)) {
            visit_queue(&peer->envelopes, review_revoked_send);
            visit_queue(&peer->streams, review_revoked_send);
        }
    }
    ruct_send_handles_visit(review_revoked_send);
    if (!some_are_lent) {
        ruct_byte_queue_clear(&revoked);
    }
    return some_are_lent;
}
