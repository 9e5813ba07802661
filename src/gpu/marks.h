/* Waiting for a device without blocking. A mark is a point in a stream, and is polled until all the
 * work before it has ended. While one is polled in vain, the wait loop does not sleep for long.
 *
 * Whoever asks for a mark owns it until it has passed or is dropped. Callers hold the library's
 * lock, and need no current context.
 */
#pragma once

#include "datatype/data.h"

/* NULL is one that has passed. */
typedef struct ruct_gpu_mark ruct_gpu_mark;

/* Adds to `*mark` the work that the program has queued so far in the legacy default stream of this
 * memory's context, and so in its blocking streams. Does nothing for the host's memory, for a
 * context that the mark already covers, or with RUCT_GPU_SYNC=0. */
RUCT_NOINLINE void ruct_gpu_mark_default_stream(const ruct_memory *memory, ruct_gpu_mark **mark);

/* RUCT_PENDING, or else the result of the work, and `*mark` is then NULL. */
RUCT_MUST_USE RUCT_NOINLINE ruct_error ruct_gpu_mark_poll(ruct_gpu_mark **mark);

/* For the program's work. If that has failed, so will every later use of the context, which is the
 * better place to report it: the other ranks of a collective then hear of it too. */
static inline bool ruct_gpu_mark_has_passed(ruct_gpu_mark **mark)
{
    return *mark == NULL || ruct_gpu_mark_poll(mark) != RUCT_PENDING;
}

/* Both set `*mark` to NULL. The first blocks in the driver, and no operation moves meanwhile. */
RUCT_NOINLINE void ruct_gpu_mark_block(ruct_gpu_mark **mark);
RUCT_NOINLINE void ruct_gpu_mark_drop(ruct_gpu_mark **mark);

/* For the report of a wait that such a mark holds up. */
#define RUCT_WAITS_FOR_KERNELS " for the program's own work on the GPU's default stream"

/* The rest is for this layer. */

/* The marks of one stream, numbered from 1. They pass in order, which saves most polls. */
typedef struct {
    uint64_t made;
    uint64_t passed;
    uint64_t pending; /* The first that had not passed in the wait loop's turn `pending_in`. */
    uint64_t pending_in;
    ruct_gpu_mark *unused;
} ruct_gpu_timeline;

struct ruct_gpu_context;

/* Marks the end of the context's `message_stream`. The context must be current. */
RUCT_MUST_USE ruct_error ruct_gpu_mark_message_stream(struct ruct_gpu_context *context,
                                                      ruct_gpu_mark **mark);

/* Frees a timeline's unused marks, and their events too if its context is alive and current. */
void ruct_gpu_timeline_release(ruct_gpu_timeline *timeline, bool alive);

void ruct_gpu_marks_finalize(void);
