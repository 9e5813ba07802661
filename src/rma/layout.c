#include "rma/layout.h"

#include <stdlib.h>
#include <string.h>

/* Many runs may share one list. A list that has dropped out of this cache is sent again. */
#define CACHED_LISTS 61

typedef struct {
    const ruct_run *list;
    size_t length;
    size_t index;
} sent_list;

static size_t size_for(size_t runs)
{
    return sizeof(ruct_layout) + runs * sizeof(ruct_run);
}

/* Frees the layout if it fails. */
static ruct_error resize(ruct_layout **layout, size_t runs)
{
    ruct_layout *grown = realloc(*layout, size_for(runs));
    if (grown == NULL) {
        free(*layout);
        return ruct_fail_no_memory("the layout of target_datatype");
    }
    *layout = grown;
    return RUCT_OK;
}

/* The array is its own queue, since types may nest too deep to recurse. */
ruct_error ruct_layout_encode(const ruct_type *type, ruct_layout **layout, size_t *bytes)
{
    sent_list cache[CACHED_LISTS] = {0};
    ruct_layout *made = NULL;
    size_t count = 1;
    size_t capacity = 4;
    RUCT_TRY(resize(&made, capacity));
    *made = (ruct_layout){type->size, type->extent, type->true_lb, type->true_extent};
    made->runs[0] = type->item;
    for (size_t i = 0; i < count; i++) {
        const ruct_run *list = made->runs[i].inner;
        size_t length = made->runs[i].inner_count;
        if (list == NULL) {
            continue;
        }
        sent_list *sent = &cache[(uintptr_t)list % CACHED_LISTS];
        if (sent->list != list || sent->length != length) {
            if (count + length > capacity) {
                capacity = RUCT_MAX(2 * capacity, count + length);
                RUCT_TRY(resize(&made, capacity));
            }
            memcpy(&made->runs[count], list, length * sizeof *list);
            *sent = (sent_list){list, length, count};
            count += length;
        }
        made->runs[i].inner = (const ruct_run *)sent->index;
    }
    *layout = made;
    *bytes = size_for(count);
    return RUCT_OK;
}

bool ruct_layout_decode(ruct_layout *layout, size_t bytes, ruct_type *type)
{
    if (bytes < size_for(1) || layout->size <= 0) {
        return false;
    }
    size_t count = (bytes - sizeof *layout) / sizeof(ruct_run);
    for (ruct_run *run = layout->runs; run < layout->runs + count; run++) {
        size_t index = (uintptr_t)run->inner;
        if (index != 0 && (index >= count || run->inner_count > count - index)) {
            return false;
        }
        run->inner = index != 0 ? &layout->runs[index] : NULL;
    }
    *type = (ruct_type){.size = layout->size,
                        .extent = layout->extent,
                        .true_lb = layout->true_lb,
                        .true_extent = layout->true_extent,
                        .made_of = RUCT_TYPE_MIXED,
                        .item = layout->runs[0]};
    return true;
}
