/* Reduce in shared memory, for few ranks or few bytes: the root reads everyone.
 *
 * Cost: a step for each chunk. The root reads (p - 1) n bytes, and each other rank writes n.
 * Order: a serial loop over the ranks.
 * Buffers: a rank other than the root returns once its last chunk is published.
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
    const ruct_call *call = &task->call;
    if (circle->rank == call->root && ruct_stepper_input_is_at_hand(call)) {
        return RUCT_OK;
    }
    return ruct_stepper_offer(circle, ruct_span_at(&call->send, ruct_stepper_chunk(task, step)));
}

static ruct_status take(ruct_task *task, ruct_circle *circle, size_t step)
{
    const ruct_call *call = &task->call;
    ruct_range chunk = ruct_stepper_chunk(task, step);
    if (circle->rank != call->root || chunk.size == 0) {
        return RUCT_OK;
    }
    const char *own = ruct_stepper_input_is_at_hand(call)
                          ? call->send.base + chunk.offset
                          : ruct_circle_payload(circle, circle->rank);
    ruct_fold(circle, call->reduction, ruct_stepper_target(task, chunk), own, 0, chunk.size);
    return ruct_stepper_deliver(task, chunk);
}

static ruct_status step(ruct_task *task)
{
    return ruct_stepper_run(task, ruct_stepper_all_to_root(&task->call), offer, take);
}

const ruct_algorithm ruct_reduce_shm_direct = {.name = "shm-direct", .begin = begin, .step = step};
