/* A stream of kernels whose progress the host can poll. One operation uses a queue at a time, and
 * idle ones are kept for the next. Callers hold the library's lock. */
#pragma once

#include "gpu/context.h"

/* The most kernels that may be unfinished. */
#define RUCT_GPU_QUEUE_DEPTH 8

typedef struct ruct_gpu_queue {
    struct ruct_gpu_queue *next;
    ruct_gpu_context *context;
    ruct_cu_stream stream;
    ruct_cu_event events[RUCT_GPU_QUEUE_DEPTH];
    uint64_t started;
    uint64_t finished; /* What these have written is visible to other devices and to the host. */
} ruct_gpu_queue;

/* A stream of the current context that waits for none of the program's, and has priority. */
RUCT_MUST_USE ruct_error ruct_gpu_stream_create(ruct_cu_stream *stream);

/* Gives an empty queue whose counts are 0. Fails if the context cannot run our kernels. */
RUCT_MUST_USE ruct_error ruct_gpu_queue_take(ruct_gpu_context *context, ruct_gpu_queue **queue);
void ruct_gpu_queue_give_back(ruct_gpu_queue *queue);

RUCT_MUST_USE ruct_error ruct_gpu_queue_start(ruct_gpu_queue *queue,
                                              const ruct_gpu_combination *work);

/* Counts all that the caller has put in the stream since the last mark as one kernel. */
RUCT_MUST_USE ruct_error ruct_gpu_queue_mark(ruct_gpu_queue *queue);

/* Brings `finished` up to date. */
RUCT_MUST_USE ruct_error ruct_gpu_queue_poll(ruct_gpu_queue *queue);

/* After a failure: returns once no kernel of the queue can write any more. */
void ruct_gpu_queue_abandon(ruct_gpu_queue *queue);

/* Lets later kernels see what a network card has written to the device's memory. */
RUCT_MUST_USE ruct_error ruct_gpu_queue_flush_remote_writes(const ruct_gpu_queue *queue);

void ruct_gpu_queue_finalize(void);
