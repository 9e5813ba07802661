/* The tracker on TCP, for a job that spans hosts.
 *
 * The tracker cannot know which of its addresses other hosts can reach, so it advertises them all,
 * as "10.0.0.1:4000,[fd00::1]:4000"; a host name may stand for an address. A client connects to all
 * of them at once, and sends nothing until it receives a GREETING with the fingerprint of its own
 * token. An address that leads to a different machine from the client's side, as docker0's does, is
 * therefore passed over and never sees the token.
 */
#pragma once

#include "base/interfaces.h"
#include "tracker/protocol.h"

#include <stdbool.h>

enum {
    RUCT_ADDRESS_MAX = 1024, /* A whole list, with its NUL. */
    RUCT_CONNECT_SECONDS = 10,
};

/* Listens on IPv4 and IPv6, and lists the addresses of RUCT_IFACE or else of every interface. */
RUCT_MUST_USE ruct_error ruct_network_listen(int port, int *fd, char address[RUCT_ADDRESS_MAX]);

/* The GREETING frame. Its fingerprint is a hash that discloses 32 of the token's 128 bits. */
ruct_frame ruct_network_greeting(const char *token);

/* Opens a blocking stream to the tracker. Of the addresses that answer promptly it takes the first
 * in the list, so that all hosts choose the same network. It fails within RUCT_CONNECT_SECONDS,
 * with the outcome of each address in the message: RUCT_ERR_TOKEN if another job's tracker
 * answered, RUCT_ERR_VERSION if one of another version did, or else
 * RUCT_ERR_TRACKER_UNREACHABLE. */
RUCT_MUST_USE ruct_error ruct_network_connect(const char *address, const char *token, int *fd);

/* Replaces `address` with that of the other end, if this is a connection over the network. */
void ruct_network_peer(int fd, char address[RUCT_ADDRESS_MAX]);
