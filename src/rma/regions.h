/* The memory that is attached to a dynamic window. Finding an address takes O(log n). */
#pragma once

#include "datatype/data.h"

typedef struct {
    uintptr_t start;
    uintptr_t end;
    const ruct_memory *memory;
} ruct_region;

/* All zeros is an empty set. */
typedef struct {
    ruct_region *sorted; /* By `start`. */
    size_t count;
    size_t capacity;
    size_t on_device; /* Of `count`. */
} ruct_regions;

/* Regions may overlap. The standard forbids that, but programs get away with it elsewhere. */
RUCT_MUST_USE ruct_error ruct_regions_attach(ruct_regions *regions, const ruct_data *bytes);
RUCT_MUST_USE ruct_error ruct_regions_detach(ruct_regions *regions, const void *base);
void ruct_regions_clear(ruct_regions *regions);

/* True if every byte of a view is attached, and in one kind of memory, which the view is then
 * given. Its gaps need not be. The view is a whole one, and its bytes lie in [start, end). */
bool ruct_regions_cover(const ruct_regions *regions, uintptr_t start, uintptr_t end,
                        ruct_data *view);
