/* The tracker's state, private to tracker.c (set-up and queries), registration.c (the start of the
 * job) and requests.c (all other frames). The tracker owns its server and everything here. */
#pragma once

#include "tracker/arbiter.h"
#include "tracker/store.h"
#include "tracker/tracker.h"

/* One rank. A connection may register several: they form a list through `previous`, whose head is
 * the peer's user data. */
typedef struct {
    ruct_peer *peer; /* While it is active. */
    ruct_store *store;
    ruct_registration registration;
    int pid;
    int previous; /* 1 + the previous rank of the same connection, or 0. */
    ruct_member_state state;
    bool in_fence;
    bool is_leaving; /* It is in MPI_Finalize, perhaps before the fence. */
    bool is_blocked; /* It has said so in this round. */
    bool idle;       /* It may hang up. */
    bool cut_off;
} ruct_tracker_member;

/* What the ranks have said in the present round of deadlock.c. */
typedef struct {
    int blocked;
    int urgency; /* The highest. */
    uint32_t balance;
    bool has_moved;
} ruct_tracker_round;

struct ruct_tracker {
    ruct_tracker_hooks hooks;
    ruct_tracker_attach_hook attached;
    ruct_server *server;
    int size;
    int registered;
    int ended; /* Ranks that have finished or been lost. */
    int finished;
    int in_fence;
    bool has_had_idle_ranks;
    bool allows_deaths;
    bool recovery;
    bool acknowledges_registrations;
    int dead;                             /* Lost, and announced as such. */
    int first_finished;                   /* -1 until a rank has finished. */
    char failure[RUCT_ERROR_MESSAGE_MAX]; /* Empty until one is announced. */
    ruct_tracker_member *members;
    ruct_tracker_round round;
    ruct_pending_list pending;
    ruct_arbiter arbiter;
    uint64_t logged_once[128]; /* The hashes of the latest such LOGs. */
    size_t logged_once_count;
};

static inline void ruct_tracker_reply(ruct_tracker *tracker, ruct_peer *peer, int kind, int rank,
                                      int number)
{
    ruct_server_send(tracker->server, peer,
                     &(ruct_frame){.kind = kind, .rank = rank, .number = number});
}

/* These handle a REGISTER whose world size and rank have been checked. */
RUCT_MUST_USE ruct_error ruct_tracker_register(ruct_tracker *tracker, ruct_peer *peer,
                                               const ruct_frame *frame);
RUCT_MUST_USE ruct_error ruct_tracker_register_without_rank(ruct_tracker *tracker, ruct_peer *peer,
                                                            const ruct_frame *frame);

/* For BLOCKED, and for a rank that has just ended. */
RUCT_MUST_USE ruct_error ruct_tracker_on_blocked(ruct_tracker *tracker, const ruct_frame *frame);
void ruct_tracker_leave_round(ruct_tracker *tracker, int rank);

/* The server's handler. `context` is the tracker. */
RUCT_MUST_USE ruct_error ruct_tracker_on_frame(void *context, ruct_peer *peer,
                                               const ruct_frame *frame);
void ruct_tracker_on_closed(void *context, ruct_peer *peer, ruct_error why);
