#include "rma/regions.h"

#include <stdlib.h>

/* Of the runs of a layout that lies in several regions. */
#define DEPTH_MAX 256

/* How many regions start at or before an address. */
static size_t count_up_to(const ruct_regions *regions, uintptr_t address)
{
    size_t low = 0;
    for (size_t high = regions->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (regions->sorted[middle].start <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

ruct_error ruct_regions_attach(ruct_regions *regions, const ruct_data *bytes)
{
    if (regions->count == regions->capacity) {
        size_t capacity = RUCT_MAX(2 * regions->capacity, (size_t)8);
        ruct_region *grown = realloc(regions->sorted, capacity * sizeof *grown);
        if (grown == NULL) {
            return ruct_fail(RUCT_ERR_RMA_ATTACH, "out of memory for another attached region");
        }
        regions->sorted = grown;
        regions->capacity = capacity;
    }
    uintptr_t start = (uintptr_t)bytes->base;
    size_t at = count_up_to(regions, start);
    ruct_region *place = &regions->sorted[at];
    memmove(place + 1, place, (regions->count++ - at) * sizeof *place);
    *place = (ruct_region){start, start + bytes->bytes, bytes->memory};
    regions->on_device += bytes->memory != NULL;
    return RUCT_OK;
}

ruct_error ruct_regions_detach(ruct_regions *regions, const void *base)
{
    size_t after = count_up_to(regions, (uintptr_t)base);
    if (after == 0 || regions->sorted[after - 1].start != (uintptr_t)base) {
        return ruct_fail(RUCT_ERR_BASE, "no memory is attached at %p", base);
    }
    ruct_region *place = &regions->sorted[after - 1];
    regions->on_device -= place->memory != NULL;
    memmove(place, place + 1, (regions->count-- - after) * sizeof *place);
    return RUCT_OK;
}

void ruct_regions_clear(ruct_regions *regions)
{
    free(regions->sorted);
    *regions = (ruct_regions){0};
}

static const ruct_region *find(const ruct_regions *regions, uintptr_t address)
{
    for (size_t i = count_up_to(regions, address); i > 0; i--) {
        if (address < regions->sorted[i - 1].end) {
            return &regions->sorted[i - 1];
        }
    }
    return NULL;
}

static bool covers_bytes(const ruct_regions *regions, const ruct_memory *memory, uintptr_t start,
                         uintptr_t end)
{
    while (start < end) {
        const ruct_region *region = find(regions, start);
        if (region == NULL || region->memory != memory) {
            return false;
        }
        start = region->end;
    }
    return true;
}

static bool covers_run(const ruct_regions *regions, const ruct_memory *memory, const ruct_run *run,
                       uintptr_t origin, int depth)
{
    bool covered = depth < DEPTH_MAX;
    uintptr_t at = origin + (uintptr_t)run->offset;
    for (int64_t i = 0; covered && i < run->count; i++, at += (uintptr_t)run->stride) {
        covered = run->inner != NULL || covers_bytes(regions, memory, at, at + (size_t)run->width);
        for (size_t k = 0; covered && run->inner != NULL && k < run->inner_count; k++) {
            covered = covers_run(regions, memory, &run->inner[k], at, depth + 1);
        }
    }
    return covered;
}

bool ruct_regions_cover(const ruct_regions *regions, uintptr_t start, uintptr_t end,
                        ruct_data *view)
{
    const ruct_region *first = start < end ? find(regions, start) : NULL;
    if (first == NULL) {
        return false;
    }
    view->memory = first->memory;
    if (covers_bytes(regions, first->memory, start, end)) {
        return true;
    }
    const ruct_type *type = view->layout;
    if (type == NULL) {
        return false;
    }
    ruct_run all = ruct_run_repeat(
        &type->item, (int64_t)ruct_divide_up(view->bytes, (size_t)type->size), type->extent);
    return covers_run(regions, first->memory, &all, (uintptr_t)view->base, 0);
}
