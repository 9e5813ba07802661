#include "core/ft/agreement.h"

#include "base/clock.h"
#include "bootstrap/bootstrap.h"
#include "bootstrap/deaths.h"
#include "bootstrap/failed_ranks.h"
#include "bootstrap/tracker_client.h"
#include "coll/engine/team_ops.h"
#include "core/ft/acknowledgement.h"
#include "core/ft/arbitration.h"
#include "progress/progress.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

/* The wait loop reads the tracker's socket only when it sleeps. While a verdict is due this module
 * reads it too, but seldom enough for other messages to keep their pace. */
#define TRACKER_POLL_INTERVAL (RUCT_MILLISECOND / 50)

typedef struct agreement {
    ruct_request request;
    TAILQ_ENTRY(agreement) link;
    ruct_agreement_id id;
    int *flag;             /* NULL in a shrink. */
    ruct_comm *made;       /* NULL unless it is one. */
    ruct_member own;       /* In that communicator. */
    const char *function;  /* The request ends in another MPI call, but reports name this one. */
    ruct_verdict *verdict; /* With the rest of its payload. NULL until it has come. */
} agreement;

static TAILQ_HEAD(, agreement) pending = TAILQ_HEAD_INITIALIZER(pending);
static size_t verdicts_waiting;

static const uint8_t *failed_members(const agreement *a)
{
    return (const uint8_t *)(a->verdict + 1);
}

/* Gives the job rank of one that the program has not acknowledged, or else of any. */
static int note_failed_members(const agreement *a)
{
    const ruct_comm *comm = a->request.comm;
    int blamed = RUCT_NONE_DEAD;
    for (int i = 0; i < comm->team.size; i++) {
        int rank = comm->team.members[i].job_rank;
        if (ruct_rank_bits_have(failed_members(a), rank)) {
            ruct_failed_ranks_add(rank);
            if (blamed == RUCT_NONE_DEAD || !ruct_comm_has_acknowledged(comm, rank)) {
                blamed = rank;
            }
        }
    }
    return blamed;
}

static ruct_error judge(const agreement *a)
{
    int failed = note_failed_members(a);
    if (a->verdict->mixed) {
        return ruct_fail(RUCT_ERR_MISMATCH,
                         "ranks disagree: in agreement %u on %s, some shrink it and others do not",
                         ruct_be32_value(a->id.sequence) + 1,
                         a->request.comm->team.journal->label.name);
    }
    /* Where no rank may fail, one that has left is a fault that a shrink must not hide. */
    bool raises = a->made != NULL ? failed != RUCT_NONE_DEAD && !ruct_deaths.survivable
                                  : a->verdict->unacknowledged;
    if (!raises) {
        return RUCT_OK;
    }
    return ruct_fail(RUCT_ERR_PROC_FAILED, "rank %d of MPI_COMM_WORLD has %s", failed,
                     ruct_deaths_include(failed) ? "died" : "called MPI_Finalize instead");
}

/* Takes over this rank's context, even if it fails. */
static ruct_error form_team(agreement *a, ruct_error error)
{
    const ruct_team *parent = &a->request.comm->team;
    const ruct_seat *seats =
        (const ruct_seat *)(failed_members(a) + ruct_rank_bits_size(ruct_job.size));
    ruct_member *members = malloc((size_t)parent->size * sizeof *members);
    if (error == RUCT_OK && members == NULL) {
        error = ruct_fail_no_memory("a communicator");
    }
    int size = 0, rank = 0, split = 0;
    for (int i = 0; error == RUCT_OK && i < parent->size; i++) {
        if (!ruct_rank_bits_have(failed_members(a), parent->members[i].job_rank)) {
            rank = i == parent->rank ? size : rank;
            split += i < parent->split;
            members[size++] = ruct_member_at(&seats[i]);
        }
    }
    if (error == RUCT_OK && parent->split != 0 && (split == 0 || split == size)) {
        error = ruct_fail(RUCT_ERR_COMM, "no rank of the remote group is left");
    }
    error = ruct_team_settle_contexts(error, &a->own, members, sizeof *members, size);
    if (error != RUCT_OK) {
        free(members);
        return error;
    }
    RUCT_TRY(ruct_team_init_divided(&a->made->team, rank, size, split, members));
    ruct_team_name_after(&a->made->team, a->function);
    ruct_comm_find_peers(a->made);
    ruct_handle_set_kind(a->made->object.handle, RUCT_KIND_COMM);
    return RUCT_OK;
}

static void conclude(agreement *a)
{
    ruct_error error = judge(a);
    if (a->made == NULL) {
        const ruct_team *team = &a->request.comm->team;
        int remote_group = ruct_team_remote_group(team).first != 0;
        *a->flag = (int)ruct_be32_value(a->verdict->flags[remote_group]);
    } else if ((error = form_team(a, error)) != RUCT_OK) {
        ruct_object_close(&a->made->object);
    }
    free(a->verdict);
    ruct_request_end(&a->request, error);
    ruct_progress_made();
}

static void poll_tracker_if_due(void)
{
    static int64_t due;
    int64_t now = ruct_clock_now();
    if (now >= due && ruct_tracker_client_is_open()) {
        due = now + TRACKER_POLL_INTERVAL;
        if (ruct_bootstrap_poll() != RUCT_OK) {
            ruct_bootstrap_abort(EXIT_FAILURE, ruct_error_message());
        }
    }
}

static void poll_pending(void);

/* It is in the wait loop only while some agreement is pending. */
static const ruct_poller poller = {.poll = poll_pending, .fd = -1};

static void leave_pending(agreement *a)
{
    TAILQ_REMOVE(&pending, a, link);
    if (TAILQ_EMPTY(&pending)) {
        ruct_progress_remove(&poller);
    }
}

/* A verdict may arrive in the middle of a send, so it is only kept then, and acted on here. A rank
 * that arbitrates ends no request while others still need it to poll. */
static void poll_pending(void)
{
    poll_tracker_if_due();
    if (ruct_arbitration_is_sending()) {
        return;
    }
    for (agreement *a = TAILQ_FIRST(&pending), *next; verdicts_waiting > 0; a = next) {
        next = TAILQ_NEXT(a, link);
        if (a->verdict != NULL) {
            verdicts_waiting--;
            leave_pending(a);
            conclude(a);
        }
    }
}

static size_t verdict_length(const agreement *a, const ruct_verdict *verdict)
{
    size_t seats = a->made != NULL && !verdict->mixed ? (size_t)a->request.comm->team.size : 0;
    return sizeof *verdict + ruct_rank_bits_size(ruct_job.size) + seats * sizeof(ruct_seat);
}

ruct_error ruct_comm_on_verdict(const ruct_frame *frame)
{
    const ruct_verdict *verdict = (const ruct_verdict *)frame->payload;
    agreement *a = frame->length >= sizeof *verdict ? TAILQ_FIRST(&pending) : NULL;
    while (a != NULL && memcmp(&a->id, &verdict->id, sizeof a->id) != 0) {
        a = TAILQ_NEXT(a, link);
    }
    if (a == NULL || a->verdict != NULL || frame->length != verdict_length(a, verdict)) {
        return ruct_fail(RUCT_ERR_MALFORMED_FRAME, "malformed frame: a verdict fits no agreement");
    }
    a->verdict = malloc(frame->length);
    if (a->verdict == NULL) {
        return ruct_fail_no_memory("an agreement");
    }
    memcpy(a->verdict, verdict, frame->length);
    verdicts_waiting++;
    ruct_progress_made();
    return RUCT_OK;
}

static ruct_error vote(const agreement *a)
{
    const ruct_comm *comm = a->request.comm;
    const ruct_team *team = &comm->team;
    size_t set = ruct_rank_bits_size(ruct_job.size);
    ruct_ballot *ballot = calloc(1, sizeof *ballot + 2 * set);
    if (ballot == NULL) {
        return ruct_fail_no_memory("an agreement");
    }
    *ballot = (ruct_ballot){.id = a->id,
                            .size = ruct_be16_make((unsigned)team->size),
                            .rank = ruct_be16_make((unsigned)team->rank),
                            .flag = ruct_be32_make(a->flag != NULL ? (uint32_t)*a->flag : 0),
                            .group = ruct_team_local_group(team).first != 0,
                            .shrinks = a->made != NULL,
                            .seat = ruct_seat_of(&a->own)};
    uint8_t *members = (uint8_t *)(ballot + 1), *acknowledged = members + set;
    for (int i = 0; i < team->size; i++) {
        int rank = team->members[i].job_rank;
        ruct_rank_bits_add(members, rank);
        if (ruct_comm_has_acknowledged(comm, rank)) {
            ruct_rank_bits_add(acknowledged, rank);
        }
    }
    ruct_error error = ruct_arbitration_send(team->members[0].job_rank, RUCT_FRAME_AGREE, ballot,
                                             sizeof *ballot + 2 * set);
    free(ballot);
    return error;
}

static ruct_error start(ruct_request *request)
{
    agreement *a = (agreement *)request;
    ruct_comm *comm = request->comm;
    a->id =
        (ruct_agreement_id){ruct_seat_of(&comm->team.members[0]), ruct_be32_make(comm->agreements)};
    if (a->made != NULL) {
        ruct_team_offer_context(&comm->team, true, &a->own);
    }
    if (TAILQ_EMPTY(&pending)) {
        ruct_progress_add(&poller);
    }
    TAILQ_INSERT_TAIL(&pending, a, link);
    ruct_error error = vote(a);
    if (error == RUCT_OK) {
        comm->agreements++;
        return RUCT_OK;
    }
    leave_pending(a);
    if (a->made != NULL) {
        ruct_object_close(&a->made->object);
        return ruct_team_settle_contexts(error, &a->own, NULL, 0, 0);
    }
    return error;
}

static void destroy(ruct_request *request)
{
    agreement *a = (agreement *)request;
    if (a->made != NULL) {
        ruct_comm_release(a->made);
    }
}

static void describe(const ruct_request *request, ruct_wait_reason *wait_reason)
{
    const agreement *a = (const agreement *)request;
    ruct_wait_reason_add(wait_reason, " for the other ranks of %s to %s",
                         request->comm->team.journal->label.name,
                         a->made != NULL ? "shrink it" : "agree");
}

static const ruct_request_kind kind = {.start = start, .destroy = destroy, .describe = describe};

static ruct_error create(ruct_comm *comm, agreement **made)
{
    ruct_request *request;
    RUCT_TRY(ruct_request_create(&kind, sizeof(agreement), comm, &request));
    *made = (agreement *)request;
    **made = (agreement){.request = *request, .function = ruct_stall_call()};
    return RUCT_OK;
}

ruct_error ruct_comm_start_agreement(ruct_comm *comm, int *flag, ruct_request **request)
{
    agreement *a;
    RUCT_TRY(create(comm, &a));
    a->flag = flag;
    *request = &a->request;
    return ruct_request_launch(*request);
}

static ruct_error prepare_comm(agreement *a)
{
    RUCT_TRY(ruct_comm_allocate(a->request.comm, &a->made));
    RUCT_TRY(ruct_handle_add(RUCT_KIND_PENDING_COMM, a->made, &a->made->object.handle));
    ruct_comm_retain(a->made);
    return RUCT_OK;
}

ruct_error ruct_comm_start_shrink(ruct_comm *comm, ruct_comm **made, ruct_request **request)
{
    agreement *a;
    RUCT_TRY(create(comm, &a));
    ruct_error error = prepare_comm(a);
    if (error != RUCT_OK) {
        ruct_request_free(&a->request);
        return error;
    }
    *made = a->made;
    *request = &a->request;
    return ruct_request_launch(*request);
}

static void describe_wait(const void *request, ruct_wait_reason *wait_reason)
{
    describe(request, wait_reason);
}

/* To spin for the tracker's answer would keep it from a CPU. */
ruct_error ruct_comm_await_agreement(ruct_request *request)
{
    ruct_wait_kind how =
        ruct_tracker_client_is_open() ? RUCT_WAIT_FOR_DESCRIPTOR : RUCT_WAIT_FOR_MESSAGE;
    for (ruct_wait wait = ruct_wait_begin_for(how, describe_wait, request);
         request->state == RUCT_REQUEST_ACTIVE;) {
        ruct_wait_turn(&wait);
    }
    ruct_error error = ruct_request_result(request);
    ruct_request_free(request);
    return error;
}
