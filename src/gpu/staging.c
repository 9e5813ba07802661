#include "gpu/staging.h"

#include "gpu/queue.h"

/* Copies up to this size go through our pinned buffer. The driver pipelines larger ones through
 * pinned buffers of its own. */
#define PINNED_SIZE RUCT_MIB

/* A scatter's list follows its data in the pinned buffer. Long pieces are cut, to share the work
 * evenly; src/datatype/data.h gives the other limits. */
#define LONGEST_PIECE ((size_t)512)
#define LIST_SIZE ((8192 + PINNED_SIZE / LONGEST_PIECE) * sizeof(ruct_gpu_piece))

typedef enum {
    TO_HOST,
    TO_DEVICE,
} direction;

static ruct_error prepare(ruct_gpu_context *context)
{
    if (context->copy_stream != NULL) {
        return RUCT_OK;
    }
    /* It must not wait for what the program queues while a nonblocking call is under way. */
    ruct_cu_stream stream = NULL;
    RUCT_TRY(ruct_gpu_stream_create(&stream));
    context->copy_stream = stream;
    if (ruct_cuda.cuMemHostAlloc(&context->pinned, PINNED_SIZE + LIST_SIZE,
                                 RUCT_CU_MEMHOSTALLOC_DEVICEMAP) != RUCT_CUDA_SUCCESS) {
        context->pinned = NULL; /* Copies are then slower, and still right. */
    }
    return RUCT_OK;
}

static ruct_error end_copies(ruct_gpu_context *context, ruct_error error)
{
    pthread_mutex_unlock(&context->lock);
    ruct_gpu_context_leave();
    return error;
}

/* On success the context is current and locked, until end_copies. */
static ruct_error begin_copies(ruct_gpu_context *context)
{
    RUCT_TRY(ruct_gpu_context_enter(context));
    pthread_mutex_lock(&context->lock);
    ruct_error error = prepare(context);
    return error == RUCT_OK ? RUCT_OK : end_copies(context, error);
}

/* Even after a failure, what has been queued must not outlive the call. */
static ruct_error finish_copies(const ruct_gpu_context *context, ruct_error queued)
{
    ruct_cu_result result = ruct_cuda.cuStreamSynchronize(context->copy_stream);
    return queued != RUCT_OK ? queued : ruct_gpu_driver_error("cuStreamSynchronize", result);
}

/* The bytes from here to the end of the allocation; 0 if CUDA knows of none. */
static size_t rest_of_allocation(uintptr_t address)
{
    ruct_cu_address start = 0;
    size_t size = 0;
    unsigned attributes[] = {RUCT_CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                             RUCT_CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    void *values[] = {&start, &size};
    ruct_cuda.cuPointerGetAttributes(RUCT_LENGTH(attributes), attributes, values, address);
    return address - start < size ? size - (address - start) : 0;
}

bool ruct_gpu_range_is_allocated(uintptr_t address, size_t size)
{
    for (size_t part; (part = rest_of_allocation(address)) < size; address += part, size -= part) {
        if (part == 0) {
            return false;
        }
    }
    return true;
}

static ruct_cu_result try_row(const ruct_gpu_context *context, direction way, uintptr_t device,
                              const char *host, size_t size)
{
    return ruct_cuda.cuMemcpyAsync(way == TO_HOST ? (uintptr_t)host : device,
                                   way == TO_HOST ? device : (uintptr_t)host, size,
                                   context->copy_stream);
}

/* A datatype joins blocks that touch, but CUDA refuses a copy that leaves its allocation. */
static ruct_error queue_row(const ruct_gpu_context *context, direction way, uintptr_t device,
                            const char *host, size_t size)
{
    ruct_cu_result result;
    while ((result = try_row(context, way, device, host, size)) == RUCT_CUDA_ERROR_INVALID_VALUE) {
        size_t part = rest_of_allocation(device);
        if (part == 0 || part >= size || rest_of_allocation(device + part) == 0 ||
            try_row(context, way, device, host, part) != RUCT_CUDA_SUCCESS) {
            break;
        }
        device += part;
        host += part;
        size -= part;
    }
    return ruct_gpu_driver_error("cuMemcpyAsync", result);
}

static ruct_cu_result try_rows(const ruct_gpu_context *context, direction way, uintptr_t device,
                               const char *host, ruct_rows rows)
{
    ruct_cu_plane host_side = {
        .memory_type = RUCT_CU_MEMORYTYPE_HOST, .host = host, .pitch = rows.width};
    ruct_cu_plane device_side = {
        .memory_type = RUCT_CU_MEMORYTYPE_UNIFIED, .device = device, .pitch = rows.pitch};
    ruct_cu_copy_2d copy = {
        .from = way == TO_HOST ? device_side : host_side,
        .to = way == TO_HOST ? host_side : device_side,
        .width = rows.width,
        .height = rows.height,
    };
    return ruct_cuda.cuMemcpy2DAsync_v2(&copy, context->copy_stream);
}

/* CUDA refuses rows that lie in several allocations, as any two equal blocks may. */
static ruct_error queue_rows(const ruct_gpu_context *context, direction way, uintptr_t device,
                             const char *host, ruct_rows rows)
{
    if (rows.height == 1 || rows.pitch == rows.width) {
        return queue_row(context, way, device, host, rows.width * rows.height);
    }
    if (rows.pitch <= context->max_pitch) {
        ruct_cu_result result = try_rows(context, way, device, host, rows);
        if (result != RUCT_CUDA_ERROR_INVALID_VALUE) {
            return ruct_gpu_driver_error("cuMemcpy2DAsync", result);
        }
    }
    for (size_t row = 0; row < rows.height; row++) {
        RUCT_TRY(queue_row(context, way, device + row * rows.pitch, host + row * rows.width,
                           rows.width));
    }
    return RUCT_OK;
}

static ruct_error copy_in_context(ruct_gpu_context *context, direction way, uintptr_t device,
                                  char *host, ruct_rows rows)
{
    size_t size = rows.width * rows.height;
    char *host_side = size <= PINNED_SIZE && context->pinned != NULL ? context->pinned : host;
    if (host_side != host && way == TO_DEVICE) {
        memcpy(host_side, host, size);
    }
    RUCT_TRY(finish_copies(context, queue_rows(context, way, device, host_side, rows)));
    if (host_side != host && way == TO_HOST) {
        memcpy(host, host_side, size);
    }
    return RUCT_OK;
}

static ruct_error copy(const ruct_memory *memory, direction way, uintptr_t device, char *host,
                       ruct_rows rows)
{
    if (rows.width == 0 || rows.height == 0) {
        return RUCT_OK;
    }
    ruct_gpu_context *context = ruct_gpu_context_of(memory);
    RUCT_TRY(begin_copies(context));
    return end_copies(context, copy_in_context(context, way, device, host, rows));
}

static ruct_error read_rows(const ruct_memory *memory, void *host, const void *from, ruct_rows rows)
{
    return copy(memory, TO_HOST, (uintptr_t)from, host, rows);
}

static ruct_error write_rows(const ruct_memory *memory, void *to, const void *host, ruct_rows rows)
{
    return copy(memory, TO_DEVICE, (uintptr_t)to, (char *)host, rows);
}

static ruct_error queue_scatter_kernel(ruct_gpu_context *context, void *to, const char *host,
                                       const ruct_piece *pieces, size_t count)
{
    ruct_gpu_piece *list = (void *)((char *)context->pinned + PINNED_SIZE);
    unsigned listed = 0;
    uint32_t from = 0;
    for (size_t i = 0; i < count; i++) {
        for (size_t at = 0; at < pieces[i].length; at += LONGEST_PIECE) {
            uint32_t length = (uint32_t)RUCT_MIN(LONGEST_PIECE, pieces[i].length - at);
            list[listed++] =
                (ruct_gpu_piece){.to = pieces[i].offset + at, .from = from, .length = length};
            from += length;
        }
    }
    memcpy(context->pinned, host, from);
    return ruct_gpu_kernels_scatter(&context->kernels, context->copy_stream, to, context->pinned,
                                    list, listed);
}

static ruct_error queue_pieces(ruct_gpu_context *context, void *to, const char *host,
                               const ruct_piece *pieces, size_t count)
{
    if (context->pinned != NULL && ruct_gpu_kernels_load(&context->kernels) == RUCT_OK) {
        return queue_scatter_kernel(context, to, host, pieces, count);
    }
    for (size_t i = 0; i < count; host += pieces[i++].length) {
        RUCT_TRY(queue_row(context, TO_DEVICE, (uintptr_t)to + pieces[i].offset, host,
                           pieces[i].length));
    }
    return RUCT_OK;
}

static ruct_error scatter(const ruct_memory *memory, void *to, const void *host,
                          const ruct_piece *pieces, size_t count)
{
    ruct_gpu_context *context = ruct_gpu_context_of(memory);
    RUCT_TRY(begin_copies(context));
    return end_copies(context,
                      finish_copies(context, queue_pieces(context, to, host, pieces, count)));
}

static ruct_error copy_within(const ruct_memory *memory, void *to, const void *from, size_t size)
{
    ruct_gpu_context *context = ruct_gpu_context_of(memory);
    RUCT_TRY(begin_copies(context));
    ruct_error error = queue_row(context, TO_DEVICE, (uintptr_t)to, from, size);
    return end_copies(context, finish_copies(context, error));
}

const ruct_memory ruct_gpu_staging = {
    .read = read_rows, .write = write_rows, .scatter = scatter, .copy = copy_within};

void ruct_gpu_staging_release(ruct_gpu_context *context)
{
    if (context->pinned != NULL) {
        ruct_cuda.cuMemFreeHost(context->pinned);
    }
    if (context->copy_stream != NULL) {
        ruct_cuda.cuStreamDestroy_v2(context->copy_stream);
    }
}
