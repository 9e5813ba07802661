#include "launcher/remote/link.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

void ruct_link_close(ruct_link *link)
{
    if (link->fd >= 0) {
        close(link->fd);
    }
    link->fd = -1;
    ruct_byte_queue_clear(&link->in);
    ruct_byte_queue_clear(&link->out);
    ruct_byte_queue_clear(&link->message);
}

static void hang_up(ruct_link *link)
{
    shutdown(link->fd, SHUT_RDWR);
    ruct_byte_queue_clear(&link->out);
}

void ruct_link_flush(ruct_link *link)
{
    if (link->out.length == 0) {
        return;
    }
    ssize_t sent = send(link->fd, ruct_byte_queue_front(&link->out), link->out.length,
                        MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent >= 0) {
        ruct_byte_queue_drop(&link->out, (size_t)sent);
    } else if (errno != EAGAIN && errno != EINTR) {
        hang_up(link);
    }
}

static ruct_error encode(ruct_frame frame, ruct_byte_queue *out)
{
    ruct_frame more = {.kind = RUCT_LINK_MORE, .length = RUCT_FRAME_PAYLOAD_MAX};
    while (frame.length > more.length) {
        more.payload = frame.payload;
        RUCT_TRY(ruct_frame_encode(&more, out));
        frame.payload += more.length;
        frame.length -= more.length;
    }
    return ruct_frame_encode(&frame, out);
}

void ruct_link_send(ruct_link *link, ruct_frame frame)
{
    if (link->fd >= 0 && encode(frame, &link->out) != RUCT_OK) {
        hang_up(link);
    }
    ruct_link_flush(link);
}

static ruct_error read_more(ruct_link *link)
{
    char bytes[65536];
    ssize_t got = recv(link->fd, bytes, sizeof bytes, MSG_DONTWAIT);
    if (got < 0 && (errno == EAGAIN || errno == EINTR)) {
        return RUCT_PENDING;
    }
    if (got == 0 || (got < 0 && errno == ECONNRESET)) {
        return ruct_fail(RUCT_ERR_PEER_LOST, "it has died, or was killed");
    }
    if (got < 0) {
        return ruct_fail_errno(RUCT_ERR_PEER_LOST, "the connection has failed");
    }
    link->missed_heartbeats = 0;
    return ruct_byte_queue_append(&link->in, bytes, (size_t)got);
}

static ruct_error next_frame(ruct_link *link, ruct_frame *frame)
{
    ruct_error error;
    while ((error = ruct_frame_decode(&link->in, RUCT_FRAME_PAYLOAD_MAX, frame)) == RUCT_PENDING) {
        RUCT_TRY(read_more(link));
    }
    return error;
}

ruct_error ruct_link_receive(ruct_link *link, ruct_frame *frame)
{
    if (link->delivered) {
        ruct_byte_queue_drop(&link->message, link->message.length);
        link->delivered = false;
    }
    do {
        RUCT_TRY(next_frame(link, frame));
        if (link->message.length + frame->length > RUCT_LINK_MESSAGE_MAX) {
            return ruct_fail(RUCT_ERR_MALFORMED_FRAME, "malformed frame: its message has no end");
        }
        RUCT_TRY(ruct_byte_queue_append(&link->message, frame->payload, frame->length));
    } while (frame->kind == RUCT_LINK_MORE);

    RUCT_TRY(ruct_byte_queue_append(&link->message, "", 1));
    frame->payload = ruct_byte_queue_front(&link->message);
    frame->length = link->message.length - 1;
    link->delivered = true;
    link->paused = frame->kind == RUCT_LINK_PAUSE;
    return RUCT_OK;
}

ruct_error ruct_link_heartbeat(ruct_link *link)
{
    if (link->out.length == 0) {
        ruct_link_send(link,
                       (ruct_frame){.kind = link->pausing ? RUCT_LINK_PAUSE : RUCT_LINK_HEARTBEAT});
    }
    if (!link->paused && ++link->missed_heartbeats > RUCT_LINK_MISSED_HEARTBEATS_MAX) {
        return ruct_fail(RUCT_ERR_PEER_LOST,
                         "it has been silent for %d s, so its host is down or the network is cut",
                         RUCT_LINK_MISSED_HEARTBEATS_MAX);
    }
    return RUCT_OK;
}
