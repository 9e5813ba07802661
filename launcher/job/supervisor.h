/* The supervisor's work: start the ranks, host their tracker, and end them all when one fails. */
#pragma once

#include "launcher/procs/frontend.h"
#include "launcher/resources/layout.h"

/* Gives ructrun's exit status, once no process of the job is left and its output is written. The
 * placement is for a job on this host alone, and NULL if the layout has hosts. */
int ruct_supervisor_run(const ruct_options *options, ruct_layout *layout,
                        const ruct_placement *placement, const ruct_frontend *frontend);
