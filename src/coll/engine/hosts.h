/* The placement of a team on its hosts, for collectives that cross the network once for each host.
 *
 * Hosts are numbered in the order of their lowest ranks, and a member's local rank is its number on
 * its host. The team owns this structure. The two subteams in it borrow the team's contexts and
 * journal, and run only parts of its tasks (phases.h).
 */
#pragma once

#include "coll/engine/team.h"

typedef struct {
    int host;
    int local_rank;
} ruct_host_position;

typedef struct ruct_hosts {
    int count;
    int fewest;             /* The fewest members on any host. */
    bool in_order;          /* Each host holds consecutive ranks. */
    ruct_host_position *of; /* By rank. */
    int *ranks;             /* By host, and then by local rank. */
    int *start;             /* Of each host in `ranks`, and then the team's size. */
    ruct_team local;        /* This host's members. */
    ruct_team across;       /* One member of each host. */
} ruct_hosts;

/* `host_of` is indexed by job rank. Gives NULL if there is one host, or one for each member. */
RUCT_MUST_USE ruct_error ruct_hosts_create(const ruct_team *team, const int *host_of,
                                           ruct_hosts **hosts);

/* The caller destroys the local team's `shm` first. */
void ruct_hosts_destroy(ruct_hosts *hosts);

/* The team of the members with this local rank, which is below `fewest`; NULL if this rank is not
 * in it. It is valid until the next call of this function or of ruct_hosts_leaders. */
ruct_team *ruct_hosts_across(const ruct_team *team, int local_rank);

/* The same for the hosts' leaders: `root` on its own host, and local rank 0 on the others. */
ruct_team *ruct_hosts_leaders(const ruct_team *team, int root);

/* The local rank of this host's leader. */
static inline int ruct_hosts_leader(const ruct_team *team, int root)
{
    const ruct_host_position *of = team->hosts->of;
    return of[root].host == of[team->rank].host ? of[root].local_rank : 0;
}

/* True if `hosts` is set, and reducing host by host keeps the order that the op needs. */
static inline bool ruct_hosts_keep_order(const ruct_hosts *hosts, bool commutative)
{
    return hosts != NULL && (commutative || hosts->in_order);
}
