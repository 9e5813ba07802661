/* Taking and giving back the lock of a target (rma/control.h): for this rank, and for the ranks of
 * other hosts whose target this rank is. */
#pragma once

#include "rma/link.h"

/* Waits for it. If it has to wait, it fails once any rank of the window has died. */
RUCT_MUST_USE ruct_error ruct_rma_lock_take(ruct_win *win, int rank, ruct_rma_lock_hold hold);

/* For a target on this host. `holder` is this rank, or one for which it has taken the lock. */
void ruct_rma_lock_give_back(ruct_win *win, int rank, int holder, ruct_rma_lock_hold hold);

/* Queues another host's request, and answers it when it is granted. */
RUCT_MUST_USE ruct_error ruct_rma_lock_enqueue(ruct_win_link *link, ruct_rma_lock_hold hold);
void ruct_rma_lock_withdraw(ruct_win_link *link);

/* For a target on this host. */
ruct_rma_lock_holders ruct_rma_lock_find_holders(const ruct_win *win, int rank);
