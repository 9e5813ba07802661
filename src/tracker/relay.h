/* Stands in for the tracker on one host, and carries every connection there over a single one.
 *
 * To a rank it is the tracker, on an abstract Unix socket and with a token of its own, so the job's
 * token stays with the launcher. It keeps no state of the job. Its host serves it as a tracker.
 */
#pragma once

#include "tracker/server.h"

typedef struct {
    ruct_server *server; /* For its address, token, descriptor and deadline, and to serve it. */
    ruct_peer *tracker;  /* NULL once that is gone. */
    int next_for;        /* From LINK_NEXT. */
    bool has_next;
} ruct_relay;

/* Connects to the tracker. The relay must stay where it is. */
RUCT_MUST_USE ruct_error ruct_relay_open(const char *address, const char *token, int ranks,
                                         ruct_relay *relay);
void ruct_relay_close(ruct_relay *relay);
