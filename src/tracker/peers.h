/* The server's structures, private to server.c (sockets) and peers.c (accessors, and connections
 * that arrive through a relay). The server owns every peer. */
#pragma once

#include "tracker/network.h"
#include "tracker/server.h"

#include <sys/queue.h>

TAILQ_HEAD(peer_list, ruct_peer);

struct ruct_peer {
    TAILQ_ENTRY(ruct_peer) link;
    ruct_peer *relay; /* If set, the peer has no socket, and the relay chose its number. */
    int number;
    int pid;
    int user_data;
    bool subscribed;
    bool cut_off;

    ruct_byte_queue in;
    ruct_byte_queue out;
    int64_t deadline; /* For sending the token. */
    int fd;
    uint32_t events;
    bool authenticated;
    bool adopted; /* Exempt from back-pressure, or a relay and its tracker could deadlock. */

    /* Used only if this peer is a relay. */
    struct peer_list relayed;
    int next_from; /* From LINK_NEXT. */
    bool has_next;
};

struct ruct_server {
    ruct_server_handler handler;
    struct peer_list unauthenticated; /* Oldest first. */
    struct peer_list authenticated;
    unsigned connections;
    int unauthenticated_count;
    int unauthenticated_limit;
    int epoll;
    int listener;
    int tcp_listener; /* Or -1. */
    char address[32];
    char network_address[RUCT_ADDRESS_MAX];
    char token[RUCT_TOKEN_LENGTH + 1];
};

/* True if a frame from `relay` concerns one of its relayed connections, not the relay itself. */
bool ruct_relayed_owns_frame(const ruct_peer *relay, const ruct_frame *frame);

/* Handles such a frame. An error of the relayed connection closes only that connection; an error
 * that is returned is the relay's own. */
RUCT_MUST_USE ruct_error ruct_relayed_handle(ruct_server *server, ruct_peer *relay,
                                             const ruct_frame *frame);

/* Tells the handler that the relay's connections have all closed, because the relay has. */
void ruct_relayed_close_all(ruct_server *server, ruct_peer *relay);
void ruct_relayed_free_all(ruct_peer *relay);
