#include "msg/payload.h"

#include "bootstrap/bootstrap.h"
#include "bootstrap/deaths.h"
#include "msg/device.h"

#include <stdio.h>
#include <stdlib.h>

void ruct_transfer_keep_cause(ruct_transfer *transfer)
{
    static char latest_cause[RUCT_ERROR_MESSAGE_MAX];
    snprintf(latest_cause, sizeof latest_cause, "%s", ruct_error_message());
    transfer->cause = latest_cause;
}

ruct_device_transfer *ruct_transfer_open_device(void)
{
    ruct_device_transfer *device = ruct_msg_allocate(sizeof *device, "a message of device data");
    *device = (ruct_device_transfer){.packs = TAILQ_HEAD_INITIALIZER(device->packs)};
    return device;
}

void ruct_transfer_read(ruct_transfer *send, size_t size, char *to)
{
    if (RUCT_LIKELY(ruct_data_is_plain(&send->data))) {
        ruct_copy(to, ruct_transfer_cursor(send), size);
    } else if (size > 0) {
        ruct_msg_require(
            send->device != NULL
                ? ruct_bounce_buffer_read(&send->device->bounce, &send->data, send->moved, size, to)
                : ruct_data_pack(&send->data, send->moved, size, to));
    }
}

/* The messages that are pulled from one peer at once count together. */
static bool outgrows_cache(const ruct_transfer *receive)
{
    size_t together = receive->state == RUCT_TRANSFER_PULLING ? receive->peer->pulled_peak : 0;
    return ruct_arena_outgrows_cache(together);
}

void ruct_transfer_write(ruct_transfer *receive, const char *from, size_t size)
{
    size_t room = receive->data.bytes - RUCT_MIN(receive->moved, receive->data.bytes);
    size_t kept = RUCT_MIN(size, room);
    if (RUCT_UNLIKELY(!ruct_data_is_plain(&receive->data))) {
        if (kept > 0 && receive->copy_error == RUCT_OK) {
            receive->copy_error =
                receive->device != NULL
                    ? ruct_bounce_buffer_write(&receive->device->bounce, &receive->data,
                                               receive->moved, kept, from)
                    : ruct_data_unpack(&receive->data, receive->moved, kept, from);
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

ruct_error ruct_transfer_close_device(ruct_transfer *transfer, ruct_error error)
{
    ruct_bounce_buffer *bounce = transfer->device->bounce;
    ruct_gpu_mark_drop(&transfer->device->kernels);
    ruct_device_drop_packs(transfer);
    ruct_device_finish_unpacks(transfer);
    free(transfer->device);
    transfer->device = NULL;
    if (bounce == NULL) {
        return error;
    }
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
    if (transfer->error == RUCT_ERR_PEER_LOST || transfer->error == RUCT_ERR_REVOKED) {
        return ruct_deaths_blame(transfer->abandoned_for);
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
