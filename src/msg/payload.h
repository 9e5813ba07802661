/* Moving a transfer's bytes to and from packets, and ending it. */
#pragma once

#include "msg/peer.h"
#include "progress/progress.h"

RUCT_NOINLINE struct ruct_device_transfer *ruct_transfer_open_device(void);

RUCT_INLINE void ruct_transfer_begin(ruct_transfer *transfer, const ruct_data *data)
{
    transfer->error = RUCT_PENDING;
    transfer->cancelled = false;
    transfer->on_end = NULL;
    transfer->state = RUCT_TRANSFER_POSTED;
    ruct_data_assign(&transfer->data, data);
    transfer->moved = 0;
    transfer->device = RUCT_UNLIKELY(data->memory != NULL) ? ruct_transfer_open_device() : NULL;
    transfer->copy_error = RUCT_OK;
}

static inline char *ruct_transfer_cursor(const ruct_transfer *transfer)
{
    return (char *)((uintptr_t)transfer->data.base + transfer->moved);
}

/* Copies a send's next bytes, and does not count them as moved. A failure ends the job, since the
 * receiver cannot be told in mid-message. */
void ruct_transfer_read(ruct_transfer *send, size_t size, char *to);

/* Takes a receive's next bytes, and keeps those that fit. */
void ruct_transfer_write(ruct_transfer *receive, const char *from, size_t size);

/* Keeps the cause of this thread's latest failure, since another may ask for the result. */
RUCT_COLD void ruct_transfer_keep_cause(ruct_transfer *transfer);

RUCT_COLD ruct_error ruct_transfer_close_device(ruct_transfer *transfer, ruct_error error);

/* The transfer must be in no queue. It may be gone afterwards. */
RUCT_INLINE void ruct_transfer_end(ruct_transfer *transfer, ruct_error error)
{
    transfer->error = RUCT_UNLIKELY(transfer->device != NULL)
                          ? ruct_transfer_close_device(transfer, error)
                          : error;
    ruct_progress_made();
    if (transfer->on_end != NULL) {
        transfer->on_end(transfer);
    }
}
