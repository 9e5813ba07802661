/* Active-target synchronisation: fences, and post, start, complete and wait.
 *
 * A call that closes an epoch does so even if it fails, unless it was the wrong call to make.
 */
#pragma once

#include "core/group.h"
#include "rma/win.h"

/* `closes` is false under MPI_MODE_NOPRECEDE, and `opens` under MPI_MODE_NOSUCCEED. */
RUCT_MUST_USE ruct_error ruct_win_fence(ruct_win *win, bool closes, bool opens);

/* `unchecked` is MPI_MODE_NOCHECK, which both sides give or neither. A start waits for the posts.
 */
RUCT_MUST_USE ruct_error ruct_win_post(ruct_win *win, const ruct_group *group, bool unchecked);
RUCT_MUST_USE ruct_error ruct_win_start(ruct_win *win, const ruct_group *group, bool unchecked);
RUCT_MUST_USE ruct_error ruct_win_complete(ruct_win *win);
RUCT_MUST_USE ruct_error ruct_win_wait(ruct_win *win);
RUCT_MUST_USE ruct_error ruct_win_test(ruct_win *win, bool *ended);

/* RUCT_ERR_RMA_SYNC if an access epoch is open. A fence opens one only if something is issued. */
RUCT_MUST_USE ruct_error ruct_win_check_no_access(const ruct_win *win);

/* The same, for an exposure epoch too. */
RUCT_MUST_USE ruct_error ruct_win_check_no_epoch(const ruct_win *win);

/* Waits for the program's kernels, if the window is in device memory, as a call does that is given
 * a device buffer. */
void ruct_win_await_device(const ruct_win *win);
