/* The task around gpu-direct (direct.h).
 *
 * Ranks may mix host and device buffers. Those with device buffers therefore propose this path
 * (shm/proposal.h), which costs the others nothing. If it is accepted, each takes a bank for the
 * call and shows it in a step. A second step, in which they say whether they could map them all, is
 * needed only if the banks are not those of the team's last call.
 *
 * Banks are taken for one call, so calls on several teams may overlap in any order.
 */
#include "base/log.h"
#include "bootstrap/bootstrap.h"
#include "coll/allreduce/gpu.h"
#include "coll/engine/algorithms.h"
#include "coll/gpu/direct.h"
#include "coll/gpu/rounds.h"
#include "shm/proposal.h"

/* In the signatures of the two steps. */
enum {
    UNABLE_FLAG = 1,
    PACKS_FLAG = 2,
    FAR_FLAG = 4, /* From a peer's GPU (gpu/distance.h). */
};

typedef struct {
    ruct_gpu_export bank;
    ruct_gpu_bus_id gpu;
    uint8_t skew; /* The buffer's address modulo RUCT_GPU_VECTOR. */
} record;

_Static_assert(sizeof(record) <= RUCT_SHM_INLINE, "a record should need no staging buffer");

typedef enum {
    SHOWING, /* Each rank's record. */
    MAPPING, /* Whether it has mapped the others' banks. */
    RUNNING,
} stage;

typedef struct {
    stage stage;
    ruct_gpu_bank *bank;
    ruct_gpu_bank *scratch;
    bool some_rank_packs;
    uint64_t digest; /* Of all ranks' banks. */
    ruct_direct direct;
} setup;

static bool has_route(const ruct_call *call)
{
    switch (call->kind) {
    case RUCT_COLL_ALLREDUCE:
    case RUCT_COLL_REDUCE:
    case RUCT_COLL_REDUCE_SCATTER:
    case RUCT_COLL_REDUCE_SCATTER_BLOCK:
    case RUCT_COLL_BCAST:
    case RUCT_COLL_GATHER:
    case RUCT_COLL_SCATTER:
    case RUCT_COLL_ALLGATHER:
    case RUCT_COLL_ALLGATHERV:
    case RUCT_COLL_ALLTOALL:
        return true;
    default:
        return false;
    }
}

/* Allgatherv's blocks have no view in common, so one of them stands for all. */
static ruct_data output_of(const ruct_call *call)
{
    if (call->kind != RUCT_COLL_ALLGATHERV) {
        return call->receive;
    }
    int rank = 0;
    while (ruct_blocks_size(&call->receive_blocks, rank) < call->receive_blocks.longest) {
        rank++;
    }
    return ruct_blocks_view(&call->receive_blocks, rank);
}

/* The input, unless this rank has none. */
static ruct_data main_buffer(const ruct_call *call)
{
    return call->send.bytes > 0 ? call->send : output_of(call);
}

bool ruct_gpu_direct_suits(const ruct_call *call)
{
    if (call->team->shm == NULL || call->team->size > RUCT_DIRECT_RANKS_MAX || call->bytes == 0 ||
        !has_route(call) || ruct_gpu_kernels_targets() == NULL ||
        !ruct_gpu_kernels_cover(ruct_direct_element(call))) {
        return false;
    }
    const ruct_memory *memory = main_buffer(call).memory;
    ruct_data output = output_of(call);
    return memory != NULL && (output.bytes == 0 || output.memory == memory);
}

static bool needs_packing(const ruct_call *call)
{
    ruct_data output = output_of(call);
    return ruct_direct_needs_packing(call, &call->send) || ruct_direct_needs_packing(call, &output);
}

/* Not ruct_task_become: that would add to the team's history, which the ranks that never came this
 * way do not. */
static ruct_error continue_as(ruct_task *task, const ruct_algorithm *algorithm)
{
    ruct_task_drop_scratch(task);
    RUCT_TRY(ruct_task_init(task, algorithm));
    return algorithm->step(task);
}

static void publish(ruct_task *task, unsigned flags)
{
    ruct_signature signature = task->signature;
    ruct_signature_add_flags(&signature, flags);
    ruct_shm_team_publish(task->call.team->shm, signature);
    task->steps.published++;
}

static ruct_error show_bank(ruct_task *task)
{
    char *memory;
    RUCT_TRY(ruct_task_scratch(task, sizeof(setup), &memory));
    setup *s = task->state.other = memory;
    s->stage = SHOWING;
    s->bank = s->scratch = NULL;
    s->some_rank_packs = false;
    s->direct.task = task;
    s->direct.queue = NULL;
    s->direct.failed = false;

    ruct_data buffer = main_buffer(&task->call);
    ruct_gpu_context *context = ruct_gpu_context_of(buffer.memory);
    bool packs = needs_packing(&task->call);
    record own = {.gpu = context->bus_id,
                  .skew = packs ? 0 : (uintptr_t)buffer.base % RUCT_GPU_VECTOR};
    if (ruct_settings.gpu_link == RUCT_GPU_LINK_AUTO &&
        ruct_direct_succeeds(&s->direct, ruct_gpu_queue_take(context, &s->direct.queue)) &&
        ruct_gpu_slots_take_device(context, &s->bank) == RUCT_OK &&
        (!packs || ruct_gpu_slots_take_device(context, &s->scratch) == RUCT_OK)) {
        own.bank = s->bank->exported;
    }
    char *outbox;
    RUCT_TRY(ruct_shm_team_outbox(task->call.team->shm, sizeof own, &outbox));
    memcpy(outbox, &own, sizeof own);
    publish(task, (own.bank.valid ? 0 : UNABLE_FLAG) | (packs ? PACKS_FLAG : 0));
    return RUCT_OK;
}

static record record_of(const ruct_team *team, int rank)
{
    record shown;
    memcpy(&shown, ruct_shm_team_payload(team->shm, rank), sizeof shown);
    return shown;
}

/* Cells get the misalignment of rank 0's buffer, which is most often everyone's, so that kernels
 * can use vector loads and stores. Each mapping is made once, and found again by later calls. */
static bool map_banks(setup *s)
{
    const ruct_team *team = s->direct.task->call.team;
    size_t skew = record_of(team, 0).skew;
    bool mapped = true;
    s->direct.scratch = s->scratch != NULL ? s->scratch->base + skew : NULL;
    s->digest = 0;
    for (int rank = 0; rank < team->size; rank++) {
        ruct_gpu_export bank = record_of(team, rank).bank;
        char *base =
            rank == team->rank
                ? s->bank->base
                : ruct_gpu_slots_import(s->bank->context, team->members[rank].job_rank, &bank);
        mapped = mapped && base != NULL;
        s->direct.banks[rank] = base != NULL ? base + skew : NULL;
        s->digest = ruct_signature_chain(s->digest, (ruct_signature){.shape = bank.serial});
    }
    return mapped;
}

static bool has_far_peer(const setup *s)
{
    const ruct_team *team = s->direct.task->call.team;
    for (int rank = 0; rank < team->size; rank++) {
        ruct_gpu_bus_id gpu = record_of(team, rank).gpu;
        if (ruct_gpu_are_far_apart(&s->bank->context->bus_id, &gpu, team->size)) {
            return true;
        }
    }
    return false;
}

static bool ring_could_serve(const setup *s)
{
    const ruct_call *call = &s->direct.task->call;
    return call->kind == RUCT_COLL_ALLREDUCE && !s->some_rank_packs &&
           ruct_gpu_kernels_cover(call->reduction->element) && ruct_allreduce_gpu_ring_pays(call);
}

/* The ring crosses each host bridge only once in each direction, and does so through the host's
 * memory. */
static bool ring_is_faster(const setup *s)
{
    return s->direct.task->call.team->allreduce.direct.far_apart && ring_could_serve(s) &&
           ruct_settings.allreduce != RUCT_ALLREDUCE_GPU_DIRECT;
}

static void release(const setup *s)
{
    if (s->direct.queue != NULL) {
        ruct_gpu_queue_give_back(s->direct.queue);
    }
    ruct_gpu_slots_give_back(s->bank);
    ruct_gpu_slots_give_back(s->scratch);
}

/* The ring needs less of the links, and itself says why if it cannot run. */
static ruct_error fall_back(ruct_task *task, const setup *s)
{
    const ruct_call *call = &task->call;
    ruct_shm_team_finish(call->team->shm);
    release(s);
    if (ring_could_serve(s)) {
        return continue_as(task, &ruct_allreduce_gpu_ring);
    }
    static bool warned;
    if (s->direct.failed && !warned) {
        warned = true;
        ruct_log("rank %d on %s cannot use gpu-direct, so %s goes through the host: %s",
                 ruct_job.rank, ruct_host_name(), ruct_coll_kind_name(call->kind), s->direct.cause);
    }
    return continue_as(task, ruct_coll_select_host(call));
}

/* Follows a step in which every rank was able to go on. False if that takes another step. */
static bool finish_mapping(setup *s)
{
    ruct_task *task = s->direct.task;
    ruct_team *team = task->call.team;
    ruct_gpu_direct_history *history = &team->allreduce.direct;
    if (s->stage == MAPPING) {
        *history = (ruct_gpu_direct_history){s->digest, (team->shm->flags & FAR_FLAG) != 0};
        return true;
    }
    bool mapped = map_banks(s);
    if (s->digest != history->mapped_banks) {
        s->stage = MAPPING;
        publish(task, !mapped ? UNABLE_FLAG : has_far_peer(s) ? FAR_FLAG : 0);
        return false;
    }
    if (!mapped) {
        ruct_direct_succeeds(&s->direct,
                             ruct_fail(RUCT_ERR_DEVICE, "a peer's memory is no longer mapped"));
    }
    return true;
}

static ruct_error step(ruct_task *task)
{
    setup *s = task->state.other;
    ruct_shm_team *shm = task->call.team->shm;
    while (s->stage != RUNNING) {
        RUCT_TRY(ruct_shm_team_test_all(shm));
        ruct_shm_proposal_withdraw(shm);
        s->some_rank_packs |= (shm->flags & PACKS_FLAG) != 0;
        if (shm->flags & UNABLE_FLAG) {
            return fall_back(task, s);
        }
        if (!finish_mapping(s)) {
            continue;
        }
        if (ring_is_faster(s)) {
            return fall_back(task, s);
        }
        s->stage = RUNNING;
        s->direct.route = ruct_direct_route(&task->call);
        ruct_direct_begin(&s->direct);
    }
    ruct_error error = ruct_direct_step(&s->direct);
    if (error != RUCT_PENDING) {
        release(s);
    }
    return error;
}

static void abandon(ruct_task *task, int dead)
{
    (void)dead;
    setup *s = task->state.other;
    if (s->direct.queue != NULL) {
        ruct_gpu_queue_abandon(s->direct.queue);
    }
    /* The bank is leaked: a peer that has not heard of the death may still write to it. */
    s->bank = NULL;
    release(s);
}

static const ruct_algorithm accepted_path = {
    .name = "gpu-direct", .begin = show_bank, .step = step, .abandon = abandon};

static ruct_error begin_proposal(ruct_task *task)
{
    task->state.has_proposed = false;
    return RUCT_OK;
}

static ruct_error propose(ruct_task *task)
{
    ruct_shm_team *shm = task->call.team->shm;
    if (!task->state.has_proposed) {
        RUCT_TRY(ruct_shm_team_test_all(shm));
        ruct_shm_propose(shm);
        task->state.has_proposed = true;
    }
    bool accepted;
    RUCT_TRY(ruct_shm_proposal_test(shm, &accepted));
    if (accepted) {
        return continue_as(task, &accepted_path);
    }
    ruct_shm_proposal_withdraw(shm);
    return continue_as(task, ruct_coll_select_host(&task->call));
}

const ruct_algorithm ruct_gpu_direct = {
    .name = "gpu-proposal", .begin = begin_proposal, .step = propose};
