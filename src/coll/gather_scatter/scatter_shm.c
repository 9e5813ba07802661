/* Scatter in shared memory; see coll/engine/peer_slots.h.
 *
 * Cost: the root writes (p - 1) n bytes, for blocks of n, and each other rank reads n.
 * Buffers: the root returns once its last pieces are published.
 */
#include "coll/engine/algorithms.h"
#include "coll/engine/peer_slots.h"

static ruct_error produce(ruct_task *task, ruct_shm_team *shm, size_t step)
{
    return shm->rank == task->call.root ? ruct_peer_slots_produce(task, shm, step) : RUCT_OK;
}

static ruct_error consume(ruct_task *task, ruct_shm_team *shm, size_t step)
{
    return ruct_peer_slots_consume(task, shm, step, task->call.root);
}

static ruct_error step(ruct_task *task)
{
    return ruct_pipeline_run(task, task->call.root, produce, consume);
}

const ruct_algorithm ruct_scatter_shm = {
    .name = "shm", .begin = ruct_peer_slots_begin, .step = step};
