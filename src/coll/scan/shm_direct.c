/* Scan and Exscan in shared memory, for few ranks or few bytes: each reads all those below it.
 *
 * Cost: a step for each chunk. A rank writes n bytes, and the last reads (p - 1) n.
 * Order: a serial loop over the ranks.
 * Buffers: a chunk of the input is published before that chunk of the output is written.
 */
#include "coll/algorithms.h"
#include "coll/stepper.h"

static ruct_status begin(ruct_task *task)
{
    const ruct_call *call = &task->call;
    ruct_stepper_begin(task, call->bytes,
                       ruct_call_piece_size(call, call->bytes, RUCT_STEPPER_CHUNK));
    return ruct_stepper_prepare_target(task);
}

static ruct_status offer(ruct_task *task, ruct_circle *circle, size_t step)
{
    return ruct_stepper_offer(circle,
                              ruct_span_at(&task->call.send, ruct_stepper_chunk(task, step)));
}

static ruct_status take(ruct_task *task, ruct_circle *circle, size_t step)
{
    const ruct_call *call = &task->call;
    ruct_range chunk = ruct_stepper_chunk(task, step);
    int inputs = circle->rank + (call->kind == RUCT_COLL_SCAN);
    if (inputs == 0 || chunk.size == 0) {
        return RUCT_OK;
    }
    const char *left = ruct_circle_payload(circle, 0);
    if (inputs == 1) {
        return ruct_span_write(ruct_span_at(&call->receive, chunk), left);
    }
    char *out = ruct_stepper_target(task, chunk);
    for (int i = 1; i < inputs; i++, left = out) {
        ruct_reduce(call->reduction, out, left, ruct_circle_payload(circle, i),
                    chunk.size / call->reduction->element_size);
    }
    return ruct_stepper_deliver(task, chunk);
}

static ruct_status step(ruct_task *task)
{
    return ruct_stepper_run(task, RUCT_EVERYONE, offer, take);
}

const ruct_algorithm ruct_scan_shm_direct = {.name = "shm-direct", .begin = begin, .step = step};
