/* MPI_Abort on one rank ends those that wait for it, and its code is the job's.
 * Exit status: 42
 */
#include "compat.h"

int main(int argc, char **argv)
{
    compat_init(&argc, &argv);
    say("before the abort");
    MUST(MPI_Barrier(MPI_COMM_WORLD));

    if (world_rank == world_size - 1) {
        MPI_Abort(MPI_COMM_WORLD, 42);
    } else {
        MPI_Barrier(MPI_COMM_WORLD);
    }
    say("after the abort");
    return 0;
}
