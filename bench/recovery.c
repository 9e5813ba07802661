/* The time from a death to a working smaller communicator. recovery.py runs it.
 *
 * All ranks sum in a loop, until one kills itself. The survivors revoke, shrink and sum again. The
 * clock runs from when the last rank began the last sum that succeeded, which is before the death,
 * until the last survivor has its new result. It must be one clock, so the ranks share a host.
 */
#include <mpi.h>

#include <mpi-ext.h>

#include <signal.h>
#include <stdio.h>
#include <time.h>

enum {
    SUMS_BEFORE_DEATH = 50,
    VICTIM = 1,
};

static double milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

static int find_most(double *value, MPI_Comm comm)
{
    return MPI_Allreduce(MPI_IN_PLACE, value, 1, MPI_DOUBLE, MPI_MAX, comm);
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Comm comm, smaller;
    MPI_Init(&argc, &argv);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);

    double start = 0, now = milliseconds();
    for (int sums = 1; find_most(&now, comm) == MPI_SUCCESS; sums++) {
        if (rank == VICTIM && sums == SUMS_BEFORE_DEATH) {
            raise(SIGKILL);
        }
        start = now;
        now = milliseconds();
    }
    MPIX_Comm_revoke(comm);
    MPIX_Comm_shrink(comm, &smaller);
    int survivors = 1;
    MPI_Allreduce(MPI_IN_PLACE, &survivors, 1, MPI_INT, MPI_SUM, smaller);
    double end = milliseconds();

    find_most(&start, smaller);
    find_most(&end, smaller);
    if (rank == 0 && survivors == size - 1) {
        printf("recovered in %.3f ms\n", end - start);
        fflush(stdout);
    }
    return MPI_Finalize();
}
