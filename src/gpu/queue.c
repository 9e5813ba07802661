#include "gpu/queue.h"

#include "progress/progress.h"

#include <stdlib.h>

static ruct_gpu_queue *idle;
static size_t taken;

/* No descriptor announces the end of a kernel, so nobody may sleep while a queue is in use. */
static bool stay_awake(void)
{
    return false;
}

static const ruct_poller poller = {.arm = stay_awake, .fd = -1};

/* Otherwise each of our short kernels would queue behind all the blocks of the program's. */
ruct_error ruct_gpu_stream_create(ruct_cu_stream *stream)
{
    int least;
    int greatest;
    RUCT_TRY(RUCT_CUDA(cuCtxGetStreamPriorityRange, &least, &greatest));
    return RUCT_CUDA(cuStreamCreateWithPriority, stream, RUCT_CU_STREAM_NON_BLOCKING, greatest);
}

static void destroy_handles(const ruct_gpu_queue *queue)
{
    for (size_t i = 0; i < RUCT_GPU_QUEUE_DEPTH && queue->events[i] != NULL; i++) {
        ruct_cuda.cuEventDestroy_v2(queue->events[i]);
    }
    if (queue->stream != NULL) {
        ruct_cuda.cuStreamDestroy_v2(queue->stream);
    }
}

static ruct_error create_handles(ruct_gpu_queue *queue)
{
    ruct_gpu_context *context = queue->context;
    pthread_mutex_lock(&context->lock);
    ruct_error loaded = ruct_gpu_kernels_load(&context->kernels);
    pthread_mutex_unlock(&context->lock);
    RUCT_TRY(loaded);

    RUCT_TRY(ruct_gpu_stream_create(&queue->stream));
    for (size_t i = 0; i < RUCT_GPU_QUEUE_DEPTH; i++) {
        RUCT_TRY(RUCT_CUDA(cuEventCreate, &queue->events[i], RUCT_CU_EVENT_DISABLE_TIMING));
    }
    return RUCT_OK;
}

static ruct_error create(ruct_gpu_context *context, ruct_gpu_queue **created)
{
    ruct_gpu_queue *queue = malloc(sizeof *queue);
    if (queue == NULL) {
        return ruct_fail_no_memory("a CUDA stream");
    }
    *queue = (ruct_gpu_queue){.context = context};
    ruct_error error = create_handles(queue);
    if (error != RUCT_OK) {
        destroy_handles(queue);
        free(queue);
        return error;
    }
    *created = queue;
    return RUCT_OK;
}

static ruct_error find_or_create(ruct_gpu_context *context, ruct_gpu_queue **queue)
{
    for (ruct_gpu_queue **link = &idle; *link != NULL; link = &(*link)->next) {
        if ((*link)->context == context) {
            *queue = *link;
            *link = (*link)->next;
            return RUCT_OK;
        }
    }
    RUCT_TRY(ruct_gpu_context_enter(context));
    ruct_error error = create(context, queue);
    ruct_gpu_context_leave();
    return error;
}

ruct_error ruct_gpu_queue_take(ruct_gpu_context *context, ruct_gpu_queue **queue)
{
    RUCT_TRY(find_or_create(context, queue));
    if (taken++ == 0) {
        ruct_progress_add(&poller);
    }
    return RUCT_OK;
}

void ruct_gpu_queue_give_back(ruct_gpu_queue *queue)
{
    if (--taken == 0) {
        ruct_progress_remove(&poller);
    }
    queue->started = queue->finished = 0;
    queue->next = idle;
    idle = queue;
}

ruct_error ruct_gpu_queue_mark(ruct_gpu_queue *queue)
{
    ruct_cu_event done = queue->events[queue->started++ % RUCT_GPU_QUEUE_DEPTH];
    return RUCT_CUDA(cuEventRecord, done, queue->stream);
}

ruct_error ruct_gpu_queue_start(ruct_gpu_queue *queue, const ruct_gpu_combination *work)
{
    RUCT_TRY(ruct_gpu_context_enter(queue->context));
    ruct_error error = ruct_gpu_kernels_combine(&queue->context->kernels, queue->stream, work);
    if (error == RUCT_OK) {
        error = ruct_gpu_queue_mark(queue);
    }
    ruct_gpu_context_leave();
    return error;
}

ruct_error ruct_gpu_queue_poll(ruct_gpu_queue *queue)
{
    if (queue->finished == queue->started) {
        return RUCT_OK;
    }
    ruct_cu_result result = RUCT_CUDA_SUCCESS;
    while (queue->finished < queue->started && result == RUCT_CUDA_SUCCESS) {
        result = ruct_gpu_event_query(queue->events[queue->finished % RUCT_GPU_QUEUE_DEPTH]);
        queue->finished += result == RUCT_CUDA_SUCCESS;
    }
    return result == RUCT_CUDA_ERROR_NOT_READY ? RUCT_OK
                                               : ruct_gpu_driver_error("a kernel", result);
}

void ruct_gpu_queue_abandon(ruct_gpu_queue *queue)
{
    /* If either call fails, the context has a fault that ended all its kernels. */
    if (ruct_gpu_context_enter(queue->context) == RUCT_OK) {
        ruct_cuda.cuStreamSynchronize(queue->stream);
        ruct_gpu_context_leave();
    }
    queue->finished = queue->started;
}

ruct_error ruct_gpu_queue_flush_remote_writes(const ruct_gpu_queue *queue)
{
    if (!queue->context->flushes_remote_writes) {
        return RUCT_OK;
    }
    RUCT_TRY(ruct_gpu_context_enter(queue->context));
    ruct_error error = RUCT_CUDA(cuFlushGPUDirectRDMAWrites,
                                 RUCT_CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TARGET_CURRENT_CTX,
                                 RUCT_CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TO_OWNER);
    ruct_gpu_context_leave();
    return error;
}

void ruct_gpu_queue_finalize(void)
{
    while (idle != NULL) {
        ruct_gpu_queue *queue = idle;
        idle = queue->next;
        if (ruct_gpu_context_enter_if_alive(queue->context)) {
            destroy_handles(queue);
            ruct_gpu_context_leave();
        }
        free(queue);
    }
}
