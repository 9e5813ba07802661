#include "msg/farewell.h"

#include "bootstrap/bootstrap.h"
#include "bootstrap/deaths.h"

static ruct_peer *watchers;
static bool is_leaving;
/* Ranks that go on after their last session take leave again later. They do so together. */
static uint32_t leaves_taken;

bool ruct_msg_has_finalized(int rank)
{
    ruct_peer *peer;
    if (rank == ruct_job.rank || ruct_peer_get(rank, &peer) != RUCT_OK) {
        return false;
    }
    if (!peer->is_watched && !is_leaving) {
        peer->is_watched = true;
        /* It counts as a message, so that it has arrived before either rank disconnects. */
        peer->serial++;
        ruct_peer_answer(peer, RUCT_PACKET_WATCH, (ruct_packet){.serial = leaves_taken});
    }
    return peer->has_finalized;
}

void ruct_farewell_handle(ruct_peer *peer, ruct_packet_kind kind, const ruct_packet *packet)
{
    if (packet->serial != leaves_taken) {
        return;
    }
    if (kind == RUCT_PACKET_FAREWELL) {
        peer->has_finalized = true;
        if (ruct_deaths.count > 0) {
            ruct_deaths_note_event();
        }
    } else if (!peer->is_watching) {
        peer->is_watching = true;
        peer->next_watcher = watchers;
        watchers = peer;
        ruct_msg.needs_review |= is_leaving;
    }
}

bool ruct_farewell_review(void)
{
    for (ruct_peer **link = &watchers, *peer; is_leaving && (peer = *link) != NULL;) {
        if (TAILQ_EMPTY(&peer->envelopes) || ruct_deaths_include(peer->rank)) {
            *link = peer->next_watcher;
            ruct_peer_answer(peer, RUCT_PACKET_FAREWELL, (ruct_packet){.serial = leaves_taken});
        } else {
            link = &peer->next_watcher;
        }
    }
    return is_leaving && watchers != NULL;
}

void ruct_msg_begin_farewells(void)
{
    is_leaving = true;
    ruct_msg.needs_review |= watchers != NULL;
}

void ruct_msg_end_farewells(void)
{
    is_leaving = false;
    watchers = NULL;
    leaves_taken++;
    for (int rank = 0; rank < ruct_job.size; rank++) {
        ruct_peer *peer = ruct_msg.peers[rank];
        if (peer != NULL) {
            peer->is_watched = peer->is_watching = peer->has_finalized = false;
        }
    }
}
