#include "msg/bulk.h"

#include "bootstrap/deaths.h"
#include "msg/receive.h"
#include "msg/send.h"
#include "ucx_transport/sizes.h"
#include "ucx_transport/transport.h"

#include <stdlib.h>

typedef struct bulk {
    ruct_ucx_operation operation;
    ruct_transfer *transfer;
    LIST_ENTRY(bulk) link;
} bulk;

static LIST_HEAD(, bulk) pending;

static bool ucx_can_take(const ruct_transfer *transfer)
{
    const ruct_data *data = &transfer->data;
    return data->layout == NULL && !ruct_deaths.survivable &&
           (data->memory == NULL ? ruct_ucx_is_started() : ruct_ucx_takes_device_memory());
}

bool ruct_bulk_suits_send(const ruct_transfer *send)
{
    size_t size = send->data.bytes;
    if (RUCT_LIKELY(send->data.memory == NULL)) {
        return size > ruct_msg.eager_max && send->peer->ucx != NULL &&
               size >= ruct_ucx_bulk_size() && ucx_can_take(send);
    }
    /* A short send of the program's must not wait for its receive. */
    bool may_wait = send->send.synchronous || (send->envelope.tag & RUCT_TAG_COLLECTIVE);
    return size > (may_wait ? 0 : ruct_msg.eager_max) && send->peer->link != &ruct_link_self &&
           ucx_can_take(send);
}

bool ruct_bulk_suits_receive(const ruct_transfer *receive)
{
    return receive->length > 0 && ucx_can_take(receive);
}

uint64_t ruct_bulk_next_tag(void)
{
    static uint64_t latest;
    return ++latest;
}

static ruct_transfer *conclude(ruct_ucx_operation *operation, ruct_error error)
{
    bulk *ended = RUCT_CONTAINER(operation, bulk, operation);
    ruct_transfer *transfer = ended->transfer;
    LIST_REMOVE(ended, link);
    free(ended);
    ruct_msg.long_transfers--;
    if (error != RUCT_OK) {
        transfer->copy_error = error;
        ruct_transfer_keep_cause(transfer);
    }
    return transfer;
}

static void on_sent(ruct_ucx_operation *operation, ruct_error error)
{
    ruct_transfer *send = conclude(operation, error);
    send->send.in_flight--;
    ruct_send_settle(send);
}

static void on_received(ruct_ucx_operation *operation, ruct_error error)
{
    ruct_receive_end(conclude(operation, error));
}

static ruct_ucx_operation *begin(ruct_transfer *transfer, ruct_ucx_callback *on_end)
{
    bulk *made = ruct_msg_allocate(sizeof *made, "a long message");
    *made = (bulk){.operation.on_end = on_end, .transfer = transfer};
    LIST_INSERT_HEAD(&pending, made, link);
    ruct_msg.long_transfers++;
    return &made->operation;
}

static ruct_ucx_buffer buffer_of(const ruct_transfer *transfer)
{
    return (ruct_ucx_buffer){transfer->data.base, transfer->length, transfer->data.memory == NULL};
}

void ruct_bulk_send(ruct_transfer *send)
{
    ruct_ucx_operation *operation = begin(send, on_sent);
    send->moved = send->length;
    send->send.in_flight++;
    ruct_error error =
        ruct_ucx_send_bulk(send->peer->rank, send->send.bulk_tag, buffer_of(send), operation);
    if (error != RUCT_PENDING) {
        on_sent(operation, error);
    }
}

void ruct_bulk_receive(ruct_transfer *receive, uint64_t tag)
{
    ruct_ucx_operation *operation = begin(receive, on_received);
    receive->state = RUCT_TRANSFER_IN_BULK;
    ruct_msg.needs_review |= receive->peer->failure != NULL;
    ruct_error error = ruct_ucx_receive_bulk(tag, buffer_of(receive), operation);
    if (error != RUCT_PENDING) {
        on_received(operation, error);
    }
}

void ruct_bulk_fail_receives(const ruct_peer *peer)
{
    for (bulk *each = LIST_FIRST(&pending), *next; each != NULL; each = next) {
        next = LIST_NEXT(each, link);
        if (each->transfer->peer == peer && each->transfer->state == RUCT_TRANSFER_IN_BULK) {
            ruct_ucx_cancel_receive(&each->operation);
        }
    }
}
