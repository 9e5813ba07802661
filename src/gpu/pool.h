/* The device memory in which a rank's outgoing messages lie until their receivers have copied them:
 * one bank (slots.h), cut into buffers of any size. It lies in the first context that asks for it,
 * until that is reset. Callers hold the library's lock.
 */
#pragma once

#include "gpu/slots.h"

#define RUCT_GPU_POOL_SIZE (RUCT_GPU_SLOTS * RUCT_GPU_SLOT_SIZE)
#define RUCT_GPU_POOL_AREA_SIZE (RUCT_GPU_POOL_SIZE / RUCT_GPU_POOL_AREAS)

/* They are apart so that messages which nobody receives cannot stop those that have been matched.
 */
typedef enum {
    RUCT_GPU_POOL_WHOLE,  /* Whole messages, which may stay for long. */
    RUCT_GPU_POOL_CHUNKS, /* Parts of messages whose receivers are waiting for them. */
    RUCT_GPU_POOL_AREAS
} ruct_gpu_pool_area;

/* serial:32 | offset:32, where the serial is the bank's. Never 0. */
typedef uint64_t ruct_gpu_buffer;

static inline uint32_t ruct_gpu_buffer_serial(ruct_gpu_buffer buffer)
{
    return (uint32_t)(buffer >> 32);
}

static inline size_t ruct_gpu_buffer_offset(ruct_gpu_buffer buffer)
{
    return (uint32_t)buffer;
}

/* NULL until the pool has been opened. */
extern const ruct_gpu_bank *ruct_gpu_pool;

/* True if the pool lies in this context, which can then pack (pack.h). */
bool ruct_gpu_pool_open(ruct_gpu_context *context);

/* The rest is for an open pool. */

static inline char *ruct_gpu_buffer_bytes(ruct_gpu_buffer buffer)
{
    return ruct_gpu_pool->base + ruct_gpu_buffer_offset(buffer);
}

size_t ruct_gpu_pool_free_bytes(ruct_gpu_pool_area area);

/* 0 if there is no room. `holder` is the rank of the job that will give it back. */
ruct_gpu_buffer ruct_gpu_pool_take(ruct_gpu_pool_area which, size_t size, int holder);

/* Gives the size that was asked for, or 0 if that rank holds no such buffer. */
size_t ruct_gpu_pool_give_back(ruct_gpu_buffer buffer, int holder);

static inline ruct_gpu_pool_area ruct_gpu_buffer_area(ruct_gpu_buffer buffer)
{
    return (ruct_gpu_pool_area)(ruct_gpu_buffer_offset(buffer) / RUCT_GPU_POOL_AREA_SIZE);
}

/* Takes back all that a dead rank holds. */
void ruct_gpu_pool_reclaim(int holder);

void ruct_gpu_pool_finalize(void);
