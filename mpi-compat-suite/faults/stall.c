/* Ranks wait for a long time, or for ever; mostly for rank 2. */
#include "fault.h"

#include <pthread.h>
#include <signal.h>

#define ODD (rank == 2)
#define FOR_EVER 100000

static int data[4];

static void allreduce(void)
{
    MPI_Allreduce(MPI_IN_PLACE, data, 4, MPI_INT, MPI_SUM, WORLD);
}

static void absent(void)
{
    nap(ODD ? FOR_EVER : 0);
    allreduce();
}

static void stopped(void)
{
    if (ODD) {
        raise(SIGSTOP);
    }
    allreduce();
}

static void never_finalizes(void)
{
    if (ODD) {
        MPI_Send(data, 1, MPI_INT, 0, 7, WORLD);
        nap(FOR_EVER);
    } else if (rank == 0) {
        MPI_Recv(data, 1, MPI_INT, 2, 7, WORLD, MPI_STATUS_IGNORE);
    }
}

static void cycle(void)
{
    if (rank == 0) {
        MPI_Recv(data, 1, MPI_INT, 1, 7, WORLD, MPI_STATUS_IGNORE);
    } else if (rank == 1) {
        MPI_Request requests[2];
        MPI_Irecv(&data[0], 1, MPI_INT, 2, MPI_ANY_TAG, WORLD, &requests[0]);
        MPI_Irecv(&data[1], 1, MPI_INT, 3, MPI_ANY_TAG, WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    } else if (rank == 2) {
        MPI_Ssend(data, 1, MPI_INT, 0, 8, WORLD);
    }
    for (int found = 0; !found;) {
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &found, MPI_STATUS_IGNORE);
    }
}

static void *probe(void *unused)
{
    MPI_Probe(2, 7, WORLD, MPI_STATUS_IGNORE);
    return unused;
}

/* One thread is stuck, while another keeps the library busy. */
static void threads(void)
{
    pthread_t thread;
    if (rank == 0) {
        pthread_create(&thread, NULL, probe, NULL);
    }
    for (;;) {
        allreduce();
    }
}

/* Nothing is wrong in these two. */

static void slow(void)
{
    for (int i = 0; i < 2; i++) {
        nap(ODD ? 1700 : 0);
        allreduce();
    }
}

static void spinning(void)
{
    MPI_Request request;
    nap(ODD ? 2000 : 0);
    MPI_Ibarrier(WORLD, &request);
    for (int done = 0; !done;) {
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
}

int main(int argc, char **argv)
{
    static const fault_case cases[] = {CASE(absent),  CASE(stopped), CASE(never_finalizes),
                                       CASE(cycle),   CASE(threads), CASE(slow),
                                       CASE(spinning)};
    int level =
        argc > 1 && strcmp(argv[1], "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    return fault_main(argc, argv, level, cases, LENGTH(cases));
}
