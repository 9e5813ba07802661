#include "coll/engine/hosts.h"

#include <stdlib.h>

static bool spans_hosts(const ruct_team *team, const int *host_of, int *highest)
{
    int first = *highest = host_of[team->members[0].job_rank];
    bool spans = false;
    for (int rank = 1; rank < team->size; rank++) {
        int host = host_of[team->members[rank].job_rank];
        spans |= host != first;
        *highest = RUCT_MAX(*highest, host);
    }
    return spans;
}

/* `seen` has a zero for each host of the job, and gets the host's number in the team plus 1. */
static void locate(ruct_hosts *hosts, const ruct_team *team, const int *host_of, int *seen)
{
    int *sizes = hosts->start + 1;
    for (int rank = 0; rank < team->size; rank++) {
        int *number = &seen[host_of[team->members[rank].job_rank]];
        *number = *number != 0 ? *number : ++hosts->count;
        hosts->of[rank] = (ruct_host_position){*number - 1, sizes[*number - 1]++};
    }
    hosts->fewest = team->size;
    for (int host = 0; host < hosts->count; host++) {
        hosts->fewest = RUCT_MIN(hosts->fewest, sizes[host]);
        hosts->start[host + 1] += hosts->start[host];
    }
    hosts->in_order = true;
    for (int rank = 0; rank < team->size; rank++) {
        int position = hosts->start[hosts->of[rank].host] + hosts->of[rank].local_rank;
        hosts->ranks[position] = rank;
        hosts->in_order &= position == rank;
    }
}

static bool form_teams(ruct_hosts *hosts, const ruct_team *team)
{
    ruct_host_position own = hosts->of[team->rank];
    int size = hosts->start[own.host + 1] - hosts->start[own.host];
    /* One array holds both subteams, since they have only this host in common. */
    ruct_member *members = calloc((size_t)team->size + 1, sizeof *members);
    if (members == NULL) {
        return false;
    }
    for (int local_rank = 0; local_rank < size; local_rank++) {
        members[local_rank] = team->members[hosts->ranks[hosts->start[own.host] + local_rank]];
    }
    hosts->local = (ruct_team){.rank = own.local_rank, .size = size, .members = members};
    hosts->across = (ruct_team){.rank = own.host, .size = hosts->count, .members = members + size};
    return true;
}

static bool fill(ruct_hosts *hosts, const ruct_team *team, const int *host_of, int highest)
{
    size_t size = (size_t)team->size;
    int *seen = calloc((size_t)highest + 1, sizeof *seen);
    hosts->of = calloc(size, sizeof *hosts->of);
    hosts->ranks = calloc(size, sizeof *hosts->ranks);
    hosts->start = calloc(size + 1, sizeof *hosts->start);
    bool allocated =
        seen != NULL && hosts->of != NULL && hosts->ranks != NULL && hosts->start != NULL;
    if (allocated) {
        locate(hosts, team, host_of, seen);
    }
    free(seen);
    return allocated && form_teams(hosts, team);
}

ruct_error ruct_hosts_create(const ruct_team *team, const int *host_of, ruct_hosts **hosts)
{
    int highest;
    *hosts = NULL;
    if (!spans_hosts(team, host_of, &highest)) {
        return RUCT_OK;
    }
    ruct_hosts *made = calloc(1, sizeof *made);
    bool filled = made != NULL && fill(made, team, host_of, highest);
    if (filled && made->count < team->size) {
        *hosts = made;
        return RUCT_OK;
    }
    ruct_hosts_destroy(made);
    return filled ? RUCT_OK : ruct_fail_no_memory("a communicator");
}

void ruct_hosts_destroy(ruct_hosts *hosts)
{
    if (hosts != NULL) {
        free(hosts->local.members);
        free(hosts->start);
        free(hosts->ranks);
        free(hosts->of);
        free(hosts);
    }
}

static ruct_team *choose(const ruct_team *team, int local_rank)
{
    ruct_hosts *hosts = team->hosts;
    for (int host = 0; host < hosts->count; host++) {
        hosts->across.members[host] = team->members[hosts->ranks[hosts->start[host] + local_rank]];
    }
    return &hosts->across;
}

ruct_team *ruct_hosts_across(const ruct_team *team, int local_rank)
{
    return team->hosts->local.rank == local_rank ? choose(team, local_rank) : NULL;
}

ruct_team *ruct_hosts_leaders(const ruct_team *team, int root)
{
    if (team->hosts->local.rank != ruct_hosts_leader(team, root)) {
        return NULL;
    }
    ruct_team *leaders = choose(team, 0);
    leaders->members[team->hosts->of[root].host] = team->members[root];
    return leaders;
}
