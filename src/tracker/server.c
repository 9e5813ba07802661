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
    BATCH = 64,            /* Events or new connections in one turn. */
    HELLO_MAX = 256,       /* Roomy, so that a token of the wrong length is called a wrong token. */
    BACKLOG_MAX = 1 << 18, /* A peer with more unread answers than this is not listened to. */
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
    ruct_carried_free_all(peer);
    if (peer->admitted) {
        TAILQ_REMOVE(&server->admitted, peer, link);
    } else {
        TAILQ_REMOVE(&server->strangers, peer, link);
        server->stranger_count--;
    }
    /* Closing is not enough if the host has forked, and the child still has the socket. */
    if (peer->fd >= 0) {
        epoll_ctl(server->epoll, EPOLL_CTL_DEL, peer->fd, NULL);
        close(peer->fd);
    }
    ruct_byte_queue_clear(&peer->in);
    ruct_byte_queue_clear(&peer->out);
    free(peer);
}

/* The next turn finds the socket at its end, and closes it in the usual way. */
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
    bool heeded = peer->adopted || peer->out.length <= BACKLOG_MAX;
    uint32_t events = (peer->out.length > 0 ? EPOLLOUT : 0) | (heeded ? EPOLLIN : 0);
    if (events != peer->events && watch(server, EPOLL_CTL_MOD, peer->fd, events, peer) != RUCT_OK) {
        ruct_peer_hang_up(peer);
    }
    peer->events = events;
}

void ruct_server_send(ruct_server *server, ruct_peer *peer, const ruct_frame *frame)
{
    ruct_frame next = {.kind = RUCT_FRAME_LINK_NEXT, .rank = peer->number};
    bool carried = peer->relay != NULL;
    peer = carried ? peer->relay : peer;
    if ((carried && ruct_frame_encode(&next, &peer->out) != RUCT_OK) ||
        ruct_frame_encode(frame, &peer->out) != RUCT_OK) {
        ruct_peer_hang_up(peer);
    }
    flush(server, peer);
}

void ruct_server_broadcast(ruct_server *server, const ruct_frame *frame)
{
    for (ruct_peer *peer = TAILQ_FIRST(&server->admitted); peer != NULL;
         peer = TAILQ_NEXT(peer, link)) {
        if (peer->subscribed || !TAILQ_EMPTY(&peer->carried)) {
            ruct_server_send(server, peer, frame);
        }
    }
}

static void dismiss(ruct_server *server, ruct_peer *peer, ruct_error why)
{
    if (why != RUCT_OK) {
        ruct_frame fault = ruct_frame_from_fault(why);
        ruct_server_send(server, peer, &fault);
    }
    if (peer->admitted) {
        server->handler.closed(server->handler.context, peer, why);
        ruct_carried_close_all(server, peer);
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

static ruct_error admit(ruct_server *server, ruct_peer *peer, const ruct_frame *frame)
{
    if (frame->kind != RUCT_FRAME_HELLO || !is_token(server, frame)) {
        return ruct_fail(RUCT_ERR_TOKEN, "the tracker refused this process's token: " RUCT_ENV_TOKEN
                                         " is not that of the job");
    }
    TAILQ_REMOVE(&server->strangers, peer, link);
    server->stranger_count--;
    TAILQ_INSERT_TAIL(&server->admitted, peer, link);
    peer->admitted = true;
    peer->pid = frame->number;
    return RUCT_OK;
}

static ruct_error handle_frame(ruct_server *server, ruct_peer *peer, const ruct_frame *frame)
{
    if (!peer->admitted) {
        return admit(server, peer, frame);
    }
    if (!peer->adopted && ruct_carried_claims(peer, frame)) {
        return ruct_carried_handle(server, peer, frame);
    }
    return server->handler.frame(server->handler.context, peer, frame);
}

/* RUCT_PENDING once every whole frame has been handled; RUCT_OK if the peer was released. */
static ruct_error handle_frames(ruct_server *server, ruct_peer *peer)
{
    while (peer->fd >= 0) {
        ruct_frame frame;
        RUCT_TRY(ruct_frame_decode(&peer->in, peer->admitted ? RUCT_FRAME_PAYLOAD_MAX : HELLO_MAX,
                                   &frame));
        RUCT_TRY(handle_frame(server, peer, &frame));
    }
    return RUCT_OK;
}

/* One read a turn, so that no peer starves the others. Gives false if the peer is gone. */
static bool receive(ruct_server *server, ruct_peer *peer)
{
    char bytes[16384];
    ssize_t got = recv(peer->fd, bytes, peer->admitted ? sizeof bytes : HELLO_MAX, 0);
    if (got < 0 && (errno == EAGAIN || errno == EINTR)) {
        return true;
    }
    ruct_error error = RUCT_OK;
    if (got > 0) {
        error = ruct_byte_queue_append(&peer->in, bytes, (size_t)got);
        error = error == RUCT_OK ? handle_frames(server, peer) : error;
    }
    if (error != RUCT_PENDING) {
        dismiss(server, peer, error);
    }
    return error == RUCT_PENDING;
}

/* Its token may be waiting unread, if it is the tracker that was slow or stopped. */
static void settle_oldest_stranger(ruct_server *server)
{
    ruct_peer *peer = TAILQ_FIRST(&server->strangers);
    if (receive(server, peer) && !peer->admitted) {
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
    TAILQ_INIT(&made->carried);
    *peer = made;
    return RUCT_OK;
}

static ruct_error add_stranger(ruct_server *server, int fd, bool by_network, int64_t now)
{
    ruct_peer *peer;
    RUCT_TRY(make_peer(server, fd, &peer));
    peer->deadline = now + RUCT_SERVER_STRANGER_SECONDS * RUCT_SECOND;
    TAILQ_INSERT_TAIL(&server->strangers, peer, link);
    server->stranger_count++;
    if (by_network) {
        ruct_frame greeting = ruct_network_greeting(server->token);
        ruct_server_send(server, peer, &greeting);
    }
    return RUCT_OK;
}

/* One a turn: accept fails for want of a descriptor even when nobody is waiting. */
static ruct_error accept_peer(ruct_server *server, int listener, int64_t now)
{
    int fd;
    ruct_error error = ruct_socket_accept(listener, &fd);
    if (error == RUCT_PENDING) {
        return RUCT_OK;
    }
    if (error != RUCT_OK && server->stranger_count == 0) {
        return ruct_fail(error, "the tracker %s", ruct_error_message());
    }
    if (error != RUCT_OK) {
        settle_oldest_stranger(server);
        return RUCT_OK;
    }
    if (listener == server->listener && !ruct_socket_peer_is_same_user(fd)) {
        close(fd);
        return RUCT_OK;
    }
    if (server->stranger_count == server->stranger_limit) {
        settle_oldest_stranger(server);
    }
    return add_stranger(server, fd, listener != server->listener, now);
}

ruct_error ruct_server_serve(ruct_server *server, int64_t now)
{
    struct epoll_event events[BATCH];
    int count = epoll_wait(server->epoll, events, BATCH, 0);
    const int *knocked = NULL;
    for (int i = 0; i < count; i++) {
        ruct_peer *peer = events[i].data.ptr;
        if (events[i].data.ptr == &server->listener || events[i].data.ptr == &server->port) {
            /* The port yields, so that a flood of strangers cannot keep this host's ranks out. */
            knocked = knocked == &server->listener ? knocked : events[i].data.ptr;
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
        settle_oldest_stranger(server);
    }
    return knocked != NULL ? accept_peer(server, *knocked, now) : RUCT_OK;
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
    RUCT_TRY(ruct_network_listen(port, &server->port, server->network_address));
    return watch(server, EPOLL_CTL_ADD, server->port, EPOLLIN, &server->port);
}

ruct_error ruct_server_adopt(ruct_server *server, int fd, ruct_peer **peer)
{
    RUCT_TRY(make_peer(server, fd, peer));
    fcntl(fd, F_SETFL, O_NONBLOCK);
    (*peer)->admitted = (*peer)->adopted = true;
    TAILQ_INSERT_TAIL(&server->admitted, *peer, link);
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
                          .stranger_limit = expected_peers + RUCT_SERVER_SPARE_STRANGERS,
                          .epoll = -1,
                          .listener = -1,
                          .port = -1};
    TAILQ_INIT(&made->strangers);
    TAILQ_INIT(&made->admitted);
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
    free_peers(server, &server->strangers);
    free_peers(server, &server->admitted);
    if (server->listener >= 0) {
        close(server->listener);
    }
    if (server->port >= 0) {
        close(server->port);
    }
    if (server->epoll >= 0) {
        close(server->epoll);
    }
    free(server);
}
