/* What server.c, which has the sockets, shares with peers.c, which has the peers' bookkeeping and
 * the connections that relays carry. */
#pragma once

#include "tracker/network.h"
#include "tracker/server.h"

#include <sys/queue.h>

TAILQ_HEAD(peer_list, ruct_peer);

struct ruct_peer {
    TAILQ_ENTRY(ruct_peer) link;
    ruct_peer *relay; /* That carries it. Then it has no socket, and the relay gave its number. */
    int number;
    int pid;
    int note;
    bool subscribed;
    bool cut_off;

    ruct_byte_queue in;
    ruct_byte_queue out;
    int64_t deadline; /* For showing the token. */
    int fd;
    uint32_t events;
    bool admitted;
    bool adopted; /* Always read, or a relay and its tracker could each wait for the other. */

    /* For a relay. */
    struct peer_list carried;
    int next_from; /* From LINK_NEXT. */
    bool has_next;
};

struct ruct_server {
    ruct_server_handler handler;
    struct peer_list strangers; /* Oldest first. */
    struct peer_list admitted;
    unsigned connections;
    int stranger_count;
    int stranger_limit;
    int epoll;
    int listener;
    int port; /* The TCP listener, or -1. */
    char address[32];
    char network_address[RUCT_ADDRESS_MAX];
    char token[RUCT_TOKEN_LENGTH + 1];
};

/* Whether a frame concerns a connection that `relay` carries, and not its own. */
bool ruct_carried_claims(const ruct_peer *relay, const ruct_frame *frame);

/* A failure is the relay's; that of a connection which it carries ends only that connection. */
RUCT_MUST_USE ruct_error ruct_carried_handle(ruct_server *server, ruct_peer *relay,
                                             const ruct_frame *frame);

/* Tells the handler that they have all ended with their relay. */
void ruct_carried_close_all(ruct_server *server, ruct_peer *relay);
void ruct_carried_free_all(ruct_peer *relay);
