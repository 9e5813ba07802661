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
#include "coll/gpu/quarantine.h"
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
    ruct_direct_blocks blocks;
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
    size_t longest_block; /* Of all ranks' ruct_direct_blocks. */
    uint64_t digest;      /* Of all ranks' banks. */
    ruct_direct direct;
} setup;

/* What this rank's buffers have in common. */
typedef struct {
    ruct_data first; /* Empty if the rank has no data at all. */
    bool in_one_context;
    bool need_packing;
} buffers;

static void add_buffer(buffers *all, const ruct_call *call, ruct_data data)
{
    if (data.bytes == 0) {
        return;
    }
    if (all->first.bytes == 0) {
        all->first = data;
    }
    all->in_one_context &= data.memory != NULL && data.memory == all->first.memory;
    all->need_packing |= ruct_direct_needs_packing(call, &data);
}

/* Blocks with displacements have no view in common. */
static void add_blocks(buffers *all, const ruct_call *call, const ruct_blocks *blocks)
{
    if (blocks->form == RUCT_BLOCKS_LISTED && blocks->displacements != NULL) {
        for (int i = 0; i < blocks->count && all->in_one_context; i++) {
            add_buffer(all, call, ruct_blocks_view(blocks, i));
        }
    }
}

static buffers buffers_of(const ruct_call *call)
{
    buffers all = {.in_one_context = true};
    add_buffer(&all, call, call->send);
    add_buffer(&all, call, call->receive);
    if (ruct_call_has_blocks(call)) {
        add_blocks(&all, call, &call->send_blocks);
        add_blocks(&all, call, &call->receive_blocks);
    }
    return all;
}

/* A rank without data proposes the path too, or else it would have the others stage theirs. */
bool ruct_gpu_direct_suits(const ruct_call *call)
{
    return call->team->shm != NULL && call->team->size <= RUCT_DIRECT_RANKS_MAX &&
           ruct_direct_has_route(call) && ruct_gpu_kernels_targets() != NULL &&
           ruct_gpu_kernels_cover(ruct_direct_element(call)) && buffers_of(call).in_one_context;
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

/* Leaves the record without a valid bank if this rank cannot take part. */
static void take_banks(setup *s, const buffers *own, record *shown)
{
    ruct_quarantine_review();
    ruct_gpu_context *context =
        own->first.bytes > 0 ? ruct_gpu_context_of(own->first.memory) : ruct_gpu_context_guess();
    if (context != NULL && ruct_settings.gpu_link == RUCT_GPU_LINK_AUTO &&
        ruct_direct_succeeds(&s->direct, ruct_gpu_queue_take(context, &s->direct.queue)) &&
        ruct_gpu_slots_take_device(context, &s->bank) == RUCT_OK &&
        (!own->need_packing || ruct_gpu_slots_take_device(context, &s->scratch) == RUCT_OK)) {
        shown->bank = s->bank->exported;
        shown->gpu = context->bus_id;
    }
}

static ruct_error show_bank(ruct_task *task)
{
    char *memory;
    RUCT_TRY(ruct_task_scratch(task, sizeof(setup), &memory));
    setup *s = task->state.other = memory;
    s->stage = SHOWING;
    s->bank = s->scratch = NULL;
    s->some_rank_packs = false;
    s->longest_block = 0;
    s->direct.task = task;
    s->direct.queue = NULL;
    s->direct.failed = false;

    buffers own = buffers_of(&task->call);
    record shown = {.blocks = ruct_direct_blocks_of(&task->call),
                    .skew = own.need_packing ? 0 : (uintptr_t)own.first.base % RUCT_GPU_VECTOR};
    take_banks(s, &own, &shown);
    char *outbox;
    RUCT_TRY(ruct_shm_team_outbox(task->call.team->shm, sizeof shown, &outbox));
    memcpy(outbox, &shown, sizeof shown);
    publish(task, (shown.bank.valid ? 0 : UNABLE_FLAG) | (own.need_packing ? PACKS_FLAG : 0));
    return RUCT_OK;
}

static record record_of(const ruct_team *team, int rank)
{
    record shown;
    memcpy(&shown, ruct_shm_team_payload(team->shm, rank), sizeof shown);
    return shown;
}

/* False if there is nothing to move, or if a block is not as long as its receiver expects. The
 * host's algorithm then takes a short block as it is, and names one that does not fit. */
static bool agree_on_blocks(setup *s)
{
    const ruct_call *call = &s->direct.task->call;
    if (!ruct_direct_has_private_sizes(call)) {
        return true;
    }
    uint64_t balance = 0;
    for (int rank = 0; rank < call->team->size; rank++) {
        ruct_direct_blocks blocks = record_of(call->team, rank).blocks;
        s->longest_block = RUCT_MAX(s->longest_block, blocks.longest);
        balance += blocks.balance;
    }
    return s->longest_block > 0 && balance == 0;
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
        if ((shm->flags & UNABLE_FLAG) || (s->stage == SHOWING && !agree_on_blocks(s))) {
            return fall_back(task, s);
        }
        if (!finish_mapping(s)) {
            continue;
        }
        if (ring_is_faster(s)) {
            return fall_back(task, s);
        }
        s->stage = RUNNING;
        s->direct.route = ruct_direct_route(&task->call, s->longest_block);
        ruct_direct_begin(&s->direct);
    }
    ruct_error error = ruct_direct_step(&s->direct);
    if (error != RUCT_PENDING) {
        release(s);
    }
    return error;
}

static void abandon(ruct_task *task, int cause)
{
    (void)cause;
    setup *s = task->state.other;
    if (s->direct.queue != NULL) {
        ruct_gpu_queue_abandon(s->direct.queue);
    }
    ruct_quarantine_add(s->bank, task->call.team);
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
