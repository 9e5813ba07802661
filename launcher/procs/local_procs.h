/* The ranks of one host, as processes. A job on one host has its crew in the supervisor; in a job
 * on several, each agent has one. What their ends mean is for job.c to say.
 */
#pragma once

#include "launcher/diagnose/monitor.h"
#include "launcher/io/output.h"
#include "launcher/procs/spawn.h"

/* The caller sets the spawner's fields, and zeroes the rest. */
typedef struct {
    ruct_spawner spawner;
    ruct_monitor monitor;
    pid_t *pids;   /* By place on this host; 0 unless it is running. */
    bool is_empty; /* Nothing is left of the job here. */
} ruct_local_procs;

/* `start_error` says why the rank's program never started, and is NULL if it did. */
typedef void (*ruct_exit_hook)(void *context, int rank, int wait_status, const char *start_error);

/* Starts the ranks, in the caller's process group, and then leaves that group, so as to outlive a
 * SIGKILL that is sent to it. The caller closes the crew, even after a failure. */
RUCT_MUST_USE ruct_error ruct_local_procs_start(ruct_local_procs *procs, ruct_output *output);
void ruct_local_procs_close(ruct_local_procs *procs);

/* This host's answer to the watchdog (watchdog.h): whether a rank is held up, and, unless `pages`
 * is NULL, what their status pages say. */
bool ruct_local_procs_probe(ruct_local_procs *procs, ruct_byte_queue *pages);

/* After SIGCHLD. */
void ruct_local_procs_reap(ruct_local_procs *procs, ruct_exit_hook exited, void *context);

/* Signals every process of the job here that is outside the group `skipped_group` (-1 for none). */
void ruct_local_procs_signal(const ruct_local_procs *procs, int signal, pid_t skipped_group);

/* For a rank whose process `member` has left the job: whether its exit status is about to come. */
bool ruct_local_procs_is_exiting(const ruct_local_procs *procs, int local_rank, pid_t member);
