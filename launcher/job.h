/* The keeper's work: start the ranks, host their tracker, and end them all when one fails. */
#pragma once

#include "launcher/front.h"
#include "launcher/layout.h"

/* Gives ructrun's exit status, once no process of the job is left and its output is written. The
 * placement is for a job on this host alone, and NULL if the layout has hosts. */
int ruct_job_run(const ruct_options *options, ruct_layout *layout, const ruct_placement *placement,
                 const ruct_front *front);
