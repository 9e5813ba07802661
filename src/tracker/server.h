/* The tracker's connections: it accepts them, admits those that show the token, and turns bytes
 * into frames and back without ever blocking. What the frames mean is tracker.c's business.
 *
 * A connection that has not shown the token is a stranger. Strangers are limited in number, in
 * bytes and in time, and the handler never hears of them.
 *
 * A connection that a relay carries is a peer like any other: the handler cannot tell.
 */
#pragma once

#include "tracker/protocol.h"

#include <stdbool.h>

enum {
    RUCT_SERVER_SPARE_STRANGERS = 64, /* Beyond one for each expected peer. */
    RUCT_SERVER_STRANGER_SECONDS = 5,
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

/* A number that is the handler's to keep. It starts at 0. */
int *ruct_peer_note(ruct_peer *peer);

/* The process id in its HELLO. */
int ruct_peer_pid(const ruct_peer *peer);

/* From the handler: gives it the peer's socket, and forgets the peer without a word. */
RUCT_MUST_USE ruct_error ruct_server_release(ruct_server *server, ruct_peer *peer, int *fd);

/* For a relay: makes a peer of its connection to the tracker, which the server then owns. */
RUCT_MUST_USE ruct_error ruct_server_adopt(ruct_server *server, int fd, ruct_peer **peer);

/* For a relay: the peers that have sockets, by numbers that are never used twice. */
int ruct_peer_number(const ruct_peer *peer);
ruct_peer *ruct_server_find(const ruct_server *server, int number);

/* Ends the connection after what it can take at once. A later serve tells the handler. */
void ruct_peer_hang_up(ruct_peer *peer);
