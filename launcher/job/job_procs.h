/* A job's processes, wherever they run: as the supervisor's children in a job on this host alone,
 * and under the agents in any other. It hides that difference once the job has been started.
 */
#pragma once

#include "launcher/procs/local_procs.h"
#include "launcher/remote/agents.h"

/* The supervisor zeroes it, and then either starts `local` or opens `agents`. */
typedef struct {
    ruct_local_procs local;
    ruct_agents *agents; /* NULL in a job on this host alone. */
} ruct_job_procs;

/* Signals every process of the job. `skipped_group` (-1 for none) applies on this host alone: an
 * agent's ranks are never in the terminal's process group. */
void ruct_job_procs_signal(ruct_job_procs *procs, int signal, pid_t skipped_group);

/* After SIGCHLD. Agents report their ranks' exits through their own hook, not `exited`. */
void ruct_job_procs_reap(ruct_job_procs *procs, ruct_exit_hook exited, void *context);

/* Has every host reply to the watchdog, as its `probe` hook requires. */
void ruct_job_procs_probe(ruct_job_procs *procs, ruct_watchdog *watchdog, int round,
                          bool with_pages);

/* For a rank whose MPI process has dropped its connection to the tracker. */
void ruct_job_procs_on_lost(ruct_job_procs *procs, pid_t mpi_pid);

/* Whether such a rank's exit status is about to arrive; see ruct_local_procs_is_exiting. */
bool ruct_job_procs_is_exiting(ruct_job_procs *procs, int rank, pid_t mpi_pid);

/* Whether no process of the job is left, on any host that can still be reached. */
bool ruct_job_procs_are_gone(const ruct_job_procs *procs);
