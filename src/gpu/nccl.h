/* NCCL, loaded at run time, and its communicators. Callers hold the library's lock.
 *
 * Communicators are nonblocking: NCCL connects and launches on threads of its own, so MPI goes on
 * progressing, and an operation can be aborted at any point. This module owns them, until
 * ruct_nccl_close or ruct_gpu_finalize.
 */
#pragma once

#include "gpu/context.h"
#include "gpu/nccl_api.h"

typedef struct ruct_nccl_comm ruct_nccl_comm;

/* True if NCCL has this op for this element, and it follows the host's rules. It loads nothing. */
bool ruct_nccl_covers(ruct_element element, ruct_op_id op);

/* Takes the NCCL that the program has loaded, or else the one on the library path. The functions
 * below need this to have succeeded. */
RUCT_MUST_USE ruct_error ruct_nccl_load(void);

/* One rank calls this, and tells the others. NCCL then listens until all have joined. */
RUCT_MUST_USE ruct_error ruct_nccl_make_id(const ruct_gpu_context *context, ruct_nccl_id *id);

/* False if the process has as many communicators as we allow, or if the context is not a primary
 * one: NCCL uses CUDA's runtime. */
bool ruct_nccl_may_join(const ruct_gpu_context *context);

/* These two begin an operation, whose end ruct_nccl_poll shows. Even after a failure, `comm` may be
 * set and need closing. */
RUCT_MUST_USE ruct_error ruct_nccl_join(ruct_gpu_context *context, const ruct_nccl_id *id, int rank,
                                        int size, ruct_nccl_comm **comm);
RUCT_MUST_USE ruct_error ruct_nccl_allreduce(ruct_nccl_comm *comm, const void *in, void *out,
                                             size_t count, ruct_element element, ruct_op_id op);

/* RUCT_PENDING until the operation has ended. A peer's failure need not show here. */
RUCT_MUST_USE ruct_error ruct_nccl_poll(ruct_nccl_comm *comm);

const ruct_gpu_context *ruct_nccl_context(const ruct_nccl_comm *comm);

/* Aborts any operation, and returns once its buffers are safe. Only during an Allreduce may it wait
 * for the host's other members to close theirs. Does nothing to NULL. */
void ruct_nccl_close(ruct_nccl_comm *comm);

/* Closes the rest, and waits until NCCL has freed them all. */
void ruct_nccl_finalize(void);
