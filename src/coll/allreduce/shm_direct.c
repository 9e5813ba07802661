/* Allreduce in shared memory, for few bytes: everyone reads everyone.
 *
 * Cost: one step for each chunk, in which a rank copies the chunk in and reduces all the others'
 * straight into its output: n bytes written, (p - 1) n read from peers. A tiny vector rides in the
 * flag's cache line.
 * Order: a serial loop over the ranks, on every rank.
 * Buffers: a chunk of the input is published before that chunk of the output is written.
 */
#include "coll/algorithms.h"
#include "coll/fold.h"

#define CHUNK (256 * RUCT_KIB)

static ruct_status begin(ruct_task *task)
{
    const ruct_call *call = &task->call;
    task->steps.chunk = call->bytes <= CHUNK ? call->bytes : ruct_call_whole_elements(call, CHUNK);
    if (RUCT_LIKELY(ruct_data_is_plain(&call->receive))) {
        return RUCT_OK;
    }
    char *result;
    RUCT_TRY(ruct_task_scratch(task, task->steps.chunk, &result));
    task->state.other = result;
    return RUCT_OK;
}

static ruct_status publish(ruct_task *task, ruct_circle *circle, ruct_range chunk)
{
    char *outbox;
    RUCT_TRY(ruct_circle_outbox(circle, chunk.size, &outbox));
    RUCT_TRY(ruct_data_read(&task->call.send, chunk.offset, chunk.size, outbox));
    ruct_circle_publish(circle, task->signature);
    task->steps.published++;
    return RUCT_OK;
}

static ruct_status reduce(const ruct_task *task, const ruct_circle *circle, ruct_range chunk)
{
    const ruct_call *call = &task->call;
    bool plain_output = ruct_data_is_plain(&call->receive);
    char *out = plain_output ? call->receive.base + chunk.offset : task->state.other;

    /* The input itself is nearer than its copy, whose lines the peers are pulling away. */
    bool input_survives = call->send.base != call->receive.base || circle->rank < 2;
    const char *own = ruct_data_is_plain(&call->send) && input_survives
                          ? call->send.base + chunk.offset
                          : ruct_circle_payload(circle, circle->rank);

    ruct_fold(circle, call->reduction, out, own, 0, chunk.size);
    return plain_output ? RUCT_OK : ruct_data_write(&call->receive, chunk.offset, chunk.size, out);
}

static ruct_range chunk_at(const ruct_task *task, size_t index)
{
    return ruct_range_piece(task->call.bytes, task->steps.chunk, index);
}

static ruct_status step(ruct_task *task)
{
    ruct_circle *circle = task->call.team->circle;
    for (;;) {
        RUCT_TRY(ruct_circle_gather(circle));
        if (task->steps.published > 0) {
            ruct_range chunk = chunk_at(task, task->steps.published - 1);
            if (chunk.size > 0) {
                RUCT_TRY(reduce(task, circle, chunk));
            }
            if (chunk.offset + chunk.size == task->call.bytes) {
                ruct_circle_finish(circle);
                return RUCT_OK;
            }
        }
        RUCT_TRY(publish(task, circle, chunk_at(task, task->steps.published)));
    }
}

const ruct_algorithm ruct_allreduce_shm_direct = {
    .name = "shm-direct", .begin = begin, .step = step};
