/* The start of a job: ranks register, workers without a rank are given one, and the last arrival
 * triggers the WORLD frame with the map of hosts. */
#include "tracker/state.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Numbers the hosts in order of their lowest rank, and writes each rank's host to `map` as in a
 * WORLD frame. `lowest` is scratch space for one rank per host. Returns the number of hosts. */
static int map_hosts(const ruct_tracker *tracker, int *lowest, unsigned char *map)
{
    int host_count = 0;
    for (int rank = 0; rank < tracker->size; rank++) {
        /* Backwards, since neighbouring ranks mostly share a host. */
        int host = host_count - 1;
        while (host >= 0 && strcmp(tracker->members[lowest[host]].registration.host_id,
                                   tracker->members[rank].registration.host_id) != 0) {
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
        ruct_server_broadcast(tracker->server, &(ruct_frame){.kind = RUCT_FRAME_GRACE,
                                                             .rank = RUCT_EVERY_RANK,
                                                             .number = tracker->recovery});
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

static void assign_rank(ruct_tracker *tracker, int rank, ruct_peer *peer,
                        ruct_registration registration)
{
    tracker->members[rank] = (ruct_tracker_member){.peer = peer,
                                                   .registration = registration,
                                                   .pid = ruct_peer_pid(peer),
                                                   .state = RUCT_MEMBER_ACTIVE};
    tracker->members[rank].previous = *ruct_peer_user_data(peer);
    *ruct_peer_user_data(peer) = rank + 1;
    tracker->registered++;
    ruct_server_subscribe(tracker->server, peer);
}

static ruct_error start_if_complete(ruct_tracker *tracker)
{
    ruct_pending_list *pending = &tracker->pending;
    if (tracker->registered + pending->count < tracker->size) {
        return RUCT_OK;
    }
    if (pending->count > 0) {
        ruct_pending_sort(pending);
        for (int rank = 0, next = 0; rank < tracker->size; rank++) {
            if (tracker->members[rank].state == RUCT_MEMBER_ABSENT) {
                const ruct_pending_worker *worker = &pending->workers[next++];
                assign_rank(tracker, rank, worker->peer, worker->registration);
                ruct_tracker_reply(tracker, worker->peer, RUCT_FRAME_NUMBERED, rank, 0);
            }
        }
        pending->count = 0;
    }
    return start_job(tracker);
}

ruct_error ruct_tracker_register_without_rank(ruct_tracker *tracker, ruct_peer *peer,
                                              const ruct_frame *frame)
{
    if (tracker->failure[0] != '\0') {
        return ruct_fail(RUCT_ERR_PEER_LOST, "%s", tracker->failure);
    }
    if (tracker->registered == tracker->size || ruct_peer_is_subscribed(peer)) {
        return ruct_fail(RUCT_ERR_ALREADY_REGISTERED,
                         "this worker is one too many: the job has its %d already", tracker->size);
    }
    RUCT_TRY(ruct_pending_add(&tracker->pending, peer, frame));
    ruct_server_subscribe(tracker->server, peer);
    return start_if_complete(tracker);
}

ruct_error ruct_tracker_register(ruct_tracker *tracker, ruct_peer *peer, const ruct_frame *frame)
{
    ruct_tracker_member *m = &tracker->members[frame->rank];
    if (m->state != RUCT_MEMBER_ABSENT) {
        /* Once the job runs, a rank may start programs, and they inherit its variables. */
        if (tracker->registered == tracker->size && !ruct_peer_is_subscribed(peer)) {
            ruct_tracker_reply(tracker, peer, RUCT_FRAME_TAKEN, frame->rank, m->pid);
            return RUCT_OK;
        }
        return ruct_fail(RUCT_ERR_ALREADY_REGISTERED,
                         "rank %d registered twice: process %d has it already", frame->rank,
                         m->pid);
    }
    if (tracker->failure[0] != '\0') {
        return ruct_fail(RUCT_ERR_PEER_LOST, "%s", tracker->failure);
    }
    ruct_registration registration;
    RUCT_TRY(ruct_registration_parse(frame, &registration));
    assign_rank(tracker, frame->rank, peer, registration);
    if (tracker->acknowledges_registrations) {
        ruct_tracker_reply(tracker, peer, RUCT_FRAME_REGISTERED, frame->rank, 0);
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
    if (tracker->pending.numbering != RUCT_NUMBER_NEVER &&
        (tracker->pending.count > 0 || late == tracker->size)) {
        return ruct_fail(RUCT_ERR_START_TIMEOUT,
                         "start-up timed out: only %d of %d workers called MPI_Init within "
                         "RUCT_START_TIMEOUT",
                         tracker->registered + tracker->pending.count, tracker->size);
    }
    char list[96];
    list_absent(tracker, list, sizeof list);
    return ruct_fail(RUCT_ERR_START_TIMEOUT,
                     "start-up timed out: rank%s %s did not call MPI_Init within "
                     "RUCT_START_TIMEOUT",
                     late == 1 ? "" : "s", list);
}
