/* A rank's end of a connection to the tracker. One thread uses a client at a time. */
#pragma once

#include "tracker/network.h"

typedef struct {
    ruct_byte_queue in;
    int fd; /* -1 when closed. */
} ruct_client;

/* Connects to "@name" or to a list of network addresses, and sends HELLO with the token, followed
 * by `first` unless that is NULL. After a failure the client is closed. */
RUCT_MUST_USE ruct_error ruct_client_open(const char *address, const char *token,
                                          const ruct_frame *first, ruct_client *client);
void ruct_client_close(ruct_client *client);

/* Blocks until the frame is written. It raises no SIGPIPE. */
RUCT_MUST_USE ruct_error ruct_client_send(ruct_client *client, const ruct_frame *frame);

/* Waits for a frame until `deadline` (0: not at all; INT64_MAX: for ever), and then returns
 * RUCT_PENDING. A FAULT frame is returned as its error. The payload is valid until the next call.
 * Nothing is read beyond the frame, so the descriptor is readable whenever another has arrived. */
RUCT_MUST_USE ruct_error ruct_client_receive(ruct_client *client, int64_t deadline,
                                             ruct_frame *frame);
