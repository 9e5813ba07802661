/* Scatter in shared memory; see coll/engine/peer_slots.h.
 *
 * Cost: the root writes (p - 1) n bytes, for blocks of n, and each other rank reads n.
 * Buffers: the root returns once its last pieces are published.
 */
#include "coll/engine/algorithms.h"
#include "coll/engine/peer_slots.h"

static ruct_error produce(ruct_task *task, ruct_shm_team *shm, size_t step)
{
    if (shm->rank != task->call.root) {
        return RUCT_OK;
    }
    char *outbox;
    RUCT_TRY(ruct_shm_team_outbox(shm, ruct_peer_slots_size(task, step), &outbox));
    return ruct_peer_slots_fill(task, shm, step, outbox);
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
