/* The processes of one host's ranks: it starts, signals and reaps them, and owns the monitor of
 * their status pages.
 *
 * In a job on one host the supervisor has one of these, and otherwise each agent has. What an exit
 * means for the job is decided in job/failures.h.
 */
#pragma once

#include "launcher/diagnose/traces.h"
#include "launcher/io/output.h"
#include "launcher/procs/spawn.h"

/* The caller sets the spawner's fields, and zeroes the rest. */
typedef struct {
    ruct_spawner spawner;
    ruct_monitor monitor;
    pid_t *pids;   /* By local rank; 0 unless it is running. */
    bool is_empty; /* No process of the job is left on this host. */
} ruct_local_procs;

/* `start_error` says why the rank's program never started, and is NULL if it did. */
typedef void (*ruct_exit_hook)(void *context, int rank, int wait_status, const char *start_error);

/* Starts the ranks, in the caller's process group, and then leaves that group, so as to outlive a
 * SIGKILL that is sent to it. The caller closes `procs`, even after a failure. */
RUCT_MUST_USE ruct_error ruct_local_procs_start(ruct_local_procs *procs, ruct_output *output);
void ruct_local_procs_close(ruct_local_procs *procs);

/* This host's reply to the watchdog (diagnose/watchdog.h). Returns whether any rank is blocked and,
 * unless `pages` is NULL, appends this host's part of a snapshot. */
bool ruct_local_procs_probe(ruct_local_procs *procs, ruct_byte_queue *pages);

/* Once the ranks have ended: passes on the traces that they kept, in the order of the ranks. */
void ruct_local_procs_take_traces(const ruct_local_procs *procs, ruct_trace_sink *sink,
                                  void *context);

/* Call after SIGCHLD. */
void ruct_local_procs_reap(ruct_local_procs *procs, ruct_exit_hook exited, void *context);

/* Signals every process of the job on this host, except for those in the process group
 * `skipped_group` (-1 for none). Without /proc it reaches only the ranks themselves. */
void ruct_local_procs_signal(const ruct_local_procs *procs, int signal, pid_t skipped_group);

/* For a rank whose MPI process, `mpi_pid`, has aborted or left the tracker: whether the rank's exit
 * status is about to arrive. The two processes differ if the rank is a wrapper script. */
bool ruct_local_procs_is_exiting(const ruct_local_procs *procs, int local_rank, pid_t mpi_pid);
