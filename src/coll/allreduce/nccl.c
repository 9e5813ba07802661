/* Allreduce by NCCL, for RUCT_ALLREDUCE=nccl.
 *
 * NCCL's ranks do not tell each other of a failure: the others' kernels just spin. So the ranks
 * take every decision together, in rounds, each of which is a short Allreduce on the host. If NCCL
 * cannot serve one rank, all use the algorithm that they would have used without it.
 *
 * Cost: NCCL's, and a round before and after. A team's first call also makes a communicator,
 * unless all its ranks have parked the same one.
 * Order: NCCL's. It reduces each element once for all ranks, so they get the same bits.
 * Buffers: NCCL's kernel uses them until the task ends.
 */
#include "gpu/nccl.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/log.h"
#include "bootstrap/bootstrap.h"
#include "coll/allreduce/gpu.h"
#include "coll/engine/algorithms.h"
#include "progress/progress.h"

#include <stdio.h>
#include <stdlib.h>

/* While NCCL works, a rank joins a round after this long, to hear of any failure. The
 * pause doubles each time, or else the rounds would hide a stall of NCCL's from the reports. */
#define FIRST_PAUSE (10 * RUCT_MILLISECOND)

/* A round gives the maximum of each word. So a text that only one rank sets reaches all. */
typedef struct {
    uint32_t unsuited;
    uint32_t full; /* The rank may not make another communicator. */
    /* The key of its parked communicator, or 0; and the complement, which gives the minimum. */
    uint32_t parked;
    uint32_t parked_complement;
    uint32_t busy;
    uint32_t failed; /* One more than the rank, or 0. */
    union {
        ruct_nccl_id id;
        char cause[400];
    } text;
} ballot;

typedef enum {
    VOTING,
    NAMING,  /* Rank 0 has made the id of a communicator. */
    JOINING, /* This and the next take rounds until no rank is busy, or one has failed. */
    REDUCING,
    EXPLAINING, /* One rank tells all why it has failed. */
} stage;

typedef struct {
    stage stage;
    ballot own;
    ballot all;
    ruct_nccl_comm *parked;
    ruct_task round;
    bool in_round;
    int64_t pause;
    int64_t next_round;
    char cause[sizeof((ballot){0}.text)];
} state;

/* Kernels of two communicators may deadlock unless all ranks launch them in one order, which MPI
 * does not demand of nonblocking calls. So a process gives NCCL one call at a time. */
static const state *nccl_user;

/* No descriptor announces the end of NCCL's work. */
static bool stay_awake(void)
{
    return false;
}

static const ruct_poller poller = {.arm = stay_awake, .fd = -1};

static void set_busy(state *s, bool busy)
{
    if (busy != s->own.busy) {
        (busy ? ruct_progress_add : ruct_progress_remove)(&poller);
    }
    s->own.busy = busy;
}

static bool succeeds(const ruct_task *task, ruct_error error)
{
    state *s = task->state.other;
    if (error != RUCT_OK) {
        s->own.failed = (uint32_t)task->call.team->rank + 1;
        snprintf(s->cause, sizeof s->cause, "%.*s", (int)sizeof s->cause - 1, ruct_error_message());
    }
    return error == RUCT_OK;
}

static ruct_gpu_context *context_of(const ruct_task *task)
{
    return ruct_gpu_context_of(task->call.send.memory);
}

static ruct_nccl_history *history_of(const ruct_task *task)
{
    return &task->call.team->allreduce.nccl;
}

static uint64_t group_of(const ruct_team *team)
{
    uint64_t hash = RUCT_HASH_START;
    for (int rank = 0; rank < team->size; rank++) {
        hash = ruct_hash_add(hash, (uint64_t)team->members[rank].job_rank);
    }
    return hash;
}

/* False if NCCL cannot serve this rank. For a team's first call, it also tells how it could. */
static bool vote_for_nccl(const ruct_task *task, state *s)
{
    if (nccl_user != NULL || !ruct_allreduce_suits_kernels(&task->call)) {
        return false;
    }
    const ruct_nccl_comm *comm = history_of(task)->comm;
    if (comm != NULL) {
        return ruct_nccl_context(comm) == context_of(task);
    }
    s->parked = ruct_nccl_find_parked(context_of(task), group_of(task->call.team), &s->own.parked);
    s->own.parked_complement = ~s->own.parked;
    s->own.full = !ruct_nccl_may_join(context_of(task));
    return s->parked != NULL || !s->own.full;
}

static bool all_have_parked_one(const state *s)
{
    return s->all.parked != 0 && s->all.parked == ~s->all.parked_complement;
}

static ruct_error begin(ruct_task *task)
{
    state *s = task->state.other = calloc(1, sizeof *s);
    if (s == NULL) {
        return ruct_fail_no_memory("a collective");
    }
    s->own.unsuited = !vote_for_nccl(task, s);
    if (!s->own.unsuited && succeeds(task, ruct_nccl_load())) {
        nccl_user = s;
    }
    return RUCT_OK;
}

/* A round carries the call's own signature, so ranks that disagree never get as far as NCCL. */
static ruct_error begin_round(const ruct_task *task, state *s)
{
    size_t bytes =
        s->stage == NAMING || s->stage == EXPLAINING ? sizeof(ballot) : offsetof(ballot, text);
    s->all = s->own;
    s->round.call = (ruct_call){
        .team = task->call.team,
        .kind = RUCT_COLL_INTERNAL,
        .bytes = bytes,
        .send = ruct_data_of_bytes(&s->all, bytes),
        .receive = ruct_data_of_bytes(&s->all, bytes),
        .reduction = ruct_reduce_find(RUCT_OP_MAX, RUCT_ELEMENT_U32),
        .type = RUCT_TYPE_UINT32_T,
    };
    s->round.signature = task->signature;
    s->round.history = task->history;
    s->round.number = task->number;
    s->in_round = true;
    return ruct_task_init(&s->round, ruct_allreduce_select_host(&s->round.call));
}

static void await_nccl(const ruct_task *task, state *s, stage next, ruct_error begun)
{
    s->stage = next;
    s->pause = FIRST_PAUSE;
    s->next_round = ruct_clock_now() + s->pause;
    set_busy(s, succeeds(task, begun));
}

static void next_stage(const ruct_task *task, state *s)
{
    const ruct_call *call = &task->call;
    ruct_nccl_comm **comm = &history_of(task)->comm;
    if (s->stage == VOTING && all_have_parked_one(s)) {
        *comm = s->parked;
    }
    if (*comm != NULL) {
        const ruct_reduction *how = call->reduction;
        await_nccl(task, s, REDUCING,
                   ruct_nccl_allreduce(*comm, call->send.base, call->receive.base,
                                       call->bytes / how->element_size, how->element, how->op));
    } else if (s->stage == NAMING) {
        await_nccl(task, s, JOINING,
                   ruct_nccl_join(context_of(task), &s->all.text.id, group_of(call->team),
                                  call->team->rank, call->team->size, comm));
    } else {
        s->stage = NAMING;
        if (call->team->rank == 0) {
            succeeds(task, ruct_nccl_make_id(context_of(task), &s->own.text.id));
        }
    }
}

/* The team does not try NCCL again. */
static void give_up(const ruct_task *task, state *s)
{
    set_busy(s, false);
    ruct_nccl_abort(history_of(task)->comm);
    *history_of(task) = (ruct_nccl_history){.given_up = true};
}

static void destroy_state(state *s)
{
    nccl_user = nccl_user == s ? NULL : nccl_user;
    free(s);
}

static ruct_error fall_back(ruct_task *task, state *s)
{
    static bool warned;
    if (s->all.failed != 0) {
        give_up(task, s);
        if (s->all.failed == s->own.failed && !warned) {
            warned = true;
            ruct_log("rank %d on %s cannot use NCCL, so MPI_Allreduce does without it: %s",
                     ruct_job.rank, ruct_host_name(), s->cause);
        }
    }
    destroy_state(s);
    return ruct_task_become(task, ruct_allreduce_select_own(&task->call));
}

static void explain(const ruct_task *task, state *s)
{
    give_up(task, s);
    s->stage = EXPLAINING;
    bool speaks = s->all.failed == s->own.failed;
    s->own = (ballot){.failed = s->all.failed};
    if (speaks) {
        memcpy(s->own.text.cause, s->cause, sizeof s->cause);
    }
}

static ruct_error conclude(const ruct_task *task, state *s)
{
    ruct_error error = RUCT_OK;
    if (s->all.failed != 0) {
        error = ruct_fail(RUCT_ERR_AGREED, "NCCL failed on rank %d: %s",
                          task->call.team->members[s->all.failed - 1].job_rank, s->all.text.cause);
    }
    destroy_state(s);
    return error;
}

static ruct_error finish_round(const ruct_task *task, state *s)
{
    ruct_error work = s->own.busy ? ruct_nccl_poll(history_of(task)->comm) : RUCT_PENDING;
    if (work != RUCT_PENDING) {
        succeeds(task, work);
        set_busy(s, false);
    }
    if (!s->in_round) {
        RUCT_TRY(s->own.busy && ruct_clock_now() < s->next_round ? RUCT_PENDING
                                                                 : begin_round(task, s));
    }
    RUCT_TRY(ruct_task_step(&s->round));
    s->in_round = false;
    ruct_progress_made();
    return RUCT_OK;
}

static ruct_error step(ruct_task *task)
{
    state *s = task->state.other;
    for (;;) {
        RUCT_TRY(finish_round(task, s));
        bool unsuited = s->all.unsuited || (s->all.full && !all_have_parked_one(s));
        if (s->stage < REDUCING && (unsuited || s->all.failed != 0)) {
            return fall_back(task, s);
        }
        if (s->stage == REDUCING && s->all.failed != 0) {
            explain(task, s);
        } else if (s->all.busy) {
            s->pause *= 2;
            s->next_round = ruct_clock_now() + s->pause;
        } else if (s->stage >= REDUCING) {
            return conclude(task, s);
        } else {
            next_stage(task, s);
        }
    }
}

static void abandon(ruct_task *task, int cause)
{
    state *s = task->state.other;
    if (s->in_round) {
        ruct_task_abandon(&s->round, cause);
    }
    give_up(task, s);
    destroy_state(s);
}

const ruct_algorithm ruct_allreduce_nccl = {
    .name = "nccl", .begin = begin, .step = step, .abandon = abandon};
