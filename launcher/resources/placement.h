/* Which CPUs and GPUs each rank of this host gets, out of those that ructrun itself may use.
 *
 * Ranks are assigned to domains, the objects that --map-by names; by default the whole host is one
 * domain. The ranks of a domain divide its cores in order. If the cores are too few they divide its
 * hardware threads, and if those are too few they all share the domain. --bind-to then narrows or
 * widens each rank's share to one object. Under --cpu-list all this happens as if the host had no
 * other cores.
 *
 * A local rank is a rank's index among the ranks of this host.
 */
#pragma once

#include "launcher/cli/policy.h"
#include "launcher/resources/devices.h"

typedef struct {
    hwloc_topology_t topology; /* NULL if none was needed: every rank keeps all the CPUs. */
    hwloc_bitmap_t *cpus;      /* By local rank. */
    ruct_gpus gpus;            /* The ranks take these in order, gpus_per_rank each. */
    int size;
    char warning[512]; /* A line for the owner to print, or empty. */
    /* An agent sets these, since its host has only some of the job's ranks. */
    int job_size;
    const int *ranks; /* By local rank, and borrowed. NULL if ranks equal local ranks. */
} ruct_placement;

/* With a size of 0, it places as many ranks as the host has capacity for under the policy. The
 * caller frees the placement, even after a failure. If HWLOC_SYNTHETIC or HWLOC_XMLFILE describes
 * another machine, nothing will be bound. */
RUCT_MUST_USE ruct_error ruct_placement_make(const ruct_policy *policy, int size, bool to_report,
                                             ruct_placement *placement);
void ruct_placement_free(ruct_placement *placement);

/* The same in three steps, for an agent, which reports its capacity before it learns its ranks. */
RUCT_MUST_USE ruct_error ruct_placement_discover(const ruct_policy *policy, bool to_report,
                                                 ruct_placement *placement);
int ruct_placement_capacity(const ruct_placement *placement, const ruct_policy *policy);
RUCT_MUST_USE ruct_error ruct_placement_assign_cpus(const ruct_policy *policy, int size,
                                                    ruct_placement *placement);

/* The first half of that, for a caller that chooses the CPUs itself: it leaves each rank's empty.
 */
RUCT_MUST_USE ruct_error ruct_placement_add_ranks(const ruct_policy *policy, int size,
                                                  ruct_placement *placement);

/* Whether the policy has --bind-to none. */
static inline bool ruct_placement_binds_nothing(const ruct_policy *policy)
{
    return policy->has_bind_to && policy->bind_to == RUCT_LEVEL_HOST;
}

static inline int ruct_placement_rank(const ruct_placement *placement, int local_rank)
{
    return placement->ranks != NULL ? placement->ranks[local_rank] : local_rank;
}

/* Binds the calling process. */
RUCT_MUST_USE ruct_error ruct_placement_bind(const ruct_placement *placement, int local_rank);
bool ruct_placement_is_bound(const ruct_placement *placement, int local_rank);

/* How many objects of this level have any of `cpus`. */
int ruct_placement_count(const ruct_placement *placement, hwloc_const_cpuset_t cpus,
                         ruct_topo_level level);
