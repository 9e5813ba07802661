/* Allreduce in shared memory, for few bytes: everyone reads everyone.
 *
 * Cost: one step, in which a rank copies its input in and reduces all the others' straight into its
 * output: n bytes written, (p - 1) n read from peers. A tiny vector rides in the flag's cache line.
 * Order: a serial loop over the ranks, on every rank.
 * Buffers: the input is published before the output is written.
 *
 * quick.h takes the same step, and may hand a call over between its two halves.
 */
#include "coll/engine/algorithms.h"
#include "coll/engine/fold.h"

static ruct_error publish(ruct_task *task, ruct_shm_team *shm)
{
    char *outbox;
    RUCT_TRY(ruct_shm_team_test_all(shm));
    RUCT_TRY(ruct_shm_team_pair_outbox(shm, task->call.bytes, &outbox));
    RUCT_TRY(ruct_data_read(&task->call.send, 0, task->call.bytes, outbox));
    ruct_shm_team_publish(shm, task->signature);
    task->steps.published++;
    return RUCT_OK;
}

static ruct_error reduce(ruct_task *task, const ruct_shm_team *shm)
{
    const ruct_call *call = &task->call;
    const char *own = ruct_data_is_plain(&call->send)
                          ? ruct_fold_own(shm, call->send.base, call->receive.base)
                          : ruct_shm_team_payload(shm, shm->rank);
    if (RUCT_LIKELY(ruct_data_is_plain(&call->receive))) {
        ruct_fold(shm, call->reduction, call->receive.base, own, 0, call->bytes);
        return RUCT_OK;
    }
    char *result;
    RUCT_TRY(ruct_task_scratch(task, call->bytes, &result));
    ruct_fold(shm, call->reduction, result, own, 0, call->bytes);
    return ruct_data_write(&call->receive, 0, call->bytes, result);
}

static ruct_error step(ruct_task *task)
{
    ruct_shm_team *shm = task->call.team->shm;
    RUCT_TRY(task->steps.published == 0 ? publish(task, shm) : RUCT_OK);
    RUCT_TRY(ruct_shm_team_test_all(shm));
    RUCT_TRY(task->call.bytes > 0 ? reduce(task, shm) : RUCT_OK);
    ruct_shm_team_finish(shm);
    return RUCT_OK;
}

const ruct_algorithm ruct_allreduce_shm_direct = {.name = "shm-direct", .step = step};
