/* Uses a job in every way that depends on how it was started, and prints one line about it:
 *
 *     rank=1 size=4 name=n2 leader=1 appnum=0 task=7 initial=mpi_errors_are_fatal returns=0
 *
 * `leader` is the lowest rank on this rank's host. If MPI_Init returns an error, it prints that.
 */
#include <mpi.h>

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(condition) check(condition, #condition)

enum {
    COUNT = 50000
};

static void check(int holds, const char *condition)
{
    if (!holds) {
        fprintf(stderr, "%s is false\n", condition);
        MPI_Abort(MPI_COMM_WORLD, 70);
    }
}

static void report_failure(int code)
{
    char words[MPI_MAX_ERROR_STRING];
    int length;
    int initialized;
    MPI_Error_string(code, words, &length);
    MPI_Initialized(&initialized);
    printf("MPI_Init returned: %s\n", words);
    fflush(stdout);
    _exit(!initialized && MPI_Init(NULL, NULL) != MPI_SUCCESS ? 3 : 70);
}

static void check_that_other_threads_block_signals(void)
{
    DIR *threads = opendir("/proc/self/task");
    for (const struct dirent *thread; threads != NULL && (thread = readdir(threads)) != NULL;) {
        long id = strtol(thread->d_name, NULL, 10);
        char line[256];
        snprintf(line, sizeof line, "/proc/self/task/%ld/status", id);
        FILE *status = id != getpid() ? fopen(line, "r") : NULL;
        while (status != NULL && fgets(line, sizeof line, status) != NULL) {
            if (strncmp(line, "SigBlk:", strlen("SigBlk:")) == 0) {
                unsigned long long blocked = strtoull(line + strlen("SigBlk:"), NULL, 16) << 1;
                CHECK(blocked >> SIGINT & blocked >> SIGALRM & blocked >> SIGUSR1 & 1);
            }
        }
        if (status != NULL) {
            fclose(status);
        }
    }
    if (threads != NULL) {
        closedir(threads);
    }
}

static void communicate(int rank, int size)
{
    static int numbers[COUNT];
    for (int i = 0; i < COUNT; i++) {
        numbers[i] = i + rank;
    }
    MPI_Allreduce(MPI_IN_PLACE, numbers, COUNT, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    for (int i = 0; i < COUNT; i++) {
        CHECK(numbers[i] == i * size + size * (size - 1) / 2);
    }
    for (int step = 1; step < size; step++) {
        int from = (rank + size - step) % size;
        MPI_Sendrecv(&rank, 1, MPI_INT, (rank + step) % size, 0, numbers, 1, MPI_INT, from, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK(numbers[0] == from);
    }
}

static int host_leader(int rank)
{
    MPI_Comm host;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Bcast(&rank, 1, MPI_INT, 0, host);
    MPI_Comm_free(&host);
    return rank;
}

static int returns_errors(MPI_Comm comm)
{
    MPI_Errhandler handler;
    MPI_Comm_get_errhandler(comm, &handler);
    int returns = handler == MPI_ERRORS_RETURN;
    MPI_Errhandler_free(&handler);
    return returns;
}

int main(void)
{
    int code = MPI_Init(NULL, NULL);
    if (code != MPI_SUCCESS) {
        report_failure(code);
    }
    int rank;
    int size;
    int found;
    int *appnum;
    char name[MPI_MAX_PROCESSOR_NAME];
    char initial[32] = "";
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Get_processor_name(name, &found);
    MPI_Info_get_string(MPI_INFO_ENV, "mpi_initial_errhandler", &(int){sizeof initial}, initial,
                        &found);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &appnum, &found);
    communicate(rank, size);
    check_that_other_threads_block_signals();
    CHECK(returns_errors(MPI_COMM_WORLD) == returns_errors(MPI_COMM_SELF));
    const char *task = getenv("RUCT_TASK_ID");
    printf("rank=%d size=%d name=%s leader=%d appnum=%d task=%s initial=%s returns=%d\n", rank,
           size, name, host_leader(rank), found ? *appnum : -1, task != NULL ? task : "", initial,
           returns_errors(MPI_COMM_WORLD));
    return MPI_Finalize();
}
