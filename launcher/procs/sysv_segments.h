/* Removes the System V segments that UCX was making when its process was killed.
 *
 * UCX creates a segment, attaches it and marks it for removal. If the process dies before the last
 * step, the segment stays until the host restarts. The state here is global to the process.
 */
#pragma once

#include <sys/types.h>

/* Segments older than this call are never touched. */
void ruct_sysv_segments_begin(void);

/* Notes a process of the job that has failed, or is about to be killed. Only segments that such
 * processes created are removed. */
void ruct_sysv_segments_note_creator(pid_t pid);

/* Call once the job's processes are gone. */
void ruct_sysv_segments_remove_leaked(void);
