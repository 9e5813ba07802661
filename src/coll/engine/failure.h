/* Ends the job when a collective cannot go on. */
#pragma once

#include "coll/engine/task.h"

/* For RUCT_ERR_MISMATCH from a circle it words the disagreement; otherwise it gives the cause that
 * has been recorded. */
_Noreturn RUCT_COLD void ruct_coll_fail(const ruct_task *task, ruct_error error);

/* ructrun words the report, from all ranks' journals. Without it, `reason` is the message. */
_Noreturn RUCT_COLD void ruct_coll_abort_on_mismatch(const char *reason);
