/* Under ructrun --grace, the last rank is killed in the middle of a run of sums. The others go on
 * without it, and print "saved". */
#include "gpu/device.h"

#include <signal.h>
#include <sys/time.h>

enum {
    COUNT = 2 << 20
};

int main(int argc, char **argv)
{
    MPI_Comm survivors;
    MPI_Init(&argc, &argv);
    device_start();
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_split(MPI_COMM_WORLD, rank == ranks - 1, 0, &survivors);
    unsigned *vector = vector_new(COUNT, 0);
    double began = MPI_Wtime();
    int code = vector_sum(vector, COUNT);
    REQUIRE(code == MPI_SUCCESS);
    double seconds = MPI_Wtime() - began;
    for (unsigned round = 1; code == MPI_SUCCESS; round++) {
        vector_fill(vector, COUNT, round);
        code = MPI_Barrier(MPI_COMM_WORLD);
        if (rank == ranks - 1 && round == 1) {
            long microseconds = 1 + (long)(seconds / 4 * 1e6) % 999999;
            setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = microseconds}, NULL);
        }
        code = code == MPI_SUCCESS ? vector_sum(vector, COUNT) : code;
        if (code == MPI_SUCCESS) {
            vector_require_sum(vector, COUNT, round);
        }
    }
    MPI_Error_class(code, &code);
    REQUIRE(code == MPI_ERR_PROC_ABORTED);
    device_release(vector);

    ranks--;
    vector = vector_new(COUNT, 7);
    REQUIRE(MPI_Allreduce(MPI_IN_PLACE, vector, COUNT, MPI_UNSIGNED, MPI_SUM, survivors) ==
            MPI_SUCCESS);
    vector_require_sum(vector, COUNT, 7);
    device_release(vector);
    MPI_Comm_free(&survivors);
    REQUIRE(MPI_Finalize() == MPI_SUCCESS);
    puts("saved");
    return 0;
}
