#include "core/p2p.h"

#include "bootstrap/bootstrap.h"
#include "bootstrap/deaths.h"
#include "core/bsend.h"
#include "core/ft/acknowledgement.h"
#include "gpu/snapshot.h"
#include "progress/progress.h"

#include <stdlib.h>

static ruct_tag tag_to_match(const ruct_route *route)
{
    return ruct_tag_make(ruct_team_context(&route->comm->team), RUCT_MAX(route->rank, 0),
                         RUCT_MAX(route->tag, 0));
}

static ruct_wildcards wildcards_of(const ruct_route *route)
{
    return (route->rank == RUCT_ANY ? RUCT_MATCH_ANY_SOURCE : 0) |
           (route->tag == RUCT_ANY ? RUCT_MATCH_ANY_TAG : 0);
}

static ruct_status status_of(const ruct_envelope *envelope)
{
    return (ruct_status){.source = ruct_tag_source(envelope->tag),
                         .tag = ruct_tag_user(envelope->tag),
                         .bytes = envelope->bytes};
}

/* The job rank of a source that the route accepts and that has died, or RUCT_NONE_DEAD.
 * A wildcard passes over the deaths that the program has acknowledged. */
static int find_dead_source(const ruct_route *route)
{
    const ruct_comm *comm = route->comm;
    if (route->rank == RUCT_ANY) {
        return ruct_comm_find_unacknowledged(comm);
    }
    int source = comm->peers[route->rank].job_rank;
    return ruct_deaths_include(source) ? source : RUCT_NONE_DEAD;
}

/* The cause for which a receive or a probe fails whatever has arrived, or RUCT_NONE_DEAD. */
RUCT_NOINLINE static int find_failure(ruct_comm *comm, int rank)
{
    return ruct_team_is_revoked(&comm->team) ? RUCT_CAUSE_REVOKED
           : ruct_deaths.count > 0 ? find_dead_source(&(ruct_route){.comm = comm, .rank = rank})
                                   : RUCT_NONE_DEAD;
}

RUCT_INLINE int receive_failure(const ruct_route *route)
{
    return RUCT_UNLIKELY(ruct_deaths.events > 0) ? find_failure(route->comm, route->rank)
                                                 : RUCT_NONE_DEAD;
}

RUCT_COLD bool ruct_p2p_is_interrupted(const ruct_route *route)
{
    return ruct_deaths.recovery && route->rank == RUCT_ANY && receive_failure(route) >= 0;
}

ruct_error ruct_p2p_end_without_peer(const ruct_comm *comm)
{
    return RUCT_UNLIKELY(ruct_deaths.events > 0) && ruct_team_is_revoked(&comm->team)
               ? ruct_deaths_blame(RUCT_CAUSE_REVOKED)
               : RUCT_OK;
}

/* The cause for which a receive or a probe fails if nothing has matched it, or RUCT_NONE_DEAD.
 * A program that has recovered may keep a receive posted for a rank that then finishes well. */
static int unmatched_failure(const ruct_route *route)
{
    return ruct_deaths.count > 0 && ruct_deaths.survivable && route->rank >= 0 &&
                   (!ruct_deaths.recovery ||
                    ruct_comm_find_unacknowledged(route->comm) != RUCT_NONE_DEAD) &&
                   ruct_msg_has_finalized(route->comm->peers[route->rank].job_rank)
               ? RUCT_CAUSE_FINALIZED
               : RUCT_NONE_DEAD;
}

RUCT_NOINLINE void ruct_p2p_review_receive(const ruct_route *route, ruct_transfer *transfer)
{
    /* Under ULFM, once a wildcard has matched, only its sender matters. */
    bool has_sender =
        ruct_deaths.recovery && route->rank == RUCT_ANY && !ruct_msg_is_unmatched(transfer);
    int source = has_sender ? ruct_tag_source(transfer->envelope.tag) : route->rank;
    int cause = receive_failure(&(ruct_route){.comm = route->comm, .rank = source});
    if (cause == RUCT_NONE_DEAD && ruct_msg_is_unmatched(transfer)) {
        cause = unmatched_failure(route);
    }
    if (cause != RUCT_NONE_DEAD && !ruct_msg_is_lent(transfer)) {
        ruct_msg_abandon(transfer, cause);
    }
}

_Static_assert((int)RUCT_ANY == RUCT_PAGE_ANY, "the status page takes ranks and tags as they are");

static int job_rank_of(const ruct_route *route)
{
    return route->rank >= 0 ? route->comm->peers[route->rank].job_rank : RUCT_PAGE_ANY;
}

void ruct_p2p_note(bool sends, const ruct_comm *comm, int rank, int tag, size_t bytes)
{
    int peer = rank >= 0 && rank < comm->peer_count ? comm->peers[rank].job_rank : RUCT_TRACE_NONE;
    if (sends) {
        ruct_profile_note_send(comm->team.journal, peer, tag, bytes);
    } else {
        ruct_profile_note_receive(comm->team.journal, peer, tag, bytes);
    }
}

static void describe_label(const ruct_route *route, ruct_wait_reason *wait_reason)
{
    if (route->tag != RUCT_ANY) {
        ruct_wait_reason_add(wait_reason, " with tag %d", route->tag);
    }
    ruct_wait_reason_add(wait_reason, " on %s", route->comm->team.journal->label.name);
}

/* True if all ranks that could send to the route have finalized or died. It asks the first of them,
 * and the others only once that one has finalized. */
static bool senders_have_finalized(const ruct_route *route)
{
    if (route->rank >= 0) {
        return ruct_msg_has_finalized(job_rank_of(route));
    }
    int finalized = 0;
    int running = 0;
    for (int i = 0; i < route->comm->peer_count && (running == 0 || finalized > 0); i++) {
        int sender = route->comm->peers[i].job_rank;
        if (sender != ruct_job.rank && !ruct_deaths_include(sender)) {
            ++*(ruct_msg_has_finalized(sender) ? &finalized : &running);
        }
    }
    return finalized > 0 && running == 0;
}

static void abandon_transfer(void *transfer, int cause)
{
    ruct_msg_abandon(transfer, cause);
}

static void describe_prospect(const ruct_route *route, const ruct_transfer *transfer,
                              ruct_wait_reason *wait_reason)
{
    ruct_stall_prospect.has_dead_member =
        ruct_deaths.count > 0 && ruct_team_find_dead(&route->comm->team) != RUCT_NONE_DEAD;
    if (transfer == NULL) {
        return;
    }
    ruct_stall_prospect.give_up = abandon_transfer;
    ruct_stall_prospect.subject = (ruct_transfer *)transfer;
    if (ruct_msg_awaits_kernels(transfer)) {
        ruct_stall_prospect.is_local = true;
        ruct_wait_reason_add(wait_reason, ", and first" RUCT_WAITS_FOR_KERNELS);
    }
}

void ruct_p2p_describe_send(const ruct_route *route, const ruct_transfer *transfer,
                            ruct_wait_reason *wait_reason)
{
    wait_reason->peer = job_rank_of(route);
    ruct_wait_reason_add(wait_reason, " for rank %d to take a message", wait_reason->peer);
    describe_label(route, wait_reason);
    describe_prospect(route, transfer, wait_reason);
}

void ruct_p2p_describe_receive(const ruct_route *route, const ruct_transfer *transfer,
                               ruct_wait_reason *wait_reason)
{
    wait_reason->peer = job_rank_of(route);
    if (wait_reason->peer == RUCT_PAGE_ANY) {
        ruct_wait_reason_add(wait_reason, " for a message from any rank");
    } else {
        ruct_wait_reason_add(wait_reason, " for a message from rank %d", wait_reason->peer);
    }
    describe_label(route, wait_reason);
    describe_prospect(route, transfer, wait_reason);
    ruct_stall_prospect.is_futile =
        (transfer == NULL || ruct_msg_is_unmatched(transfer)) && senders_have_finalized(route);
    ruct_stall_prospect.sender = wait_reason->peer;
    ruct_stall_prospect.threads_may_end =
        route->rank == RUCT_ANY && !ruct_comm_is_inter(route->comm);
}

/* Also notes the send on the status page. */
RUCT_INLINE ruct_destination address(const ruct_route *route)
{
    const ruct_comm *comm = route->comm;
    const ruct_member *peer = &comm->peers[route->rank];
    ruct_page_set_last_op(ruct_last_op_make(RUCT_LAST_OP_SEND, peer->job_rank, route->tag));
    return ruct_member_destination(peer, ruct_tag_make(0, comm->rank, route->tag));
}

void ruct_p2p_start_send(const ruct_route *route, const ruct_data *data, bool synchronous,
                         ruct_transfer *transfer)
{
    if (RUCT_UNLIKELY(ruct_deaths.events > 0) && ruct_team_is_revoked(&route->comm->team)) {
        ruct_msg_refuse(transfer, RUCT_CAUSE_REVOKED);
        return;
    }
    ruct_msg_send_after_kernels(address(route), data, synchronous, transfer);
}

bool ruct_p2p_send_at_once(const ruct_p2p_args *message, ruct_transfer *transfer)
{
    return RUCT_LIKELY(message->route.rank != RUCT_PROC_NULL) &&
           ruct_msg_send_at_once(address(&message->route), &message->data, transfer);
}

static void note_receive(const ruct_route *route)
{
    ruct_page_set_last_op(ruct_last_op_make(RUCT_LAST_OP_RECEIVE, job_rank_of(route), route->tag));
}

void ruct_p2p_start_receive(const ruct_p2p_args *message, bool is_interruptible,
                            ruct_transfer *transfer)
{
    const ruct_route *route = &message->route;
    note_receive(route);
    int cause = receive_failure(route);
    if (cause != RUCT_NONE_DEAD && !(is_interruptible && ruct_p2p_is_interrupted(route))) {
        ruct_msg_refuse(transfer, cause);
        if (route->claimed != NULL) {
            ruct_msg_drop(route->claimed);
        }
    } else if (route->claimed != NULL || RUCT_UNLIKELY(message->data.memory != NULL)) {
        ruct_data copy;
        ruct_data_assign(&copy, &message->data);
        ruct_msg_receive_after_kernels(tag_to_match(route), wildcards_of(route), route->claimed,
                                       &copy, transfer);
    } else {
        ruct_msg_receive(tag_to_match(route), wildcards_of(route), &message->data, transfer);
    }
    if (RUCT_UNLIKELY(ruct_deaths.events > 0) && route->rank != RUCT_ANY) {
        ruct_p2p_review_receive(route, transfer);
    }
}

ruct_error ruct_p2p_end_receive(const ruct_transfer *transfer, ruct_status *status)
{
    if (RUCT_LIKELY(transfer->error == RUCT_OK && !transfer->cancelled)) {
        *status = status_of(&transfer->envelope);
        return RUCT_OK;
    }
    bool unmatched = transfer->cancelled || ruct_deaths_explain(transfer->error);
    *status = unmatched ? RUCT_EMPTY_STATUS : status_of(&transfer->envelope);
    status->cancelled = transfer->cancelled;
    if (RUCT_UNLIKELY(transfer->error != RUCT_OK)) {
        status->bytes = transfer->error == RUCT_ERR_TRUNCATE ? transfer->data.bytes : 0;
    }
    return ruct_msg_result(transfer);
}

/* Another thread may free the communicator or the type while this one waits. */
static void hold(const ruct_p2p_args *message)
{
    ruct_comm_retain(message->route.comm);
    ruct_type_retain(message->type);
}

static void let_go(const ruct_p2p_args *message)
{
    ruct_type_release(message->type);
    ruct_comm_release(message->route.comm);
}

typedef struct {
    const ruct_route *route;
    const ruct_transfer *transfer;
} awaited;

static void describe_awaited_send(const void *subject, ruct_wait_reason *wait_reason)
{
    const awaited *send = subject;
    ruct_p2p_describe_send(send->route, send->transfer, wait_reason);
}

static void describe_awaited_receive(const void *subject, ruct_wait_reason *wait_reason)
{
    const awaited *receive = subject;
    ruct_p2p_describe_receive(receive->route, receive->transfer, wait_reason);
}

static void await_send(const ruct_route *route, const ruct_transfer *transfer)
{
    awaited send = {route, transfer};
    for (ruct_wait wait = ruct_wait_begin_for(RUCT_WAIT_FOR_MESSAGE, describe_awaited_send, &send);
         transfer->error == RUCT_PENDING;) {
        ruct_wait_turn(&wait);
    }
}

static void await_receive(const ruct_route *route, ruct_transfer *transfer)
{
    awaited receive = {route, transfer};
    ruct_p2p_profile_receive(route, 0); /* In case it never ends. */
    for (ruct_wait wait =
             ruct_wait_begin_for(RUCT_WAIT_FOR_MESSAGE, describe_awaited_receive, &receive);
         transfer->error == RUCT_PENDING;) {
        ruct_wait_turn(&wait);
        if (transfer->error == RUCT_PENDING && RUCT_UNLIKELY(ruct_deaths.events > 0)) {
            ruct_p2p_review_receive(route, transfer);
        }
    }
    if (ruct_profiling() && transfer->error == RUCT_OK && !transfer->cancelled) {
        ruct_status status = status_of(&transfer->envelope);
        ruct_p2p_profile_status(route->comm, &status);
    }
}

RUCT_NOINLINE static ruct_error send_and_wait(const ruct_p2p_args *message, ruct_send_mode mode)
{
    if (message->route.rank == RUCT_PROC_NULL) {
        return ruct_p2p_end_without_peer(message->route.comm);
    }
    ruct_transfer transfer;
    if (mode == RUCT_SEND_BUFFERED) {
        RUCT_TRY(ruct_bsend(message, &transfer));
    } else {
        ruct_p2p_start_send(&message->route, &message->data, mode == RUCT_SEND_SYNCHRONOUS,
                            &transfer);
    }
    if (transfer.error == RUCT_PENDING) {
        hold(message);
        await_send(&message->route, &transfer);
        let_go(message);
    } else if (transfer.error == RUCT_OK && mode != RUCT_SEND_BUFFERED) {
        ruct_msg_poll_if_due();
    }
    return ruct_msg_result(&transfer);
}

/* For a short send that has left. It did not ask first whether its receiver lives, which would have
 * cost it a second reading of the clock. */
RUCT_INLINE ruct_error check_receiver(int job_rank)
{
    return RUCT_UNLIKELY(ruct_deaths.events > 0) ? ruct_deaths_check(job_rank) : RUCT_OK;
}

/* Here and below, the general case gets a copy, so that the original can stay in registers. */
ruct_error ruct_p2p_send(const ruct_p2p_args *message, ruct_send_mode mode)
{
    ruct_p2p_profile_send(&message->route, message->data.bytes);
    if (mode == RUCT_SEND_STANDARD && RUCT_LIKELY(ruct_p2p_send_at_once(message, NULL))) {
        int receiver = job_rank_of(&message->route);
        ruct_msg_poll_if_due();
        return check_receiver(receiver);
    }
    ruct_p2p_args copy;
    ruct_p2p_args_assign(&copy, message);
    return send_and_wait(&copy, mode);
}

RUCT_NOINLINE static ruct_error receive_and_wait(const ruct_p2p_args *message, ruct_status *status)
{
    if (message->route.rank == RUCT_PROC_NULL) {
        *status = RUCT_PROC_NULL_STATUS;
        return ruct_p2p_end_without_peer(message->route.comm);
    }
    if (ruct_deaths.survivable) {
        ruct_deaths_listen();
    }
    ruct_transfer transfer;
    ruct_p2p_start_receive(message, false, &transfer);
    hold(message);
    await_receive(&message->route, &transfer);
    let_go(message);
    ruct_msg_poll_if_due();
    return ruct_p2p_end_receive(&transfer, status);
}

ruct_error ruct_p2p_receive(const ruct_p2p_args *message, ruct_status *status)
{
    const ruct_route *route = &message->route;
    if (route->rank >= 0 && route->claimed == NULL) {
        note_receive(route);
        ruct_envelope envelope;
        /* The communicator may be gone after a poll. Its journal stays. */
        int source = job_rank_of(route);
        ruct_journal *journal = route->comm->team.journal;
        if (RUCT_LIKELY(ruct_msg_receive_at_once(source, tag_to_match(route), wildcards_of(route),
                                                 &message->data, &envelope))) {
            *status = status_of(&envelope);
            if (ruct_profiling()) {
                ruct_profile_note_receive(journal, source, status->tag, status->bytes);
            }
            return RUCT_OK;
        }
    }
    ruct_p2p_args copy;
    ruct_p2p_args_assign(&copy, message);
    return receive_and_wait(&copy, status);
}

RUCT_NOINLINE static ruct_error exchange_and_wait(const ruct_p2p_args *out, const ruct_p2p_args *in,
                                                  ruct_status *status)
{
    if (in->route.rank == RUCT_PROC_NULL) {
        *status = RUCT_PROC_NULL_STATUS;
        return ruct_p2p_send(out, RUCT_SEND_STANDARD);
    }
    ruct_transfer transfer;
    ruct_p2p_start_receive(in, false, &transfer);
    hold(in);
    ruct_error sent = ruct_p2p_send(out, RUCT_SEND_STANDARD);
    if (RUCT_UNLIKELY(sent != RUCT_OK)) {
        ruct_msg_cancel_receive(&transfer);
    }
    await_receive(&in->route, &transfer);
    let_go(in);
    *status = RUCT_EMPTY_STATUS;
    return sent != RUCT_OK ? sent : ruct_p2p_end_receive(&transfer, status);
}

ruct_error ruct_p2p_exchange(const ruct_p2p_args *out, const ruct_p2p_args *in, ruct_status *status)
{
    if (RUCT_LIKELY(ruct_p2p_send_at_once(out, NULL))) {
        int receiver = job_rank_of(&out->route);
        ruct_p2p_profile_send(&out->route, out->data.bytes);
        RUCT_TRY(ruct_p2p_receive(in, status));
        return check_receiver(receiver);
    }
    ruct_p2p_args copies[2];
    ruct_p2p_args_assign(&copies[0], out);
    ruct_p2p_args_assign(&copies[1], in);
    return exchange_and_wait(&copies[0], &copies[1], status);
}

RUCT_NOINLINE ruct_error ruct_p2p_replace(const ruct_p2p_args *out, const ruct_p2p_args *in,
                                          ruct_status *status)
{
    if (out->route.rank == RUCT_PROC_NULL || in->route.rank == RUCT_PROC_NULL) {
        return ruct_p2p_exchange(out, in, status);
    }
    *status = RUCT_EMPTY_STATUS;
    ruct_gpu_snapshot snapshot;
    if (ruct_gpu_snapshot_take(&out->data, &snapshot)) {
        ruct_error error =
            ruct_p2p_exchange(&(ruct_p2p_args){out->route, out->type, snapshot.data}, in, status);
        ruct_gpu_snapshot_free(&snapshot);
        return error;
    }
    char small[4 * RUCT_KIB];
    size_t size = out->data.bytes;
    char *bytes = size <= sizeof small ? small : malloc(size);
    if (bytes == NULL) {
        return ruct_fail(RUCT_ERR_NO_MEM, "out of memory for a copy of %zu bytes", size);
    }
    ruct_error error = ruct_data_read(&out->data, 0, size, bytes);
    if (error == RUCT_OK) {
        ruct_p2p_args copy = {out->route, out->type, ruct_data_of_bytes(bytes, size)};
        error = ruct_p2p_exchange(&copy, in, status);
    }
    if (bytes != small) {
        free(bytes);
    }
    return error;
}

typedef struct {
    const ruct_route *route;
    int given_up_for; /* A cause, or RUCT_NONE_DEAD. */
} probe;

static void give_up_probe(void *subject, int cause)
{
    ((probe *)subject)->given_up_for = cause;
}

static void describe_probe(const void *subject, ruct_wait_reason *wait_reason)
{
    const ruct_route *route = ((const probe *)subject)->route;
    ruct_envelope envelope;
    ruct_p2p_describe_receive(route, NULL, wait_reason);
    ruct_stall_prospect.give_up = give_up_probe;
    ruct_stall_prospect.subject = (probe *)subject;
    /* Another thread may have polled since this one looked. */
    ruct_stall_prospect.is_futile &=
        ruct_msg_probe(tag_to_match(route), wildcards_of(route), false, &envelope) == NULL;
}

ruct_error ruct_p2p_probe(ruct_route *route, bool wait, bool claim, ruct_status *status)
{
    if (route->rank == RUCT_PROC_NULL) {
        *status = RUCT_PROC_NULL_STATUS;
        return RUCT_OK;
    }
    ruct_tag tag = tag_to_match(route);
    ruct_wildcards wildcards = wildcards_of(route);
    ruct_envelope envelope;
    ruct_unexpected *found;
    ruct_p2p_profile_receive(route, 0);
    ruct_progress_poll();
    int rounds = 0;
    probe own = {route, RUCT_NONE_DEAD};
    for (ruct_wait turns = ruct_wait_begin_for(RUCT_WAIT_FOR_MESSAGE, describe_probe, &own);;) {
        int cause = receive_failure(route);
        if (cause != RUCT_NONE_DEAD) {
            return ruct_deaths_blame(cause);
        }
        found = ruct_msg_probe(tag, wildcards, claim, &envelope);
        if (found != NULL) {
            break;
        }
        if (wait) {
            cause =
                own.given_up_for != RUCT_NONE_DEAD ? own.given_up_for : unmatched_failure(route);
            RUCT_TRY(cause != RUCT_NONE_DEAD ? ruct_deaths_blame(cause) : RUCT_OK);
            ruct_wait_turn(&turns);
        } else if (!ruct_progress_poll_again(&rounds)) {
            ruct_progress_idle(describe_probe, &own);
            return own.given_up_for != RUCT_NONE_DEAD ? ruct_deaths_blame(own.given_up_for)
                                                      : RUCT_PENDING;
        }
    }
    *status = status_of(&envelope);
    if (claim) {
        route->claimed = found;
        route->rank = status->source;
    }
    return RUCT_OK;
}
