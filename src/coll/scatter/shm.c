/* Scatter in shared memory; see coll/cells.h.
 *
 * Cost: the root writes (p - 1) n bytes, for blocks of n, and each other rank reads n.
 * Buffers: the root returns once its last pieces are published.
 */
#include "coll/algorithms.h"
#include "coll/cells.h"

static ruct_status offer(ruct_task *task, ruct_circle *circle, size_t step)
{
    return circle->rank == task->call.root ? ruct_cells_offer(task, circle, step) : RUCT_OK;
}

static ruct_status take(ruct_task *task, ruct_circle *circle, size_t step)
{
    return ruct_cells_take(task, circle, step, task->call.root);
}

static ruct_status step(ruct_task *task)
{
    return ruct_stepper_run(task, task->call.root, offer, take);
}

const ruct_algorithm ruct_scatter_shm = {.name = "shm", .begin = ruct_cells_begin, .step = step};
