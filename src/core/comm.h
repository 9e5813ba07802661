/* Communicators. One lives until the program has freed it and its last operation has ended. */
#pragma once

#include "coll/engine/team.h"
#include "core/object.h"
#include "core/topology.h"

#include <stddef.h>

typedef struct ruct_comm {
    ruct_team team; /* First, so that a collective needs no arithmetic to reach it. */
    /* What the team's groups come to for messages. In an intracommunicator they repeat its rank,
     * size and members. */
    int rank; /* In the local group. */
    int peer_count;
    const ruct_member *peers; /* The remote group. */
    ruct_object object;
    ruct_handle session;     /* The one that it is derived from, or 0. */
    size_t freed_requests;   /* Those on it that the program has freed, and that have not ended. */
    unsigned assertions;     /* Info hints, as bits that the bindings define. */
    ruct_topology *topology; /* NULL if it has none. */
    uint32_t agreements;     /* Those that this rank has started on it: see ft/agreement.h. */
    int failures_acknowledged; /* A position in bootstrap/failed_ranks.h. */
} ruct_comm;

extern ruct_comm ruct_comm_world;
extern ruct_comm ruct_comm_self;

/* Set up and tear down those two. Neither call communicates. */
RUCT_MUST_USE ruct_error ruct_comm_start_predefined(void);
void ruct_comm_stop_predefined(void);

/* Gives a communicator with the parent's error handler and session and one reference, but as yet
 * no team and no handle. */
RUCT_MUST_USE ruct_error ruct_comm_allocate(const ruct_comm *parent, ruct_comm **comm);

/* Fills in what follows from its new team. */
void ruct_comm_find_peers(ruct_comm *comm);

static inline bool ruct_comm_is_inter(const ruct_comm *comm)
{
    return comm->team.split != 0;
}

/* For the last reference. It does not wait for the other ranks. */
RUCT_NOINLINE void ruct_comm_destroy(ruct_comm *comm);

/* The communicator that has this header. */
static inline ruct_comm *ruct_comm_of(ruct_object *object)
{
    return (ruct_comm *)(void *)((char *)object - offsetof(ruct_comm, object));
}

static inline void ruct_comm_retain(ruct_comm *comm)
{
    ruct_object_retain(&comm->object);
}

/* ruct_object_release without the indirect call, for the paths of messages and collectives. */
static inline void ruct_comm_release(ruct_comm *comm)
{
    if (RUCT_UNLIKELY(--comm->object.references == 0)) {
        ruct_comm_destroy(comm);
    }
}
