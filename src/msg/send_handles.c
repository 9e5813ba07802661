#include "msg/send_handles.h"

#include <stdlib.h>

#define NONE UINT32_MAX

typedef struct {
    ruct_transfer *send; /* NULL while it is free. */
    uint32_t next_free;
} slot;

static struct {
    slot *slots;
    uint32_t used;
    uint32_t capacity;
    uint32_t first_free;
    uint32_t ticket;
} table = {.first_free = NONE};

static uint32_t take_slot(void)
{
    if (table.first_free != NONE) {
        uint32_t index = table.first_free;
        table.first_free = table.slots[index].next_free;
        return index;
    }
    if (table.used == table.capacity) {
        table.capacity = 2 * table.capacity + 64;
        slot *slots = realloc(table.slots, table.capacity * sizeof *slots);
        ruct_msg_require(slots != NULL ? RUCT_OK : ruct_fail_no_memory("pending sends"));
        table.slots = slots;
    }
    return table.used++;
}

void ruct_send_handle_open(ruct_transfer *send)
{
    uint32_t index = take_slot();
    table.slots[index].send = send;
    table.ticket = table.ticket % UINT32_MAX + 1;
    send->send.handle = (uint64_t)table.ticket << 32 | index;
    ruct_msg.long_transfers++;
    if (ruct_send_handle_has_claim_word(send->peer, send->send.handle)) {
        atomic_store_explicit(&ruct_channels.pool->claims[index], table.ticket,
                              memory_order_relaxed);
    }
}

void ruct_send_handle_close(ruct_transfer *send)
{
    if (send->send.handle != 0) {
        uint32_t index = (uint32_t)send->send.handle;
        table.slots[index] = (slot){.next_free = table.first_free};
        table.first_free = index;
        send->send.handle = 0;
        ruct_msg.long_transfers--;
    }
}

void ruct_send_handle_move(ruct_transfer *send)
{
    if (send->send.handle != 0) {
        table.slots[(uint32_t)send->send.handle].send = send;
    }
}

ruct_transfer *ruct_send_handle_find(const ruct_peer *peer, ruct_send_handle handle)
{
    ruct_transfer *send = (uint32_t)handle < table.used ? table.slots[(uint32_t)handle].send : NULL;
    return send != NULL && send->send.handle == handle && send->peer == peer ? send : NULL;
}

void ruct_send_handles_visit(void (*visit)(ruct_transfer *send))
{
    for (uint32_t i = 0; i < table.used; i++) {
        if (table.slots[i].send != NULL) {
            visit(table.slots[i].send);
        }
    }
}

void ruct_send_handles_clear(void)
{
    free(table.slots);
    table.slots = NULL;
    table.used = table.capacity = 0;
    table.first_free = NONE;
}

bool ruct_send_handle_withdraw(const ruct_transfer *send)
{
    ruct_send_handle handle = send->send.handle;
    return ruct_send_handle_has_claim_word(send->peer, handle) &&
           ruct_pool_claim(ruct_channels.pool, (uint32_t)handle, (uint32_t)(handle >> 32));
}

bool ruct_send_handle_stands(ruct_peer *peer, ruct_send_handle handle, bool claim)
{
    if (!ruct_send_handle_has_claim_word(peer, handle)) {
        return true;
    }
    if (peer->channel->pool == NULL) {
        ruct_msg_require(ruct_channel_map_pool(peer->channel));
    }
    ruct_pool *pool = peer->channel->pool;
    uint32_t index = (uint32_t)handle;
    uint32_t ticket = (uint32_t)(handle >> 32);
    return claim ? ruct_pool_claim(pool, index, ticket)
                 : atomic_load_explicit(&pool->claims[index], memory_order_relaxed) == ticket;
}
