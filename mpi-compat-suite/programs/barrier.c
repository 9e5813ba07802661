/* No rank leaves a barrier before the last has entered it. */
#include "compat.h"

#include <time.h>

/* Unlike MPI_Wtime, this clock is known to be the same for all ranks of a host. */
static double host_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

int main(int argc, char **argv)
{
    compat_init(&argc, &argv);

    for (int late = 0; late < world_size; late++) {
        if (world_rank == late) {
            nanosleep(&(struct timespec){.tv_nsec = 3000000}, NULL);
        }
        double entered = host_seconds();
        MUST(MPI_Barrier(MPI_COMM_WORLD));
        double left = host_seconds();
        MUST(MPI_Allreduce(MPI_IN_PLACE, &entered, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD));
        CHECK(left >= entered);
        say("waited for rank %d", late);
    }

    for (int i = 0; i < 100; i++) {
        MUST(MPI_Barrier(MPI_COMM_WORLD));
    }
    /* This one involves no other rank. */
    if (world_rank == 0) {
        MUST(MPI_Barrier(MPI_COMM_SELF));
    }
    return MPI_Finalize();
}
