/* Our resources in one CUDA context. The context belongs to the program: we never create or destroy
 * one, though we retain a device's primary context for memory that belongs to no context.
 *
 * This module owns the records. One lasts until ruct_gpu_finalize, even if its context does not. A
 * context that is reset gets a new id, and so a new record.
 */
#pragma once

#include "datatype/data.h"
#include "gpu/distance.h"
#include "gpu/driver.h"
#include "gpu/kernels.h"
#include "gpu/marks.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct ruct_gpu_context {
    ruct_memory memory;
    struct ruct_gpu_context *next;
    ruct_cu_context handle;
    unsigned long long id;
    int device;
    ruct_gpu_bus_id bus_id;
    size_t max_pitch;
    uint64_t position;          /* For ruct_gpu_position; 0 until it is known. */
    bool flushes_remote_writes; /* Its kernels may otherwise miss what a network card wrote. */
    /* Its handle now names another context, so this one is gone. Sequentially consistent: the store
     * in context.c pairs with the load in slots.c. */
    atomic_bool replaced;

    /* The library's lock guards these. */
    ruct_gpu_timeline default_timeline;
    ruct_gpu_timeline message_timeline;
    ruct_cu_stream message_stream; /* NULL until a message is packed or unpacked here. */

    pthread_mutex_t lock; /* Guards the rest, which is made on first use. */
    ruct_gpu_kernels kernels;
    ruct_cu_stream copy_stream;
    void *pinned;
} ruct_gpu_context;

static inline ruct_gpu_context *ruct_gpu_context_of(const ruct_memory *memory)
{
    return RUCT_CONTAINER(memory, ruct_gpu_context, memory);
}

/* The record for memory that `owner` allocated. Memory from a pool or from cuMemCreate has no
 * owner, and is known by its device's ordinal. */
RUCT_MUST_USE ruct_error ruct_gpu_context_find(ruct_cu_context owner, int ordinal,
                                               ruct_gpu_context **context);

/* Makes the context current, until ruct_gpu_context_leave restores the thread's own.
 *
 * It also puts the thread in relaxed capture mode. In any other, to allocate, free, wait or poll
 * fails while some thread captures a graph in global mode, and spoils that graph. */
RUCT_MUST_USE ruct_error ruct_gpu_context_enter(const ruct_gpu_context *context);
void ruct_gpu_context_leave(void);

/* cuEventQuery in relaxed capture mode. It needs no current context. */
ruct_cu_result ruct_gpu_event_query(ruct_cu_event event);

/* ruct_gpu_context_enter for a context that the program may have destroyed; false unless it surely
 * has not. */
bool ruct_gpu_context_enter_if_alive(const ruct_gpu_context *context);

/* True if it is its device's primary context, which CUDA's runtime uses, and has not been reset. */
bool ruct_gpu_context_is_primary(const ruct_gpu_context *context);

/* The context in which the program most likely keeps its buffers, or NULL if it has none. It
 * neither loads nor initialises CUDA. The caller holds the library's lock. */
ruct_gpu_context *ruct_gpu_context_guess(void);

/* A device attribute, or 0 if the driver does not know it. */
int ruct_gpu_device_attribute(int device, unsigned attribute);

void ruct_gpu_context_finalize(void);
