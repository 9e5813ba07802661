/* Making communicators from others.
 *
 * Each rank reserves a context of its own, and one exchange tells the others. A rank that has none
 * left says so in that exchange, so the call fails on all ranks. The new communicator has its
 * parent's error handler, and a handle, which ruct_object_close releases. `*made` is NULL after a
 * failure, and on a rank that is left out.
 */
#pragma once

#include "core/comm.h"
#include "core/group.h"

#define RUCT_NO_COLOR (-1)

/* These three are collective over `parent`. The first copies its topology too. An
 * intercommunicator gives intercommunicators, and none where either group would be empty. */
RUCT_MUST_USE ruct_error ruct_comm_duplicate(ruct_comm *parent, ruct_comm **made);
RUCT_MUST_USE ruct_error ruct_comm_split(ruct_comm *parent, int64_t color, int key,
                                         ruct_comm **made);

/* MPI_Comm_create. Ranks may give different groups, if those are disjoint. */
RUCT_MUST_USE ruct_error ruct_comm_create(ruct_comm *parent, const ruct_group *group,
                                          ruct_comm **made);

/* Collective over `group` alone, and independent of all other calls on `parent`. Calls with
 * different tags may run at the same time. */
RUCT_MUST_USE ruct_error ruct_comm_create_group(ruct_comm *parent, const ruct_group *group, int tag,
                                                ruct_comm **made);

/* MPI_Intercomm_merge. If both groups give the same `high`, they keep their order in the team. */
RUCT_MUST_USE ruct_error ruct_comm_merge(ruct_comm *parent, bool high, ruct_comm **made);

typedef struct {
    const ruct_group *local; /* It holds this rank. */
    const int *remote;       /* Job ranks, or NULL for an intracommunicator. */
    int remote_size;
    uint64_t key;            /* Calls with different keys may run at the same time. */
    const char *key_name;    /* For reports. */
    const ruct_team *parent; /* Its revocation ends the call. May be NULL. */
} ruct_comm_groups;

/* Collective over the groups alone. `origin` gives only the error handler and the session. */
RUCT_MUST_USE ruct_error ruct_comm_create_from_groups(const ruct_comm *origin,
                                                      const ruct_comm_groups *groups,
                                                      ruct_comm **made);

/* Such as "tag 5", for reports. */
ruct_report_text ruct_comm_name_tag(int tag);
