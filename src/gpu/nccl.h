/* NCCL, loaded at run time, and its communicators. Callers hold the library's lock.
 *
 * Communicators are nonblocking: NCCL connects and launches on threads of its own, so MPI goes on
 * progressing, and an operation can be aborted at any point. This module owns them. One that its
 * user has closed is parked, and can serve the same ranks again until ruct_gpu_finalize.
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

/* False if the process has as many communicators as we allow, parked ones too, or if the context is
 * not a primary one: NCCL uses CUDA's runtime. */
bool ruct_nccl_may_join(const ruct_gpu_context *context);

/* `group` is a hash of the members in their order. Gives their latest parked communicator, or NULL.
 * Its key is never 0, and the same on all members. If all find the same key, they may take it, by
 * calling ruct_nccl_allreduce. */
ruct_nccl_comm *ruct_nccl_find_parked(const ruct_gpu_context *context, uint64_t group,
                                      uint32_t *key);

/* These two begin an operation, whose end ruct_nccl_poll shows. Even after a failure, `comm` may be
 * set and need closing. */
RUCT_MUST_USE ruct_error ruct_nccl_join(ruct_gpu_context *context, const ruct_nccl_id *id,
                                        uint64_t group, int rank, int size, ruct_nccl_comm **comm);
RUCT_MUST_USE ruct_error ruct_nccl_allreduce(ruct_nccl_comm *comm, const void *in, void *out,
                                             size_t count, ruct_element element, ruct_op_id op);

/* RUCT_PENDING until the operation has ended. A peer's failure need not show here. */
RUCT_MUST_USE ruct_error ruct_nccl_poll(ruct_nccl_comm *comm);

const ruct_gpu_context *ruct_nccl_context(const ruct_nccl_comm *comm);

/* Aborts any operation, and returns once its buffers are safe. It waits for the host's other
 * members to abort theirs: during a launch without limit, and otherwise for some seconds. */
void ruct_nccl_abort(ruct_nccl_comm *comm);

/* Parks a communicator that is idle, and aborts any other. Both functions do nothing to NULL. */
void ruct_nccl_close(ruct_nccl_comm *comm);

/* Aborts the rest. False if it has given up waiting for a thread, which still uses its context. */
RUCT_MUST_USE bool ruct_nccl_finalize(void);
