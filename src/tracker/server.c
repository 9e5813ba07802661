#include "tracker/peers.h"

#include "base/clock.h"
#include "base/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

enum {
    BATCH = 64,            /* Events in one call of ruct_server_serve. */
    HELLO_MAX = 256,       /* Roomy, so that a token of the wrong length is called a wrong token. */
    BACKLOG_MAX = 1 << 18, /* A peer with more unsent bytes than this is not read from. */
};

static ruct_error watch(ruct_server *server, int operation, int fd, uint32_t events, void *owner)
{
    struct epoll_event event = {.events = events, .data.ptr = owner};
    if (epoll_ctl(server->epoll, operation, fd, &event) != 0) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "the tracker cannot watch a socket");
    }
    return RUCT_OK;
}

static void free_peer(ruct_server *server, ruct_peer *peer)
{
    ruct_relayed_free_all(peer);
    if (peer->authenticated) {
        TAILQ_REMOVE(&server->authenticated, peer, link);
    } else {
        TAILQ_REMOVE(&server->unauthenticated, peer, link);
        server->unauthenticated_count--;
    }
    /* Closing is not enough if this process has forked, and the child still has the socket. */
    if (peer->fd >= 0) {
        epoll_ctl(server->epoll, EPOLL_CTL_DEL, peer->fd, NULL);
        close(peer->fd);
    }
    ruct_byte_queue_clear(&peer->in);
    ruct_byte_queue_clear(&peer->out);
    free(peer);
}

/* The next serve reads end-of-file from the socket, and closes it in the usual way. */
void ruct_peer_hang_up(ruct_peer *peer)
{
    shutdown(peer->fd, SHUT_RDWR);
    ruct_byte_queue_clear(&peer->out);
}

static void flush(ruct_server *server, ruct_peer *peer)
{
    if (peer->out.length > 0) {
        ssize_t sent =
            send(peer->fd, ruct_byte_queue_front(&peer->out), peer->out.length, MSG_NOSIGNAL);
        if (sent >= 0) {
            ruct_byte_queue_drop(&peer->out, (size_t)sent);
        } else if (errno != EAGAIN && errno != EINTR) {
            ruct_peer_hang_up(peer);
        }
    }
    if (peer->out.length == 0) {
        ruct_byte_queue_clear(&peer->out);
    }
    bool reading = peer->adopted || peer->out.length <= BACKLOG_MAX;
    uint32_t events = (peer->out.length > 0 ? EPOLLOUT : 0) | (reading ? EPOLLIN : 0);
    if (events != peer->events && watch(server, EPOLL_CTL_MOD, peer->fd, events, peer) != RUCT_OK) {
        ruct_peer_hang_up(peer);
    }
    peer->events = events;
}

void ruct_server_send(ruct_server *server, ruct_peer *peer, const ruct_frame *frame)
{
    ruct_frame next = {.kind = RUCT_FRAME_LINK_NEXT, .rank = peer->number};
    bool relayed = peer->relay != NULL;
    peer = relayed ? peer->relay : peer;
    if ((relayed && ruct_frame_encode(&next, &peer->out) != RUCT_OK) ||
        ruct_frame_encode(frame, &peer->out) != RUCT_OK) {
        ruct_peer_hang_up(peer);
    }
    flush(server, peer);
}

void ruct_server_broadcast(ruct_server *server, const ruct_frame *frame)
{
    for (ruct_peer *peer = TAILQ_FIRST(&server->authenticated); peer != NULL;
         peer = TAILQ_NEXT(peer, link)) {
        if (peer->subscribed || !TAILQ_EMPTY(&peer->relayed)) {
            ruct_server_send(server, peer, frame);
        }
    }
}

static void close_peer(ruct_server *server, ruct_peer *peer, ruct_error why)
{
    if (why != RUCT_OK) {
        ruct_frame fault = ruct_frame_from_fault(why);
        ruct_server_send(server, peer, &fault);
    }
    if (peer->authenticated) {
        server->handler.closed(server->handler.context, peer, why);
        ruct_relayed_close_all(server, peer);
    }
    free_peer(server, peer);
}

/* It takes the same time wherever the first wrong byte is. */
static bool is_token(const ruct_server *server, const ruct_frame *hello)
{
    if (hello->length != RUCT_TOKEN_LENGTH) {
        return false;
    }
    unsigned difference = 0;
    for (size_t i = 0; i < RUCT_TOKEN_LENGTH; i++) {
        difference |= (unsigned char)(hello->payload[i] ^ server->token[i]);
    }
    return difference == 0;
}

static ruct_error authenticate(ruct_server *server, ruct_peer *peer, const ruct_frame *frame)
{
    if (frame->kind != RUCT_FRAME_HELLO || !is_token(server, frame)) {
        return ruct_fail(RUCT_ERR_TOKEN, "the tracker refused this process's token: " RUCT_ENV_TOKEN
                                         " is not that of the job");
    }
    TAILQ_REMOVE(&server->unauthenticated, peer, link);
    server->unauthenticated_count--;
    TAILQ_INSERT_TAIL(&server->authenticated, peer, link);
    peer->authenticated = true;
    peer->pid = frame->number;
    return RUCT_OK;
}

static ruct_error handle_frame(ruct_server *server, ruct_peer *peer, const ruct_frame *frame)
{
    if (!peer->authenticated) {
        return authenticate(server, peer, frame);
    }
    if (!peer->adopted && ruct_relayed_owns_frame(peer, frame)) {
        return ruct_relayed_handle(server, peer, frame);
    }
    return server->handler.frame(server->handler.context, peer, frame);
}

/* RUCT_PENDING once every whole frame has been handled; RUCT_OK if the peer was released. */
static ruct_error handle_frames(ruct_server *server, ruct_peer *peer)
{
    while (peer->fd >= 0) {
        ruct_frame frame;
        RUCT_TRY(ruct_frame_decode(
            &peer->in, peer->authenticated ? RUCT_FRAME_PAYLOAD_MAX : HELLO_MAX, &frame));
        RUCT_TRY(handle_frame(server, peer, &frame));
    }
    return RUCT_OK;
}

/* One read for each serve, so that no peer starves the others. Returns false if the peer is
 * gone. */
static bool receive(ruct_server *server, ruct_peer *peer)
{
    char bytes[16384];
    ssize_t got = recv(peer->fd, bytes, peer->authenticated ? sizeof bytes : HELLO_MAX, 0);
    if (got < 0 && (errno == EAGAIN || errno == EINTR)) {
        return true;
    }
    ruct_error error = RUCT_OK;
    if (got > 0) {
        error = ruct_byte_queue_append(&peer->in, bytes, (size_t)got);
        error = error == RUCT_OK ? handle_frames(server, peer) : error;
    }
    if (error != RUCT_PENDING) {
        close_peer(server, peer, error);
    }
    return error == RUCT_PENDING;
}

/* Reads once more before dropping it: if the tracker itself was slow or stopped, the token may be
 * waiting unread. */
static void expire_oldest_unauthenticated(ruct_server *server)
{
    ruct_peer *peer = TAILQ_FIRST(&server->unauthenticated);
    if (receive(server, peer) && !peer->authenticated) {
        free_peer(server, peer);
    }
}

static ruct_error make_peer(ruct_server *server, int fd, ruct_peer **peer)
{
    ruct_peer *made = calloc(1, sizeof *made);
    ruct_error error = made != NULL ? watch(server, EPOLL_CTL_ADD, fd, EPOLLIN, made)
                                    : ruct_fail_no_memory("a connection to the tracker");
    if (error != RUCT_OK) {
        close(fd);
        free(made);
        return error;
    }
    made->fd = fd;
    made->events = EPOLLIN;
    made->number = (int)(server->connections++ & INT32_MAX);
    TAILQ_INIT(&made->relayed);
    *peer = made;
    return RUCT_OK;
}

static ruct_error add_unauthenticated(ruct_server *server, int fd, bool by_network, int64_t now)
{
    ruct_peer *peer;
    RUCT_TRY(make_peer(server, fd, &peer));
    peer->deadline = now + RUCT_SERVER_AUTH_SECONDS * RUCT_SECOND;
    TAILQ_INSERT_TAIL(&server->unauthenticated, peer, link);
    server->unauthenticated_count++;
    if (by_network) {
        ruct_frame greeting = ruct_network_greeting(server->token);
        ruct_server_send(server, peer, &greeting);
    }
    return RUCT_OK;
}

/* Accepts one connection for each serve. A loop would not do: with no descriptor left, accept fails
 * even when nobody is waiting. */
static ruct_error accept_peer(ruct_server *server, int listener, int64_t now)
{
    int fd;
    ruct_error error = ruct_socket_accept(listener, &fd);
    if (error == RUCT_PENDING) {
        return RUCT_OK;
    }
    if (error != RUCT_OK && server->unauthenticated_count == 0) {
        return ruct_fail(error, "the tracker %s", ruct_error_message());
    }
    if (error != RUCT_OK) {
        expire_oldest_unauthenticated(server);
        return RUCT_OK;
    }
    if (listener == server->listener && !ruct_socket_peer_is_same_user(fd)) {
        close(fd);
        return RUCT_OK;
    }
    if (server->unauthenticated_count == server->unauthenticated_limit) {
        expire_oldest_unauthenticated(server);
    }
    return add_unauthenticated(server, fd, listener != server->listener, now);
}

ruct_error ruct_server_serve(ruct_server *server, int64_t now)
{
    struct epoll_event events[BATCH];
    int count = epoll_wait(server->epoll, events, BATCH, 0);
    const int *ready_listener = NULL;
    for (int i = 0; i < count; i++) {
        ruct_peer *peer = events[i].data.ptr;
        if (events[i].data.ptr == &server->listener ||
            events[i].data.ptr == &server->tcp_listener) {
            /* The Unix socket goes first, so that a flood on TCP cannot keep local ranks out. */
            ready_listener =
                ready_listener == &server->listener ? ready_listener : events[i].data.ptr;
            continue;
        }
        if (events[i].events & EPOLLOUT) {
            flush(server, peer);
        }
        if (events[i].events & ~(uint32_t)EPOLLOUT) {
            receive(server, peer);
        }
    }
    /* What follows frees other peers, to which `events` must no longer point. */
    while (ruct_server_deadline(server) <= now) {
        expire_oldest_unauthenticated(server);
    }
    return ready_listener != NULL ? accept_peer(server, *ready_listener, now) : RUCT_OK;
}

static ruct_error start_listening(ruct_server *server)
{
    static const char prefix[] = "@ructmpi-";
    memcpy(server->address, prefix, sizeof prefix);
    RUCT_TRY(
        ruct_random_hex(server->address + strlen(prefix), sizeof server->address - strlen(prefix)));
    RUCT_TRY(ruct_random_hex(server->token, sizeof server->token));
    server->epoll = ruct_descriptor_lift(epoll_create1(EPOLL_CLOEXEC));
    if (server->epoll < 0) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot start the tracker");
    }
    RUCT_TRY(ruct_socket_bind(server->address + 1, SOCK_STREAM, &server->listener));
    return watch(server, EPOLL_CTL_ADD, server->listener, EPOLLIN, &server->listener);
}

ruct_error ruct_server_listen(ruct_server *server, int port, const char *token)
{
    if (token != NULL && strlen(token) != RUCT_TOKEN_LENGTH) {
        return ruct_fail(RUCT_ERR_TOKEN, "a token has %d characters", RUCT_TOKEN_LENGTH);
    }
    if (token != NULL) {
        memcpy(server->token, token, sizeof server->token);
    }
    RUCT_TRY(ruct_network_listen(port, &server->tcp_listener, server->network_address));
    return watch(server, EPOLL_CTL_ADD, server->tcp_listener, EPOLLIN, &server->tcp_listener);
}

ruct_error ruct_server_adopt(ruct_server *server, int fd, ruct_peer **peer)
{
    RUCT_TRY(make_peer(server, fd, peer));
    fcntl(fd, F_SETFL, O_NONBLOCK);
    (*peer)->authenticated = (*peer)->adopted = true;
    TAILQ_INSERT_TAIL(&server->authenticated, *peer, link);
    return RUCT_OK;
}

ruct_error ruct_server_release(ruct_server *server, ruct_peer *peer, int *fd)
{
    if (peer->relay != NULL || peer->subscribed || peer->in.length > 0) {
        return ruct_fail(RUCT_ERR_MALFORMED_FRAME, "malformed frame: this connection is in use");
    }
    epoll_ctl(server->epoll, EPOLL_CTL_DEL, peer->fd, NULL);
    *fd = peer->fd;
    peer->fd = -1;
    return RUCT_OK;
}

ruct_error ruct_server_open(int expected_peers, ruct_server_handler handler, ruct_server **server)
{
    ruct_server *made = malloc(sizeof *made);
    if (made == NULL) {
        return ruct_fail_no_memory("the tracker");
    }
    *made = (ruct_server){.handler = handler,
                          .unauthenticated_limit = expected_peers + RUCT_SERVER_SPARE_CONNECTIONS,
                          .epoll = -1,
                          .listener = -1,
                          .tcp_listener = -1};
    TAILQ_INIT(&made->unauthenticated);
    TAILQ_INIT(&made->authenticated);
    ruct_error error = start_listening(made);
    if (error != RUCT_OK) {
        ruct_server_close(made);
        return error;
    }
    *server = made;
    return RUCT_OK;
}

static void free_peers(ruct_server *server, struct peer_list *peers)
{
    for (ruct_peer *peer = TAILQ_FIRST(peers), *next; peer != NULL; peer = next) {
        next = TAILQ_NEXT(peer, link);
        free_peer(server, peer);
    }
}

void ruct_server_close(ruct_server *server)
{
    free_peers(server, &server->unauthenticated);
    free_peers(server, &server->authenticated);
    if (server->listener >= 0) {
        close(server->listener);
    }
    if (server->tcp_listener >= 0) {
        close(server->tcp_listener);
    }
    if (server->epoll >= 0) {
        close(server->epoll);
    }
    free(server);
}
