/* Places this host's ranks as the options say: by the job's one policy (placement.h), by each
 * program's own, or by the rankfile.
 *
 * Programs that share a host may differ in --bind-to, in PE=N and in their lists of CPUs. If one
 * has PE=N, they take runs of consecutive cores, and a rank without PE=N gets one core.
 */
#pragma once

#include "launcher/cli/options.h"
#include "launcher/resources/placement.h"

/* As ruct_placement_make, for a job on this host alone. */
RUCT_MUST_USE ruct_error ruct_job_placement_make(const ruct_options *options, int size,
                                                 ruct_placement *placement);

/* As ruct_placement_assign_cpus. An agent must have set the placement's `ranks`. */
RUCT_MUST_USE ruct_error ruct_job_placement_assign(const ruct_options *options, int size,
                                                   ruct_placement *placement);
