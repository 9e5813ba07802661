/* Removes the System V segments that UCX was making when its process was killed.
 *
 * UCX creates a segment, attaches it and marks it for removal. A process that dies before the last
 * step leaves it until the host restarts. The state here is the calling process's.
 */
#pragma once

#include <sys/types.h>

/* Segments older than this call are never touched. */
void ruct_sysv_segments_begin(void);

/* For a process of the job that has failed, or is about to be killed. */
void ruct_sysv_segments_note_creator(pid_t pid);

/* Once the job's processes are gone. */
void ruct_sysv_segments_remove_leaked(void);
