/* Which CPUs each rank of this host gets, out of those that ructrun itself was given.
 *
 * Ranks are dealt to domains (the whole host, by default). The ranks of a domain divide its cores
 * in order, or its hardware threads if the cores are too few, or all share it if those are too.
 * --bind-to then narrows or widens each share to one part of the host.
 *
 * A rank's place is its number among the ranks of this host.
 */
#pragma once

#include "launcher/cli/policy.h"
#include "launcher/resources/devices.h"

typedef struct {
    hwloc_topology_t topology; /* NULL if none was needed: every rank keeps all the CPUs. */
    hwloc_bitmap_t *cpus;      /* By place. */
    ruct_gpus gpus;            /* The ranks take theirs in order. */
    int size;
    /* An agent sets these, since its host has only some of the job's ranks. */
    int job_size;
    const int *ranks; /* By place, and borrowed. */
} ruct_placement;

/* A size of 0 asks for as many ranks as the policy has room for. The caller frees the placement,
 * even after a failure. HWLOC_SYNTHETIC or HWLOC_XMLFILE describes another machine, on which
 * nothing is bound. */
RUCT_MUST_USE ruct_error ruct_placement_make(const ruct_policy *policy, int size, bool to_report,
                                             ruct_placement *placement);
void ruct_placement_free(ruct_placement *placement);

/* The same in steps, for an agent, which reports its room before it learns its ranks. */
RUCT_MUST_USE ruct_error ruct_placement_discover(const ruct_policy *policy, bool to_report,
                                                 ruct_placement *placement);
int ruct_placement_capacity(const ruct_placement *placement, const ruct_policy *policy);
RUCT_MUST_USE ruct_error ruct_placement_assign_cpus(const ruct_policy *policy, int size,
                                                    ruct_placement *placement);

static inline int ruct_placement_rank(const ruct_placement *placement, int local_rank)
{
    return placement->ranks != NULL ? placement->ranks[local_rank] : local_rank;
}

/* Binds the calling process. */
RUCT_MUST_USE ruct_error ruct_placement_bind(const ruct_placement *placement, int local_rank);
bool ruct_placement_is_bound(const ruct_placement *placement, int local_rank);

/* How many parts of this kind have any of the CPUs. */
int ruct_placement_count(const ruct_placement *placement, hwloc_const_cpuset_t cpus,
                         ruct_topo_level level);
