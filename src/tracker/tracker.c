/* Opening, configuring and querying a tracker. */
#include "tracker/state.h"

#include <stdlib.h>

/* Once the job has started, the only fences are those of MPI_Finalize. Where a death ends the job,
 * a lost rank is waited for, so that no verdict comes before the report of its loss. */
static ruct_voter_state voter_state(void *context, int rank)
{
    const ruct_tracker *tracker = context;
    const ruct_tracker_member *m = &tracker->members[rank];
    return m->state == RUCT_MEMBER_LOST && tracker->allows_deaths             ? RUCT_VOTER_DEAD
           : m->state == RUCT_MEMBER_FINISHED || m->in_fence || m->is_leaving ? RUCT_VOTER_LEAVING
                                                                              : RUCT_VOTER_PRESENT;
}

static void send_to_member(void *context, const ruct_frame *frame)
{
    ruct_tracker *tracker = context;
    if (tracker->members[frame->rank].peer != NULL) {
        ruct_server_send(tracker->server, tracker->members[frame->rank].peer, frame);
    }
}

ruct_error ruct_tracker_resize(ruct_tracker *tracker, int size)
{
    if (size < 1 || size > RUCT_TRACKER_RANKS_MAX) {
        return ruct_fail(RUCT_ERR_WORLD_SIZE, "a job has 1 to %d ranks, not %d",
                         RUCT_TRACKER_RANKS_MAX, size);
    }
    ruct_tracker_member *members = calloc((size_t)size, sizeof *members);
    if (members == NULL) {
        return ruct_fail_no_memory("the tracker");
    }
    free(tracker->members);
    tracker->members = members;
    tracker->size = tracker->arbiter.job_size = size;
    return RUCT_OK;
}

ruct_error ruct_tracker_open(int size, ruct_tracker_hooks hooks, ruct_tracker **tracker)
{
    ruct_tracker *made = calloc(1, sizeof *made);
    if (made == NULL) {
        return ruct_fail_no_memory("the tracker");
    }
    made->hooks = hooks;
    made->arbiter.hooks = (ruct_arbiter_hooks){voter_state, send_to_member, made};
    made->first_finished = -1;
    ruct_error error = ruct_tracker_resize(made, size);
    if (error == RUCT_OK) {
        error = ruct_server_open(
            size, (ruct_server_handler){ruct_tracker_on_frame, ruct_tracker_on_closed, made},
            &made->server);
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

void ruct_tracker_set_numbering(ruct_tracker *tracker, ruct_numbering numbering)
{
    tracker->pending.numbering = numbering;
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
        free(tracker->members[rank].registration.host);
    }
    ruct_arbiter_clear(&tracker->arbiter);
    ruct_pending_clear(&tracker->pending);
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
    return tracker->members[rank].idle ? RUCT_MEMBER_FINISHED : tracker->members[rank].state;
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
    const char *host = tracker->members[rank].registration.host;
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

void ruct_tracker_enable_recovery(ruct_tracker *tracker)
{
    tracker->allows_deaths = tracker->recovery = true;
}

void ruct_tracker_acknowledge_registrations(ruct_tracker *tracker)
{
    tracker->acknowledges_registrations = true;
}
