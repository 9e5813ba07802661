/* Checks and dispatches each frame from a rank, and handles fences, finishing, aborts and the loss
 * of a connection. */
#include "base/hash.h"
#include "tracker/state.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_first_of_its_kind(ruct_tracker *tracker, const ruct_frame *log)
{
    uint64_t hash = RUCT_HASH_START;
    for (size_t i = 0; i < log->length; i++) {
        hash = ruct_hash_add(hash, (unsigned char)log->payload[i]);
    }
    for (size_t i = 0; i < RUCT_LENGTH(tracker->logged_once); i++) {
        if (tracker->logged_once[i] == hash) {
            return false;
        }
    }
    tracker->logged_once[tracker->logged_once_count++ % RUCT_LENGTH(tracker->logged_once)] = hash;
    return true;
}

static ruct_error on_get(ruct_tracker *tracker, ruct_peer *peer, const ruct_frame *frame)
{
    int owner = frame->number;
    bool is_rank = owner >= 0 && owner < tracker->size;
    ruct_store *store = is_rank ? tracker->members[owner].store : NULL;
    ruct_frame reply;
    RUCT_TRY(ruct_store_get(store, frame, &reply));
    if (reply.kind == RUCT_FRAME_FAULT && is_rank &&
        tracker->members[owner].state == RUCT_MEMBER_LOST) {
        reply = ruct_frame_from_fault(ruct_fail(
            RUCT_ERR_NO_SUCH_KEY, "rank %d has died too early for the others to go on", owner));
        reply.rank = frame->rank;
    }
    ruct_server_send(tracker->server, peer, &reply);
    return RUCT_OK;
}

/* After a rank has entered the fence, finished or died. Ends the fence if every rank is in it, and
 * fails the job if one never can be. */
static void check_fence(ruct_tracker *tracker)
{
    ruct_arbiter_review(&tracker->arbiter);
    int present = tracker->size - tracker->dead - tracker->finished;
    if (tracker->in_fence > 0 && tracker->finished > 0 && !tracker->has_had_idle_ranks) {
        char cause[96];
        snprintf(cause, sizeof cause, "rank %d has finished, while other ranks wait for it",
                 tracker->first_finished);
        ruct_tracker_announce_failure(tracker, cause);
    } else if (tracker->in_fence > 0 && tracker->in_fence == present) {
        tracker->in_fence = 0;
        for (int rank = 0; rank < tracker->size; rank++) {
            tracker->members[rank].in_fence = false;
            tracker->members[rank].is_leaving = false;
        }
        ruct_server_broadcast(tracker->server,
                              &(ruct_frame){.kind = RUCT_FRAME_FENCED, .rank = RUCT_EVERY_RANK});
    }
}

static ruct_error on_put(ruct_tracker *tracker, const ruct_frame *frame)
{
    RUCT_TRY(ruct_store_put(&tracker->members[frame->rank].store, frame));
    if (frame->number == 1) {
        tracker->members[frame->rank].is_leaving = true;
        ruct_arbiter_review(&tracker->arbiter);
    }
    return RUCT_OK;
}

static ruct_error on_fence(ruct_tracker *tracker, int rank)
{
    if (tracker->members[rank].in_fence) {
        return ruct_fail(RUCT_ERR_MALFORMED_FRAME,
                         "malformed frame: rank %d began a fence inside another", rank);
    }
    tracker->members[rank].in_fence = true;
    tracker->in_fence++;
    check_fence(tracker);
    return RUCT_OK;
}

/* Called as each of its two conditions becomes true, so it announces once. */
static void announce_first_to_leave(ruct_tracker *tracker)
{
    if (tracker->has_had_idle_ranks && tracker->finished > 0) {
        ruct_frame news = {
            .kind = RUCT_FRAME_LEFT, .rank = RUCT_EVERY_RANK, .number = tracker->first_finished};
        ruct_server_broadcast(tracker->server, &news);
    }
}

static void mark_finished(ruct_tracker *tracker, int rank)
{
    ruct_tracker_member *m = &tracker->members[rank];
    m->peer = NULL;
    m->state = RUCT_MEMBER_FINISHED;
    tracker->ended++;
    if (tracker->finished++ == 0) {
        tracker->first_finished = rank;
        announce_first_to_leave(tracker);
    }
    ruct_tracker_leave_round(tracker, rank);
    check_fence(tracker);
}

static ruct_error on_finish(ruct_tracker *tracker, ruct_peer *peer, int rank)
{
    ruct_tracker_reply(tracker, peer, RUCT_FRAME_DONE, rank, 0);
    mark_finished(tracker, rank);
    return RUCT_OK;
}

static ruct_error on_idle(ruct_tracker *tracker, ruct_peer *peer, const ruct_frame *frame)
{
    tracker->members[frame->rank].idle = frame->number != 0;
    if (!tracker->has_had_idle_ranks) {
        tracker->has_had_idle_ranks = true;
        announce_first_to_leave(tracker);
    }
    ruct_tracker_reply(tracker, peer, RUCT_FRAME_DONE, frame->rank, 0);
    return RUCT_OK;
}

static ruct_error on_abort(ruct_tracker *tracker, ruct_peer *peer, const ruct_frame *frame)
{
    const ruct_tracker_member *m =
        frame->rank != RUCT_NO_RANK ? &tracker->members[frame->rank] : NULL;
    if (m != NULL && m->state != RUCT_MEMBER_ABSENT && m->pid != ruct_peer_pid(peer)) {
        ruct_tracker_reply(tracker, peer, RUCT_FRAME_TAKEN, frame->rank, m->pid);
        return RUCT_OK;
    }
    char *reason = strndup(frame->payload, frame->length);
    if (reason == NULL) {
        return ruct_fail_no_memory("the reason for an abort");
    }
    tracker->hooks.aborted(tracker->hooks.context, frame->rank, frame->number, reason);
    free(reason);
    ruct_tracker_reply(tracker, peer, RUCT_FRAME_DONE, frame->rank, 0);
    return RUCT_OK;
}

static ruct_error on_unnumbered(ruct_tracker *tracker, ruct_peer *peer, const ruct_frame *frame)
{
    if (tracker->pending.numbering == RUCT_NUMBER_NEVER) {
        return ruct_fail(RUCT_ERR_SETTING,
                         RUCT_ENV_TRACKER " is set, but " RUCT_ENV_RANK
                                          " is not; pass ructrun's variables on unchanged");
    }
    switch (frame->kind) {
    case RUCT_FRAME_REGISTER:
        return ruct_tracker_register_without_rank(tracker, peer, frame);
    case RUCT_FRAME_GIVE_UP:
        return ruct_tracker_check_start(tracker);
    case RUCT_FRAME_ABORT:
        /* A surplus worker must not be able to abort the job of the others. */
        if (tracker->registered < tracker->size) {
            return on_abort(tracker, peer, frame);
        }
        break;
    default:
        break;
    }
    return ruct_fail(RUCT_ERR_NOT_REGISTERED, "a worker used the tracker without having a rank");
}

ruct_error ruct_tracker_on_frame(void *context, ruct_peer *peer, const ruct_frame *frame)
{
    ruct_tracker *tracker = context;
    int rank = frame->rank;
    if (frame->kind == RUCT_FRAME_ATTACH && tracker->attached != NULL) {
        int fd;
        ruct_tracker_reply(tracker, peer, RUCT_FRAME_DONE, rank, 0);
        RUCT_TRY(ruct_server_release(tracker->server, peer, &fd));
        tracker->attached(tracker->hooks.context, fd, frame);
        return RUCT_OK;
    }
    if (frame->kind < RUCT_FRAME_REGISTER || frame->kind > RUCT_FRAME_BLOCKED) {
        return ruct_fail(RUCT_ERR_MALFORMED_FRAME, "malformed frame: the tracker takes no kind %d",
                         frame->kind);
    }
    if (frame->kind == RUCT_FRAME_REGISTER && frame->number != tracker->size) {
        return ruct_fail(RUCT_ERR_WORLD_SIZE,
                         "rank %d expects a world size of %d, but the job has %d ranks", rank,
                         frame->number, tracker->size);
    }
    if (rank == RUCT_NO_RANK) {
        return on_unnumbered(tracker, peer, frame);
    }
    if (rank < 0 || rank >= tracker->size) {
        return ruct_fail(RUCT_ERR_WORLD_SIZE, "there is no rank %d: the world size is %d", rank,
                         tracker->size);
    }
    if (frame->kind == RUCT_FRAME_REGISTER) {
        return ruct_tracker_register(tracker, peer, frame);
    }
    if (frame->kind == RUCT_FRAME_ABORT) {
        return on_abort(tracker, peer, frame);
    }
    if (tracker->members[rank].peer != peer) {
        return ruct_fail(RUCT_ERR_NOT_REGISTERED, "rank %d %s without being registered", rank,
                         frame->kind == RUCT_FRAME_FINISH ? "finished" : "used the tracker");
    }
    switch (frame->kind) {
    case RUCT_FRAME_GIVE_UP:
        return ruct_tracker_check_start(tracker);
    case RUCT_FRAME_PUT:
        return on_put(tracker, frame);
    case RUCT_FRAME_GET:
        return on_get(tracker, peer, frame);
    case RUCT_FRAME_FENCE:
        return on_fence(tracker, rank);
    case RUCT_FRAME_FINISH:
        return on_finish(tracker, peer, rank);
    case RUCT_FRAME_BLOCKED:
        return ruct_tracker_on_blocked(tracker, frame);
    case RUCT_FRAME_IDLE:
        return on_idle(tracker, peer, frame);
    case RUCT_FRAME_AGREE:
    case RUCT_FRAME_REVOKE:
        return ruct_arbiter_on_frame(&tracker->arbiter, frame);
    default:
        if (frame->number != 1 || is_first_of_its_kind(tracker, frame)) {
            tracker->hooks.logged(tracker->hooks.context, rank, frame->payload, frame->length);
        }
        return RUCT_OK;
    }
}

static void announce_death(ruct_tracker *tracker, int rank)
{
    tracker->dead++;
    ruct_server_broadcast(
        tracker->server,
        &(ruct_frame){.kind = RUCT_FRAME_DIED, .rank = RUCT_EVERY_RANK, .number = rank});
    check_fence(tracker);
}

static void mark_lost(ruct_tracker *tracker, int rank, const char *cause)
{
    ruct_tracker_member *m = &tracker->members[rank];
    m->peer = NULL;
    m->state = RUCT_MEMBER_LOST;
    tracker->in_fence -= m->in_fence;
    m->in_fence = false;
    tracker->ended++;
    tracker->hooks.lost(tracker->hooks.context, rank, cause);
    if (tracker->allows_deaths && tracker->registered == tracker->size) {
        announce_death(tracker, rank);
        ruct_tracker_leave_round(tracker, rank);
    }
}

void ruct_tracker_on_closed(void *context, ruct_peer *peer, ruct_error why)
{
    ruct_tracker *tracker = context;
    if (!ruct_peer_is_subscribed(peer)) {
        return;
    }
    ruct_pending_remove(&tracker->pending, peer);
    /* A copy, since a hook may record another message. */
    char cause[RUCT_ERROR_MESSAGE_MAX];
    snprintf(cause, sizeof cause, "%s", ruct_error_message());
    for (int rank = *ruct_peer_user_data(peer) - 1; rank >= 0;
         rank = tracker->members[rank].previous - 1) {
        if (tracker->members[rank].peer != peer) {
            continue;
        }
        if (tracker->members[rank].idle) {
            mark_finished(tracker, rank);
        } else {
            tracker->members[rank].cut_off = ruct_peer_is_cut_off(peer);
            mark_lost(tracker, rank, why == RUCT_OK ? NULL : cause);
        }
    }
}

void ruct_tracker_presume_dead(ruct_tracker *tracker, int rank)
{
    if (tracker->members[rank].state == RUCT_MEMBER_ACTIVE) {
        mark_lost(tracker, rank, NULL);
    }
}

void ruct_tracker_announce_failure(ruct_tracker *tracker, const char *cause)
{
    if (tracker->failure[0] == '\0') {
        snprintf(tracker->failure, sizeof tracker->failure, "%s", cause);
        ruct_frame fault = ruct_frame_from_fault(ruct_fail(RUCT_ERR_PEER_LOST, "%s", cause));
        ruct_server_broadcast(tracker->server, &fault);
    }
}
