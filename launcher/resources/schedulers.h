/* The batch schedulers whose allocations ructrun can run in, known by their variables. */
#pragma once

#include "launcher/cli/options.h"
#include "launcher/resources/hosts.h"

typedef enum {
    RUCT_SCHEDULER_NONE,
    RUCT_SCHEDULER_SLURM,
    RUCT_SCHEDULER_PBS, /* PBS Professional, OpenPBS and Torque. */
    RUCT_SCHEDULER_LSF,
    RUCT_SCHEDULER_GRID_ENGINE,
} ruct_scheduler;

/* Such as "Grid Engine". */
const char *ruct_scheduler_name(ruct_scheduler scheduler);

/* Adds the allocation's hosts, and says whose it is. It adds none outside an allocation, nor where
 * many copies of ructrun may be running, as in a rank of a job. */
RUCT_MUST_USE ruct_error ruct_scheduler_read_allocation(ruct_hosts *hosts,
                                                        ruct_scheduler *scheduler);

/* Reads LSF's "a 4 b 2". */
RUCT_MUST_USE ruct_error ruct_scheduler_read_lsf_list(const char *list, ruct_hosts *hosts);

/* For a job with other hosts, all of which belong to `scheduler`: whether its own command is to
 * start their agents. --rsh and the peers' -launcher may say otherwise, or ask the impossible. */
RUCT_MUST_USE ruct_error ruct_scheduler_choose_launcher(ruct_scheduler scheduler,
                                                        const ruct_options *options,
                                                        bool *by_scheduler);
