/* window_creation N, on 3 ranks over TCP and under --grace: the last rank dies in MPI_Win_allocate
 * before its Nth packet, or just after the call. So the call may succeed on only one survivor. */
#include "support/scenario.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_long packets_left;

static void count_packet(void)
{
    if (packets_left > 0 && --packets_left == 0) {
        nap(50); /* The packets before it may still let a survivor through. */
        raise(SIGKILL);
    }
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names. */

ssize_t send(int fd, const void *bytes, size_t size, int flags)
{
    count_packet();
    return syscall(SYS_sendto, fd, bytes, size, flags, NULL, 0);
}

ssize_t sendmsg(int fd, const struct msghdr *message, int flags)
{
    count_packet();
    return syscall(SYS_sendmsg, fd, message, flags);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

int main(int argc, char **argv)
{
    int words[6] = {0}, *base;
    MPI_Win win;
    EXPECT(argc == 2);
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Alltoall(words, 1, MPI_INT, words + 3, 1, MPI_INT, WORLD); /* It makes the connections. */
    packets_left = rank == 2 ? strtol(argv[1], NULL, 10) : 0;
    int code = MPI_Win_allocate(sizeof(int), 1, MPI_INFO_NULL, WORLD, &base, &win);
    if (rank == 2) {
        raise(SIGKILL);
    }
    if (code == MPI_SUCCESS) {
        MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
        nap(150); /* Until the other has left the call. */
        MPI_Win_lock_all(MPI_MODE_NOCHECK, win);
        MPI_Get(words, 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, win);
        MPI_Win_unlock_all(win);
        MPI_Win_free(&win);
    }
    MPI_Finalize();
    puts(code == MPI_SUCCESS ? "made" : "failed");
    return 0;
}
