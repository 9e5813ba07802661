/* A job with one slow rank, for RUCT_STATS and RUCT_TRACE to find.
 *
 * In each step a rank works, trades a halo with its two neighbours in a ring, and joins a sum. One
 * rank's work takes three times as long. Sleep stands in for the work, so any machine will do.
 *
 *     ructcc -O2 slow_rank.c -o slow_rank
 *     RUCT_STATS=1 RUCT_TRACE=slow.json ructrun -n 4 ./slow_rank
 */
#include <mpi.h>

#include <stdio.h>
#include <time.h>

enum {
    STEPS = 6,
    HALO = 1 << 17,
    WORK_MILLISECONDS = 10,
};

static void work(long milliseconds)
{
    nanosleep(&(struct timespec){.tv_nsec = milliseconds * 1000000}, NULL);
}

int main(int argc, char **argv)
{
    static double own[HALO], halo[HALO];
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    double sum = 0;
    for (int step = 0; step < STEPS; step++) {
        work(rank == size / 2 ? 3 * WORK_MILLISECONDS : WORK_MILLISECONDS);
        own[0] = rank;
        MPI_Sendrecv(own, HALO, MPI_DOUBLE, (rank + 1) % size, step, halo, HALO, MPI_DOUBLE,
                     (rank + size - 1) % size, step, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Allreduce(&halo[0], &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    if (rank == 0) {
        printf("the ranks add up to %g\n", sum);
    }
    MPI_Finalize();
    return 0;
}
