#include "gpu/pool.h"

#include "base/clock.h"
#include "gpu/pack.h"

#include <stdlib.h>

/* An allocation that fails is slow, so it is not tried for every message. */
#define RETRY_AFTER RUCT_SECOND

/* Only the first granule of a buffer has its entry filled in. */
typedef struct {
    uint32_t size;
    int holder;
} entry;

/* Buffers mostly come back in the order in which they were taken, so the search for room goes on
 * from the end of the latest. */
typedef struct {
    size_t granule;
    entry *entries;
    size_t next;
    size_t free_bytes;
} area_state;

const ruct_gpu_bank *ruct_gpu_pool;

static ruct_gpu_bank *bank;
static int64_t retry_at;
static area_state areas[RUCT_GPU_POOL_AREAS] = {
    [RUCT_GPU_POOL_WHOLE].granule = 256,
    [RUCT_GPU_POOL_CHUNKS].granule = 4 * RUCT_KIB,
};

static size_t granules_in(const area_state *area, size_t size)
{
    return ruct_divide_up(size, area->granule);
}

void ruct_gpu_pool_finalize(void)
{
    ruct_gpu_slots_give_back(bank);
    ruct_gpu_pool = bank = NULL;
    for (area_state *area = areas; area < areas + RUCT_GPU_POOL_AREAS; area++) {
        free(area->entries);
        area->entries = NULL;
    }
}

static bool allocate(ruct_gpu_context *context)
{
    for (area_state *area = areas; area < areas + RUCT_GPU_POOL_AREAS; area++) {
        area->entries = calloc(granules_in(area, RUCT_GPU_POOL_AREA_SIZE), sizeof(entry));
        area->next = 0;
        area->free_bytes = RUCT_GPU_POOL_AREA_SIZE;
        if (area->entries == NULL) {
            return false;
        }
    }
    return ruct_gpu_pack_prepare(context) && ruct_gpu_slots_take_device(context, &bank) == RUCT_OK;
}

bool ruct_gpu_pool_open(ruct_gpu_context *context)
{
    if (bank != NULL && !bank->context->replaced) {
        return bank->context == context;
    }
    ruct_gpu_pool_finalize();
    if (ruct_clock_now() >= retry_at && !allocate(context)) {
        retry_at = ruct_clock_now() + RETRY_AFTER;
    }
    ruct_gpu_pool = bank;
    return bank != NULL;
}

size_t ruct_gpu_pool_free_bytes(ruct_gpu_pool_area area)
{
    return areas[area].free_bytes;
}

/* The first of `count` free granules from `at` on, or SIZE_MAX. No buffer straddles `at`. */
static size_t find_room(const area_state *area, size_t at, size_t count)
{
    size_t end = granules_in(area, RUCT_GPU_POOL_AREA_SIZE);
    for (size_t first = at; first + count <= end;) {
        if (area->entries[at].size > 0) {
            first = at += granules_in(area, area->entries[at].size);
        } else if (++at == first + count) {
            return first;
        }
    }
    return SIZE_MAX;
}

ruct_gpu_buffer ruct_gpu_pool_take(ruct_gpu_pool_area which, size_t size, int holder)
{
    area_state *area = &areas[which];
    if (size > area->free_bytes) {
        return 0;
    }
    size_t count = granules_in(area, size);
    size_t at = find_room(area, area->next, count);
    at = at != SIZE_MAX ? at : find_room(area, 0, count);
    if (at == SIZE_MAX) {
        return 0;
    }
    area->entries[at] = (entry){(uint32_t)size, holder};
    area->next = at + count;
    area->free_bytes -= count * area->granule;
    return (uint64_t)bank->exported.serial << 32 |
           (which * RUCT_GPU_POOL_AREA_SIZE + at * area->granule);
}

static size_t release(area_state *area, size_t at, int holder)
{
    size_t size = area->entries[at].holder == holder ? area->entries[at].size : 0;
    if (size > 0) {
        area->entries[at].size = 0;
        area->free_bytes += ruct_round_up(size, area->granule);
    }
    return size;
}

size_t ruct_gpu_pool_give_back(ruct_gpu_buffer buffer, int holder)
{
    size_t offset = ruct_gpu_buffer_offset(buffer);
    if (bank == NULL || ruct_gpu_buffer_serial(buffer) != bank->exported.serial ||
        offset >= RUCT_GPU_POOL_SIZE) {
        return 0;
    }
    area_state *area = &areas[ruct_gpu_buffer_area(buffer)];
    return release(area, offset % RUCT_GPU_POOL_AREA_SIZE / area->granule, holder);
}

void ruct_gpu_pool_reclaim(int holder)
{
    for (area_state *area = areas; bank != NULL && area < areas + RUCT_GPU_POOL_AREAS; area++) {
        for (size_t at = 0; at < granules_in(area, RUCT_GPU_POOL_AREA_SIZE); at++) {
            release(area, at, holder);
        }
    }
}
