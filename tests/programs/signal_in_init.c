/* signal_in_init RANK PLACE SIGNAL: at that place inside MPI_Init, the rank prints its process id
 * and what it was about to use, and raises the signal. The places are calls into libc, which this
 * program intercepts:
 *
 *     segment   UCX has made a System V segment, and not yet marked it for removal
 *     fetch     the rank is about to ask for the host's arena
 *     serve     the rank is about to hand the arena out
 */
#include <mpi.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

static const char *place = "";
static int number;

static void pass(const char *here, const char *what)
{
    if (strcmp(here, place) == 0) {
        place = "";
        dprintf(STDOUT_FILENO, "%d %s\n", getpid(), what);
        raise(number);
    }
}

/* Declared here, since libc's header gives these parameters types of its own. */
int connect(int fd, const struct sockaddr_un *address, unsigned length);
int accept4(int fd, void *address, unsigned *length, int flags);

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
void *shmat(int id, const void *address, int flags)
{
    pass("segment", "segment");
    return (void *)syscall(SYS_shmat, id, address, flags);
}

int connect(int fd, const struct sockaddr_un *address, unsigned length)
{
    if (memmem(address, length, "ructmpi-arena-", strlen("ructmpi-arena-")) != NULL) {
        pass("fetch", address->sun_path + 1);
    }
    return (int)syscall(SYS_connect, fd, address, length);
}

int accept4(int fd, void *address, unsigned *length, int flags)
{
    pass("serve", "arena");
    return (int)syscall(SYS_accept4, fd, address, length, flags);
}

int main(int argc, char **argv)
{
    const char *rank = getenv("RUCT_RANK");
    if (argc != 4 || rank == NULL) {
        return 2;
    }
    place = strcmp(rank, argv[1]) == 0 ? argv[2] : "";
    number = (int)strtol(argv[3], NULL, 10);
    MPI_Init(NULL, NULL);
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
