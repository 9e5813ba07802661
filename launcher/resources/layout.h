/* The job's hosts, and which of them each rank runs on.
 *
 * job_hosts.h says where the hosts come from. Without any, there is only this one. mapping.h says
 * how they get their ranks.
 */
#pragma once

#include "launcher/cli/options.h"
#include "launcher/resources/job_hosts.h"

typedef struct {
    ruct_hosts hosts;      /* Empty if the job is on this host alone. */
    ruct_hosts *own_hosts; /* By program: those of its own --host or --hostfile. */
    int program_count;
    int *host_of; /* By rank, an index into `hosts`; NULL until the ranks are assigned. */
    int size;     /* 0 while it depends on hardware that is not yet known. */
    ruct_scheduler scheduler; /* The one whose allocation has every host. */
    bool by_scheduler;        /* Its own command is to start the agents. */
} ruct_layout;

/* Assigns the ranks and drops the hosts that get none, unless the slots depend on the hosts'
 * hardware, as with ppr:1:socket. It adds Slurm's CPUs and GPUs per task to the policy. The caller
 * frees the layout, even after a failure. */
RUCT_MUST_USE ruct_error ruct_layout_make(ruct_options *options, ruct_layout *layout);
void ruct_layout_free(ruct_layout *layout);

/* For slots that depend on the hardware: call it after setting each host's slots from its agent's
 * report. */
RUCT_MUST_USE ruct_error ruct_layout_assign_ranks(const ruct_options *options, ruct_layout *layout);

/* The name of the rank's host, as the user gave it. */
const char *ruct_layout_host_name(const ruct_layout *layout, int rank);
