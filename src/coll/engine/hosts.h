/* How a team lies on its hosts, for collectives that cross the network once for each host.
 *
 * The team's hosts are numbered by their lowest rank, and a member's place is its number on its
 * host. The two small teams here use the contexts of the whole one, and run only parts of its
 * tasks.
 */
#pragma once

#include "coll/engine/team.h"

typedef struct {
    int host;
    int place;
} ruct_host_position;

typedef struct ruct_hosts {
    int count;
    int fewest;             /* Members on any one host. */
    bool in_order;          /* Each host holds a run of ranks. */
    ruct_host_position *of; /* By rank. */
    int *ranks;             /* By host, and then by place. */
    int *start;             /* Of each host in `ranks`, and then the team's size. */
    ruct_team local;        /* This host's members. */
    ruct_team across;       /* One member of each host. */
} ruct_hosts;

/* `host_of` goes by job rank. Gives NULL if there is one host, or one for each member. */
RUCT_MUST_USE ruct_error ruct_hosts_create(const ruct_team *team, const int *host_of,
                                           ruct_hosts **hosts);

/* Leaves the local team's circle alone. */
void ruct_hosts_destroy(ruct_hosts *hosts);

/* The team of the members at `place`, which is below `fewest`; NULL if this rank is not in it. It
 * lasts until the next call of this function or of ruct_hosts_leaders. */
ruct_team *ruct_hosts_across(const ruct_team *team, int place);

/* The same for the hosts' leaders: `root` on its own host, and place 0 on the others. */
ruct_team *ruct_hosts_leaders(const ruct_team *team, int root);

/* The place of this host's leader. */
static inline int ruct_hosts_leader(const ruct_team *team, int root)
{
    const ruct_host_position *of = team->hosts->of;
    return of[root].host == of[team->rank].host ? of[root].place : 0;
}

/* True if there are `hosts`, and to reduce host by host is right for such an op. */
static inline bool ruct_hosts_keep_order(const ruct_hosts *hosts, bool commutative)
{
    return hosts != NULL && (commutative || hosts->in_order);
}
