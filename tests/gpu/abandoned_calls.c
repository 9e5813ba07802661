/* Sums are cut short by revocations, more often than a rank has banks. Each is followed by one that
 * must be right. */
#include "gpu/device.h"

#include <mpi-ext.h>

enum {
    COUNT = 1 << 18,
    ROUNDS = 10,
};

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    device_start();
    unsigned *vector = vector_new(COUNT, 0);
    for (unsigned round = 1; round <= ROUNDS; round++) {
        MPI_Comm comm;
        MPI_Request request;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
        /* Whichever rank starts second takes its bank at once, and cannot finish alone. */
        int code =
            MPI_Iallreduce(MPI_IN_PLACE, vector, COUNT, MPI_UNSIGNED, MPI_SUM, comm, &request);
        REQUIRE(code == MPI_SUCCESS);
        MPI_Barrier(MPI_COMM_WORLD);
        MPIX_Comm_revoke(comm);
        code = MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Error_class(code, &code);
        REQUIRE(code == MPI_SUCCESS || code == MPIX_ERR_REVOKED);
        MPI_Comm_free(&comm);
        MPI_Barrier(MPI_COMM_WORLD);

        vector_fill(vector, COUNT, round);
        REQUIRE(vector_sum(vector, COUNT) == MPI_SUCCESS);
        vector_require_sum(vector, COUNT, round);
    }
    device_release(vector);
    MPI_Finalize();
    return 0;
}
