/* Rank 2 makes another collective call than the rest. */
#include "fault.h"

#define ODD (rank == 2)

static int in[1 << 20], out[1 << 20];

static void allreduce(int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    MPI_Allreduce(in, out, count, type, op, comm);
    printf("rank %d returned with data\n", rank);
    fflush(stdout);
}

static void op(void)
{
    allreduce(4, MPI_INT, ODD ? MPI_MAX : MPI_SUM, WORLD);
}

int main(int argc, char **argv)
{
    static const fault_case cases[] = {CASE(op)};
    return fault_main(argc, argv, MPI_THREAD_SINGLE, cases, LENGTH(cases));
}
