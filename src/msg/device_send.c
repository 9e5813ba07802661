/* The sender's half of msg/device.h. A send that waits for the device keeps its peer busy, so the
 * flush of that peer polls it. */
#include "base/clock.h"
#include "gpu/pack.h"
#include "msg/device.h"

#include <stdlib.h>

/* Long enough to hide the hand-over, at about 10 microseconds on NVLink. */
#define CHUNK_MAX (2 * RUCT_MIB)
#define CHUNK_MIN (4 * RUCT_KIB)

/* So many eager sends are packed while the first of them is waited for. */
#define PACKED_AHEAD 64

/* After these waits a message gives up the pool: for the kernels, if other messages are queued
 * behind it; for the answer to the offer of the pool; and for room that other ranks hold. */
#define LONGEST_BLOCKAGE (20 * RUCT_MILLISECOND)
#define LONGEST_OFFER (200 * RUCT_MILLISECOND)
#define LONGEST_STARVATION (200 * RUCT_MILLISECOND)

static size_t peers_with_chunks;

static void count_chunks(ruct_device_peer *peer, size_t bytes)
{
    peers_with_chunks += (size_t)(bytes > 0) - (size_t)(peer->chunk_bytes > 0);
    peer->chunk_bytes = bytes;
}

void ruct_device_take_back(ruct_peer *peer, ruct_gpu_buffer buffer)
{
    size_t size = ruct_gpu_pool_give_back(buffer, peer->rank);
    if (size > 0 && ruct_gpu_buffer_area(buffer) == RUCT_GPU_POOL_CHUNKS) {
        count_chunks(peer->device, peer->device->chunk_bytes - size);
    }
}

void ruct_device_reclaim(ruct_peer *peer)
{
    if (peer->device != NULL && peer->device->offered != 0) {
        ruct_gpu_pool_reclaim(peer->rank);
        count_chunks(peer->device, 0);
        peer->device->offered = 0;
    }
}

void ruct_device_begin_send(ruct_transfer *send, bool after_kernels)
{
    if (after_kernels) {
        ruct_gpu_mark_default_stream(send->data.memory, &send->device->kernels);
    }
    ruct_peer *peer = send->peer;
    uint32_t offered = peer->device != NULL ? peer->device->offered : 0;
    send->device->waiting_since = ruct_clock_now();
    send->device->pooled = send->data.bytes > 0 &&
                           ruct_device_offer_pool(peer, ruct_gpu_context_of(send->data.memory));
    if (send->device->pooled && peer->device->offered != offered) {
        count_chunks(peer->device, 0); /* They went with the pool before this one. */
    }
}

/* A failure ends the job, since the receiver cannot be told in mid-message. */
static bool start_pack(ruct_transfer *send, ruct_gpu_pool_area area, size_t size)
{
    ruct_device_transfer *device = send->device;
    ruct_gpu_buffer buffer = ruct_gpu_pool_take(area, size, send->peer->rank);
    if (buffer == 0) {
        return false;
    }
    ruct_device_copy *pack = ruct_msg_allocate(sizeof *pack, "a copy on the GPU");
    *pack = (ruct_device_copy){.transfer = send, .buffer = buffer, .size = size};
    ruct_msg_require(ruct_gpu_pack(&send->data, device->packed, size, ruct_gpu_buffer_bytes(buffer),
                                   &pack->done));
    TAILQ_INSERT_TAIL(&device->packs, pack, link);
    device->packed += size;
    ruct_progress_made();
    return true;
}

static bool has_ended(ruct_device_copy *pack)
{
    ruct_error error = ruct_gpu_mark_poll(&pack->done);
    ruct_msg_require(error == RUCT_PENDING ? RUCT_OK : error);
    return error == RUCT_OK;
}

/* Tells the receiver of a send's oldest pack, which has ended. */
static bool put_pack(ruct_device_copy *pack, ruct_packet_kind kind, ruct_packet packet)
{
    ruct_transfer *send = pack->transfer;
    if (!send->peer->link->put(send->peer, kind, &packet, NULL)) {
        return false;
    }
    send->moved += pack->size;
    TAILQ_REMOVE(&send->device->packs, pack, link);
    free(pack);
    ruct_progress_made();
    return true;
}

void ruct_device_drop_packs(ruct_transfer *send)
{
    for (ruct_device_copy *pack = TAILQ_FIRST(&send->device->packs), *next; pack != NULL;
         pack = next) {
        next = TAILQ_NEXT(pack, link);
        ruct_gpu_mark_block(&pack->done);
        ruct_device_take_back(send->peer, pack->buffer);
        free(pack);
    }
}

/* False once a reset has replaced the pool that the send began with. */
static bool has_pool(const ruct_transfer *send)
{
    return send->device->pooled && ruct_gpu_pool != NULL &&
           &ruct_gpu_pool->context->memory == send->data.memory;
}

static bool is_eager(const ruct_transfer *send)
{
    return send->data.bytes <= ruct_msg.eager_max && !send->send.synchronous;
}

/* Starts the packs of an eager send and of those behind it, as far as they are ready. */
static void pack_ahead(ruct_transfer *send)
{
    for (int i = 0; send != NULL && i < PACKED_AHEAD; i++, send = TAILQ_NEXT(send, queue)) {
        ruct_device_transfer *device = send->device;
        if (send->state == RUCT_TRANSFER_QUEUED && device != NULL && device->packed == 0 &&
            has_pool(send) && is_eager(send) &&
            (!ruct_gpu_mark_has_passed(&device->kernels) ||
             !start_pack(send, RUCT_GPU_POOL_WHOLE, send->data.bytes))) {
            return;
        }
    }
}

/* Envelopes keep their order, and the kernels may be waiting for a later message. */
static bool blocks_others(const ruct_transfer *send)
{
    if (ruct_clock_now() - send->device->waiting_since < LONGEST_BLOCKAGE) {
        return false;
    }
    for (ruct_transfer *later = TAILQ_NEXT(send, queue); later != NULL;
         later = TAILQ_NEXT(later, queue)) {
        if (later->device == NULL || ruct_gpu_mark_has_passed(&later->device->kernels)) {
            return true;
        }
    }
    return false;
}

bool ruct_device_choose_envelope(ruct_transfer *send, ruct_packet_kind *kind)
{
    ruct_device_transfer *device = send->device;
    const ruct_device_peer *peer = send->peer->device;
    bool pooled = has_pool(send) && peer->answer != RUCT_POOL_REFUSED;
    if (pooled && !is_eager(send)) {
        *kind = RUCT_PACKET_REQUEST;
        return true;
    }
    if (!pooled && *kind != RUCT_PACKET_EAGER) {
        return true;
    }
    if (!ruct_gpu_mark_has_passed(&device->kernels)) {
        *kind = send->send.synchronous ? RUCT_PACKET_REQUEST : RUCT_PACKET_REQUEST_HELD;
        return blocks_others(send);
    }
    if (!pooled) {
        return true;
    }
    /* A send that has ended does nothing more, so it is left in the pool only for a receiver that
     * is known to reach it. A collective's may wait for its receive. */
    if (peer->answer == RUCT_POOL_UNANSWERED && !(send->envelope.tag & RUCT_TAG_COLLECTIVE)) {
        return ruct_clock_now() - peer->offered_at >= LONGEST_OFFER;
    }
    if (peer->answer == RUCT_POOL_MAPPED) {
        pack_ahead(send);
    }
    ruct_device_copy *pack = TAILQ_FIRST(&device->packs);
    *kind = pack != NULL ? RUCT_PACKET_POOLED : RUCT_PACKET_REQUEST_HELD;
    return pack == NULL || has_ended(pack);
}

bool ruct_device_put_whole(ruct_transfer *send)
{
    send->length = send->data.bytes;
    ruct_device_copy *pack = TAILQ_FIRST(&send->device->packs);
    return put_pack(pack, RUCT_PACKET_POOLED,
                    (ruct_packet){send->envelope.tag, send->send.epoch, send->send.serial,
                                  send->data.bytes, pack->buffer});
}

void ruct_device_take_clear(ruct_transfer *send, ruct_packet_kind kind, const ruct_packet *packet)
{
    send->device->pooled = kind == RUCT_PACKET_CLEAR_POOLED && has_pool(send) &&
                           packet->serial == ruct_gpu_pool->exported.serial;
    send->device->waiting_since = 0;
}

/* A chunk is a share of what is free, so that there is some left for any number of receivers. */
static void pack_next_chunk(ruct_transfer *send)
{
    ruct_device_transfer *device = send->device;
    ruct_device_peer *peer = send->peer->device;
    if (peer->chunk_bytes >= RUCT_GPU_POOL_AREA_SIZE / (peers_with_chunks + 1)) {
        return;
    }
    size_t share = ruct_gpu_pool_free_bytes(RUCT_GPU_POOL_CHUNKS) / (peers_with_chunks + 3);
    for (size_t most = RUCT_MIN(share, CHUNK_MAX); most >= CHUNK_MIN; most /= 2) {
        size_t size = RUCT_MIN(send->length - device->packed, most / CHUNK_MIN * CHUNK_MIN);
        if (start_pack(send, RUCT_GPU_POOL_CHUNKS, size)) {
            count_chunks(peer, peer->chunk_bytes + size);
            device->waiting_since = 0;
            return;
        }
    }
    /* Other ranks hold it all, and they may be away for good. */
    if (peer->chunk_bytes == 0) {
        int64_t now = ruct_clock_now();
        device->waiting_since = device->waiting_since != 0 ? device->waiting_since : now;
        device->pooled = now - device->waiting_since < LONGEST_STARVATION;
    }
}

bool ruct_device_stream(ruct_transfer *send)
{
    ruct_device_transfer *device = send->device;
    if (!ruct_gpu_mark_has_passed(&device->kernels)) {
        return false;
    }
    if (has_pool(send) && device->packed < send->length) {
        pack_next_chunk(send);
    }
    for (ruct_device_copy *pack = TAILQ_FIRST(&device->packs), *next; pack != NULL; pack = next) {
        next = TAILQ_NEXT(pack, link);
        ruct_packet packet = {
            .tag = pack->buffer, .size = pack->size, .handle = send->send.cleared};
        if (!has_ended(pack) || !put_pack(pack, RUCT_PACKET_DATA_POOLED, packet)) {
            return false;
        }
    }
    return !has_pool(send) || send->moved == send->length;
}
