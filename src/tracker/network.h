/* The tracker on TCP, for a job that spans hosts.
 *
 * Its host cannot know which of its addresses the others can reach, so it offers them all, as
 * "10.0.0.1:4000,[fd00::1]:4000"; a name may stand for an address. A client tries them at once and
 * says nothing until it is greeted with the fingerprint of its own token. So an address that means
 * another machine where the client is, as docker0's does, neither misleads it nor gets the token.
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

/* It gives away 32 of the token's 128 bits. */
ruct_frame ruct_network_greeting(const char *token);

/* A stream that blocks, to the earliest address in the list that soon proves right, so that hosts
 * agree on a network. It fails within RUCT_CONNECT_SECONDS and says what became of each address:
 * with RUCT_ERR_TOKEN if another job's tracker answered, or else RUCT_ERR_TRACKER_UNREACHABLE. */
RUCT_MUST_USE ruct_error ruct_network_connect(const char *address, const char *token, int *fd);

/* Replaces `address` with that of the other end, if this is a connection over the network. */
void ruct_network_peer(int fd, char address[RUCT_ADDRESS_MAX]);
