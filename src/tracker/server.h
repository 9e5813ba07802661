/* The tracker's connections: it accepts them, admits those that show the token, and turns bytes
 * into frames and back without ever blocking. What the frames mean is tracker.c's business.
 *
 * A connection that has not shown the token is a stranger. Strangers are limited in number, in
 * bytes and in time, and the handler never hears of them.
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
    ruct_status (*frame)(void *context, ruct_peer *peer, const ruct_frame *frame);
    /* The last use of `peer`. `why` is RUCT_OK if it hung up, and else has a recorded cause. */
    void (*closed)(void *context, ruct_peer *peer, ruct_status why);
    void *context;
} ruct_server_handler;

RUCT_MUST_USE ruct_status ruct_server_open(int expected_peers, ruct_server_handler handler,
                                           ruct_server **server);
void ruct_server_close(ruct_server *server);

const char *ruct_server_address(const ruct_server *server);
const char *ruct_server_token(const ruct_server *server);

/* As ruct_tracker_descriptor, ruct_tracker_deadline and ruct_tracker_serve. */
int ruct_server_descriptor(const ruct_server *server);
int64_t ruct_server_deadline(const ruct_server *server);
RUCT_MUST_USE ruct_status ruct_server_serve(ruct_server *server, int64_t now);

/* Neither calls the handler: a peer that cannot be written to is closed by a later serve. */
void ruct_server_send(ruct_server *server, ruct_peer *peer, const ruct_frame *frame);
void ruct_server_broadcast(ruct_server *server, const ruct_frame *frame);

/* Broadcasts go only to the peers that were subscribed. */
void ruct_peer_subscribe(ruct_peer *peer);
bool ruct_peer_is_subscribed(const ruct_peer *peer);

/* The process id in its HELLO. */
int ruct_peer_pid(const ruct_peer *peer);
