/* Every process under this one, however it has detached itself.
 *
 * A subreaper inherits the orphans below it, so none can leave its tree; and once it has no child,
 * it has no descendant.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#define RUCT_SUPERVISOR_NAME "ruct-keeper"

/* Makes the calling process a subreaper. */
void ruct_descendants_become_subreaper(void);

/* Signals each one outside the process group `skipped_group` (-1 for none), parents first. The job
 * of a nested ructrun gets only SIGKILL from here, and the rest through that ructrun. Gives false,
 * having done nothing, if /proc does not show them. */
bool ruct_descendants_signal(int signal, pid_t skipped_group);

/* Kills and reaps them all. Gives false if some cannot be found, or outlast seconds of trying. */
bool ruct_descendants_kill(void);

/* waitpid for any child, without blocking. ruct_descendants_kill clears up after those that failed.
 */
pid_t ruct_descendants_reap(int *wait_status);
