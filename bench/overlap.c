/* How much of a nonblocking operation is hidden, and what trying to hide it costs a program that
 * computes. Plain MPI: it builds against any implementation.
 *
 * Each figure is the median of several rounds of the slowest rank's time, in microseconds.
 */
#define _DEFAULT_SOURCE 1
#include <mpi.h>

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    GRADIENTS = 25 << 18, /* Floats. */
    HALO = 1 << 18,
    ROUNDS = 15,
    SHORT_CALLS = 100000,
};

static float input[GRADIENTS], output[GRADIENTS];
static int rank, ranks;

/* A fixed amount of work: each unit is 300 dependent multiplications and additions. */
static void compute(long units)
{
    static volatile double value;
    double x = value;
    for (long i = 0; i < 300 * units; i++) {
        x = 0.999 * x + 1;
    }
    value = x;
}

static double blocking(long unused)
{
    (void)unused;
    double start = MPI_Wtime();
    MPI_Allreduce(input, output, GRADIENTS, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    return MPI_Wtime() - start;
}

static double wait_after_sleep(long microseconds)
{
    MPI_Request request;
    MPI_Iallreduce(input, output, GRADIENTS, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD, &request);
    usleep((useconds_t)microseconds);
    double start = MPI_Wtime();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return MPI_Wtime() - start;
}

static double allreduce_beside_work(long units)
{
    MPI_Request request;
    double start = MPI_Wtime();
    MPI_Iallreduce(input, output, GRADIENTS, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD, &request);
    compute(units);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return MPI_Wtime() - start;
}

static double halo_beside_work(long units)
{
    long steps = 50000 / (units + 200);
    double start = MPI_Wtime();
    for (long step = 0; step < steps; step++) {
        MPI_Request requests[2];
        MPI_Irecv(output, HALO, MPI_FLOAT, (rank + 1) % ranks, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(input, HALO, MPI_FLOAT, (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD,
                  &requests[1]);
        compute(units);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    return (MPI_Wtime() - start) / (double)steps;
}

/* A long receive is pending meanwhile, which would keep a helper thread awake. */
static double short_calls(long is_exchange)
{
    MPI_Request pending;
    MPI_Irecv(output, HALO, MPI_FLOAT, 0, 0, MPI_COMM_SELF, &pending);
    double value = 0, start = MPI_Wtime();
    for (int call = 0; call < SHORT_CALLS; call++) {
        if (is_exchange) {
            MPI_Sendrecv(input, 2, MPI_FLOAT, (rank + 1) % ranks, 0, &value, 2, MPI_FLOAT,
                         (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        } else {
            MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        }
    }
    double seconds = (MPI_Wtime() - start) / SHORT_CALLS;
    MPI_Send(input, HALO, MPI_FLOAT, 0, 0, MPI_COMM_SELF);
    MPI_Wait(&pending, MPI_STATUS_IGNORE);
    return seconds;
}

static int by_value(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static void report(const char *name, double (*measure)(long), long argument)
{
    double seconds[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Barrier(MPI_COMM_WORLD);
        seconds[round] = measure(argument);
    }
    MPI_Allreduce(MPI_IN_PLACE, seconds, ROUNDS, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    qsort(seconds, ROUNDS, sizeof *seconds, by_value);
    if (rank == 0) {
        printf("%-44s %10.2f\n", name, 1e6 * seconds[ROUNDS / 2]);
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int i = 0; i < GRADIENTS; i++) {
        input[i] = 1;
    }
    report("Allreduce of 25 MiB", blocking, 0);
    report("its Wait, after a sleep of 100 ms", wait_after_sleep, 100000);
    report("Iallreduce, 5,000 units of work, Wait", allreduce_beside_work, 5000);
    report("Iallreduce, 50,000 units of work, Wait", allreduce_beside_work, 50000);
    report("halo of 1 MiB around 100 units", halo_beside_work, 100);
    report("halo of 1 MiB around 1,000 units", halo_beside_work, 1000);
    report("halo of 1 MiB around 10,000 units", halo_beside_work, 10000);
    report("Allreduce of 8 B, with a long Irecv pending", short_calls, 0);
    report("Sendrecv of 8 B, with a long Irecv pending", short_calls, 1);
    return MPI_Finalize();
}
