#include "gpu/staging.h"

/* Copies up to this size go through our pinned buffer. The driver pipelines larger ones through
 * pinned buffers of its own. */
#define PINNED_SIZE RUCT_MIB

typedef enum {
    TO_HOST,
    TO_DEVICE,
} direction;

static ruct_status prepare(ruct_gpu_context *context)
{
    if (context->copy_stream != NULL) {
        return RUCT_OK;
    }
    /* It must not wait for what the program queues while a nonblocking call is under way. */
    ruct_cu_stream stream = NULL;
    RUCT_TRY(RUCT_CUDA(cuStreamCreate, &stream, RUCT_CU_STREAM_NON_BLOCKING));
    context->copy_stream = stream;
    if (ruct_cuda.cuMemHostAlloc(&context->pinned, PINNED_SIZE, 0) != RUCT_CUDA_SUCCESS) {
        context->pinned = NULL; /* Copies are then slower, and still right. */
    }
    return RUCT_OK;
}

static ruct_status queue_row(const ruct_gpu_context *context, direction way, uintptr_t device,
                             const char *host, size_t size)
{
    return RUCT_CUDA(cuMemcpyAsync, way == TO_HOST ? (uintptr_t)host : device,
                     way == TO_HOST ? device : (uintptr_t)host, size, context->copy_stream);
}

static ruct_status queue_rows(const ruct_gpu_context *context, direction way, uintptr_t device,
                              const char *host, ruct_rows rows)
{
    if (rows.height == 1 || rows.pitch == rows.width) {
        return queue_row(context, way, device, host, rows.width * rows.height);
    }
    if (rows.pitch > context->max_pitch) {
        for (size_t row = 0; row < rows.height; row++) {
            RUCT_TRY(queue_row(context, way, device + row * rows.pitch, host + row * rows.width,
                               rows.width));
        }
        return RUCT_OK;
    }
    ruct_cu_plane near = {
        .memory_type = RUCT_CU_MEMORYTYPE_HOST, .host = host, .pitch = rows.width};
    ruct_cu_plane far = {
        .memory_type = RUCT_CU_MEMORYTYPE_UNIFIED, .device = device, .pitch = rows.pitch};
    ruct_cu_copy_2d copy = {
        .from = way == TO_HOST ? far : near,
        .to = way == TO_HOST ? near : far,
        .width = rows.width,
        .height = rows.height,
    };
    return RUCT_CUDA(cuMemcpy2DAsync_v2, &copy, context->copy_stream);
}

static ruct_status copy_in_context(ruct_gpu_context *context, direction way, uintptr_t device,
                                   char *host, ruct_rows rows)
{
    RUCT_TRY(prepare(context));
    size_t size = rows.width * rows.height;
    char *near = size <= PINNED_SIZE && context->pinned != NULL ? context->pinned : host;
    if (near != host && way == TO_DEVICE) {
        memcpy(near, host, size);
    }
    RUCT_TRY(queue_rows(context, way, device, near, rows));
    RUCT_TRY(RUCT_CUDA(cuStreamSynchronize, context->copy_stream));
    if (near != host && way == TO_HOST) {
        memcpy(host, near, size);
    }
    return RUCT_OK;
}

static ruct_status copy(const ruct_memory *memory, direction way, uintptr_t device, char *host,
                        ruct_rows rows)
{
    if (rows.width == 0 || rows.height == 0) {
        return RUCT_OK;
    }
    ruct_gpu_context *context = ruct_gpu_context_of(memory);
    RUCT_TRY(ruct_gpu_context_enter(context));
    pthread_mutex_lock(&context->copy_lock);
    ruct_status status = copy_in_context(context, way, device, host, rows);
    pthread_mutex_unlock(&context->copy_lock);
    ruct_gpu_context_leave();
    return status;
}

static ruct_status read_rows(const ruct_memory *memory, void *host, const void *from,
                             ruct_rows rows)
{
    return copy(memory, TO_HOST, (uintptr_t)from, host, rows);
}

static ruct_status write_rows(const ruct_memory *memory, void *to, const void *host, ruct_rows rows)
{
    return copy(memory, TO_DEVICE, (uintptr_t)to, (char *)host, rows);
}

const ruct_memory ruct_gpu_staging = {.read = read_rows, .write = write_rows};

void ruct_gpu_staging_release(ruct_gpu_context *context)
{
    if (context->pinned != NULL) {
        ruct_cuda.cuMemFreeHost(context->pinned);
    }
    if (context->copy_stream != NULL) {
        ruct_cuda.cuStreamDestroy_v2(context->copy_stream);
    }
}
