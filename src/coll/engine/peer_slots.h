/* What Scatter and Alltoall in shared memory have in common: a payload has a slot for each of its
 * sender's peers, and step k carries piece k of every block. */
#pragma once

#include "coll/engine/shm_pipeline.h"

static inline ruct_error ruct_peer_slots_begin(ruct_task *task)
{
    const ruct_call *call = &task->call;
    size_t slot = RUCT_PIPELINE_CHUNK / (size_t)(call->team->size - 1);
    ruct_pipeline_begin(task, call->bytes, RUCT_MIN(call->bytes, slot));
    return RUCT_OK;
}

/* The offset of a receiver's slot in a sender's payload. */
static inline size_t ruct_peer_slots_offset(const ruct_task *task, size_t step, int sender,
                                            int receiver)
{
    return (size_t)(receiver - (receiver > sender)) * ruct_chunk_size(task, step);
}

static inline size_t ruct_peer_slots_size(const ruct_task *task, size_t step)
{
    return (size_t)(task->call.team->size - 1) * ruct_chunk_size(task, step);
}

/* Fills an outbox of that size. */
RUCT_MUST_USE static inline ruct_error ruct_peer_slots_fill(ruct_task *task, ruct_shm_team *shm,
                                                            size_t step, char *outbox)
{
    for (int peer = 0; peer < shm->size; peer++) {
        if (peer != shm->rank) {
            ruct_span block = ruct_call_send_block(&task->call, peer);
            RUCT_TRY(
                ruct_pipeline_fill(shm, ruct_chunk_span(task, block, step),
                                   outbox + ruct_peer_slots_offset(task, step, shm->rank, peer)));
        }
    }
    return RUCT_OK;
}

/* Copies the step's piece of the block from `sender`, which may be this rank, to the output. */
RUCT_MUST_USE static inline ruct_error
ruct_peer_slots_consume(const ruct_task *task, const ruct_shm_team *shm, size_t step, int sender)
{
    const ruct_call *call = &task->call;
    ruct_span to = ruct_chunk_span(task, ruct_call_receive_block(call, sender), step);
    if (sender != shm->rank) {
        return ruct_span_write(to, ruct_shm_team_payload(shm, sender) +
                                       ruct_peer_slots_offset(task, step, sender, shm->rank));
    }
    if (call->in_place) {
        return RUCT_OK;
    }
    ruct_span from = ruct_chunk_span(task, ruct_call_send_block(call, sender), step);
    return ruct_data_copy(&to.data, to.offset, &from.data, from.offset, to.size);
}
