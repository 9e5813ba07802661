/* Barrier in shared memory: one step with no payload. Each rank writes one line and reads p - 1. */
#include "coll/algorithms.h"
#include "shm/circle.h"

static ruct_status step(ruct_task *task)
{
    ruct_circle *circle = task->call.team->circle;
    if (task->steps.published == 0) {
        RUCT_TRY(ruct_circle_gather(circle));
        ruct_circle_publish(circle, task->signature);
        task->steps.published = 1;
    }
    RUCT_TRY(ruct_circle_gather(circle));
    ruct_circle_finish(circle);
    return RUCT_OK;
}

const ruct_algorithm ruct_barrier_shm = {.name = "shm", .step = step};
