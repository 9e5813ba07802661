/* Bcast in shared memory: the root copies a chunk in while the others copy the last one out.
 *
 * Cost: a step for each chunk. The root writes n bytes and each other rank reads them. A tiny
 * message rides in the flag's cache line.
 * Buffers: the root returns once its last chunk is published.
 */
#include "coll/algorithms.h"
#include "coll/stepper.h"

/* Nothing overlaps the first chunk's copy, so even a short message is cut in several. */
#define CHUNKS_WANTED 16
#define CHUNK_MIN (16 * RUCT_KIB)
#define CHUNK_MAX (128 * RUCT_KIB)

static ruct_status begin(ruct_task *task)
{
    size_t bytes = task->call.bytes;
    size_t chunk = ruct_round_up(bytes / CHUNKS_WANTED, CHUNK_MIN);
    chunk = RUCT_MIN(RUCT_MAX(chunk, CHUNK_MIN), CHUNK_MAX);
    /* Ranks that take turns on a CPU overlap nothing, and switch for each step. */
    ruct_stepper_begin(task, bytes, ruct_progress_is_crowded() ? RUCT_SHM_PAYLOAD_MAX : chunk);
    return RUCT_OK;
}

static ruct_span chunk_at(const ruct_task *task, size_t step)
{
    return ruct_span_at(&task->call.receive, ruct_stepper_chunk(task, step));
}

static ruct_status offer(ruct_task *task, ruct_circle *circle, size_t step)
{
    return circle->rank == task->call.root ? ruct_stepper_offer(circle, chunk_at(task, step))
                                           : RUCT_OK;
}

static ruct_status take(ruct_task *task, ruct_circle *circle, size_t step)
{
    if (circle->rank == task->call.root) {
        return RUCT_OK;
    }
    return ruct_span_write(chunk_at(task, step), ruct_circle_payload(circle, task->call.root));
}

static ruct_status step(ruct_task *task)
{
    return ruct_stepper_run(task, task->call.root, offer, take);
}

const ruct_algorithm ruct_bcast_shm = {.name = "shm", .begin = begin, .step = step};
