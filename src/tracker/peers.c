#include "tracker/peers.h"

#include <stdlib.h>

static ruct_peer *find(const struct peer_list *peers, int number)
{
    ruct_peer *peer = TAILQ_FIRST(peers);
    while (peer != NULL && peer->number != number) {
        peer = TAILQ_NEXT(peer, link);
    }
    return peer;
}

static void send_to_relay(ruct_server *server, const ruct_peer *peer, int kind)
{
    ruct_server_send(server, peer->relay, &(ruct_frame){.kind = kind, .rank = peer->number});
}

static ruct_error open_relayed(ruct_peer *relay, const ruct_frame *frame)
{
    ruct_peer *peer = malloc(sizeof *peer);
    if (peer == NULL) {
        return ruct_fail_no_memory("a connection to the tracker");
    }
    *peer = (ruct_peer){.relay = relay, .number = frame->rank, .pid = frame->number, .fd = -1};
    TAILQ_INSERT_TAIL(&relay->relayed, peer, link);
    return RUCT_OK;
}

static void close_relayed(ruct_server *server, ruct_peer *peer, ruct_error why)
{
    server->handler.closed(server->handler.context, peer, why);
    TAILQ_REMOVE(&peer->relay->relayed, peer, link);
    free(peer);
}

static void deliver(ruct_server *server, ruct_peer *peer, const ruct_frame *frame)
{
    ruct_error error = server->handler.frame(server->handler.context, peer, frame);
    if (error != RUCT_OK) {
        ruct_frame fault = ruct_frame_from_fault(error);
        ruct_server_send(server, peer, &fault);
        send_to_relay(server, peer, RUCT_FRAME_LINK_CLOSE);
        close_relayed(server, peer, error);
    }
}

bool ruct_relayed_owns_frame(const ruct_peer *relay, const ruct_frame *frame)
{
    return relay->has_next || frame->kind == RUCT_FRAME_LINK_OPEN ||
           frame->kind == RUCT_FRAME_LINK_NEXT || frame->kind == RUCT_FRAME_LINK_CLOSE;
}

/* A connection that is not found was closed at this end, and the relay does not know yet. */
ruct_error ruct_relayed_handle(ruct_server *server, ruct_peer *relay, const ruct_frame *frame)
{
    ruct_peer *peer;
    if (relay->has_next) {
        relay->has_next = false;
        if ((peer = find(&relay->relayed, relay->next_from)) != NULL) {
            deliver(server, peer, frame);
        }
    } else if (frame->kind == RUCT_FRAME_LINK_NEXT) {
        relay->has_next = true;
        relay->next_from = frame->rank;
    } else if (frame->kind == RUCT_FRAME_LINK_OPEN) {
        return find(&relay->relayed, frame->rank) == NULL ? open_relayed(relay, frame) : RUCT_OK;
    } else if ((peer = find(&relay->relayed, frame->rank)) != NULL) {
        close_relayed(server, peer, frame->length > 0 ? ruct_frame_to_fault(frame) : RUCT_OK);
    }
    return RUCT_OK;
}

void ruct_relayed_close_all(ruct_server *server, ruct_peer *relay)
{
    for (ruct_peer *peer = TAILQ_FIRST(&relay->relayed); peer != NULL;
         peer = TAILQ_NEXT(peer, link)) {
        peer->cut_off = true;
        server->handler.closed(server->handler.context, peer, RUCT_OK);
    }
}

void ruct_relayed_free_all(ruct_peer *relay)
{
    for (ruct_peer *peer = TAILQ_FIRST(&relay->relayed), *next; peer != NULL; peer = next) {
        next = TAILQ_NEXT(peer, link);
        free(peer);
    }
    TAILQ_INIT(&relay->relayed);
}

void ruct_server_subscribe(ruct_server *server, ruct_peer *peer)
{
    peer->subscribed = true;
    if (peer->relay != NULL) {
        send_to_relay(server, peer, RUCT_FRAME_LINK_SUBSCRIBE);
    }
}

ruct_peer *ruct_server_find(const ruct_server *server, int number)
{
    return find(&server->authenticated, number);
}

const char *ruct_server_address(const ruct_server *server)
{
    return server->address;
}

const char *ruct_server_network_address(const ruct_server *server)
{
    return server->network_address;
}

const char *ruct_server_token(const ruct_server *server)
{
    return server->token;
}

int ruct_server_descriptor(const ruct_server *server)
{
    return server->epoll;
}

int64_t ruct_server_deadline(const ruct_server *server)
{
    return server->unauthenticated_count == 0 ? INT64_MAX
                                              : TAILQ_FIRST(&server->unauthenticated)->deadline;
}

bool ruct_peer_is_subscribed(const ruct_peer *peer)
{
    return peer->subscribed;
}

bool ruct_peer_is_cut_off(const ruct_peer *peer)
{
    return peer->cut_off;
}

int *ruct_peer_user_data(ruct_peer *peer)
{
    return &peer->user_data;
}

int ruct_peer_pid(const ruct_peer *peer)
{
    return peer->pid;
}

int ruct_peer_number(const ruct_peer *peer)
{
    return peer->number;
}
