#include "msg/payload.h"

#include "bootstrap/bootstrap.h"
#include "bootstrap/deaths.h"
#include "msg/bounce_buffer.h"

#include <stdio.h>

void ruct_transfer_keep_cause(ruct_transfer *transfer)
{
    static char latest_cause[RUCT_ERROR_MESSAGE_MAX];
    snprintf(latest_cause, sizeof latest_cause, "%s", ruct_error_message());
    transfer->cause = latest_cause;
}

void ruct_transfer_read(ruct_transfer *send, size_t size, char *to)
{
    if (RUCT_LIKELY(ruct_data_is_plain(&send->data))) {
        ruct_copy(to, ruct_transfer_cursor(send), size);
    } else if (size > 0) {
        ruct_msg_require(
            ruct_bounce_buffer_read(&send->bounce, &send->data, send->moved, size, to));
    }
}

/* Messages that are so long together would only push everything else out of the cache, and each
 * other too. */
static bool outgrows_cache(const ruct_transfer *receive)
{
    size_t together = receive->state == RUCT_TRANSFER_PULLING ? receive->peer->pulled_peak : 0;
    return together > RUCT_MIB && ruct_arena.header != NULL &&
           together >= ruct_arena.header->caches.share / 2;
}

void ruct_transfer_write(ruct_transfer *receive, const char *from, size_t size)
{
    size_t room = receive->data.bytes - RUCT_MIN(receive->moved, receive->data.bytes);
    size_t kept = RUCT_MIN(size, room);
    if (RUCT_UNLIKELY(!ruct_data_is_plain(&receive->data))) {
        if (kept > 0 && receive->copy_error == RUCT_OK) {
            receive->copy_error = ruct_bounce_buffer_write(&receive->bounce, &receive->data,
                                                           receive->moved, kept, from);
            if (receive->copy_error != RUCT_OK) {
                ruct_transfer_keep_cause(receive);
            }
        }
    } else if (RUCT_UNLIKELY(outgrows_cache(receive))) {
        ruct_copy_streaming(ruct_transfer_cursor(receive), from, kept);
        ruct_copy_fence();
    } else {
        ruct_copy(ruct_transfer_cursor(receive), from, kept);
    }
    receive->moved += size;
}

ruct_error ruct_transfer_close_bounce(ruct_transfer *transfer, ruct_error error)
{
    ruct_bounce_buffer *bounce = transfer->bounce;
    transfer->bounce = NULL;
    if (error != RUCT_OK && error != RUCT_ERR_TRUNCATE) {
        ruct_bounce_buffer_discard(bounce);
        return error;
    }
    ruct_error closed = ruct_bounce_buffer_close(bounce, &transfer->data);
    if (closed == RUCT_OK) {
        return error;
    }
    ruct_transfer_keep_cause(transfer);
    return closed;
}

RUCT_COLD static ruct_error word_failure(const ruct_transfer *transfer)
{
    ruct_tag tag = transfer->envelope.tag;
    /* A collective's tag would mean nothing to the user. */
    if (transfer->error == RUCT_ERR_TRUNCATE && (tag & RUCT_TAG_COLLECTIVE)) {
        return ruct_fail(RUCT_ERR_TRUNCATE, "rank %d sent %zu bytes to a buffer of %zu",
                         ruct_tag_source(tag), transfer->envelope.bytes, transfer->data.bytes);
    }
    if (transfer->error == RUCT_ERR_TRUNCATE) {
        return ruct_fail(RUCT_ERR_TRUNCATE, "rank %d sent %zu bytes with tag %d to a buffer of %zu",
                         ruct_tag_source(tag), transfer->envelope.bytes, ruct_tag_user(tag),
                         transfer->data.bytes);
    }
    if (transfer->error == RUCT_ERR_PEER_LOST) {
        return ruct_deaths_blame(transfer->dead);
    }
    if (transfer->error == RUCT_ERR_TRANSPORT) {
        ruct_deaths_await_news();
        RUCT_TRY(ruct_bootstrap_await_news());
    }
    return ruct_fail(transfer->error, "a message was not moved: %s", transfer->cause);
}

ruct_error ruct_msg_result(const ruct_transfer *transfer)
{
    return RUCT_LIKELY(transfer->error == RUCT_OK) ? RUCT_OK : word_failure(transfer);
}
