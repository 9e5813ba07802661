/* Allreduces that are long enough to cross between hosts in several waves, the last of them short.
 */
#include <mpi.h>

#include <stdio.h>

enum {
    COUNT = 1800001
};

int main(void)
{
    static int in[COUNT];
    static int out[COUNT];
    int rank;
    int size;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 0; i < COUNT; i++) {
        in[i] = i + rank;
    }
    MPI_Request request;
    MPI_Allreduce(in, out, COUNT, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Iallreduce(MPI_IN_PLACE, in, COUNT, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);

    int wrong = 0;
    for (int i = 0; i < COUNT; i++) {
        int sum = i * size + size * (size - 1) / 2;
        wrong += (out[i] != sum) + (in[i] != sum);
    }
    MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) {
        printf("%d wrong\n", wrong);
    }
    return MPI_Finalize();
}
