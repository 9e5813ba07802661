/* The loops of fortran_loops.inc in C. */
#include <mpi.h>

void loop_with_c(int op, int calls)
{
    int me;
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    double x = 1, y = 2 * me;
    for (int i = 0; i < calls; i++) {
        if (op == 1) {
            MPI_Allreduce(&x, &y, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        } else if (me == 0) {
            MPI_Send(&(double){x + 1}, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
            MPI_Recv(&y, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        } else {
            MPI_Recv(&y, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            MPI_Send(&y, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
        }
    }
    if (y != 2) {
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}
