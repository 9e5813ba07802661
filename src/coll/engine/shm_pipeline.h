/* Runs an algorithm on a shm team (shm/team.h), as the executor runs a plan with messages.
 *
 * The algorithm is two functions. In each step, `produce` writes this rank's payload, which may be
 * empty, and once the peers have published theirs, `consume` reads what it needs from them. Even a
 * call with no data has one step, which carries the signature.
 */
#pragma once

#include "coll/engine/fold.h"
#include "coll/engine/task.h"
#include "coll/engine/widening.h"

/* The usual bytes in one step: so few that two chunks and their output stay in a core's own
 * cache. */
#define RUCT_PIPELINE_CHUNK (256 * RUCT_KIB)

#define RUCT_ALL_MEMBERS (-1)

typedef ruct_error ruct_pipeline_action(ruct_task *task, ruct_shm_team *shm, size_t step);

/* Begins a task that has a step for each `chunk` bytes of `total`, and whose payloads hold at most
 * RUCT_PIPELINE_CHUNK. Chunks may be widened, so find them with widening.h. */
static inline void ruct_pipeline_begin(ruct_task *task, size_t total, size_t chunk)
{
    task->steps.chunk = chunk;
    task->state.pipeline.count = ruct_piece_count(total, chunk);
    task->state.pipeline.lag = 0;
    task->state.pipeline.payload = RUCT_PIPELINE_CHUNK;
    task->state.pipeline.scratch = NULL;
}

/* The chunk of the call's vector that belongs to a step. */
static inline ruct_range ruct_pipeline_chunk(const ruct_task *task, size_t step)
{
    return ruct_chunk_range(task, task->call.bytes, step);
}

/* Between one step's `consume` and the next one's `produce`, when the scratch holds nothing. */
RUCT_MUST_USE static inline ruct_error ruct_pipeline_widen(ruct_task *task)
{
    size_t step = task->steps.published;
    size_t lag = task->state.pipeline.lag;
    size_t left = task->state.pipeline.count - lag - step;
    if (left == 0) {
        return RUCT_OK;
    }
    task->state.pipeline.count =
        step + ruct_widening_begin(task, left, task->state.pipeline.payload) + lag;
    if (task->state.pipeline.scratch == NULL) {
        return RUCT_OK;
    }
    ruct_task_drop_scratch(task);
    return ruct_task_scratch(task, ruct_chunk_size(task, step), &task->state.pipeline.scratch);
}

/* `source` is the member whose payloads `consume` reads, which may be this one, or
 * RUCT_ALL_MEMBERS. The last step waits only for that; the next collective checks the others'
 * signatures. */
RUCT_MUST_USE RUCT_INLINE ruct_error ruct_pipeline_run(ruct_task *task, int source,
                                                       ruct_pipeline_action *produce,
                                                       ruct_pipeline_action *consume)
{
    ruct_shm_team *shm = task->call.team->shm;
    for (;;) {
        size_t step = task->steps.published;
        bool one_is_enough = step == task->state.pipeline.count && source != RUCT_ALL_MEMBERS;
        RUCT_TRY(one_is_enough ? ruct_shm_team_test(shm, source) : ruct_shm_team_test_all(shm));
        if (step > 0) {
            RUCT_TRY(consume(task, shm, step - 1));
        }
        if (step == task->state.pipeline.count) {
            ruct_shm_team_finish(shm);
            return RUCT_OK;
        }
        if (ruct_widening_is_due(task, shm)) {
            RUCT_TRY(ruct_pipeline_widen(task));
        }
        RUCT_TRY(produce(task, shm, step));
        ruct_shm_team_publish(shm, ruct_widening_signature(task, shm));
        task->steps.published++;
    }
}

/* The `source` of an algorithm in which only the root reads. */
static inline int ruct_pipeline_all_to_root(const ruct_call *call)
{
    return call->team->rank == call->root ? RUCT_ALL_MEMBERS : call->team->rank;
}

/* Copies a span into a part of the outbox. */
RUCT_MUST_USE static inline ruct_error ruct_pipeline_fill(ruct_shm_team *shm, ruct_span span,
                                                          char *outbox)
{
    if (span.size < RUCT_COPY_OUTWARD_MIN || !ruct_data_is_plain(&span.data)) {
        return ruct_data_read(&span.data, span.offset, span.size, outbox);
    }
    ruct_copy_outward(&shm->copy_policy, outbox, ruct_span_bytes(&span), span.size);
    return RUCT_OK;
}

RUCT_MUST_USE static inline ruct_error ruct_span_write(ruct_span span, const char *packed)
{
    return ruct_data_write(&span.data, span.offset, span.size, packed);
}

/* Copies a span into the outbox as the whole of the next payload. */
RUCT_MUST_USE static inline ruct_error ruct_pipeline_write(ruct_shm_team *shm, ruct_span span)
{
    char *outbox;
    RUCT_TRY(ruct_shm_team_outbox(shm, span.size, &outbox));
    return ruct_pipeline_fill(shm, span, outbox);
}

/* The rest is for reductions. Their kernels need contiguous host memory, so any other output goes
 * through scratch for one chunk. Call ruct_pipeline_prepare_target at the start. Then, for each
 * chunk, reduce into ruct_pipeline_target, and call ruct_pipeline_deliver to copy that to the
 * output. */
RUCT_MUST_USE static inline ruct_error ruct_pipeline_prepare_target(ruct_task *task)
{
    if (ruct_data_is_plain(&task->call.receive)) {
        return RUCT_OK;
    }
    return ruct_task_scratch(task, task->steps.chunk, &task->state.pipeline.scratch);
}

static inline char *ruct_pipeline_target(const ruct_task *task, ruct_range range)
{
    const ruct_data *output = &task->call.receive;
    return ruct_data_is_plain(output) ? output->base + range.offset : task->state.pipeline.scratch;
}

RUCT_MUST_USE static inline ruct_error ruct_pipeline_deliver(const ruct_task *task,
                                                             ruct_range range)
{
    const ruct_data *output = &task->call.receive;
    if (ruct_data_is_plain(output)) {
        return RUCT_OK;
    }
    return ruct_data_write(output, range.offset, range.size, task->state.pipeline.scratch);
}

/* True if a fold can read this rank's input where it lies, so that it need not be published. */
static inline bool ruct_pipeline_input_is_readable(const ruct_call *call)
{
    return ruct_data_is_plain(&call->send) && !call->in_place;
}
