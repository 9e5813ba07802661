/* Jobs of 3 ranks that stall, disagree or lose a rank while they use a window. */
#include "support/window_checks.h"

#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>

static int64_t memory[2];

/* Rank 1 holds rank 0's lock, and waits for rank 2, which wants the lock. It never ends. */
static void deadlock(void)
{
    any_window w = window_open(ALLOCATED, NULL, 8);
    MPI_Win_set_name(w.win, "ledger");
    if (rank == 1) {
        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, w.win);
    }
    MPI_Barrier(WORLD);
    if (rank == 2) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, w.win);
    }
    MPI_Recv(NULL, 0, MPI_INT, 2, 0, WORLD, MPI_STATUS_IGNORE);
}

/* Under --grace, the last rank dies with rank 0's lock. */
static void death(void)
{
    int last = ranks - 1, code;
    int64_t value = 7;
    MPI_Group dead, all;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, 1, &last, &dead);
    any_window windows[] = {window_open(CREATED, memory, 16), window_open(ALLOCATED, NULL, 16)};
    for (any_window *w = windows; w < windows + LENGTH(windows); w++) {
        MPI_Win_set_errhandler(w->win, MPI_ERRORS_RETURN);
        MPI_Win_lock(rank == last ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, rank == last ? 0 : last,
                     0, w->win);
    }
    MPI_Barrier(WORLD);
    if (rank == last) {
        for (int other = 0; other < last; other++) {
            await_file(marker(windows, "ready", other));
        }
        raise(SIGKILL);
    }
    create(marker(windows, "ready", rank));
    for (any_window *w = windows; w < windows + LENGTH(windows); w++) {
        do {
            MPI_Get(&value, 1, MPI_INT64_T, last, 0, 1, MPI_INT64_T, w->win);
        } while ((code = MPI_Win_flush(last, w->win)) == MPI_SUCCESS);
        REFUSED(code, PROC_ABORTED, "has died");
        REFUSED(MPI_Win_unlock(last, w->win), PROC_ABORTED, "has died");
        REFUSED(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, w->win), PROC_ABORTED, "has died");
        REFUSED(MPI_Win_start(dead, 0, w->win), PROC_ABORTED, "has died");
        MPI_Win_post(dead, 0, w->win);
        REFUSED(MPI_Win_wait(w->win), PROC_ABORTED, "has died");
        REFUSED(MPI_Win_fence(0, w->win), PROC_ABORTED, "has died");
        REFUSED(window_close(w), PROC_ABORTED, "has died");
    }
    MPI_Group_free(&dead);
    MPI_Group_free(&all);
    puts("saved");
}

static void die(int signal_number)
{
    (void)signal_number;
    raise(SIGKILL);
}

/* Under --grace, rank 1 dies inside an accumulate to rank 0. The last rank is on another host. */
static void death_in_accumulate(void)
{
    int64_t value = 1;
    any_window w = window_open(ALLOCATED, NULL, 8);
    MPI_Win_set_errhandler(w.win, MPI_ERRORS_RETURN);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, w.win);
    MPI_Barrier(WORLD);
    if (rank == 1) {
        await_file("ready.0");
        await_file("ready.2");
        signal(SIGSEGV, die);
        void *unreadable = mmap(NULL, 8, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        MPI_Accumulate(unreadable, 1, MPI_INT64_T, 0, 0, 1, MPI_INT64_T, MPI_SUM, w.win);
    }
    create(rank == 0 ? "ready.0" : "ready.2");
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    REFUSED(MPI_Recv(NULL, 0, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE), PROC_ABORTED, "has died");
    if (rank == 0) {
        EXPECT(MPI_Recv(NULL, 0, MPI_INT, 2, 0, WORLD, MPI_STATUS_IGNORE) == MPI_SUCCESS);
    } else {
        for (int i = 0; i < 1000; i++) { /* Rank 0 must not wait anew for each. */
            MPI_Accumulate(&value, 1, MPI_INT64_T, 0, 0, 1, MPI_INT64_T, MPI_SUM, w.win);
        }
        MPI_Fetch_and_op(&value, memory, MPI_INT64_T, 0, 0, MPI_SUM, w.win);
        REFUSED(MPI_Win_flush(0, w.win), PROC_ABORTED, "has died");
        MPI_Send(NULL, 0, MPI_INT, 0, 0, WORLD);
    }
    MPI_Win_unlock_all(w.win);
    window_close(&w);
    puts("saved");
}

/* Under --grace, the survivors make different calls on a window of their own, and rank 0 leaves. */
static void given_up(void)
{
    MPI_Comm survivors;
    MPI_Win win;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_split(WORLD, rank == 2, 0, &survivors);
    MPI_Win_create(memory, sizeof memory, 1, MPI_INFO_NULL, survivors, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    if (rank == 2) {
        await_file("ready.0");
        await_file("ready.1");
        raise(SIGKILL);
    }
    create(rank == 0 ? "ready.0" : "ready.1");
    REFUSED(MPI_Recv(NULL, 0, MPI_INT, 2, 0, WORLD, MPI_STATUS_IGNORE), PROC_ABORTED, "has died");
    REFUSED(rank == 0 ? MPI_Win_free(&win) : MPI_Win_fence(0, win), PROC_ABORTED, "has died");
    EXPECT(MPI_Barrier(survivors) == MPI_SUCCESS);
    if (rank == 1) {
        MPI_Win_lock(MPI_LOCK_SHARED, 0, MPI_MODE_NOCHECK, win);
        MPI_Put(memory, 1, MPI_INT64_T, 0, 0, 1, MPI_INT64_T, win);
        REFUSED(MPI_Win_unlock(0, win), PROC_ABORTED, "has died");
        MPI_Win_free(&win);
    }
    EXPECT(MPI_Barrier(survivors) == MPI_SUCCESS);
    puts("saved");
}

/* Rank 0 leaves a fence out. */
static void mismatch(void)
{
    any_window w = window_open(ALLOCATED, NULL, 8);
    if (rank > 0) {
        MPI_Win_fence(0, w.win);
    }
    window_close(&w);
}

int main(int argc, char **argv)
{
    static const scenario all[] = {SCENARIO(deadlock), SCENARIO(death),
                                   SCENARIO(death_in_accumulate), SCENARIO(given_up),
                                   SCENARIO(mismatch)};
    scenario_run(argc > 1 ? argv[1] : NULL, MPI_THREAD_SINGLE, all, LENGTH(all));
    return 0;
}
