/* One in-place MPI_Allreduce of more than 4 GiB, in which no two elements are alike. */
#include <mpi.h>

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#define COUNT ((1 << 29) + 12345)

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    size_t bytes = COUNT * sizeof(int64_t);
    int64_t *values = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (values == MAP_FAILED) {
        perror("mmap");
        return MPI_Abort(MPI_COMM_WORLD, 1);
    }
    /* Page faults would take most of the time. */
    madvise(values, bytes, MADV_HUGEPAGE);
    for (int64_t i = 0; i < COUNT; i++) {
        values[i] = i * (rank + 1);
    }
    MPI_Allreduce(MPI_IN_PLACE, values, COUNT, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    int64_t factor = ranks * (ranks + 1) / 2;
    long wrong = 0;
    for (int64_t i = 0; i < COUNT; i++) {
        wrong += values[i] != i * factor;
    }
    printf("%ld wrong\n", wrong);
    return MPI_Finalize();
}
