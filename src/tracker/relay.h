/* A proxy for the tracker on one host, which multiplexes that host's connections over a single one.
 *
 * To a rank it looks like the tracker. It listens on an abstract Unix socket and has a token of its
 * own, so the job's token stays with the launcher. It keeps no state of the job. Its owner polls
 * and serves `server` as it would a tracker.
 */
#pragma once

#include "tracker/server.h"

typedef struct {
    ruct_server *server; /* For its address, token, descriptor and deadline, and to serve it. */
    ruct_peer *tracker;  /* NULL once that is gone. */
    int next_for;        /* From LINK_NEXT. */
    bool has_next;
} ruct_relay;

/* Connects to the tracker. The server keeps a pointer to `relay`, which must not move. */
RUCT_MUST_USE ruct_error ruct_relay_open(const char *address, const char *token, int ranks,
                                         ruct_relay *relay);
void ruct_relay_close(ruct_relay *relay);
