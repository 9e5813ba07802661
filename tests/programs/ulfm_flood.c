/* Rank 1 revokes so many communicators, while rank 0 is out of MPI, that the tracker stops reading
 * from rank 0. That rank then revokes more than its socket has room for. */
#include "support/scenario.h"

#include <mpi-ext.h>

#include <signal.h>
#include <unistd.h>

enum {
    FLOOD = 12000,
    REPLIES = 1000,
};

static volatile sig_atomic_t is_flooded;

static void on_flooded(int signal)
{
    (void)signal;
    is_flooded = 1;
}

static void revoke_all(const MPI_Comm *comms, int count)
{
    for (int i = 0; i < count; i++) {
        MPIX_Comm_revoke(comms[i]);
    }
}

int main(int argc, char **argv)
{
    static MPI_Comm comms[FLOOD + REPLIES];
    int pid = getpid(), flag = 1;
    signal(SIGUSR1, on_flooded);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    for (int i = 0; i < LENGTH(comms); i++) {
        MPI_Comm_dup(WORLD, &comms[i]);
    }
    if (rank == 0) {
        MPI_Send(&pid, 1, MPI_INT, 1, 0, WORLD);
        while (!is_flooded) {
            nap(1);
        }
        revoke_all(comms + FLOOD, REPLIES);
    } else {
        MPI_Recv(&pid, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        revoke_all(comms, FLOOD);
        MPIX_Comm_agree(MPI_COMM_SELF, &flag); /* The tracker has now seen them all. */
        kill(pid, SIGUSR1);
    }
    MPIX_Comm_agree(WORLD, &flag);
    for (int i = 0; i < LENGTH(comms); i++) {
        EXPECT(MPIX_Comm_is_revoked(comms[i], &flag) == MPI_SUCCESS && flag);
    }
    return MPI_Finalize();
}
