/* Unix sockets in Linux's abstract namespace, which leave no file and open no network port.
 *
 * Every socket made here is above descriptor 2, even if the program has closed its standard
 * streams. Each descriptor that is made or received is closed on exec, and belongs to the caller.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <sys/socket.h>
#include <sys/un.h>

/* Fills `text` with size - 1 random hexadecimal digits, for a socket's name or a token. */
RUCT_MUST_USE ruct_error ruct_random_hex(char *text, size_t size);

/* Moves a new descriptor off 0, 1 and 2, where the program's output would land in it. Gives -1,
 * with errno set, if `fd` is -1 or cannot be moved. */
int ruct_descriptor_lift(int fd);

/* Gives the length of the address. */
socklen_t ruct_socket_address(const char *name, struct sockaddr_un *address);

/* Binds a nonblocking socket. A SOCK_STREAM one also listens. */
RUCT_MUST_USE ruct_error ruct_socket_bind(const char *name, int type, int *fd);

/* The stream is blocking. */
RUCT_MUST_USE ruct_error ruct_socket_connect(const char *name, int *fd);

/* The stream is nonblocking. Returns RUCT_PENDING if no connection is waiting. */
RUCT_MUST_USE ruct_error ruct_socket_accept(int listener, int *fd);

/* An abstract socket has no permissions, so check who is at the other end. */
bool ruct_socket_peer_is_same_user(int fd);

/* Both give RUCT_ERR_PEER_LOST if the other end has hung up. */
RUCT_MUST_USE ruct_error ruct_socket_send_descriptor(int stream, int fd);
RUCT_MUST_USE ruct_error ruct_socket_receive_descriptor(int stream, int *fd);
