/* The receiver's half of msg/device.h, and the transfers that wait for the device alone. */
#include "gpu/pack.h"
#include "msg/device.h"
#include "msg/receive.h"
#include "msg/send.h"
#include "msg/unexpected.h"

#include <stdlib.h>

/* Receives that have matched, and stand-ins for sends, which wait for the program's kernels. */
static ruct_transfer_queue deferred = TAILQ_HEAD_INITIALIZER(deferred);
static ruct_device_copies unpacks = TAILQ_HEAD_INITIALIZER(unpacks);

static void begin_waiting(void)
{
    ruct_msg.long_transfers++;
    ruct_msg.needs_review = true;
}

bool ruct_device_may_receive(ruct_peer *peer, ruct_transfer *receive)
{
    if (peer->device != NULL && peer->device->mapped_in == NULL) {
        ruct_device_map_pool(peer, ruct_gpu_context_of(receive->data.memory));
    }
    return ruct_gpu_mark_has_passed(&receive->device->kernels);
}

void ruct_device_defer(ruct_transfer *receive, ruct_unexpected *message)
{
    receive->state = RUCT_TRANSFER_DEFERRED;
    receive->device->message = message;
    TAILQ_INSERT_TAIL(&deferred, receive, queue);
    begin_waiting();
}

static void stop_deferring(ruct_transfer *transfer)
{
    TAILQ_REMOVE(&deferred, transfer, queue);
    ruct_msg.long_transfers--;
}

void ruct_device_undefer(ruct_transfer *receive)
{
    stop_deferring(receive);
    ruct_msg_drop(receive->device->message);
}

void ruct_msg_end_after_kernels(ruct_transfer *stand_in, const ruct_data *data)
{
    ruct_transfer_begin(stand_in, data);
    ruct_gpu_mark_default_stream(data->memory, &stand_in->device->kernels);
    stand_in->state = RUCT_TRANSFER_SENT;
    stand_in->send.handle = 0;
    stand_in->send.in_flight = 1;
    stand_in->send.synchronous = stand_in->send.cancel_wanted = false;
    TAILQ_INSERT_TAIL(&deferred, stand_in, queue);
    begin_waiting();
}

bool ruct_msg_awaits_kernels(const ruct_transfer *transfer)
{
    if (transfer->error != RUCT_PENDING || transfer->device == NULL ||
        transfer->device->kernels == NULL) {
        return false;
    }
    bool awaits_peer = transfer->state == RUCT_TRANSFER_POSTED ||
                       (transfer->state == RUCT_TRANSFER_SENT && transfer->send.handle != 0);
    return !awaits_peer;
}

static void resume(ruct_transfer *transfer)
{
    stop_deferring(transfer);
    if (transfer->state == RUCT_TRANSFER_DEFERRED) {
        ruct_unexpected_deliver(transfer->device->message, transfer);
    } else {
        transfer->send.in_flight--;
        ruct_send_settle(transfer);
    }
}

/* The peer's pool, if the receive's own context can unpack from it. */
static const char *pool_for(const ruct_transfer *receive)
{
    if (receive->device == NULL) {
        return NULL;
    }
    ruct_gpu_context *context = ruct_gpu_context_of(receive->data.memory);
    const char *pool = ruct_device_map_pool(receive->peer, context);
    return pool != NULL && ruct_gpu_pack_prepare(context) ? pool : NULL;
}

uint32_t ruct_device_pool_to_ask_for(ruct_transfer *receive)
{
    return pool_for(receive) != NULL ? receive->peer->device->exported.serial : 0;
}

ruct_error ruct_device_check_buffer(const ruct_peer *peer, ruct_gpu_buffer buffer, size_t size)
{
    size_t offset = ruct_gpu_buffer_offset(buffer);
    return peer->device != NULL && offset < RUCT_GPU_POOL_SIZE && size > 0 &&
                   size <= RUCT_GPU_POOL_SIZE - offset
               ? RUCT_OK
               : ruct_peer_malformed(peer, "it names bytes outside its pool on the GPU");
}

static void free_buffer(ruct_peer *peer, ruct_gpu_buffer buffer)
{
    ruct_peer_answer(peer, RUCT_PACKET_FREED, (ruct_packet){.tag = buffer});
}

static void note_result(ruct_transfer *receive, ruct_error error)
{
    if (error != RUCT_OK && receive->copy_error == RUCT_OK) {
        receive->copy_error = error;
        ruct_transfer_keep_cause(receive);
    }
}

/* Gives RUCT_PENDING if it has queued a copy, which then frees the buffer. */
static ruct_error copy_from(ruct_transfer *receive, ruct_gpu_buffer buffer, size_t size)
{
    ruct_peer *peer = receive->peer;
    const char *pool = pool_for(receive);
    if (pool == NULL || ruct_gpu_buffer_serial(buffer) != peer->device->exported.serial) {
        ruct_data view;
        RUCT_TRY(ruct_device_view_buffer(peer, buffer, size, &view));
        return ruct_data_copy(&receive->data, receive->moved, &view, 0, size);
    }
    ruct_gpu_mark *done;
    RUCT_TRY(ruct_gpu_unpack(&receive->data, receive->moved, size,
                             pool + ruct_gpu_buffer_offset(buffer), &done));
    ruct_device_copy *unpack = ruct_msg_allocate(sizeof *unpack, "a copy on the GPU");
    *unpack = (ruct_device_copy){.transfer = receive, .done = done, .buffer = buffer, .size = size};
    TAILQ_INSERT_TAIL(&unpacks, unpack, link);
    receive->device->unpacks++;
    begin_waiting();
    return RUCT_PENDING;
}

void ruct_device_take_buffer(ruct_transfer *receive, ruct_gpu_buffer buffer, size_t size)
{
    size_t room = receive->data.bytes - RUCT_MIN(receive->moved, receive->data.bytes);
    ruct_error error = room > 0 && receive->copy_error == RUCT_OK
                           ? copy_from(receive, buffer, RUCT_MIN(size, room))
                           : RUCT_OK;
    if (error != RUCT_PENDING) {
        note_result(receive, error);
        free_buffer(receive->peer, buffer);
    }
    receive->moved += size;
}

void ruct_device_end_receive(ruct_transfer *receive)
{
    receive->state = RUCT_TRANSFER_UNPACKING;
    if (receive->device == NULL || receive->device->unpacks == 0) {
        ruct_receive_end(receive);
    }
}

static void conclude(ruct_device_copy *unpack)
{
    free_buffer(unpack->transfer->peer, unpack->buffer);
    unpack->transfer->device->unpacks--;
    ruct_msg.long_transfers--;
    TAILQ_REMOVE(&unpacks, unpack, link);
    free(unpack);
}

void ruct_device_finish_unpacks(const ruct_transfer *receive)
{
    for (ruct_device_copy *unpack = TAILQ_FIRST(&unpacks), *next; receive->device->unpacks > 0;
         unpack = next) {
        next = TAILQ_NEXT(unpack, link);
        if (unpack->transfer == receive) {
            ruct_gpu_mark_block(&unpack->done);
            conclude(unpack);
        }
    }
}

void ruct_device_leave_pool(ruct_peer *peer)
{
    if (peer->device->mapped_in == NULL) {
        return;
    }
    ruct_unexpected_save_all_from_pool(peer);
    for (ruct_transfer *transfer = TAILQ_FIRST(&deferred); transfer != NULL;
         transfer = TAILQ_NEXT(transfer, queue)) {
        if (transfer->state == RUCT_TRANSFER_DEFERRED) {
            ruct_unexpected_save_from_pool(transfer->device->message, peer);
        }
    }
    for (ruct_device_copy *unpack = TAILQ_FIRST(&unpacks); unpack != NULL;
         unpack = TAILQ_NEXT(unpack, link)) {
        if (unpack->transfer->peer == peer) {
            ruct_gpu_mark_block(&unpack->done);
        }
    }
}

bool ruct_device_poll(void)
{
    for (ruct_transfer *transfer = TAILQ_FIRST(&deferred), *next; transfer != NULL;
         transfer = next) {
        next = TAILQ_NEXT(transfer, queue);
        if (ruct_gpu_mark_has_passed(&transfer->device->kernels)) {
            resume(transfer);
        }
    }
    for (ruct_device_copy *unpack; (unpack = TAILQ_FIRST(&unpacks)) != NULL;) {
        ruct_transfer *receive = unpack->transfer;
        ruct_error error = ruct_gpu_mark_poll(&unpack->done);
        if (error == RUCT_PENDING) {
            break;
        }
        note_result(receive, error);
        conclude(unpack);
        if (receive->state == RUCT_TRANSFER_UNPACKING) {
            ruct_device_end_receive(receive);
        }
    }
    return !TAILQ_EMPTY(&deferred) || !TAILQ_EMPTY(&unpacks);
}
