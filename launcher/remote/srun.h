/* The one srun that starts every agent of a job in a Slurm allocation. */
#pragma once

#include "launcher/resources/slurm.h"

/* Whether "NAME=VALUE" configures the user's tasks, so that srun must not apply it to the agents.
 * The launch spec carries such a variable to the ranks instead. */
bool ruct_srun_must_not_see(const char *entry);

/* Becomes srun, with `self` as its program. Returns only on failure. */
void ruct_srun_exec(ruct_slurm_step step, const ruct_hosts *hosts, const char *self);
