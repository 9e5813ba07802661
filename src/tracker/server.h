/* The tracker's connections. The server accepts them, authenticates them by the job's token, and
 * converts bytes to frames and back without ever blocking. Its handler gives the frames their
 * meaning. The server owns every peer and its socket.
 *
 * Unauthenticated connections are limited in number, in bytes and in time, and the handler never
 * sees them. A connection that arrives through a relay looks to the handler like any other.
 */
#pragma once

#include "tracker/protocol.h"

#include <stdbool.h>

enum {
    RUCT_SERVER_SPARE_CONNECTIONS = 64, /* Beyond one for each expected peer. */
    RUCT_SERVER_AUTH_SECONDS = 5,
};

typedef struct ruct_server ruct_server;
typedef struct ruct_peer ruct_peer;

typedef struct {
    /* A failure is sent to the peer as a FAULT, and closes its connection. */
    ruct_error (*frame)(void *context, ruct_peer *peer, const ruct_frame *frame);
    /* The last use of `peer`. `why` is RUCT_OK if it hung up, and else has a recorded cause. */
    void (*closed)(void *context, ruct_peer *peer, ruct_error why);
    void *context;
} ruct_server_handler;

RUCT_MUST_USE ruct_error ruct_server_open(int expected_peers, ruct_server_handler handler,
                                          ruct_server **server);
void ruct_server_close(ruct_server *server);

/* As ruct_tracker_listen. */
RUCT_MUST_USE ruct_error ruct_server_listen(ruct_server *server, int port, const char *token);

const char *ruct_server_address(const ruct_server *server);
const char *ruct_server_network_address(const ruct_server *server);
const char *ruct_server_token(const ruct_server *server);

/* As ruct_tracker_descriptor, ruct_tracker_deadline and ruct_tracker_serve. */
int ruct_server_descriptor(const ruct_server *server);
int64_t ruct_server_deadline(const ruct_server *server);
RUCT_MUST_USE ruct_error ruct_server_serve(ruct_server *server, int64_t now);

/* Neither calls the handler: a peer that cannot be written to is closed by a later serve. */
void ruct_server_send(ruct_server *server, ruct_peer *peer, const ruct_frame *frame);
void ruct_server_broadcast(ruct_server *server, const ruct_frame *frame);

/* Broadcasts go only to the peers that were subscribed. */
void ruct_server_subscribe(ruct_server *server, ruct_peer *peer);
bool ruct_peer_is_subscribed(const ruct_peer *peer);

/* True if it is being closed only because the connection of its relay has ended. */
bool ruct_peer_is_cut_off(const ruct_peer *peer);

/* A number for the handler's own use, initially 0. */
int *ruct_peer_user_data(ruct_peer *peer);

/* The process id in its HELLO. */
int ruct_peer_pid(const ruct_peer *peer);

/* Called from the handler: passes the peer's socket to the caller, and frees the peer with no call
 * of `closed`. */
RUCT_MUST_USE ruct_error ruct_server_release(ruct_server *server, ruct_peer *peer, int *fd);

/* For a relay: makes a peer of its connection to the tracker, which the server then owns. */
RUCT_MUST_USE ruct_error ruct_server_adopt(ruct_server *server, int fd, ruct_peer **peer);

/* For a relay: each peer that has a socket has a number, which is never reused. */
int ruct_peer_number(const ruct_peer *peer);
ruct_peer *ruct_server_find(const ruct_server *server, int number);

/* Shuts the connection down and discards unsent frames. A later serve calls `closed`. */
void ruct_peer_hang_up(ruct_peer *peer);
