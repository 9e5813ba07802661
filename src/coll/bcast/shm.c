/* Bcast in shared memory: the root copies a chunk in while the others copy the previous one out.
 *
 * Cost: a step for each chunk. The root writes n bytes and each other rank reads them. A tiny
 * message rides in the flag's cache line.
 * Buffers: the root returns once its last chunk is published.
 */
#include "coll/engine/algorithms.h"
#include "coll/engine/shm_pipeline.h"

/* Nothing overlaps the first chunk's copy, so even a short message is cut in several. */
#define CHUNKS_WANTED 16
#define CHUNK_MIN (16 * RUCT_KIB)
#define CHUNK_MAX (128 * RUCT_KIB)

static ruct_error begin(ruct_task *task)
{
    size_t bytes = task->call.bytes;
    size_t chunk = ruct_round_up(bytes / CHUNKS_WANTED, CHUNK_MIN);
    chunk = RUCT_MIN(RUCT_MAX(chunk, CHUNK_MIN), CHUNK_MAX);
    /* Ranks that take turns on a CPU overlap nothing, and switch for each step. */
    ruct_pipeline_begin(task, bytes,
                        ruct_progress_is_oversubscribed() ? RUCT_SHM_PAYLOAD_MAX : chunk);
    task->state.pipeline.payload = task->steps.chunk;
    return RUCT_OK;
}

static ruct_span chunk_at(const ruct_task *task, size_t step)
{
    return ruct_span_at(&task->call.receive, ruct_pipeline_chunk(task, step));
}

static ruct_error produce(ruct_task *task, ruct_shm_team *shm, size_t step)
{
    return shm->rank == task->call.root ? ruct_pipeline_write(shm, chunk_at(task, step)) : RUCT_OK;
}

static ruct_error consume(ruct_task *task, ruct_shm_team *shm, size_t step)
{
    if (shm->rank == task->call.root) {
        return RUCT_OK;
    }
    return ruct_span_write(chunk_at(task, step), ruct_shm_team_payload(shm, task->call.root));
}

static ruct_error step(ruct_task *task)
{
    return ruct_pipeline_run(task, task->call.root, produce, consume);
}

const ruct_algorithm ruct_bcast_shm = {.name = "shm", .begin = begin, .step = step};
