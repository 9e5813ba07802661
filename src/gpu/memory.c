#include "gpu/memory.h"

#include "gpu/context.h"
#include "gpu/queue.h"
#include "gpu/slots.h"

/* NULL if it cannot be created. Threads may share it, because recording it again only makes a
 * waiter wait for more work. */
static ruct_cu_event entry_event(ruct_gpu_context *context)
{
    pthread_mutex_lock(&context->lock);
    ruct_cu_event event = context->entry;
    if (event == NULL &&
        ruct_cuda.cuEventCreate(&event, RUCT_CU_EVENT_DISABLE_TIMING) != RUCT_CUDA_SUCCESS) {
        event = NULL;
    }
    context->entry = event;
    pthread_mutex_unlock(&context->lock);
    return event;
}

/* Programs ought to synchronise before they call MPI, but many rely on this. An event of the
 * legacy stream is sure to wait for the blocking streams too.
 *
 * If the program's work has failed, so will every later use of the context. That is the better
 * place to report it: the other ranks of a collective then hear of it too. */
static void wait_for_default_stream(ruct_gpu_context *context)
{
    if (ruct_gpu_context_enter(context) != RUCT_OK) {
        return;
    }
    ruct_cu_event event = entry_event(context);
    if (event != NULL &&
        ruct_cuda.cuEventRecord(event, RUCT_CU_STREAM_LEGACY) == RUCT_CUDA_SUCCESS) {
        ruct_cuda.cuEventSynchronize(event);
    } else {
        ruct_cuda.cuStreamSynchronize(RUCT_CU_STREAM_LEGACY);
    }
    ruct_gpu_context_leave();
}

ruct_error ruct_gpu_query_pointer(ruct_data *data)
{
    if (data->bytes == 0 || !ruct_gpu_driver_attach()) {
        return RUCT_OK;
    }
    /* The address that the user passed may lie outside the allocation, or be MPI_BOTTOM. */
    uintptr_t first_byte =
        (uintptr_t)data->base + (data->layout != NULL ? (uintptr_t)data->layout->true_lb : 0);

    unsigned type = 0;
    unsigned managed = 0;
    ruct_cu_context owner = NULL;
    int ordinal = 0;
    unsigned attributes[] = {
        RUCT_CU_POINTER_ATTRIBUTE_MEMORY_TYPE, RUCT_CU_POINTER_ATTRIBUTE_IS_MANAGED,
        RUCT_CU_POINTER_ATTRIBUTE_CONTEXT, RUCT_CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    void *values[] = {&type, &managed, (void *)&owner, &ordinal};
    /* It fails before cuInit and after the driver has shut down, when all memory is the host's. */
    if (ruct_cuda.cuPointerGetAttributes(RUCT_LENGTH(attributes), attributes, values, first_byte) !=
            RUCT_CUDA_SUCCESS ||
        (type != RUCT_CU_MEMORYTYPE_DEVICE && !managed)) {
        data->memory = NULL;
        return RUCT_OK;
    }

    RUCT_TRY(ruct_gpu_driver_check());
    ruct_gpu_context *context = NULL;
    RUCT_TRY(ruct_gpu_context_find(owner, ordinal, &context));
    data->memory = &context->memory;
    wait_for_default_stream(context);
    return RUCT_OK;
}

void ruct_gpu_finalize(void)
{
    ruct_gpu_slots_finalize();
    ruct_gpu_queue_finalize();
    ruct_gpu_context_finalize();
}
