/* The time of the shortest calls, in nanoseconds, to run with and without RUCT_TRACE or RUCT_STATS:
 *
 *     ructcc -O2 bench/trace_cost.c -o trace_cost
 *     ructrun -n 2 ./trace_cost; RUCT_TRACE=/dev/null ructrun -n 2 ./trace_cost
 *
 * Each figure is the best of many batches. The first two need no other rank, so they show what
 * recording itself costs.
 */
#include <mpi.h>

#include <stdio.h>

enum {
    BATCHES = 2000,
    ROUNDS = 200
};

static int rank, size, number;

static void send_to_nobody(void)
{
    MPI_Send(&number, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
}

static void barrier_alone(void)
{
    MPI_Barrier(MPI_COMM_SELF);
}

static void allreduce(void)
{
    MPI_Allreduce(MPI_IN_PLACE, &number, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
}

static void ping_pong(void)
{
    if (rank == 0) {
        MPI_Send(&number, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
        MPI_Recv(&number, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (rank == 1) {
        MPI_Recv(&number, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Send(&number, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
}

static void measure(const char *name, void (*round)(void), int calls_in_a_round)
{
    double best = 1e9;
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = MPI_Wtime();
        for (int i = 0; i < ROUNDS; i++) {
            round();
        }
        double seconds = MPI_Wtime() - start;
        best = seconds < best ? seconds : best;
    }
    if (rank == 0) {
        printf("%-28s %6.1f ns\n", name, best * 1e9 / ROUNDS / calls_in_a_round);
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    measure("Send to MPI_PROC_NULL", send_to_nobody, 1);
    measure("Barrier on MPI_COMM_SELF", barrier_alone, 1);
    if (size > 1) {
        measure("Allreduce of one int", allreduce, 1);
        measure("Send or Recv in a ping-pong", ping_pong, 4);
    }
    MPI_Finalize();
    return 0;
}
