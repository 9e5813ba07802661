/* What an MPI library costs a rank besides time. Plain MPI: it builds against any implementation.
 *
 * Prints the worst rank's resident memory after MPI_Init, its extra memory at the peak of a 256 MiB
 * Allreduce in place, and its use of the CPU while it waits a second for rank 0.
 */
#define _DEFAULT_SOURCE 1
#include <mpi.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    FLOATS = 64 << 20
};

/* A line of /proc/self/status, in MiB. */
static double status_of(const char *name)
{
    char line[256];
    double mib = -1;
    FILE *file = fopen("/proc/self/status", "r");
    while (file != NULL && fgets(line, sizeof line, file) != NULL) {
        if (strncmp(line, name, strlen(name)) == 0) {
            mib = strtod(line + strlen(name), NULL) / 1024;
        }
    }
    if (file != NULL) {
        fclose(file);
    }
    return mib;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    double worst[3] = {status_of("VmRSS:")};
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    float *values = malloc(FLOATS * sizeof *values);
    if (values == NULL) {
        return MPI_Abort(MPI_COMM_WORLD, 1);
    }
    for (size_t i = 0; i < FLOATS; i++) {
        values[i] = 1;
    }
    double before = status_of("VmRSS:");
    MPI_Allreduce(MPI_IN_PLACE, values, FLOATS, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    worst[1] = status_of("VmHWM:") - before;
    free(values);

    MPI_Barrier(MPI_COMM_WORLD);
    clock_t start = clock();
    sleep(rank == 0);
    MPI_Barrier(MPI_COMM_WORLD);
    worst[2] = 100.0 * (double)(clock() - start) / CLOCKS_PER_SEC;

    MPI_Allreduce(MPI_IN_PLACE, worst, 3, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (rank == 0) {
        printf("resident after Init: %.1f MiB\nextra for 256 MiB in place: %.1f MiB\n"
               "CPU while waiting: %.1f%%\n",
               worst[0], worst[1], worst[2]);
    }
    return MPI_Finalize();
}
