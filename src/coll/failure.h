/* Ends the job when a collective cannot go on. */
#pragma once

#include "coll/coll.h"

/* For RUCT_ERR_MISMATCH from a circle it words the disagreement; otherwise it gives the cause that
 * has been recorded. */
_Noreturn RUCT_COLD void ruct_coll_fail(const ruct_task *task, ruct_status status);
