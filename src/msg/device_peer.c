/* Sharing pools: which peers can read this rank's, and where this rank sees theirs. */
#include "msg/device.h"

#include "base/clock.h"
#include "base/settings.h"
#include "bootstrap/bootstrap.h"

/* A bank's export is cut up, to fit the three wide fields of packets. `serial` counts them. */
typedef struct {
    uint64_t words[3];
} export_part;

#define EXPORT_PARTS (sizeof(ruct_gpu_export) / sizeof(export_part))
_Static_assert(sizeof(ruct_gpu_export) % sizeof(export_part) == 0, "a part would be cut short");

static bool may_share_with(const ruct_peer *peer)
{
    return peer->rank == ruct_job.rank ||
           (ruct_settings.gpu_link == RUCT_GPU_LINK_AUTO &&
            ruct_job.host_of[peer->rank] == ruct_job.host_of[ruct_job.rank]);
}

static ruct_device_peer *state_of(ruct_peer *peer)
{
    if (peer->device == NULL) {
        peer->device = ruct_msg_allocate(sizeof *peer->device, "a peer");
        memset(peer->device, 0, sizeof *peer->device);
    }
    return peer->device;
}

bool ruct_device_offer_pool(ruct_peer *peer, ruct_gpu_context *context)
{
    if (!may_share_with(peer) || !ruct_gpu_pool_open(context)) {
        return false;
    }
    ruct_device_peer *state = state_of(peer);
    const ruct_gpu_export *exported = &ruct_gpu_pool->exported;
    if (state->offered != exported->serial) {
        state->offered = exported->serial;
        state->offered_at = ruct_clock_now();
        state->answer = RUCT_POOL_UNANSWERED;
        export_part parts[EXPORT_PARTS];
        memcpy(parts, exported, sizeof parts);
        for (uint32_t i = 0; i < EXPORT_PARTS; i++) {
            const uint64_t *words = parts[i].words;
            ruct_peer_answer(
                peer, RUCT_PACKET_POOL,
                (ruct_packet){.serial = i, .tag = words[0], .size = words[1], .handle = words[2]});
        }
    }
    return true;
}

static void answer_offer(ruct_peer *peer, bool mapped)
{
    ruct_peer_answer(peer, RUCT_PACKET_MAPPED,
                     (ruct_packet){.serial = peer->device->exported.serial, .size = mapped});
}

static char *import(const ruct_peer *peer, ruct_gpu_context *context)
{
    if (peer->rank == ruct_job.rank) {
        /* After a reset, a message to another rank may have opened a later pool than this one. */
        const ruct_gpu_bank *pool = ruct_gpu_pool;
        bool same = pool != NULL && pool->exported.serial == peer->device->exported.serial;
        return same && pool->context == context ? pool->base : NULL;
    }
    return ruct_gpu_slots_import(context, peer->rank, &peer->device->exported);
}

char *ruct_device_map_pool(ruct_peer *peer, ruct_gpu_context *context)
{
    ruct_device_peer *state = peer->device;
    char *base = state != NULL && state->exported.serial != 0 ? import(peer, context) : NULL;
    if (base != NULL && state->mapped_in != context) {
        if (state->mapped_in == NULL) {
            answer_offer(peer, true);
        }
        state->mapped_in = context;
    }
    return base;
}

/* True if this rank has reset or destroyed the context that mapped the pool. */
static bool has_lost_mapping(const ruct_peer *peer)
{
    const ruct_device_peer *state = peer->device;
    return peer->rank == ruct_job.rank
               ? ruct_gpu_pool == NULL || !ruct_gpu_slots_bank_is_alive(ruct_gpu_pool)
               : !ruct_gpu_slots_import_is_alive(state->mapped_in, peer->rank, &state->exported);
}

ruct_error ruct_device_view_buffer(ruct_peer *peer, ruct_gpu_buffer buffer, size_t size,
                                   ruct_data *view)
{
    const ruct_device_peer *state = peer->device;
    ruct_gpu_context *context = state->mapped_in;
    if (context == NULL || ruct_gpu_buffer_serial(buffer) != state->exported.serial) {
        return ruct_fail(RUCT_ERR_DEVICE,
                         "rank %d reset its GPU while the message lay there; reset it only when "
                         "all that was sent from it has been received",
                         peer->rank);
    }
    /* Another context on that device serves instead. The primary one can be brought back. */
    if (has_lost_mapping(peer)) {
        RUCT_TRY(ruct_gpu_context_find(NULL, context->device, &context));
    }
    char *base = ruct_device_map_pool(peer, context);
    if (base == NULL) {
        return ruct_fail(RUCT_ERR_DEVICE,
                         "it lies on the GPU of rank %d, which cannot be mapped since a reset",
                         peer->rank);
    }
    *view = ruct_data_of_bytes(base + ruct_gpu_buffer_offset(buffer), size);
    view->memory = &context->memory;
    return RUCT_OK;
}

/* The sender's eager messages wait for the answer, so it cannot be left until one is received. A
 * rank that says no for want of a context says yes at its first receive of device data. */
static void consider_offer(ruct_peer *peer)
{
    ruct_gpu_context *context = NULL;
    if (may_share_with(peer)) {
        context = peer->rank == ruct_job.rank && ruct_gpu_pool != NULL ? ruct_gpu_pool->context
                                                                       : ruct_gpu_context_guess();
    }
    if (context == NULL || ruct_device_map_pool(peer, context) == NULL) {
        answer_offer(peer, false);
    }
}

ruct_error ruct_device_take_pool_news(ruct_peer *peer, ruct_packet_kind kind,
                                      const ruct_packet *packet)
{
    ruct_device_peer *state = state_of(peer);
    if (kind == RUCT_PACKET_MAPPED) {
        if (packet->serial == state->offered) {
            state->answer = packet->size != 0 ? RUCT_POOL_MAPPED : RUCT_POOL_REFUSED;
        }
        return RUCT_OK;
    }
    if (packet->serial >= EXPORT_PARTS) {
        return ruct_peer_malformed(peer, "it describes a pool in too many parts");
    }
    export_part part = {{packet->tag, packet->size, packet->handle}};
    memcpy((char *)&state->incoming + packet->serial * sizeof part, &part, sizeof part);
    if (packet->serial == EXPORT_PARTS - 1) {
        /* To map the new pool closes the old one. */
        ruct_device_leave_pool(peer);
        state->exported = state->incoming;
        state->mapped_in = NULL;
        consider_offer(peer);
    }
    return RUCT_OK;
}
