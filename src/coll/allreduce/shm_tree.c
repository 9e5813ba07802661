/* Allreduce and Barrier in shared memory, for many ranks and few bytes.
 *
 * It takes one step of the shm team, whose payload is an array of partial results, one for each
 * level, each with a flag. A rank writes the next one once it has read its sources' (butterfly.h).
 * After the last level it knows, through them, that every rank has published the same signature.
 *
 * Cost: ceil(log8 p) levels, each reading up to 7 flags and 7 partial results side by side.
 * Order: a tree with the lower ranks on the left. All members of a block compute the same
 * expression, and so the same bits.
 * Buffers: the whole input is published before the output is written.
 */
#include "coll/allreduce/butterfly.h"
#include "coll/engine/algorithms.h"
#include "shm/team.h"

typedef struct {
    _Atomic unsigned state; /* 0, or READY and the block's signature flags. */
    alignas(16) char sum[];
} partial;

enum {
    READY = 1 << 8,
    LEVELS_MAX = 6, /* Of 65,535 ranks. */
};

_Static_assert((LEVELS_MAX + 1) * (RUCT_SHM_TREE_MAX + RUCT_SHM_ALIGN) <= RUCT_SHM_PAYLOAD_MAX,
               "a payload must hold every level's partial result and the result");

static size_t stride_of(const ruct_task *task)
{
    return ruct_round_up(sizeof(partial) + task->call.bytes, RUCT_SHM_ALIGN);
}

static partial *partial_at(const ruct_task *task, char *payload, int level)
{
    return (partial *)(void *)(payload + (size_t)level * stride_of(task));
}

static ruct_error publish(ruct_task *task, ruct_shm_team *shm, int levels)
{
    char *outbox;
    RUCT_TRY(ruct_shm_team_test_all(shm));
    RUCT_TRY(ruct_shm_team_outbox(shm, (size_t)(levels + 1) * stride_of(task), &outbox));
    /* Relaxed, as publishing releases them. */
    for (int level = 0; level < levels; level++) {
        atomic_store_explicit(&partial_at(task, outbox, level)->state, level == 0 ? READY : 0,
                              memory_order_relaxed);
    }
    RUCT_TRY(
        ruct_data_read(&task->call.send, 0, task->call.bytes, partial_at(task, outbox, 0)->sum));
    ruct_shm_team_publish(shm, task->signature);
    return RUCT_OK;
}

static ruct_error reduce_level(ruct_task *task, ruct_shm_team *shm, int level)
{
    int sources[RUCT_BUTTERFLY_RADIX];
    const partial *partials[RUCT_BUTTERFLY_RADIX];
    int count = ruct_butterfly_sources(shm->rank, shm->size, level, sources);
    for (int i = 0; i < count; i++) {
        RUCT_TRY(ruct_shm_team_test(shm, sources[i]));
        partials[i] = partial_at(task, ruct_shm_team_payload(shm, sources[i]), level);
        /* Acquire, to pair with the release below. */
        unsigned state = atomic_load_explicit(&partials[i]->state, memory_order_acquire);
        if (state == 0) {
            return RUCT_PENDING;
        }
        shm->flags |= state % READY;
    }

    const ruct_call *call = &task->call;
    partial *next = partial_at(task, ruct_shm_team_payload(shm, shm->rank), level + 1);
    if (count == 1) {
        ruct_copy(next->sum, partials[0]->sum, call->bytes);
    }
    for (int i = 1; i < count && call->bytes > 0; i++) {
        ruct_reduce(call->reduction, next->sum, i == 1 ? partials[0]->sum : next->sum,
                    partials[i]->sum, call->bytes / call->reduction->element_size);
    }
    atomic_store_explicit(&next->state, READY | shm->flags, memory_order_release);
    ruct_shm_team_notify(shm);
    return RUCT_OK;
}

/* steps.published counts the partial results written. */
static ruct_error step(ruct_task *task)
{
    ruct_shm_team *shm = task->call.team->shm;
    int levels = ruct_butterfly_levels(shm->size);
    if (task->steps.published == 0) {
        RUCT_TRY(publish(task, shm, levels));
        task->steps.published++;
    }
    for (; task->steps.published <= (size_t)levels; task->steps.published++) {
        RUCT_TRY(reduce_level(task, shm, (int)task->steps.published - 1));
    }
    const partial *result = partial_at(task, ruct_shm_team_payload(shm, shm->rank), levels);
    RUCT_TRY(ruct_data_write(&task->call.receive, 0, task->call.bytes, result->sum));
    ruct_shm_team_mark_all_seen(shm);
    ruct_shm_team_finish(shm);
    return RUCT_OK;
}

const ruct_algorithm ruct_allreduce_shm_tree = {.name = "shm-tree", .step = step};
