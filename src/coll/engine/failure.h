/* Ends the job when a collective cannot go on. */
#pragma once

#include "coll/engine/task.h"
#include "diag/mismatch.h"

/* For RUCT_ERR_MISMATCH from a shm team it reports the two calls that differ; otherwise it reports
 * the cause that has been recorded. */
_Noreturn RUCT_COLD void ruct_coll_fail(const ruct_task *task, ruct_error error);

/* Reports the cause that has been recorded, after the call and its place among the collectives. */
_Noreturn RUCT_COLD void ruct_coll_abort_on_error(ruct_error error, ruct_report_text call,
                                                  ruct_report_text place);

/* ructrun writes the report, from all ranks' journals. Without it, `reason` is the message. */
_Noreturn RUCT_COLD void ruct_coll_abort_on_mismatch(const char *reason);

/* The same, with a reason that shows this rank's call and that of `peer`, a rank of the job. */
_Noreturn RUCT_COLD void ruct_coll_abort_on_pair(const char *headline, const char *own_call,
                                                 int peer, const char *peer_call);
