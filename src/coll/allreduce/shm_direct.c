/* Allreduce in shared memory, for few bytes: everyone reads everyone.
 *
 * Cost: one step, in which a rank copies its input in and reduces all the others' straight into its
 * output: n bytes written, (p - 1) n read from peers. A tiny vector rides in the flag's cache line.
 * Order: a serial loop over the ranks, on every rank.
 * Buffers: the input is published before the output is written.
 */
#include "coll/allreduce/shm_direct.h"

#include "coll/engine/algorithms.h"

static ruct_error step(ruct_task *task)
{
    const ruct_call *call = &task->call;
    bool is_plain = ruct_data_is_plain(&call->receive);
    char *result = call->receive.base;
    if (RUCT_UNLIKELY(!is_plain)) {
        RUCT_TRY(ruct_task_scratch(task, call->bytes, &result));
    }
    if (task->steps.published == 0) {
        RUCT_TRY(ruct_shm_direct_publish(call->team->shm, task->signature, &call->send));
        task->steps.published = 1;
    }
    RUCT_TRY(ruct_shm_direct_reduce(call->team->shm, call->reduction, &call->send, result, 0));
    return is_plain ? RUCT_OK : ruct_data_write(&call->receive, 0, call->bytes, result);
}

const ruct_algorithm ruct_allreduce_shm_direct = {.name = "shm-direct", .step = step};
