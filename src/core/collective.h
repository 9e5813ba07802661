/* A collective on a communicator: blocking, or as a request. Either way it holds the objects that
 * its call uses, so the program may free them while it runs. */
#pragma once

#include "coll/allreduce/fast_path.h"
#include "coll/engine/task.h"
#include "core/op.h"
#include "core/request.h"
#include "gpu/memory.h"
#include "progress/progress.h"

#include <stdlib.h>

/* The MPI objects that a call uses, and that must outlive it. */
typedef struct {
    ruct_comm *comm;
    const ruct_op *op;       /* NULL if the call does not reduce. */
    ruct_type *send_type;    /* NULL if this rank has no use for it. */
    ruct_type *receive_type; /* The same; with an op, this is the one that is set. */
    /* Alltoallw's, from malloc. The functions below take them over, even if they fail. */
    ruct_block_kind *kinds;
    size_t kind_count;
} ruct_operands;

/* Retains the operands. It also binds the op, which sets the call's `reduction`. */
RUCT_MUST_USE RUCT_INLINE ruct_error ruct_operands_hold(const ruct_operands *operands,
                                                        ruct_op_use *use, ruct_call *call)
{
    if (operands->op != NULL) {
        RUCT_TRY(ruct_op_use_begin(use, operands->op, operands->receive_type));
        call->reduction = use->reduction;
        call->type = operands->receive_type->made_of;
    } else if (operands->receive_type != NULL) {
        ruct_type_retain(operands->receive_type);
    }
    if (operands->send_type != NULL) {
        ruct_type_retain(operands->send_type);
    }
    for (size_t i = 0; i < operands->kind_count; i++) {
        ruct_type_retain(operands->kinds[i].type);
    }
    ruct_comm_retain(operands->comm);
    return RUCT_OK;
}

RUCT_INLINE void ruct_operands_release(const ruct_operands *operands, ruct_op_use *use)
{
    ruct_comm_release(operands->comm);
    if (operands->op != NULL) {
        ruct_op_use_end(use);
    } else if (operands->receive_type != NULL) {
        ruct_type_release(operands->receive_type);
    }
    if (operands->send_type != NULL) {
        ruct_type_release(operands->send_type);
    }
    if (operands->kinds != NULL) {
        for (size_t i = 0; i < operands->kind_count; i++) {
            ruct_type_release(operands->kinds[i].type);
        }
        free(operands->kinds);
    }
}

/* Turns the wait loop until the program's kernels are done with the call's buffers. */
RUCT_NOINLINE void ruct_collective_await_kernels(const ruct_call *call,
                                                 const ruct_block_kind *kinds, size_t kind_count);

/* Runs a blocking call, for a task whose `call` is filled in except for its reduction. This is
 * inline so that each binding keeps only the code for the operands that it has. */
RUCT_MUST_USE RUCT_INLINE ruct_error ruct_collective_run(ruct_task *task, ruct_operands operands)
{
    ruct_op_use use;
    RUCT_TRY(ruct_operands_hold(&operands, &use, &task->call));
    if (RUCT_UNLIKELY(ruct_gpu_is_in_use)) {
        ruct_collective_await_kernels(&task->call, operands.kinds, operands.kind_count);
    }
    ruct_error error = ruct_coll_run(task);
    ruct_operands_release(&operands, &use);
    RUCT_TRY(error);
    ruct_progress_poll_if_due();
    return RUCT_OK;
}

/* A blocking Allreduce of plain host memory with a predefined op, for which the fast path is open.
 */
RUCT_MUST_USE ruct_error ruct_collective_run_fast(ruct_comm *comm, const char *input, char *output,
                                                  size_t bytes, const ruct_reduction *reduction,
                                                  ruct_type_id type);

/* Makes the request of a nonblocking call, and starts it. */
RUCT_MUST_USE ruct_error ruct_collective_start(const ruct_call *call, ruct_operands operands,
                                               ruct_request **request);

/* Makes a persistent request. It waits for the other ranks:
 * the request gets a team of its own, so that they may start theirs in any order. */
RUCT_MUST_USE ruct_error ruct_collective_init_persistent(const ruct_call *call,
                                                         ruct_operands operands,
                                                         ruct_request **request);
