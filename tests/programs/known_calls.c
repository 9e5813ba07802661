/* known_calls CASE: calls whose statistics and trace are known. */
#include "support/scenario.h"

#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define SLOW_RANK 2
#define SLOW_MILLISECONDS 600
#define THREADS 3
#define MANY 1100

static int numbers[100];

static void messages(MPI_Comm reversed)
{
    MPI_Request requests[2];
    if (rank == 0) {
        MPI_Send_c(numbers, 3, MPI_INT, 0, 7, reversed);
    } else if (rank == ranks - 1) {
        MPI_Recv(numbers, 100, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, reversed, MPI_STATUS_IGNORE);
    }
    int next = (rank + 1) % ranks;
    int previous = (rank + ranks - 1) % ranks;
    MPI_Sendrecv(numbers, 1, MPI_INT, next, 8, numbers + 1, 1, MPI_INT, previous, 8, WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Irecv(numbers + 10, 10, MPI_INT, previous, 9, WORLD, &requests[0]);
    MPI_Isend(numbers, 5, MPI_INT, next, 9, WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void window_and_file(void)
{
    MPI_Win window;
    int *memory;
    MPI_Win_allocate(64, sizeof(int), MPI_INFO_NULL, WORLD, &memory, &window);
    MPI_Win_set_name(window, "grid");
    MPI_Win_fence(0, window);
    MPI_Put(numbers, 4, MPI_INT, (rank + 1) % ranks, 0, 4, MPI_INT, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);

    MPI_File file;
    EXPECT(MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file) ==
           MPI_SUCCESS);
    MPI_File_write_at_all(file, (MPI_Offset)rank * 24, numbers, 6, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

static void every_kind(void)
{
    MPI_Comm reversed;
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    MPI_Comm_set_name(reversed, "\"}] \\ \n%s \xc3\xa9 \xff\xe2\x82");
    messages(reversed);
    MPI_Bcast(numbers, 2, MPI_INT, 0, reversed);
    MPI_Allreduce(MPI_IN_PLACE, numbers, 1, MPI_INT, MPI_MAX, WORLD);
    MPI_Comm_free(&reversed);
    window_and_file();
    for (int i = 0; i < 5; i++) {
        MPI_Barrier(WORLD);
    }
}

/* The delay reaches each rank only through its neighbour. */
static void slow_in_a_chain(void)
{
    if (rank == SLOW_RANK) {
        nap(SLOW_MILLISECONDS);
    } else {
        MPI_Recv(numbers, 1, MPI_INT, (rank + ranks - 1) % ranks, 0, WORLD, MPI_STATUS_IGNORE);
    }
    if ((rank + 1) % ranks != SLOW_RANK) {
        MPI_Send(numbers, 1, MPI_INT, (rank + 1) % ranks, 0, WORLD);
    }
}

/* The slow rank's own time lies between the start of its call and its end. */
static void slow_while_others_poll(void)
{
    MPI_Request request;
    MPI_Ibarrier(WORLD, &request);
    nap(rank == SLOW_RANK ? SLOW_MILLISECONDS : 0);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Ibarrier(WORLD, &request);
    for (int done = 0; !done;) {
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
}

static void flood(void)
{
    for (int tag = 0; tag < 140000; tag++) {
        MPI_Send(NULL, 0, MPI_INT, MPI_PROC_NULL, tag, WORLD);
    }
}

static void forks(void)
{
    pid_t child = fork();
    if (child == 0) {
        MPI_Barrier(WORLD);
        _exit(0);
    }
    EXPECT(waitpid(child, NULL, 0) == child);
}

static void *trade(void *tag)
{
    for (int i = 0; i < 50; i++) {
        int number = 0;
        MPI_Sendrecv_replace(&number, 1, MPI_INT, 1 - rank, *(int *)tag, 1 - rank, *(int *)tag,
                             WORLD, MPI_STATUS_IGNORE);
    }
    return NULL;
}

static void threads(void)
{
    pthread_t all[THREADS];
    for (int i = 0; i < THREADS; i++) {
        numbers[i] = i;
        EXPECT(pthread_create(&all[i], NULL, trade, &numbers[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(all[i], NULL);
    }
}

/* Rank 0 is in a call that never ends by the time that rank 1 returns. */
static void get_stuck(void)
{
    MPI_Barrier(WORLD);
    if (rank == 0) {
        MPI_Sendrecv(NULL, 0, MPI_INT, 1, 5, NULL, 0, MPI_INT, 1, 5, WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Recv(NULL, 0, MPI_INT, 0, 5, WORLD, MPI_STATUS_IGNORE);
}

static void aborts(void)
{
    get_stuck();
    MPI_Abort(WORLD, 3);
}

static void is_killed(void)
{
    get_stuck();
    raise(SIGKILL);
}

static void stalls(void)
{
    get_stuck();
    puts("stuck");
    fflush(stdout);
    MPI_Barrier(WORLD);
}

/* More collectives end, and then more are pending, than the trace has room for at one time. */
static void leaves_collectives_pending(void)
{
    static MPI_Request requests[MANY];
    for (int i = 0; i < MANY; i++) {
        MPI_Ibarrier(MPI_COMM_SELF, &requests[0]);
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    }
    if (rank == 0) {
        MPI_Ibcast(numbers, 3, MPI_INT, 1, WORLD, &requests[0]);
        for (int i = 1; i < MANY; i++) {
            MPI_Ibarrier(WORLD, &requests[i]);
        }
        MPI_Sendrecv(NULL, 0, MPI_INT, 1, 5, NULL, 0, MPI_INT, 1, 5, WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Recv(NULL, 0, MPI_INT, 0, 5, WORLD, MPI_STATUS_IGNORE);
    MPI_Abort(WORLD, 3);
}

static void outlives_rank_0(void)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    if (rank == 0) {
        raise(SIGKILL);
    }
    EXPECT(MPI_Barrier(WORLD) != MPI_SUCCESS);
}

int main(int argc, char **argv)
{
    static const scenario all[] = {SCENARIO(every_kind),
                                   SCENARIO(slow_in_a_chain),
                                   SCENARIO(slow_while_others_poll),
                                   SCENARIO(flood),
                                   SCENARIO(forks),
                                   SCENARIO(threads),
                                   SCENARIO(aborts),
                                   SCENARIO(is_killed),
                                   SCENARIO(stalls),
                                   SCENARIO(outlives_rank_0),
                                   SCENARIO(leaves_collectives_pending)};
    EXPECT(argc == 2);
    int level = strcmp(argv[1], "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    scenario_run(argv[1], level, all, LENGTH(all));
    return 0;
}
