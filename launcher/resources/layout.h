/* Which host each rank runs on.
 *
 * Hosts come from the command line, or else from Slurm, or else there is only this one. Ranks fill
 * the hosts' slots in order, and start again if there are more of them.
 */
#pragma once

#include "launcher/cli/options.h"
#include "launcher/resources/hosts.h"

typedef struct {
    ruct_hosts hosts; /* Empty if the job is on this host alone. */
    int *host_of;     /* By rank; NULL until the ranks are dealt. */
    int size;         /* 0 if that is left to the hosts' hardware. */
    bool by_slurm;    /* The hosts are in our allocation. */
} ruct_layout;

/* Deals the ranks and drops the hosts that get none, unless the hosts' slots depend on their
 * hardware. It adds to the policy what Slurm says. The caller frees the layout in any case. */
RUCT_MUST_USE ruct_error ruct_layout_make(ruct_options *options, ruct_layout *layout);
void ruct_layout_free(ruct_layout *layout);

/* For when the caller has set the slots from the hosts' reports. */
RUCT_MUST_USE ruct_error ruct_layout_assign_ranks(const ruct_options *options, ruct_layout *layout);

/* As the user named it. */
const char *ruct_layout_host_name(const ruct_layout *layout, int rank);
