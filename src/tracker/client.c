#include "tracker/client.h"

#include "base/clock.h"
#include "base/socket.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

static ruct_error tracker_is_gone(void)
{
    return ruct_fail(RUCT_ERR_TRACKER_UNREACHABLE,
                     "the tracker is unreachable: it has closed the connection");
}

static ruct_error send_queue(int fd, ruct_byte_queue *out)
{
    while (out->length > 0) {
        ssize_t sent = send(fd, ruct_byte_queue_front(out), out->length, MSG_NOSIGNAL);
        if (sent >= 0) {
            ruct_byte_queue_drop(out, (size_t)sent);
        } else if (errno != EINTR) {
            return ruct_fail_errno(RUCT_ERR_TRACKER_UNREACHABLE, "the tracker is unreachable");
        }
    }
    return RUCT_OK;
}

/* In one write, so that the tracker has them all even if it refuses the first. */
static ruct_error send_frames(int fd, const ruct_frame *frames, size_t count)
{
    ruct_byte_queue out = {0};
    ruct_error error = RUCT_OK;
    for (size_t i = 0; i < count && error == RUCT_OK; i++) {
        error = ruct_frame_encode(&frames[i], &out);
    }
    error = error == RUCT_OK ? send_queue(fd, &out) : error;
    ruct_byte_queue_clear(&out);
    return error;
}

ruct_error ruct_client_send(ruct_client *client, const ruct_frame *frame)
{
    return send_frames(client->fd, frame, 1);
}

static ruct_error connect_to(const char *address, const char *token, int *fd)
{
    if (address[0] != '@') {
        return ruct_network_connect(address, token, fd);
    }
    if (ruct_socket_connect(address + 1, fd) != RUCT_OK) {
        return ruct_fail(RUCT_ERR_TRACKER_UNREACHABLE, "the tracker is unreachable: %s",
                         ruct_error_message());
    }
    /* Any user can bind the socket name of a tracker that has exited. */
    if (!ruct_socket_peer_is_same_user(*fd)) {
        return ruct_fail(RUCT_ERR_TRACKER_UNREACHABLE,
                         "the tracker is unreachable: %.64s belongs to another user", address);
    }
    return RUCT_OK;
}

ruct_error ruct_client_open(const char *address, const char *token, const ruct_frame *first,
                            ruct_client *client)
{
    const ruct_frame frames[] = {
        {RUCT_FRAME_HELLO, 0, getpid(), token, strnlen(token, RUCT_TOKEN_LENGTH + 1)},
        first != NULL ? *first : (ruct_frame){0}};
    *client = (ruct_client){.fd = -1};
    ruct_error error = RUCT_PENDING;
    /* The tracker drops a connection that is slow to send its token, so a process that was delayed
     * between connecting and sending tries again. */
    for (int attempt = 0; attempt < 3 && error != RUCT_OK; attempt++) {
        error = connect_to(address, token, &client->fd);
        bool connected = error == RUCT_OK;
        error = connected ? send_frames(client->fd, frames, first != NULL ? 2 : 1) : error;
        if (error != RUCT_OK) {
            ruct_client_close(client);
        }
        if (!connected) {
            break;
        }
    }
    return error;
}

void ruct_client_close(ruct_client *client)
{
    if (client->fd >= 0) {
        close(client->fd);
    }
    client->fd = -1;
    ruct_byte_queue_clear(&client->in);
}

static ruct_error read_more(ruct_client *client, int64_t deadline)
{
    char bytes[4096];
    size_t wanted = RUCT_MIN(sizeof bytes, ruct_frame_missing(&client->in));
    for (;;) {
        ssize_t got = recv(client->fd, bytes, wanted, MSG_DONTWAIT);
        if (got > 0) {
            return ruct_byte_queue_append(&client->in, bytes, (size_t)got);
        }
        if (got == 0 || (errno != EAGAIN && errno != EINTR)) {
            return tracker_is_gone();
        }
        if (deadline == 0 || ruct_clock_now() >= deadline) {
            return RUCT_PENDING;
        }
        poll(&(struct pollfd){.fd = client->fd, .events = POLLIN}, 1, ruct_clock_timeout(deadline));
    }
}

ruct_error ruct_client_receive(ruct_client *client, int64_t deadline, ruct_frame *frame)
{
    ruct_error error;
    while ((error = ruct_frame_decode(&client->in, RUCT_FRAME_PAYLOAD_MAX, frame)) ==
           RUCT_PENDING) {
        RUCT_TRY(read_more(client, deadline));
    }
    return error == RUCT_OK && frame->kind == RUCT_FRAME_FAULT ? ruct_frame_to_fault(frame) : error;
}
