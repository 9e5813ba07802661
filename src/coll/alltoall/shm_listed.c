/* Alltoallv, Alltoallw, Gatherv and Scatterv in shared memory, where a rank knows the sizes only of
 * the blocks that it sends or receives.
 *
 * A payload starts with a table of the piece that it holds for each peer. The rest of the payload
 * is divided among the peers that still have bytes to come, so a few long blocks among many empty
 * ones move at full speed. A rank with more to send sets a flag in its signature, and all then take
 * another step.
 *
 * Cost: each byte is written once and read once, and in each step a rank reads p - 1 tables.
 * Buffers: no scratch. With MPI_IN_PLACE, Alltoallv and Alltoallw use one piece size on all ranks,
 * so a piece is published before the peer's piece overwrites it.
 */
#include "coll/engine/algorithms.h"
#include "coll/engine/shm_pipeline.h"

#define MORE_TO_COME 1U

/* It leaves as much for the table as a usual payload does. */
#define WIDE_ROOM (RUCT_SHM_WIDE_PAYLOAD_MAX - (RUCT_SHM_PAYLOAD_MAX - RUCT_PIPELINE_CHUNK))

typedef struct {
    uint64_t offset;   /* Of the pieces, within their blocks. */
    uint32_t bounds[]; /* Of the piece for member i, within the payload: entries i and i + 1. */
} table;

static ruct_span outgoing(const ruct_call *call, int peer)
{
    bool none = peer == call->team->rank || (call->kind == RUCT_COLL_GATHERV && peer != call->root);
    return none ? (ruct_span){0} : ruct_call_send_block(call, peer);
}

static ruct_error begin(ruct_task *task)
{
    ruct_pipeline_begin(task, 0, RUCT_PIPELINE_CHUNK); /* Steps are added as they prove needed. */
    task->state.pipeline.offset = 0;
    return ruct_call_copy_own_block(&task->call);
}

static ruct_error produce(ruct_task *task, ruct_shm_team *shm, size_t step)
{
    const ruct_call *call = &task->call;
    size_t offset = task->state.pipeline.offset;
    size_t unfinished = 0;
    size_t left = 0;
    for (int peer = 0; peer < shm->size; peer++) {
        size_t size = outgoing(call, peer).size;
        unfinished += size > offset;
        left += size - RUCT_MIN(size, offset);
    }
    bool swapping =
        call->in_place && (call->kind == RUCT_COLL_ALLTOALLV || call->kind == RUCT_COLL_ALLTOALLW);
    size_t room = ruct_chunk_is_wide(task, step) ? WIDE_ROOM : RUCT_PIPELINE_CHUNK;
    size_t piece = room / (swapping ? (size_t)shm->size : RUCT_MAX(unfinished, 1));
    size_t used = sizeof(table) + ((size_t)shm->size + 1) * sizeof(uint32_t);

    char *outbox;
    RUCT_TRY(ruct_shm_team_outbox(shm, used + RUCT_MIN(left, room), &outbox));
    table *contents = (table *)(void *)outbox;
    contents->offset = offset;
    contents->bounds[0] = (uint32_t)used;
    for (int peer = 0; peer < shm->size; peer++) {
        ruct_span block = outgoing(call, peer);
        size_t size = block.size > offset ? RUCT_MIN(block.size - offset, piece) : 0;
        RUCT_TRY(ruct_pipeline_fill(shm, ruct_span_of(&block.data, block.offset + offset, size),
                                    outbox + used));
        used += size;
        left -= size;
        contents->bounds[peer + 1] = (uint32_t)used;
    }
    task->state.pipeline.offset += piece;
    task->signature = ruct_call_compared(ruct_call_signature(call));
    ruct_signature_add_flags(&task->signature, left > 0 ? MORE_TO_COME : 0);
    return RUCT_OK;
}

static ruct_error consume_from(const ruct_call *call, const ruct_shm_team *shm, int peer)
{
    const char *payload = ruct_shm_team_payload(shm, peer);
    const table *contents = (const table *)(const void *)payload;
    size_t start = contents->bounds[shm->rank];
    size_t size = contents->bounds[shm->rank + 1] - start;
    if (size == 0) {
        return RUCT_OK;
    }
    ruct_span block = ruct_call_receive_block(call, peer);
    if (contents->offset + size > block.size) {
        return ruct_fail(RUCT_ERR_TRUNCATE,
                         "rank %d sends more than the %zu bytes that this rank has room for",
                         call->team->members[peer].job_rank, block.size);
    }
    return ruct_data_write(&block.data, block.offset + contents->offset, size, payload + start);
}

static ruct_error consume(ruct_task *task, ruct_shm_team *shm, size_t step)
{
    (void)step;
    for (int i = 1; i < shm->size; i++) {
        RUCT_TRY(consume_from(&task->call, shm, (shm->rank + i) % shm->size));
    }
    task->state.pipeline.count += (shm->flags & MORE_TO_COME) != 0;
    return RUCT_OK;
}

static ruct_error step(ruct_task *task)
{
    return ruct_pipeline_run(task, RUCT_ALL_MEMBERS, produce, consume);
}

const ruct_algorithm ruct_alltoall_shm_listed = {
    .name = "shm-listed", .begin = begin, .step = step};
