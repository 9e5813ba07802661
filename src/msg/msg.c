/* Starting and stopping the layer, and its poller. */
#include "msg/msg.h"

#include "base/clock.h"
#include "bootstrap/bootstrap.h"
#include "bootstrap/deaths.h"
#include "msg/device.h"
#include "msg/failure.h"
#include "msg/farewell.h"
#include "msg/link_shm.h"
#include "msg/link_ucx.h"
#include "msg/receive.h"
#include "msg/send.h"
#include "msg/send_handles.h"
#include "msg/unexpected.h"
#include "ucx_transport/sizes.h"
#include "ucx_transport/transport.h"

#include <stdlib.h>

/* No receive asks for it: no communicator has so many ranks. Every rank has context 0. */
#define LAST_MESSAGE_TAG (RUCT_TAG_COLLECTIVE | RUCT_TAG_SOURCE_BITS | RUCT_TAG_USER_BITS)

/* What waits for a time, for room in the budget, or for a device. */
static void review(bool has_news)
{
    static int64_t reviewed;
    /* The first two walk all that is pending, so they run once in a tick, or for a death. */
    bool due = ruct_clock_has_ticked(&reviewed) || has_news;
    ruct_msg.needs_review = false;
    bool waits_for_time = !due || (ruct_send_review_recalls() | (int)ruct_peers_review());
    waits_for_time |= ruct_revoked_sends_review();
    waits_for_time |= ruct_farewell_review();
    bool waits_for_device = ruct_device_poll();
    ruct_msg.needs_review |= ruct_unexpected_review_held() || waits_for_time || waits_for_device;
}

static void flush_busy_peers(void)
{
    ruct_peer *peer = ruct_msg.busy;
    ruct_msg.busy = NULL;
    while (peer != NULL) {
        ruct_peer *next = peer->next_busy;
        peer->busy = false;
        if (!ruct_peer_flush(peer)) {
            ruct_peer_mark_busy(peer);
        }
        peer = next;
    }
}

RUCT_INLINE void read_links(void)
{
    if (ruct_channels.mailbox != NULL) {
        ruct_link_shm_poll();
    }
    if (ruct_ucx_is_started()) {
        ruct_ucx_poll();
    }
}

void ruct_msg_poll_links(void)
{
    read_links();
    flush_busy_peers();
}

static void poll_links(void)
{
    static int deaths_seen;
    read_links();
    if (RUCT_UNLIKELY(ruct_msg.needs_review || deaths_seen != ruct_deaths.count)) {
        bool has_news = deaths_seen != ruct_deaths.count;
        deaths_seen = ruct_deaths.count;
        review(has_news);
    }
    if (ruct_msg.busy != NULL) {
        flush_busy_peers();
    }
}

static bool arm_links(void)
{
    bool may_sleep = ruct_channels.mailbox == NULL || ruct_channels_arm();
    for (ruct_peer *peer = ruct_msg.busy; peer != NULL; peer = peer->next_busy) {
        may_sleep &= peer->channel != NULL ? ruct_channel_arm_for_room(peer->channel)
                                           : peer->link != &ruct_link_self;
    }
    return may_sleep && (!ruct_ucx_is_started() || ruct_ucx_arm());
}

static ruct_poller poller = {.poll = poll_links, .arm = arm_links};

static void on_packet(const void *header, size_t header_size, const void *payload, size_t size)
{
    ruct_msg_require(ruct_link_ucx_receive(header, header_size, payload, size));
}

ruct_error ruct_msg_start(ruct_msg_fatal_handler *on_fatal)
{
    size_t eager_max = ruct_ucx_eager_size();
    ruct_msg = (struct ruct_msg_state){
        .peers = calloc((size_t)ruct_job.size, sizeof(ruct_peer *)),
        .eager_max = eager_max,
        .short_max = RUCT_MIN(eager_max, RUCT_LINK_SHM_PIECE),
        .on_fatal = on_fatal,
    };
    if (ruct_msg.peers == NULL) {
        return ruct_fail_no_memory("peers");
    }
    ruct_flow_start();
    ruct_receive_start();
    ruct_unexpected_start();
    poller.fd = -1;
    if (ruct_ucx_is_started()) {
        RUCT_TRY(ruct_ucx_listen(on_packet, &poller.fd));
    }
    ruct_progress_add(&poller);
    return RUCT_OK;
}

void ruct_msg_stop(void)
{
    ruct_progress_remove(&poller);
    /* After a death, transfers that will never end still refer to all of this, and UCX to them. */
    if (ruct_deaths.count > 0) {
        return;
    }
    ruct_unexpected_stop();
    ruct_receive_stop();
    ruct_send_handles_clear();
    for (int rank = 0; rank < ruct_job.size; rank++) {
        if (ruct_msg.peers[rank] != NULL) {
            ruct_peer_destroy(ruct_msg.peers[rank]);
        }
    }
    free(ruct_msg.peers);
    ruct_msg = (struct ruct_msg_state){0};
}

bool ruct_msg_needs_polling(void)
{
    return ruct_msg.busy != NULL || ruct_msg.long_transfers > 0;
}

bool ruct_msg_is_quiet(void)
{
    return !ruct_msg.needs_review;
}

uint32_t ruct_msg_packet_balance(void)
{
    uint32_t balance = 0;
    for (int rank = 0; rank < ruct_job.size; rank++) {
        const ruct_peer *peer = ruct_msg.peers[rank];
        if (peer != NULL && peer->ucx != NULL && !ruct_deaths_include(rank)) {
            balance += ruct_link_ucx_balance(peer);
        }
    }
    return balance;
}

RUCT_NOINLINE static void poll_with_news(void)
{
    if (ruct_deaths.survivable) {
        ruct_deaths_listen();
    }
    ruct_progress_poll();
}

void ruct_msg_poll_if_due(void)
{
    if (RUCT_UNLIKELY(ruct_clock_has_ticked(&ruct_msg.polled_in))) {
        poll_with_news();
    } else if (RUCT_UNLIKELY(ruct_msg_has_work())) {
        ruct_progress_poll();
    }
}

static bool is_unconfirmed(int rank)
{
    const ruct_peer *peer = ruct_msg.peers[rank];
    return peer != NULL && peer->serial > peer->confirmed;
}

/* Messages to one rank are matched in order, so the end of one more, synchronous, is the proof. */
ruct_error ruct_msg_confirm_delivery(void)
{
    for (ruct_wait wait = ruct_wait_begin(RUCT_WAIT_FOR_MESSAGE);
         ruct_msg.orphans > 0 && ruct_deaths.count == 0;) {
        ruct_wait_turn(&wait);
    }
    size_t count = 0;
    for (int rank = 0; rank < ruct_job.size; rank++) {
        count += is_unconfirmed(rank);
    }
    ruct_transfer *last = calloc(count + 1, sizeof *last);
    if (last == NULL) {
        return ruct_fail_no_memory("the last messages");
    }
    for (int rank = 0, sent = 0; rank < ruct_job.size; rank++) {
        if (is_unconfirmed(rank)) {
            ruct_destination to = {rank, ruct_posted.epochs[0], LAST_MESSAGE_TAG};
            ruct_msg_send(to, &(ruct_data){0}, true, &last[sent++]);
            ruct_msg.peers[rank]->confirmed = ruct_msg.peers[rank]->serial;
        }
    }
    ruct_error error = RUCT_OK;
    ruct_wait wait = ruct_wait_begin(RUCT_WAIT_FOR_MESSAGE);
    for (size_t i = 0; i < count; i++) {
        while (last[i].error == RUCT_PENDING && ruct_deaths.count == 0) {
            ruct_wait_turn(&wait);
        }
        if (ruct_deaths.count > 0) {
            ruct_msg_abandon(&last[i], ruct_deaths.first);
        } else if (error == RUCT_OK) {
            error = ruct_msg_result(&last[i]);
        }
    }
    free(last);
    return error;
}
