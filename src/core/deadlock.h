/* Ends waits that can never end.
 *
 * While nobody has died, a receive whose senders have all finalized ends the job, with the report.
 *
 * After a death, survivors leave their work at different calls, and one may wait for another that
 * has given up. Nothing says that it has: a rank that has had an error may still send. So the
 * tracker finds out when all survivors wait (tracker/deadlock.c), and the most urgent of their
 * waits then fail. Those are the ones least likely to be part of the program's recovery.
 */
#pragma once

#include "diag/status_page.h"

/* Whether another thread of the program may call MPI while one waits. It starts as false. */
void ruct_deadlock_expect_threads(bool expected);

/* For each long wait that has just been described (progress/stall.h). */
void ruct_deadlock_review(const ruct_page_wait *wait);
