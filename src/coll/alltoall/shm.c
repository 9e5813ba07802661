/* Alltoall in shared memory; see coll/engine/peer_slots.h.
 *
 * Cost: a rank writes (p - 1) n bytes, for blocks of n, and reads as many from its peers. Two
 * ranks swap buffers, in steps that fit them.
 * Buffers: a piece of the input is published before the piece from the same peer is written to the
 * output, so it works in place.
 */
#include "coll/engine/algorithms.h"
#include "coll/engine/peer_slots.h"

static ruct_error begin(ruct_task *task)
{
    size_t bytes = task->call.bytes;
    if (!ruct_shm_team_has_pair_buffers(task->call.team->shm) ||
        ruct_progress_is_oversubscribed()) {
        return ruct_peer_slots_begin(task);
    }
    ruct_pipeline_begin(task, bytes, RUCT_MIN(bytes, RUCT_SHM_PAIR_BUFFER));
    task->state.pipeline.payload = RUCT_SHM_PAIR_BUFFER;
    return RUCT_OK;
}

static ruct_error produce(ruct_task *task, ruct_shm_team *shm, size_t step)
{
    char *outbox;
    RUCT_TRY(ruct_shm_team_pair_outbox(shm, ruct_peer_slots_size(task, step), &outbox));
    return ruct_peer_slots_fill(task, shm, step, outbox);
}

static ruct_error consume(ruct_task *task, ruct_shm_team *shm, size_t step)
{
    /* Each rank starts with itself, so that they do not all read from one core at once. */
    for (int i = 0; i < shm->size; i++) {
        RUCT_TRY(ruct_peer_slots_consume(task, shm, step, (shm->rank + i) % shm->size));
    }
    return RUCT_OK;
}

static ruct_error step(ruct_task *task)
{
    return ruct_pipeline_run(task, RUCT_ALL_MEMBERS, produce, consume);
}

const ruct_algorithm ruct_alltoall_shm = {.name = "shm", .begin = begin, .step = step};
