/* The supervisor (procs/frontend.h) of a job: it starts the ranks or the agents, hosts the tracker,
 * and runs the event loop (events.h) until the job has ended.
 *
 * It owns the parts that do the rest: job_procs.h reaches the processes, failures.h decides what is
 * to blame, termination.h decides when to signal, diagnose/watchdog.h reports hangs, and
 * io/output.h forwards the output.
 */
#pragma once

#include "launcher/procs/frontend.h"
#include "launcher/resources/layout.h"
#include "launcher/resources/placement.h"

/* Returns ructrun's exit status, once no process of the job is left and its output is written.
 * `placement` is for a job on this host alone, and NULL if the layout has hosts. */
int ruct_supervisor_run(const ruct_options *options, ruct_layout *layout,
                        const ruct_placement *placement, ruct_frontend *frontend);
