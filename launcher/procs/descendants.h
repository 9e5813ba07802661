/* Finds, signals and reaps every process under this one, even those that have daemonized.
 *
 * The caller is a subreaper (PR_SET_CHILD_SUBREAPER): orphans below it become its children. So no
 * process can leave its tree, and once it has no child it has no descendant.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#define RUCT_SUPERVISOR_NAME "ruct-keeper"

/* Call before starting any process of the job. */
void ruct_descendants_become_subreaper(void);

/* Signals every descendant outside the process group `skipped_group` (-1 for none), parents first.
 * The job of a nested ructrun gets only SIGKILL from here; that ructrun relays the other signals.
 * Returns false, having done nothing, if /proc does not list the processes. */
bool ruct_descendants_signal(int signal, pid_t skipped_group);

/* Kills and reaps them all, and then removes the segments that they leaked (sysv_segments.h).
 * Returns false if some cannot be found, or are still there after 10 s. */
bool ruct_descendants_kill(void);

/* waitpid for any child, without blocking. It notes a child that failed, so that
 * ruct_descendants_kill removes the segments that it leaked. */
pid_t ruct_descendants_reap(int *wait_status);
