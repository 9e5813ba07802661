#include "gpu/memory.h"

#include "gpu/context.h"
#include "gpu/nccl.h"
#include "gpu/pool.h"
#include "gpu/queue.h"
#include "gpu/slots.h"

bool ruct_gpu_is_in_use;

/* The contexts of recent allocations. CUDA never gives an allocation's id to another, and an
 * allocation does not outlive its context. */
static struct {
    unsigned long long id;
    ruct_gpu_context *context;
} recent[64];

static ruct_error find_context(unsigned long long id, ruct_cu_context owner, int ordinal,
                               ruct_gpu_context **context)
{
    size_t at = id % RUCT_LENGTH(recent);
    if (recent[at].context != NULL && recent[at].id == id && recent[at].context->handle == owner) {
        *context = recent[at].context;
        return RUCT_OK;
    }
    RUCT_TRY(ruct_gpu_driver_check());
    RUCT_TRY(ruct_gpu_context_find(owner, ordinal, context));
    recent[at].id = id;
    recent[at].context = *context;
    ruct_gpu_is_in_use = true;
    return RUCT_OK;
}

ruct_error ruct_gpu_query_pointer(ruct_data *data, bool wait)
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
    unsigned long long id = 0;
    unsigned attributes[] = {
        RUCT_CU_POINTER_ATTRIBUTE_MEMORY_TYPE, RUCT_CU_POINTER_ATTRIBUTE_IS_MANAGED,
        RUCT_CU_POINTER_ATTRIBUTE_CONTEXT, RUCT_CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        RUCT_CU_POINTER_ATTRIBUTE_BUFFER_ID};
    void *values[] = {&type, &managed, (void *)&owner, &ordinal, &id};
    /* It fails before cuInit and after the driver has shut down, when all memory is the host's. */
    if (ruct_cuda.cuPointerGetAttributes(RUCT_LENGTH(attributes), attributes, values, first_byte) !=
            RUCT_CUDA_SUCCESS ||
        (type != RUCT_CU_MEMORYTYPE_DEVICE && !managed)) {
        data->memory = NULL;
        return RUCT_OK;
    }

    ruct_gpu_context *context = NULL;
    RUCT_TRY(find_context(id, owner, ordinal, &context));
    data->memory = &context->memory;
    if (wait) {
        ruct_gpu_await_default_stream(data);
    }
    return RUCT_OK;
}

void ruct_gpu_await_default_stream(const ruct_data *data)
{
    ruct_gpu_mark *mark = NULL;
    ruct_gpu_mark_default_stream(data->memory, &mark);
    ruct_gpu_mark_block(&mark);
}

void ruct_gpu_finalize(void)
{
    memset(recent, 0, sizeof recent);
    bool nccl_has_ended = ruct_nccl_finalize();
    ruct_gpu_marks_finalize();
    ruct_gpu_distance_finalize();
    ruct_gpu_pool_finalize();
    ruct_gpu_slots_finalize();
    ruct_gpu_queue_finalize();
    if (nccl_has_ended) {
        ruct_gpu_context_finalize();
    }
}
