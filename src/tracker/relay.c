#include "tracker/relay.h"

#include "tracker/client.h"

static void send_to_tracker(ruct_relay *relay, int kind, const ruct_peer *about)
{
    ruct_frame frame = {
        .kind = kind, .rank = ruct_peer_number(about), .number = ruct_peer_pid(about)};
    ruct_server_send(relay->server, relay->tracker, &frame);
}

static ruct_error from_rank(ruct_relay *relay, ruct_peer *peer, const ruct_frame *frame)
{
    if (relay->tracker == NULL) {
        return ruct_fail(RUCT_ERR_PEER_LOST, "this host has lost its connection to ructrun");
    }
    /* The tracker may not know of a peer that it has not subscribed. LINK_OPEN may be repeated. */
    if (!ruct_peer_is_subscribed(peer)) {
        send_to_tracker(relay, RUCT_FRAME_LINK_OPEN, peer);
    }
    send_to_tracker(relay, RUCT_FRAME_LINK_NEXT, peer);
    ruct_server_send(relay->server, relay->tracker, frame);
    return RUCT_OK;
}

/* A peer that is not found has disconnected, and the tracker does not know yet. */
static void from_tracker(ruct_relay *relay, const ruct_frame *frame)
{
    ruct_peer *peer;
    if (relay->has_next) {
        relay->has_next = false;
        if ((peer = ruct_server_find(relay->server, relay->next_for)) != NULL) {
            ruct_server_send(relay->server, peer, frame);
        }
    } else if (frame->kind == RUCT_FRAME_LINK_NEXT) {
        relay->has_next = true;
        relay->next_for = frame->rank;
    } else if (frame->rank == RUCT_EVERY_RANK) {
        ruct_server_broadcast(relay->server, frame);
    } else if ((peer = ruct_server_find(relay->server, frame->rank)) == NULL) {
        return;
    } else if (frame->kind == RUCT_FRAME_LINK_SUBSCRIBE) {
        ruct_server_subscribe(relay->server, peer);
    } else if (frame->kind == RUCT_FRAME_LINK_CLOSE) {
        ruct_peer_hang_up(peer);
    }
}

static ruct_error on_frame(void *context, ruct_peer *peer, const ruct_frame *frame)
{
    ruct_relay *relay = context;
    if (peer != relay->tracker) {
        return from_rank(relay, peer, frame);
    }
    from_tracker(relay, frame);
    return RUCT_OK;
}

static void on_closed(void *context, ruct_peer *peer, ruct_error why)
{
    ruct_relay *relay = context;
    if (peer == relay->tracker) {
        relay->tracker = NULL;
        ruct_frame fault = ruct_frame_from_fault(
            ruct_fail(RUCT_ERR_PEER_LOST, "this host has lost its connection to ructrun"));
        ruct_server_broadcast(relay->server, &fault);
    } else if (relay->tracker != NULL) {
        ruct_frame frame = why != RUCT_OK ? ruct_frame_from_fault(why) : (ruct_frame){0};
        frame.kind = RUCT_FRAME_LINK_CLOSE;
        frame.rank = ruct_peer_number(peer);
        ruct_server_send(relay->server, relay->tracker, &frame);
    }
}

ruct_error ruct_relay_open(const char *address, const char *token, int ranks, ruct_relay *relay)
{
    *relay = (ruct_relay){0};
    ruct_client client;
    RUCT_TRY(
        ruct_server_open(ranks, (ruct_server_handler){on_frame, on_closed, relay}, &relay->server));
    ruct_error error = ruct_client_open(address, token, NULL, &client);
    if (error == RUCT_OK) {
        error = ruct_server_adopt(relay->server, client.fd, &relay->tracker);
    }
    if (error != RUCT_OK) {
        ruct_relay_close(relay);
    }
    return error;
}

void ruct_relay_close(ruct_relay *relay)
{
    if (relay->server != NULL) {
        ruct_server_close(relay->server);
    }
    relay->server = NULL;
}
