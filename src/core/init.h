/* Starts and stops every layer, in order. */
#pragma once

#include "base/error.h"

/* Both are collective over the job, but a core that has paused stops by itself. */
RUCT_MUST_USE ruct_error ruct_core_start(void);
RUCT_MUST_USE ruct_error ruct_core_stop(void);

/* All that other ranks and the user see of ruct_core_stop, which it matches on other ranks. But the
 * layers stay up, and the process may then end in any way. Only if ruct_job.can_idle. */
RUCT_MUST_USE ruct_error ruct_core_pause(void);

/* For a rank with no operation under way. Without waiting for the others, it lets the process end
 * in any way, if the launcher allows that and no message can be lost by it. */
RUCT_MUST_USE ruct_error ruct_core_idle(void);

/* Undoes either of those two, if need be. It is local. */
RUCT_MUST_USE ruct_error ruct_core_resume(void);
