/* How a host's ranks come to share an arena: all of them do, or none.
 *
 * Every rank calls the three functions in order, with a bootstrap fence after the first and after
 * the second. The host's lowest rank makes the memfd and hands it out over a Unix socket while it
 * waits in that second fence. A failure is no error: the host's ranks then use UCX.
 */
#pragma once

#include "base/error.h"

RUCT_MUST_USE ruct_error ruct_shm_publish(void);
RUCT_MUST_USE ruct_error ruct_shm_join(void);
void ruct_shm_finish_join(void);

/* Says why this rank has no arena, if it knows. The leader may have died inside the second fence,
 * which then ends all the same, so only a third can rule out that a death is the cause. */
void ruct_shm_log_failure(void);

void ruct_shm_leave(void);

/* A job rank's number in the arena; -1 if it is on another host or there is no arena. */
int ruct_shm_rank_of(int job_rank);
int ruct_shm_job_rank_of(int arena_rank);
