/* A collective on a team of one: the input is the result.
 *
 * Cost: at most one local copy.
 * Buffers: no scratch.
 */
#include "coll/engine/algorithms.h"

static ruct_error step(ruct_task *task)
{
    const ruct_call *call = &task->call;
    if (ruct_coll_kind_is_barrier(call->kind) || call->kind == RUCT_COLL_BCAST ||
        call->kind == RUCT_COLL_EXSCAN) {
        return RUCT_OK;
    }
    if (call->reduction != NULL) {
        return ruct_data_copy(&call->receive, 0, &call->send, 0, call->bytes);
    }
    return ruct_call_copy_own_block(call);
}

const ruct_algorithm ruct_single_rank = {.name = "alone", .step = step};
