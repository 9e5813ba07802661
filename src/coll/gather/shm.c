/* Gather in shared memory: the root reads everyone.
 *
 * Cost: a step for each chunk of a block. The root reads (p - 1) n bytes, for blocks of n.
 * Buffers: a rank other than the root returns once its last chunk is published.
 */
#include "coll/algorithms.h"
#include "coll/stepper.h"

static ruct_status begin(ruct_task *task)
{
    ruct_stepper_begin(task, task->call.bytes, RUCT_STEPPER_CHUNK);
    return task->call.team->rank == task->call.root ? ruct_call_copy_own_block(&task->call)
                                                    : RUCT_OK;
}

static ruct_status offer(ruct_task *task, ruct_circle *circle, size_t step)
{
    if (circle->rank == task->call.root) {
        return RUCT_OK;
    }
    return ruct_stepper_offer(circle,
                              ruct_span_at(&task->call.send, ruct_stepper_chunk(task, step)));
}

static ruct_status take(ruct_task *task, ruct_circle *circle, size_t step)
{
    if (circle->rank != task->call.root) {
        return RUCT_OK;
    }
    for (int i = 1; i < circle->size; i++) {
        int peer = (circle->rank + i) % circle->size;
        ruct_span block = ruct_call_receive_block(&task->call, peer);
        RUCT_TRY(ruct_span_write(ruct_span_piece(block, task->steps.chunk, step),
                                 ruct_circle_payload(circle, peer)));
    }
    return RUCT_OK;
}

static ruct_status step(ruct_task *task)
{
    return ruct_stepper_run(task, ruct_stepper_all_to_root(&task->call), offer, take);
}

const ruct_algorithm ruct_gather_shm = {.name = "shm", .begin = begin, .step = step};
