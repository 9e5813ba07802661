/* The bindings that open and close a window's epochs, and the flushes. */
#include "mpi/comm/groups.h"
#include "mpi/rma/arguments.h"
#include "rma/active.h"
#include "rma/passive.h"

/* An assertion that means nothing to a call is ignored, as other libraries do. */
static ruct_error check_assertion(MPI_Win handle, int assertion, ruct_win **win)
{
    const int known = MPI_MODE_NOCHECK | MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOPRECEDE |
                      MPI_MODE_NOSUCCEED;
    RUCT_TRY(ruct_check_win(handle, win));
    return (assertion & ~known) == 0
               ? RUCT_OK
               : ruct_fail(RUCT_ERR_ASSERT, "assert is %d, which is no sum of MPI_MODE_NO* flags",
                           assertion);
}

static ruct_error fence(int assertion, MPI_Win handle)
{
    ruct_win *win;
    RUCT_TRY(check_assertion(handle, assertion, &win));
    return ruct_win_fence(win, !(assertion & MPI_MODE_NOPRECEDE),
                          !(assertion & MPI_MODE_NOSUCCEED));
}

int PMPI_Win_fence(int assert, MPI_Win win)
{
    return RUCT_WIN_CALL(win, fence(assert, win));
}

static ruct_error open_to_group(ruct_error (*open)(ruct_win *, const ruct_group *, bool),
                                MPI_Group group_handle, int assertion, MPI_Win handle)
{
    ruct_win *win;
    ruct_group *group;
    RUCT_TRY(check_assertion(handle, assertion, &win));
    RUCT_TRY(ruct_check_group("group", group_handle, &group));
    return open(win, group, assertion & MPI_MODE_NOCHECK);
}

int PMPI_Win_post(MPI_Group group, int assert, MPI_Win win)
{
    return RUCT_WIN_CALL(win, open_to_group(ruct_win_post, group, assert, win));
}

int PMPI_Win_start(MPI_Group group, int assert, MPI_Win win)
{
    return RUCT_WIN_CALL(win, open_to_group(ruct_win_start, group, assert, win));
}

static ruct_error on_window(ruct_error (*work)(ruct_win *), MPI_Win handle)
{
    ruct_win *win;
    RUCT_TRY(ruct_check_win(handle, &win));
    return work(win);
}

int PMPI_Win_complete(MPI_Win win)
{
    return RUCT_WIN_CALL(win, on_window(ruct_win_complete, win));
}

int PMPI_Win_wait(MPI_Win win)
{
    return RUCT_WIN_CALL(win, on_window(ruct_win_wait, win));
}

static ruct_error test(MPI_Win handle, int *flag)
{
    ruct_win *win;
    bool ended;
    RUCT_TRY(ruct_check_win(handle, &win));
    RUCT_REQUIRE_POINTER(flag);
    RUCT_TRY(ruct_win_test(win, &ended));
    *flag = ended;
    return RUCT_OK;
}

int PMPI_Win_test(MPI_Win win, int *flag)
{
    return RUCT_WIN_CALL(win, test(win, flag));
}

static ruct_error lock(int lock_type, int rank, int assertion, MPI_Win handle)
{
    ruct_win *win;
    RUCT_TRY(check_assertion(handle, assertion, &win));
    RUCT_TRY(ruct_check_win_rank("rank", win, &rank));
    if (lock_type != MPI_LOCK_EXCLUSIVE && lock_type != MPI_LOCK_SHARED) {
        return ruct_fail(RUCT_ERR_LOCKTYPE,
                         "lock_type is %d, neither MPI_LOCK_EXCLUSIVE nor MPI_LOCK_SHARED",
                         lock_type);
    }
    return rank == RUCT_PROC_NULL ? RUCT_OK
                                  : ruct_win_lock(win, rank, lock_type == MPI_LOCK_EXCLUSIVE,
                                                  assertion & MPI_MODE_NOCHECK);
}

int PMPI_Win_lock(int lock_type, int rank, int assert, MPI_Win win)
{
    return RUCT_WIN_CALL(win, lock(lock_type, rank, assert, win));
}

static ruct_error unlock(int rank, MPI_Win handle)
{
    ruct_win *win;
    RUCT_TRY(ruct_check_win(handle, &win));
    RUCT_TRY(ruct_check_win_rank("rank", win, &rank));
    return rank == RUCT_PROC_NULL ? RUCT_OK : ruct_win_unlock(win, rank);
}

int PMPI_Win_unlock(int rank, MPI_Win win)
{
    return RUCT_WIN_CALL(win, unlock(rank, win));
}

static ruct_error lock_all(int assertion, MPI_Win handle)
{
    ruct_win *win;
    RUCT_TRY(check_assertion(handle, assertion, &win));
    return ruct_win_lock_all(win, assertion & MPI_MODE_NOCHECK);
}

int PMPI_Win_lock_all(int assert, MPI_Win win)
{
    return RUCT_WIN_CALL(win, lock_all(assert, win));
}

int PMPI_Win_unlock_all(MPI_Win win)
{
    return RUCT_WIN_CALL(win, on_window(ruct_win_unlock_all, win));
}

RUCT_INLINE ruct_error flush(int rank, bool remotely, MPI_Win handle)
{
    ruct_win *win;
    RUCT_TRY(ruct_check_win(handle, &win));
    RUCT_TRY(ruct_check_win_rank("rank", win, &rank));
    return rank == RUCT_PROC_NULL ? RUCT_OK : ruct_win_flush(win, rank, remotely);
}

RUCT_FLATTEN int PMPI_Win_flush(int rank, MPI_Win win)
{
    return RUCT_WIN_CALL(win, flush(rank, true, win));
}

RUCT_FLATTEN int PMPI_Win_flush_local(int rank, MPI_Win win)
{
    return RUCT_WIN_CALL(win, flush(rank, false, win));
}

static ruct_error flush_all(bool remotely, MPI_Win handle)
{
    ruct_win *win;
    RUCT_TRY(ruct_check_win(handle, &win));
    return ruct_win_flush_all(win, remotely);
}

int PMPI_Win_flush_all(MPI_Win win)
{
    return RUCT_WIN_CALL(win, flush_all(true, win));
}

int PMPI_Win_flush_local_all(MPI_Win win)
{
    return RUCT_WIN_CALL(win, flush_all(false, win));
}

int PMPI_Win_sync(MPI_Win win)
{
    return RUCT_WIN_CALL(win, on_window(ruct_win_sync, win));
}
