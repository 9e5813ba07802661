/* Allreduce on device memory, in three parts:
 *
 *   gpu_vote.c     do all ranks have buffers that the ring can take?
 *   gpu_setup.c    the order of the ring, its slots, and the kind of each link
 *   gpu_ring.c     the ring
 *
 * Ranks take each decision together, so if one cannot use the ring, all fall back to the host's
 * algorithms, which stage device data.
 */
#pragma once

#include "coll/engine/task.h"
#include "gpu/queue.h"
#include "gpu/slots.h"

/* A link joins two neighbours in the ring, and carries data in slots (gpu/slots.h). Its kind says
 * how the slots that one rank fills reach the next. */
typedef enum {
    RUCT_LINK_IPC, /* They are the next rank's own, mapped; messages only say "full" and "free". */
    RUCT_LINK_UCX, /* UCX sends them from device memory to device memory. */
    RUCT_LINK_STAGED, /* The same, but both ranks' slots are in pinned host memory. */
} ruct_link_kind;

typedef struct {
    ruct_link_kind kind;
    int peer;        /* A rank of the team. */
    ruct_data slots; /* RUCT_GPU_SLOTS of them, each RUCT_GPU_SLOT_SIZE after the last. */
    ruct_transfer full[RUCT_GPU_SLOTS];
    ruct_transfer freed[RUCT_GPU_SLOTS];
} ruct_link;

typedef struct {
    const ruct_task *task;
    ruct_gpu_queue *queue;
    int position; /* In the ring. */
    ruct_link in;
    ruct_link out;

    /* The rest is the state of gpu_ring.c. A move is one kernel, on one chunk of the vector. */
    size_t chunk;
    size_t moves;
    size_t messages;
    size_t begun;                              /* Moves. */
    size_t ended;                              /* Moves. */
    size_t taken;                              /* Slots of `in` that begun moves read. */
    size_t released;                           /* Those of ended moves. */
    size_t given;                              /* Slots of `out` that begun moves write. */
    size_t sent;                               /* Those of ended moves. */
    uint64_t kernels_at[RUCT_GPU_QUEUE_DEPTH]; /* How many must finish for a move to end. */
    bool failed;
    char cause[160];
} ruct_gpu_ring;

/* The members from `task` to `out` must be set, and the others zero. */
void ruct_gpu_ring_begin(ruct_gpu_ring *ring);

/* When CUDA fails, the rank sets `failed` and goes on passing messages without data, so that the
 * ring ends on every rank; nobody's result is then valid. */
RUCT_MUST_USE ruct_error ruct_gpu_ring_step(ruct_gpu_ring *ring);

/* Returns once no kernel or message of the ring can touch the call's buffers any more. */
void ruct_gpu_ring_abandon(ruct_gpu_ring *ring, int cause);

/* Kernels need both buffers in one context, without gaps, and with aligned elements. */
static inline bool ruct_allreduce_suits_kernels(const ruct_call *call)
{
    const ruct_data *in = &call->send;
    const ruct_data *out = &call->receive;
    return in->memory != NULL && in->memory == out->memory && in->layout == NULL &&
           out->layout == NULL &&
           ((uintptr_t)in->base | (uintptr_t)out->base) % call->reduction->element_size == 0;
}

/* Has the ranks agree whether to use the ring, and then continues the task as the ring or as one of
 * the host's algorithms. */
extern const ruct_algorithm ruct_allreduce_gpu_vote;

/* Counts a call that the ring could serve, and says whether the team votes on it. Every member
 * counts the same calls and sees the same votes, so all get the same answer. */
bool ruct_gpu_vote_is_due(ruct_gpu_vote_history *history);

/* Sets the ring up and runs it. Every rank's buffers must suit it. */
extern const ruct_algorithm ruct_allreduce_gpu_ring;

/* Turns the task, in one of its steps, into another algorithm for the same call, and steps that. */
RUCT_MUST_USE static inline ruct_error ruct_task_become(ruct_task *task,
                                                        const ruct_algorithm *algorithm)
{
    RUCT_TRY(ruct_task_begin(task, algorithm));
    return algorithm->step(task);
}
