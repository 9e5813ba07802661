#include "tracker/tracker.h"

#include "tracker/server.h"
#include "tracker/store.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    ruct_peer *peer; /* While it is active. */
    ruct_store *store;
    ruct_origin origin;
    int pid;
    int sibling; /* 1 + the rank that its peer took before it, or 0. The peer's note is the last. */
    ruct_member_state state;
    bool in_fence;
    bool cut_off;
} member;

struct ruct_tracker {
    ruct_tracker_hooks hooks;
    ruct_tracker_attach_hook attached;
    ruct_server *server;
    int size;
    int registered;
    int ended; /* Ranks that have finished or been lost. */
    int in_fence;
    bool allows_deaths;
    bool confirms_seats;
    int dead;                             /* Lost, and announced as such. */
    int first_finished;                   /* -1 until a rank has finished. */
    char failure[RUCT_ERROR_MESSAGE_MAX]; /* Empty until one is announced. */
    member *members;
    ruct_lobby lobby;
};

static void answer(ruct_tracker *tracker, ruct_peer *peer, int kind, int rank, int number)
{
    ruct_server_send(tracker->server, peer,
                     &(ruct_frame){.kind = kind, .rank = rank, .number = number});
}

/* Numbers the hosts by their lowest rank. `lowest` has room for one rank per host. */
static int map_hosts(const ruct_tracker *tracker, int *lowest, unsigned char *map)
{
    int host_count = 0;
    for (int rank = 0; rank < tracker->size; rank++) {
        /* Backwards, since neighbouring ranks mostly share a host. */
        int host = host_count - 1;
        while (host >= 0 && strcmp(tracker->members[lowest[host]].origin.place,
                                   tracker->members[rank].origin.place) != 0) {
            host--;
        }
        if (host < 0) {
            host = host_count++;
            lowest[host] = rank;
        }
        *map++ = (unsigned char)(host >> 8);
        *map++ = (unsigned char)host;
    }
    return host_count;
}

static ruct_error start_job(ruct_tracker *tracker)
{
    size_t size = (size_t)tracker->size;
    int *lowest = malloc(size * sizeof *lowest);
    unsigned char *map = malloc(2 * size);
    bool fits = lowest != NULL && map != NULL;
    if (fits && tracker->allows_deaths) {
        ruct_server_broadcast(tracker->server,
                              &(ruct_frame){.kind = RUCT_FRAME_GRACE, .rank = RUCT_EVERY_RANK});
    }
    if (fits) {
        ruct_frame world = {RUCT_FRAME_WORLD, RUCT_EVERY_RANK, map_hosts(tracker, lowest, map),
                            (const char *)map, 2 * size};
        ruct_server_broadcast(tracker->server, &world);
    }
    free(lowest);
    free(map);
    return fits ? RUCT_OK : ruct_fail_no_memory("the map of hosts");
}

static void seat(ruct_tracker *tracker, int rank, ruct_peer *peer, ruct_origin origin)
{
    tracker->members[rank] = (member){
        .peer = peer, .origin = origin, .pid = ruct_peer_pid(peer), .state = RUCT_MEMBER_ACTIVE};
    tracker->members[rank].sibling = *ruct_peer_note(peer);
    *ruct_peer_note(peer) = rank + 1;
    tracker->registered++;
    ruct_server_subscribe(tracker->server, peer);
}

static ruct_error start_if_complete(ruct_tracker *tracker)
{
    ruct_lobby *lobby = &tracker->lobby;
    if (tracker->registered + lobby->count < tracker->size) {
        return RUCT_OK;
    }
    if (lobby->count > 0) {
        ruct_lobby_sort(lobby);
        for (int rank = 0, next = 0; rank < tracker->size; rank++) {
            if (tracker->members[rank].state == RUCT_MEMBER_ABSENT) {
                const ruct_guest *guest = &lobby->guests[next++];
                seat(tracker, rank, guest->peer, guest->origin);
                answer(tracker, guest->peer, RUCT_FRAME_NUMBERED, rank, 0);
            }
        }
        lobby->count = 0;
    }
    return start_job(tracker);
}

static ruct_error on_guest(ruct_tracker *tracker, ruct_peer *peer, const ruct_frame *frame)
{
    if (tracker->failure[0] != '\0') {
        return ruct_fail(RUCT_ERR_PEER_LOST, "%s", tracker->failure);
    }
    if (tracker->registered == tracker->size || ruct_peer_is_subscribed(peer)) {
        return ruct_fail(RUCT_ERR_ALREADY_REGISTERED,
                         "this worker is one too many: the job has its %d already", tracker->size);
    }
    RUCT_TRY(ruct_lobby_enter(&tracker->lobby, peer, frame));
    ruct_server_subscribe(tracker->server, peer);
    return start_if_complete(tracker);
}

static ruct_error on_register(ruct_tracker *tracker, ruct_peer *peer, const ruct_frame *frame)
{
    member *m = &tracker->members[frame->rank];
    if (m->state != RUCT_MEMBER_ABSENT) {
        /* Once the job runs, a rank may start programs, and they inherit its variables. */
        if (tracker->registered == tracker->size && !ruct_peer_is_subscribed(peer)) {
            answer(tracker, peer, RUCT_FRAME_TAKEN, frame->rank, m->pid);
            return RUCT_OK;
        }
        return ruct_fail(RUCT_ERR_ALREADY_REGISTERED,
                         "rank %d registered twice: process %d has it already", frame->rank,
                         m->pid);
    }
    if (tracker->failure[0] != '\0') {
        return ruct_fail(RUCT_ERR_PEER_LOST, "%s", tracker->failure);
    }
    ruct_origin origin;
    RUCT_TRY(ruct_origin_read(frame, &origin));
    seat(tracker, frame->rank, peer, origin);
    if (tracker->confirms_seats) {
        answer(tracker, peer, RUCT_FRAME_SEATED, frame->rank, 0);
    }
    return start_if_complete(tracker);
}

/* Writes the absent ranks as "1-3,7", as far as they fit. */
static void list_absent(const ruct_tracker *tracker, char *list, size_t capacity)
{
    size_t used = 0;
    list[0] = '\0';
    for (int rank = 0; rank < tracker->size; rank++) {
        if (tracker->members[rank].state != RUCT_MEMBER_ABSENT) {
            continue;
        }
        if (capacity - used < sizeof ",65535-65535,...") {
            snprintf(list + used, capacity - used, ",...");
            return;
        }
        int first = rank;
        while (rank + 1 < tracker->size && tracker->members[rank + 1].state == RUCT_MEMBER_ABSENT) {
            rank++;
        }
        used += (size_t)snprintf(list + used, capacity - used, "%s%d", used > 0 ? "," : "", first);
        if (rank > first) {
            used += (size_t)snprintf(list + used, capacity - used, "-%d", rank);
        }
    }
}

ruct_error ruct_tracker_check_start(const ruct_tracker *tracker)
{
    int late = tracker->size - tracker->registered;
    if (late == 0) {
        return RUCT_OK; /* A GIVE_UP may cross the WORLD on the wire. */
    }
    if (tracker->lobby.numbering != RUCT_NUMBER_NEVER &&
        (tracker->lobby.count > 0 || late == tracker->size)) {
        return ruct_fail(RUCT_ERR_START_TIMEOUT,
                         "start-up timed out: only %d of %d workers called MPI_Init within "
                         "RUCT_START_TIMEOUT",
                         tracker->registered + tracker->lobby.count, tracker->size);
    }
    char list[96];
    list_absent(tracker, list, sizeof list);
    return ruct_fail(RUCT_ERR_START_TIMEOUT,
                     "start-up timed out: rank%s %s did not call MPI_Init within "
                     "RUCT_START_TIMEOUT",
                     late == 1 ? "" : "s", list);
}

static ruct_error on_get(ruct_tracker *tracker, ruct_peer *peer, const ruct_frame *frame)
{
    int owner = frame->number;
    ruct_store *store = owner >= 0 && owner < tracker->size ? tracker->members[owner].store : NULL;
    ruct_frame reply;
    RUCT_TRY(ruct_store_get(store, frame, &reply));
    ruct_server_send(tracker->server, peer, &reply);
    return RUCT_OK;
}

/* Ends the fence if every rank is in it, and fails the job if one never can be. */
static void settle_fence(ruct_tracker *tracker)
{
    if (tracker->in_fence > 0 && tracker->first_finished >= 0) {
        char cause[96];
        snprintf(cause, sizeof cause, "rank %d has finished, while other ranks wait for it",
                 tracker->first_finished);
        ruct_tracker_announce_failure(tracker, cause);
    } else if (tracker->in_fence > 0 && tracker->in_fence == tracker->size - tracker->dead) {
        tracker->in_fence = 0;
        for (int rank = 0; rank < tracker->size; rank++) {
            tracker->members[rank].in_fence = false;
        }
        ruct_server_broadcast(tracker->server,
                              &(ruct_frame){.kind = RUCT_FRAME_FENCED, .rank = RUCT_EVERY_RANK});
    }
}

static ruct_error on_fence(ruct_tracker *tracker, int rank)
{
    if (tracker->members[rank].in_fence) {
        return ruct_fail(RUCT_ERR_MALFORMED_FRAME,
                         "malformed frame: rank %d began a fence inside another", rank);
    }
    tracker->members[rank].in_fence = true;
    tracker->in_fence++;
    settle_fence(tracker);
    return RUCT_OK;
}

static ruct_error on_finish(ruct_tracker *tracker, ruct_peer *peer, int rank)
{
    tracker->members[rank].state = RUCT_MEMBER_FINISHED;
    tracker->members[rank].peer = NULL;
    tracker->ended++;
    if (tracker->first_finished < 0) {
        tracker->first_finished = rank;
    }
    answer(tracker, peer, RUCT_FRAME_DONE, rank, 0);
    settle_fence(tracker);
    return RUCT_OK;
}

static ruct_error on_abort(ruct_tracker *tracker, ruct_peer *peer, const ruct_frame *frame)
{
    const member *m = frame->rank != RUCT_NO_RANK ? &tracker->members[frame->rank] : NULL;
    if (m != NULL && m->state != RUCT_MEMBER_ABSENT && m->pid != ruct_peer_pid(peer)) {
        answer(tracker, peer, RUCT_FRAME_TAKEN, frame->rank, m->pid);
        return RUCT_OK;
    }
    char *reason = strndup(frame->payload, frame->length);
    if (reason == NULL) {
        return ruct_fail_no_memory("the reason for an abort");
    }
    tracker->hooks.aborted(tracker->hooks.context, frame->rank, frame->number, reason);
    free(reason);
    answer(tracker, peer, RUCT_FRAME_DONE, frame->rank, 0);
    return RUCT_OK;
}

static ruct_error on_unnumbered(ruct_tracker *tracker, ruct_peer *peer, const ruct_frame *frame)
{
    if (tracker->lobby.numbering == RUCT_NUMBER_NEVER) {
        return ruct_fail(RUCT_ERR_SETTING,
                         RUCT_ENV_TRACKER " is set, but " RUCT_ENV_RANK
                                          " is not; pass ructrun's variables on unchanged");
    }
    switch (frame->kind) {
    case RUCT_FRAME_REGISTER:
        return on_guest(tracker, peer, frame);
    case RUCT_FRAME_GIVE_UP:
        return ruct_tracker_check_start(tracker);
    case RUCT_FRAME_ABORT:
        /* A worker that is one too many cannot end the job of the others. */
        if (tracker->registered < tracker->size) {
            return on_abort(tracker, peer, frame);
        }
        break;
    default:
        break;
    }
    return ruct_fail(RUCT_ERR_NOT_REGISTERED, "a worker used the tracker without having a rank");
}

static ruct_error on_frame(void *context, ruct_peer *peer, const ruct_frame *frame)
{
    ruct_tracker *tracker = context;
    int rank = frame->rank;
    if (frame->kind == RUCT_FRAME_ATTACH && tracker->attached != NULL) {
        int fd;
        answer(tracker, peer, RUCT_FRAME_DONE, rank, 0);
        RUCT_TRY(ruct_server_release(tracker->server, peer, &fd));
        tracker->attached(tracker->hooks.context, fd, frame);
        return RUCT_OK;
    }
    if (frame->kind < RUCT_FRAME_REGISTER || frame->kind > RUCT_FRAME_ABORT) {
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
        return on_register(tracker, peer, frame);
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
        return ruct_store_put(&tracker->members[rank].store, frame);
    case RUCT_FRAME_GET:
        return on_get(tracker, peer, frame);
    case RUCT_FRAME_FENCE:
        return on_fence(tracker, rank);
    case RUCT_FRAME_FINISH:
        return on_finish(tracker, peer, rank);
    default:
        tracker->hooks.logged(tracker->hooks.context, rank, frame->payload, frame->length);
        return RUCT_OK;
    }
}

static void announce_death(ruct_tracker *tracker, int rank)
{
    tracker->dead++;
    ruct_server_broadcast(
        tracker->server,
        &(ruct_frame){.kind = RUCT_FRAME_DIED, .rank = RUCT_EVERY_RANK, .number = rank});
    settle_fence(tracker);
}

static void lose(ruct_tracker *tracker, int rank, const char *cause)
{
    member *m = &tracker->members[rank];
    m->peer = NULL;
    m->state = RUCT_MEMBER_LOST;
    tracker->in_fence -= m->in_fence;
    m->in_fence = false;
    tracker->ended++;
    tracker->hooks.lost(tracker->hooks.context, rank, cause);
    if (tracker->allows_deaths && tracker->registered == tracker->size) {
        announce_death(tracker, rank);
    }
}

static void on_closed(void *context, ruct_peer *peer, ruct_error why)
{
    ruct_tracker *tracker = context;
    if (!ruct_peer_is_subscribed(peer)) {
        return;
    }
    ruct_lobby_leave(&tracker->lobby, peer);
    /* A copy, since a hook may record another message. */
    char cause[RUCT_ERROR_MESSAGE_MAX];
    snprintf(cause, sizeof cause, "%s", ruct_error_message());
    for (int rank = *ruct_peer_note(peer) - 1; rank >= 0;
         rank = tracker->members[rank].sibling - 1) {
        if (tracker->members[rank].peer == peer) {
            tracker->members[rank].cut_off = ruct_peer_is_cut_off(peer);
            lose(tracker, rank, why == RUCT_OK ? NULL : cause);
        }
    }
}

ruct_error ruct_tracker_resize(ruct_tracker *tracker, int size)
{
    if (size < 1 || size > RUCT_TRACKER_RANKS_MAX) {
        return ruct_fail(RUCT_ERR_WORLD_SIZE, "a job has 1 to %d ranks, not %d",
                         RUCT_TRACKER_RANKS_MAX, size);
    }
    member *members = calloc((size_t)size, sizeof *members);
    if (members == NULL) {
        return ruct_fail_no_memory("the tracker");
    }
    free(tracker->members);
    tracker->members = members;
    tracker->size = size;
    return RUCT_OK;
}

ruct_error ruct_tracker_open(int size, ruct_tracker_hooks hooks, ruct_tracker **tracker)
{
    ruct_tracker *made = calloc(1, sizeof *made);
    if (made == NULL) {
        return ruct_fail_no_memory("the tracker");
    }
    made->hooks = hooks;
    made->first_finished = -1;
    ruct_error error = ruct_tracker_resize(made, size);
    if (error == RUCT_OK) {
        error =
            ruct_server_open(size, (ruct_server_handler){on_frame, on_closed, made}, &made->server);
    }
    if (error != RUCT_OK) {
        free(made->members);
        free(made);
        return error;
    }
    *tracker = made;
    return RUCT_OK;
}

ruct_error ruct_tracker_listen(ruct_tracker *tracker, int port, const char *token)
{
    return ruct_server_listen(tracker->server, port, token);
}

void ruct_tracker_number(ruct_tracker *tracker, ruct_numbering numbering)
{
    tracker->lobby.numbering = numbering;
}

void ruct_tracker_on_attach(ruct_tracker *tracker, ruct_tracker_attach_hook hook)
{
    tracker->attached = hook;
}

void ruct_tracker_close(ruct_tracker *tracker)
{
    ruct_server_close(tracker->server);
    for (int rank = 0; rank < tracker->size; rank++) {
        ruct_store_free(tracker->members[rank].store);
        free(tracker->members[rank].origin.host);
    }
    ruct_lobby_clear(&tracker->lobby);
    free(tracker->members);
    free(tracker);
}

const char *ruct_tracker_address(const ruct_tracker *tracker)
{
    return ruct_server_address(tracker->server);
}

const char *ruct_tracker_network_address(const ruct_tracker *tracker)
{
    return ruct_server_network_address(tracker->server);
}

const char *ruct_tracker_token(const ruct_tracker *tracker)
{
    return ruct_server_token(tracker->server);
}

int ruct_tracker_descriptor(const ruct_tracker *tracker)
{
    return ruct_server_descriptor(tracker->server);
}

int64_t ruct_tracker_deadline(const ruct_tracker *tracker)
{
    return ruct_server_deadline(tracker->server);
}

ruct_error ruct_tracker_serve(ruct_tracker *tracker, int64_t now)
{
    return ruct_server_serve(tracker->server, now);
}

ruct_member_state ruct_tracker_state(const ruct_tracker *tracker, int rank)
{
    return tracker->members[rank].state;
}

bool ruct_tracker_is_cut_off(const ruct_tracker *tracker, int rank)
{
    return tracker->members[rank].cut_off;
}

int ruct_tracker_pid(const ruct_tracker *tracker, int rank)
{
    return tracker->members[rank].pid;
}

int ruct_tracker_registered(const ruct_tracker *tracker)
{
    return tracker->registered;
}

const char *ruct_tracker_host(const ruct_tracker *tracker, int rank)
{
    const char *host = tracker->members[rank].origin.host;
    return host != NULL ? host : "an unknown host";
}

bool ruct_tracker_is_over(const ruct_tracker *tracker)
{
    return tracker->ended == tracker->size;
}

void ruct_tracker_allow_deaths(ruct_tracker *tracker)
{
    tracker->allows_deaths = true;
}

void ruct_tracker_confirm_seats(ruct_tracker *tracker)
{
    tracker->confirms_seats = true;
}

void ruct_tracker_presume_dead(ruct_tracker *tracker, int rank)
{
    if (tracker->members[rank].state == RUCT_MEMBER_ACTIVE) {
        lose(tracker, rank, NULL);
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
