/* A program with a profiling tool in it, which prints the name of each call that it sees. */
#include <mpi.h>

#include <stdio.h>

#define WRAP(name, parameters, arguments) \
    int MPI_##name parameters             \
    {                                     \
        puts(#name);                      \
        return PMPI_##name arguments;     \
    }

/* clang-format off */
WRAP(Send, (const void *b, int n, MPI_Datatype t, int to, int tag, MPI_Comm c),
     (b, n, t, to, tag, c))
WRAP(Bsend, (const void *b, int n, MPI_Datatype t, int to, int tag, MPI_Comm c),
     (b, n, t, to, tag, c))
WRAP(Isend, (const void *b, int n, MPI_Datatype t, int to, int tag, MPI_Comm c, MPI_Request *r),
     (b, n, t, to, tag, c, r))
WRAP(Recv, (void *b, int n, MPI_Datatype t, int from, int tag, MPI_Comm c, MPI_Status *s),
     (b, n, t, from, tag, c, s))
WRAP(Irecv, (void *b, int n, MPI_Datatype t, int from, int tag, MPI_Comm c, MPI_Request *r),
     (b, n, t, from, tag, c, r))
WRAP(Wait, (MPI_Request *r, MPI_Status *s), (r, s))
WRAP(Waitall, (int n, MPI_Request r[], MPI_Status *s), (n, r, s))
WRAP(Barrier, (MPI_Comm c), (c))
WRAP(Allreduce, (const void *in, void *out, int n, MPI_Datatype t, MPI_Op op, MPI_Comm c),
     (in, out, n, t, op, c))
WRAP(Comm_rank, (MPI_Comm c, int *rank), (c, rank))
WRAP(Comm_size, (MPI_Comm c, int *size), (c, size))
WRAP(Finalize, (void), ())
/* clang-format on */

int main(int argc, char **argv)
{
    int rank, value = 1;
    MPI_Comm comm;
    MPI_Request request;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, 0, rank, &comm);
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    MPI_Sendrecv_replace(&value, 1, MPI_INT, !rank, 0, !rank, 0, comm, MPI_STATUS_IGNORE);
    MPI_Bsend(&rank, 1, MPI_INT, !rank, 0, comm);
    MPI_Irecv(&value, 1, MPI_INT, !rank, 0, comm, &request);
    MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
    MPI_Send_c(&rank, 1, MPI_INT, !rank, 0, comm);
    MPI_Recv(&value, 1, MPI_INT, !rank, 0, comm, MPI_STATUS_IGNORE);
    MPI_Allreduce(&rank, &value, 1, MPI_INT, MPI_SUM, comm);
    MPI_Comm_free(&comm);
    return MPI_Finalize();
}
