/* The task around the GPU ring (gpu.h): it sets up the links, runs the ring, and then has all ranks
 * learn whether CUDA failed on any. If the set-up fails on one rank, all fall back to the host's
 * algorithms.
 *
 * In each stage but the ring itself, the ranks allgather a record with what the others must know.
 * Nothing is kept for a team: slots are taken for one call, so calls on several teams may overlap
 * in any order.
 */
#include "base/log.h"
#include "base/settings.h"
#include "bootstrap/bootstrap.h"
#include "coll/allreduce/gpu.h"
#include "coll/engine/algorithms.h"
#include "gpu/devices.h"
#include "progress/progress.h"
#include "ucx_transport/transport.h"

#include <stdlib.h>

typedef struct {
    ruct_signature signature;
    uint64_t gpu_position;
    ruct_gpu_bus_id gpu;
    ruct_gpu_export slots; /* For the rank before this one to fill. */
    uint8_t skew;          /* The input's address modulo RUCT_GPU_VECTOR. */
    bool takes_ucx;        /* It has device slots, and UCX can move them. */
    uint8_t link;          /* The ruct_link_kind to the next rank, once chosen. */
    bool failed;
    char cause[sizeof((ruct_gpu_ring){0}.cause)];
} record;

typedef enum {
    EXPORTING, /* Slots, and where each rank's GPU is. */
    LINKING,   /* The kind of each link. */
    PINNING,   /* Only if a link is staged: whether its receiver has found memory. */
    RUNNING,   /* The ring itself, with no records. */
    REPORTING, /* Whether CUDA has failed. */
} stage;

typedef struct {
    stage stage;
    ruct_gpu_context *context;
    ruct_gpu_bank *device_in;
    ruct_gpu_bank *pinned_in;
    ruct_gpu_bank *out;
    ruct_gpu_ring ring;
    ruct_task exchange;
    record own;
    record records[]; /* By rank. */
} setup;

static ruct_error exchange_records(setup *s, stage next)
{
    ruct_team *team = s->ring.task->call.team;
    s->stage = next;
    s->exchange.call = ruct_call_allgather(team, RUCT_COLL_INTERNAL,
                                           ruct_data_of_bytes(&s->own, sizeof s->own), s->records);
    s->exchange.number = s->ring.task->number;
    return ruct_task_begin(&s->exchange, ruct_coll_select(&s->exchange.call));
}

/* Gives true for RUCT_OK, and otherwise puts the failure's cause in this rank's record. */
static bool succeeds(setup *s, ruct_error error)
{
    if (error != RUCT_OK) {
        s->own.failed = true;
        snprintf(s->own.cause, sizeof s->own.cause, "%.*s", (int)sizeof s->own.cause - 1,
                 ruct_error_message());
    }
    return error == RUCT_OK;
}

static ruct_error begin(ruct_task *task)
{
    const ruct_call *call = &task->call;
    setup *s = task->state.other = calloc(1, sizeof *s + (size_t)call->team->size * sizeof(record));
    if (s == NULL) {
        return ruct_fail_no_memory("the GPU ring");
    }
    s->ring.task = task;
    s->context = ruct_gpu_context_of(call->send.memory);
    s->own.signature = task->signature;
    s->own.skew = (uintptr_t)call->send.base % RUCT_GPU_VECTOR;
    s->own.gpu = s->context->bus_id;
    s->own.gpu_position = call->team->size > 2 ? ruct_gpu_position(s->context) : 0;

    /* Without device slots, the link to this rank is staged. */
    if (succeeds(s, ruct_gpu_queue_take(s->context, &s->ring.queue)) &&
        ruct_settings.gpu_link != RUCT_GPU_LINK_STAGED &&
        ruct_gpu_slots_take_device(s->context, &s->device_in) == RUCT_OK) {
        s->own.slots = s->device_in->exported;
        s->own.takes_ucx = ruct_ucx_takes_device_memory();
    }
    return exchange_records(s, EXPORTING);
}

static int job_rank_of(const setup *s, int rank)
{
    return s->ring.task->call.team->members[rank].job_rank;
}

static int host_of(const setup *s, int rank)
{
    return ruct_job.host_of[job_rank_of(s, rank)];
}

/* The ring goes through each host once, and through its GPUs in the order of their positions. */
static bool precedes(const setup *s, int a, int b)
{
    if (host_of(s, a) != host_of(s, b)) {
        return host_of(s, a) < host_of(s, b);
    }
    if (s->records[a].gpu_position != s->records[b].gpu_position) {
        return s->records[a].gpu_position < s->records[b].gpu_position;
    }
    return a < b;
}

static void find_neighbours(setup *s)
{
    const ruct_team *team = s->ring.task->call.team;
    int first = 0;
    int last = 0;
    int before = RUCT_NO_PEER;
    int after = RUCT_NO_PEER;
    for (int rank = 0; rank < team->size; rank++) {
        first = precedes(s, rank, first) ? rank : first;
        last = precedes(s, last, rank) ? rank : last;
        if (precedes(s, rank, team->rank)) {
            s->ring.position++;
            before = before == RUCT_NO_PEER || precedes(s, before, rank) ? rank : before;
        } else if (rank != team->rank) {
            after = after == RUCT_NO_PEER || precedes(s, rank, after) ? rank : after;
        }
    }
    s->ring.in.peer = before != RUCT_NO_PEER ? before : last;
    s->ring.out.peer = after != RUCT_NO_PEER ? after : first;
}

/* Slots get the misalignment of rank 0's input, which is most often everyone's, so that kernels can
 * use vector loads and stores. */
static void connect_link(const setup *s, ruct_link *link, ruct_link_kind kind, char *bank)
{
    link->kind = kind;
    link->slots = (ruct_data){
        .base = bank + s->records[0].skew,
        .bytes = RUCT_GPU_SLOTS * RUCT_GPU_SLOT_SIZE - s->records[0].skew,
        .memory = kind != RUCT_LINK_STAGED ? &s->context->memory : NULL,
    };
}

static void choose_link_out(setup *s)
{
    ruct_link *link = &s->ring.out;
    const record *next = &s->records[link->peer];
    char *mapped = NULL;
    if (ruct_settings.gpu_link == RUCT_GPU_LINK_AUTO &&
        host_of(s, link->peer) == ruct_job.host_of[ruct_job.rank] &&
        !ruct_gpu_are_far_apart(&s->own.gpu, &next->gpu, s->ring.task->call.team->size)) {
        mapped = ruct_gpu_slots_import(s->context, job_rank_of(s, link->peer), &next->slots);
    }
    if (mapped != NULL) {
        connect_link(s, link, RUCT_LINK_IPC, mapped);
    } else if (next->takes_ucx && ruct_gpu_slots_take_device(s->context, &s->out) == RUCT_OK) {
        connect_link(s, link, RUCT_LINK_UCX, s->out->base);
    } else if (succeeds(s, ruct_gpu_slots_take_pinned(s->context, &s->out))) {
        connect_link(s, link, RUCT_LINK_STAGED, s->out->base);
    }
    s->own.link = (uint8_t)link->kind;
}

static void accept_link_in(setup *s)
{
    ruct_link *link = &s->ring.in;
    ruct_link_kind kind = s->records[link->peer].link;
    if (kind != RUCT_LINK_STAGED) {
        connect_link(s, link, kind, s->device_in->base);
    } else if (succeeds(s, ruct_gpu_slots_take_pinned(s->context, &s->pinned_in))) {
        connect_link(s, link, kind, s->pinned_in->base);
    }
}

/* A bit for each kind of link in the ring. */
static unsigned link_kinds(const setup *s)
{
    unsigned kinds = 0;
    for (int rank = 0; rank < s->ring.task->call.team->size; rank++) {
        kinds |= 1U << s->records[rank].link;
    }
    return kinds;
}

/* Over UCX the vote carries no signature, so ranks that disagree can get this far. */
static ruct_error check_signatures(const setup *s)
{
    for (int rank = 0; rank < s->ring.task->call.team->size; rank++) {
        if (!ruct_signature_matches(s->records[rank].signature, s->own.signature)) {
            return ruct_fail(RUCT_ERR_MISMATCH,
                             "ranks disagree: rank %d has another count, type or op",
                             job_rank_of(s, rank));
        }
    }
    return RUCT_OK;
}

static int first_failed_rank(const setup *s)
{
    for (int rank = 0; rank < s->ring.task->call.team->size; rank++) {
        if (s->records[rank].failed) {
            return rank;
        }
    }
    return RUCT_NO_PEER;
}

static void destroy_setup(setup *s)
{
    if (s->ring.queue != NULL) {
        ruct_gpu_queue_give_back(s->ring.queue);
    }
    ruct_gpu_slots_give_back(s->device_in);
    ruct_gpu_slots_give_back(s->pinned_in);
    ruct_gpu_slots_give_back(s->out);
    free(s);
}

/* The result is right, but far slower than the user expects, so say why, once. */
static ruct_error fall_back(ruct_task *task, setup *s, int failed_rank)
{
    static bool warned;
    if (failed_rank == task->call.team->rank && !warned) {
        warned = true;
        ruct_log(
            "rank %d on %s cannot use the GPU ring, so MPI_Allreduce goes through the host: %s",
            ruct_job.rank, ruct_host_name(), s->own.cause);
    }
    destroy_setup(s);
    return ruct_task_become(task, ruct_allreduce_select_host(&task->call));
}

static ruct_error conclude(ruct_task *task, setup *s, int failed_rank)
{
    /* Only their names differ, which RUCT_STATS shows. */
    static const ruct_algorithm by_links[] = {
        {.name = "gpu-ring"},
        {.name = "gpu-ring:ipc"},
        {.name = "gpu-ring:ucx"},
        {.name = "gpu-ring:ipc+ucx"},
        {.name = "gpu-ring:staged"},
        {.name = "gpu-ring:ipc+staged"},
        {.name = "gpu-ring:ucx+staged"},
        {.name = "gpu-ring:ipc+ucx+staged"},
    };
    task->algorithm = &by_links[link_kinds(s)];
    ruct_error error = RUCT_OK;
    if (failed_rank != RUCT_NO_PEER) {
        error = ruct_fail(RUCT_ERR_AGREED, "the GPU of rank %d failed: %s",
                          job_rank_of(s, failed_rank), s->records[failed_rank].cause);
    }
    destroy_setup(s);
    return error;
}

static ruct_error run_ring(setup *s)
{
    s->stage = RUNNING;
    ruct_gpu_ring_begin(&s->ring);
    return RUCT_OK;
}

/* What follows the end of a stage at which no rank has failed. */
static ruct_error next_stage(setup *s)
{
    switch (s->stage) {
    case EXPORTING:
        RUCT_TRY(check_signatures(s));
        find_neighbours(s);
        choose_link_out(s);
        return exchange_records(s, LINKING);
    case LINKING:
        accept_link_in(s);
        return link_kinds(s) & 1U << RUCT_LINK_STAGED ? exchange_records(s, PINNING) : run_ring(s);
    case PINNING:
        return run_ring(s);
    default:
        s->own.failed = s->ring.failed;
        memcpy(s->own.cause, s->ring.cause, sizeof s->own.cause);
        return exchange_records(s, REPORTING);
    }
}

static ruct_error step(ruct_task *task)
{
    setup *s = task->state.other;
    for (;;) {
        RUCT_TRY(s->stage == RUNNING ? ruct_gpu_ring_step(&s->ring) : ruct_task_step(&s->exchange));
        int failed_rank = first_failed_rank(s);
        if (s->stage == REPORTING) {
            return conclude(task, s, failed_rank);
        }
        if (failed_rank != RUCT_NO_PEER) {
            return fall_back(task, s, failed_rank);
        }
        RUCT_TRY(next_stage(s));
        ruct_progress_made();
    }
}

static void abandon(ruct_task *task, int cause)
{
    setup *s = task->state.other;
    if (s->stage == RUNNING) {
        ruct_gpu_ring_abandon(&s->ring, cause);
    } else {
        ruct_task_abandon(&s->exchange, cause);
    }
    /* Slots that a neighbour has mapped are leaked: it may still fill them. */
    if (s->stage != RUNNING || s->ring.in.kind == RUCT_LINK_IPC) {
        s->device_in = NULL;
    }
    destroy_setup(s);
}

const ruct_algorithm ruct_allreduce_gpu_ring = {
    .name = "gpu-ring", .begin = begin, .step = step, .abandon = abandon};
