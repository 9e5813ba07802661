/* Windows: who has which memory, how this rank reaches it, and which epochs are open.
 *
 * A target is mapped if this rank can load from its memory and store to it: this rank's own host
 * memory, and what the library has allocated for the ranks of this host. An access to such a target
 * is a copy that is complete at once. Any other goes over a link (rma/link.h), and the target
 * serves it, in the wait loop or in its helper thread.
 *
 * Callers hold the library's lock. Ranks here are those of the window.
 */
#pragma once

#include "core/comm.h"
#include "core/group.h"
#include "rma/control.h"
#include "rma/regions.h"
#include "shm/segment.h"

#include <sys/queue.h>

typedef enum {
    RUCT_WIN_CREATED,
    RUCT_WIN_ALLOCATED,
    RUCT_WIN_SHARED,
    RUCT_WIN_DYNAMIC,
} ruct_win_flavor;

typedef enum {
    RUCT_ACCESS_NONE,
    RUCT_ACCESS_FENCE, /* It may turn out to be no epoch, if nothing is issued in it. */
    RUCT_ACCESS_START,
    RUCT_ACCESS_LOCK,
    RUCT_ACCESS_LOCK_ALL,
} ruct_access_epoch;

/* What this rank knows of one rank's part. */
typedef struct {
    char *base; /* NULL unless it is this rank's own, or in the segment. */
    int64_t size;
    int64_t unit;
    ruct_win_control *control;  /* NULL if it is on another host. */
    struct ruct_win_link *link; /* NULL until a message has gone either way. */
    bool is_mapped;
    bool guard_is_lost; /* A wait for it has ended with a death. */
    bool is_open;       /* To MPI_Win_start or MPI_Win_lock. */
    uint8_t hold;       /* A ruct_rma_lock_hold, from the request on. */
} ruct_target;

typedef struct ruct_win {
    ruct_object object;
    ruct_target *targets;
    int rank;
    int size;
    ruct_access_epoch epoch;
    bool all_are_open;
    bool has_issued; /* Since the last fence. */
    bool is_served;  /* Others reach it by messages, so it retains the helper thread. */
    bool is_quiesced;
    bool is_closed; /* The program may have freed its memory. */
    ruct_win_flavor flavor;
    const ruct_memory *memory; /* Of this rank's part; NULL for the host's. */
    ruct_comm *comm;           /* Its own, whose contexts also name the window in messages. */
    ruct_shm_segment segment;  /* This host's control blocks, and what was allocated. */
    ruct_regions regions;
    SLIST_HEAD(, ruct_win_link) links;

    int locked; /* Targets, under RUCT_ACCESS_LOCK. */
    struct ruct_group_ranks {
        int *ranks;
        int count;
    } started, posted;
    bool is_exposed;
    int completed;     /* So many of `posted` have called MPI_Win_complete. */
    ruct_group *group; /* Of the window; NULL until one of those needs it. */

    const void *last_read; /* With `rereads`, to tell a program that spins. */
    unsigned rereads;
} ruct_win;

typedef struct {
    ruct_win_flavor flavor;
    ruct_data created; /* The memory of RUCT_WIN_CREATED. */
    int64_t size;
    int64_t unit;
    size_t alignment;   /* Of what is allocated: 0, or a power of two up to a page. */
    bool may_have_gaps; /* Between the parts of RUCT_WIN_SHARED. */
    bool is_lockless;   /* Nobody will lock it, so an empty part needs no helper thread. */
} ruct_win_spec;

/* Collective, and fails on all ranks or on none. The window begins a zeroed block of `bytes`, whose
 * rest is the caller's. It has one reference, and no handle. */
RUCT_MUST_USE ruct_error ruct_win_create(ruct_comm *comm, const ruct_win_spec *spec, size_t bytes,
                                         ruct_win **made);

/* The collective part of freeing: afterwards no rank touches the window's memory, and this
 * one can open no epoch. */
RUCT_MUST_USE ruct_error ruct_win_quiesce(ruct_win *win);

/* The local part, which follows even if that has failed. The caller then drops its reference. */
void ruct_win_close(ruct_win *win);

/* The window for which this rank uses a context, or NULL. */
ruct_win *ruct_win_of_context(unsigned context);

static inline const ruct_member *ruct_win_member(const ruct_win *win, int rank)
{
    return &win->comm->team.members[rank];
}

/* For a report. */
const char *ruct_win_name(const ruct_win *win);

/* RUCT_ERR_PEER_LOST if a wait on it has been given up after a death (core/deadlock.h). */
RUCT_MUST_USE ruct_error ruct_win_check_not_given_up(const ruct_win *win);

/* The same, or if any of its ranks has died. */
RUCT_MUST_USE ruct_error ruct_win_check_alive(const ruct_win *win);

/* A barrier, which a rank joins even after the failure `earlier`, so that the others do not wait
 * for ever. It then gives that failure, with its cause. */
RUCT_MUST_USE ruct_error ruct_win_barrier(ruct_win *win, ruct_coll_kind kind, ruct_error earlier);
