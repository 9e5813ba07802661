/* Reduce_scatter in shared memory: a payload has a slot for each rank, with a piece of its block.
 *
 * Cost: a step for each piece of the longest block. A rank writes every block but its own, and
 * reads its own from each peer.
 * Order: a serial loop over the ranks.
 * Buffers: with MPI_IN_PLACE, piece k of the output overlaps no later piece of any input block, so
 * what it overwrites has been published.
 */
#include "coll/engine/algorithms.h"
#include "coll/engine/shm_pipeline.h"

static ruct_error begin(ruct_task *task)
{
    const ruct_call *call = &task->call;
    size_t longest = call->send_blocks.longest;
    size_t slot = RUCT_SHM_SLICES_MAX / (size_t)call->team->size;
    ruct_pipeline_begin(task, longest, ruct_call_piece_size(call, longest, slot));
    task->state.pipeline.offset = ruct_blocks_total(&call->send_blocks, 0, call->team->rank);
    return ruct_pipeline_prepare_target(task);
}

static ruct_error produce(ruct_task *task, ruct_shm_team *shm, size_t step)
{
    const ruct_call *call = &task->call;
    size_t slot = ruct_chunk_size(task, step);
    char *outbox;
    RUCT_TRY(ruct_shm_team_outbox(shm, (size_t)shm->size * slot, &outbox));
    ruct_span block = ruct_span_of(&call->send, 0, 0);
    for (int i = 0; i < shm->size; i++, block.offset += block.size) {
        block.size = ruct_blocks_size(&call->send_blocks, i);
        if (i != shm->rank || !ruct_pipeline_input_is_readable(call)) {
            RUCT_TRY(ruct_pipeline_fill(shm, ruct_chunk_span(task, block, step),
                                        outbox + (size_t)i * slot));
        }
    }
    return RUCT_OK;
}

static ruct_error consume(ruct_task *task, ruct_shm_team *shm, size_t step)
{
    const ruct_call *call = &task->call;
    ruct_range piece = ruct_chunk_range(task, call->receive.bytes, step);
    if (piece.size == 0) {
        return RUCT_OK;
    }
    size_t slot_offset = (size_t)shm->rank * ruct_chunk_size(task, step);
    const char *own = ruct_pipeline_input_is_readable(call)
                          ? call->send.base + task->state.pipeline.offset + piece.offset
                          : ruct_shm_team_payload(shm, shm->rank) + slot_offset;
    ruct_fold(shm, call->reduction, ruct_pipeline_target(task, piece), own, slot_offset,
              piece.size);
    return ruct_pipeline_deliver(task, piece);
}

static ruct_error step(ruct_task *task)
{
    return ruct_pipeline_run(task, RUCT_ALL_MEMBERS, produce, consume);
}

const ruct_algorithm ruct_reduce_scatter_shm = {.name = "shm", .begin = begin, .step = step};
