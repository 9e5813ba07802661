/* Counts the results of every reducing collective that differ from a serial loop over the ranks.
 * The inputs' magnitudes vary so widely that any other order rounds differently. */
#include "support/random.h"

#include <mpi.h>

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static int rank, size;
static long wrong;

static double input(int owner, int index)
{
    random_source random = {(uint64_t)owner << 32 | (uint64_t)index};
    uint64_t bits = random_next(&random);
    return ldexp((double)(int64_t)bits, (int)(bits % 32));
}

/* `results` should hold elements [first, first + count) of the sum of the lowest `ranks`. */
static void expect(const double *results, int first, int count, int ranks)
{
    for (int i = 0; i < count && ranks > 0; i++) {
        double sum = input(0, first + i);
        for (int owner = 1; owner < ranks; owner++) {
            sum += input(owner, first + i);
        }
        wrong += results[i] != sum;
    }
}

static const void *fill(double *in, double *out, int count, bool in_place)
{
    for (int i = 0; i < count; i++) {
        (in_place ? out : in)[i] = input(rank, i);
    }
    return in_place ? MPI_IN_PLACE : in;
}

static void try_all(double *in, double *out, int block, bool in_place)
{
    int count = block * size;
    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Allreduce(fill(in, out, count, in_place), out, count, MPI_DOUBLE, MPI_SUM, world);
    expect(out, 0, count, size);

    int root = block % size;
    MPI_Reduce(fill(in, out, count, in_place && rank == root), out, count, MPI_DOUBLE, MPI_SUM,
               root, world);
    expect(out, 0, rank == root ? count : 0, size);

    MPI_Scan(fill(in, out, count, in_place), out, count, MPI_DOUBLE, MPI_SUM, world);
    expect(out, 0, count, rank + 1);

    MPI_Exscan(fill(in, out, count, in_place), out, count, MPI_DOUBLE, MPI_SUM, world);
    expect(out, 0, count, rank);

    MPI_Reduce_scatter_block(fill(in, out, count, in_place), out, block, MPI_DOUBLE, MPI_SUM,
                             world);
    expect(out, rank * block, block, size);
}

int main(void)
{
    enum {
        COUNT_MAX = 280000
    };
    static double in[COUNT_MAX];
    static double out[COUNT_MAX];
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const int blocks[] = {0, 1, 2, 38, 1004, COUNT_MAX / size};
    for (size_t i = 0; i < sizeof blocks / sizeof blocks[0]; i++) {
        try_all(in, out, blocks[i], false);
        try_all(in, out, blocks[i], true);
    }
    MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) {
        printf("%ld differ\n", wrong);
    }
    return MPI_Finalize();
}
