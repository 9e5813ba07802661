#include "core/bsend.h"

#include "bootstrap/bootstrap.h"
#include "progress/helper.h"
#include "progress/progress.h"

#include <stdlib.h>

typedef struct {
    ruct_transfer transfer;
    size_t size;
    char bytes[];
} copy;

static struct {
    bool attached;
    void *address;
    size_t size;
    size_t used;
    size_t copies;
} buffer;

ruct_error ruct_bsend_attach(void *address, size_t size)
{
    if (buffer.attached) {
        return ruct_fail(RUCT_ERR_BUFFER, "a buffer is attached already; call MPI_Buffer_detach");
    }
    buffer.attached = true;
    buffer.address = address;
    buffer.size = size;
    return RUCT_OK;
}

void ruct_bsend_detach(void **address, size_t *size)
{
    for (ruct_wait wait = ruct_wait_begin(RUCT_WAIT_FOR_MESSAGE); buffer.copies > 0;) {
        ruct_wait_turn(&wait);
    }
    *address = buffer.address;
    *size = buffer.size;
    buffer.attached = false;
    buffer.address = NULL;
    buffer.size = 0;
}

/* Earlier copies may lack only a poll to be gone. */
static ruct_error make_room(size_t size)
{
    for (bool moving = true; size > buffer.size - buffer.used;) {
        if (!buffer.attached) {
            return ruct_fail(RUCT_ERR_BUFFER, "no buffer is attached; call MPI_Buffer_attach");
        }
        if (!moving) {
            return ruct_fail(RUCT_ERR_BUFFER,
                             "the message has %zu bytes, but the attached buffer has %zu of %zu "
                             "free; attach a larger one, or MPI_BUFFER_AUTOMATIC",
                             size, buffer.size - buffer.used, buffer.size);
        }
        unsigned events = ruct_progress_events;
        ruct_progress_poll();
        moving = events != ruct_progress_events;
    }
    return RUCT_OK;
}

static void on_sent(ruct_transfer *transfer)
{
    /* The program hears of a survivable death from its next call that involves the rank. */
    if (ruct_msg_result(transfer) != RUCT_OK && transfer->error != RUCT_ERR_PEER_LOST) {
        ruct_error_record(0, "a buffered send failed: %s", ruct_error_message());
        ruct_bootstrap_abort(EXIT_FAILURE, ruct_error_message());
    }
    copy *sent = RUCT_CONTAINER(transfer, copy, transfer);
    buffer.used -= sent->size;
    buffer.copies--;
    ruct_progress_pending--;
    free(sent);
}

ruct_error ruct_bsend(const ruct_p2p_args *message, ruct_transfer *stand_in)
{
    size_t size = message->data.bytes;
    /* Without this, a program that only ever sends would pile up an unlimited buffer. */
    if (buffer.copies > 0) {
        ruct_progress_poll();
    }
    RUCT_TRY(make_room(size));
    copy *made = malloc(sizeof *made + size);
    if (made == NULL) {
        return ruct_fail(RUCT_ERR_NO_MEM, "out of memory for a copy of %zu bytes", size);
    }
    ruct_error error = ruct_data_read(&message->data, 0, size, made->bytes);
    if (error == RUCT_OK) {
        ruct_data data = ruct_data_of_bytes(made->bytes, size);
        ruct_p2p_start_send(&message->route, &data, false, &made->transfer);
        ruct_msg_stand_in_for(&made->transfer, stand_in);
        if (made->transfer.error == RUCT_PENDING) {
            made->transfer.on_end = on_sent;
            made->size = size;
            buffer.used += size;
            buffer.copies++;
            ruct_progress_pending++;
            ruct_helper_engage();
            return RUCT_OK;
        }
        error = ruct_msg_result(&made->transfer);
    }
    free(made);
    return error;
}
