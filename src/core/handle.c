#include "core/handle.h"

#include <stdlib.h>

enum {
    GENERATIONS = 511,
    FIRST_SIZE = 64,
};

struct ruct_handle_table ruct_handles;

static struct {
    uint32_t first;
    uint32_t last;
    uint32_t count;
} free_slots;

static void enqueue(uint32_t index)
{
    if (free_slots.count++ == 0) {
        free_slots.first = index;
    } else {
        ruct_handles.slots[free_slots.last].next_free = index;
    }
    free_slots.last = index;
}

RUCT_COLD static ruct_error grow(void)
{
    if (ruct_handles.size == RUCT_HANDLE_SLOTS) {
        return ruct_fail(RUCT_ERR_NO_MEM,
                         "%u handles are live, which is the limit; are requests never completed?",
                         RUCT_HANDLE_SLOTS);
    }
    uint32_t size = ruct_handles.size == 0 ? FIRST_SIZE : 2 * ruct_handles.size;
    ruct_handle_slot *slots = realloc(ruct_handles.slots, size * sizeof *slots);
    if (slots == NULL) {
        return ruct_fail_no_memory("handles");
    }
    ruct_handles.slots = slots;
    for (uint32_t index = ruct_handles.size; index < size; index++) {
        slots[index] = (ruct_handle_slot){.handle = RUCT_HANDLE_SLOTS + index};
        enqueue(index);
    }
    ruct_handles.size = size;
    return RUCT_OK;
}

ruct_error ruct_handle_add(ruct_kind kind, void *object, ruct_handle *handle)
{
    if (RUCT_UNLIKELY(free_slots.count == 0)) {
        RUCT_TRY(grow());
    }
    ruct_handle_slot *slot = &ruct_handles.slots[free_slots.first];
    free_slots.first = slot->next_free;
    free_slots.count--;
    slot->object = object;
    slot->kind = kind;
    *handle = slot->handle;
    return RUCT_OK;
}

void ruct_handle_remove(ruct_handle handle)
{
    uint32_t index = handle % RUCT_HANDLE_SLOTS;
    ruct_handle_slot *slot = &ruct_handles.slots[index];
    slot->handle = (handle < GENERATIONS * RUCT_HANDLE_SLOTS ? handle : index) + RUCT_HANDLE_SLOTS;
    slot->kind = RUCT_KIND_FREE;
    enqueue(index);
}
