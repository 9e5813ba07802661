/* Prints MPI_APPNUM and some of MPI_INFO_ENV, on one line. */
#include <mpi.h>

#include <stdio.h>

int main(void)
{
    const char *keys[] = {"argv", "command", "maxprocs", "wdir", "thread_level"};
    int *appnum, found;
    MPI_Init(NULL, NULL);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &appnum, &found);
    printf("program %d", found ? *appnum : -1);
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        char value[MPI_MAX_INFO_VAL + 1];
        MPI_Info_get(MPI_INFO_ENV, keys[i], MPI_MAX_INFO_VAL, value, &found);
        if (found) {
            printf(", %s=%s", keys[i], value);
        }
    }
    putchar('\n');
    return MPI_Finalize();
}
