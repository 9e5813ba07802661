/* persistent_collectives CASE: so many persistent collectives that most have no context. */
#include "support/scenario.h"

/* A rank's first so many get one. */
#define CROWD 1024

/* On two ranks: more than a rank has contexts, started in opposite orders. */
static void beyond_all_contexts(void)
{
    enum {
        REQUESTS = 33000
    };
    static int values[REQUESTS];
    static MPI_Request requests[REQUESTS];
    for (int i = 0; i < REQUESTS; i++) {
        MPI_Allreduce_init(MPI_IN_PLACE, &values[i], 1, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL,
                           &requests[i]);
        values[i] = i;
    }
    for (int i = 0; i < REQUESTS; i++) {
        MPI_Start(&requests[rank == 0 ? i : REQUESTS - 1 - i]);
    }
    MPI_Waitall(REQUESTS, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < REQUESTS; i++) {
        EXPECT(values[i] == i * ranks);
        MPI_Request_free(&requests[i]);
    }
}

static MPI_Request crowd[CROWD];

static MPI_Request sum_after_crowd(MPI_Op op)
{
    static int value;
    for (int i = 0; i < CROWD; i++) {
        MPI_Barrier_init(MPI_COMM_SELF, MPI_INFO_NULL, &crowd[i]);
    }
    MPI_Request request;
    MPI_Allreduce_init(MPI_IN_PLACE, &value, 1, MPI_INT, op, WORLD, MPI_INFO_NULL, &request);
    return request;
}

/* On two ranks. While rank 0 waits in a barrier, a message of the sum reaches it on the same
 * context. That is no sign that rank 1 has skipped the barrier. */
static void started_across_a_barrier(void)
{
    MPI_Request request = sum_after_crowd(MPI_SUM);
    if (rank == 1) {
        MPI_Start(&request);
        nap(100);
    }
    MPI_Barrier(WORLD);
    if (rank == 0) {
        MPI_Start(&request);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    for (int i = 0; i < CROWD; i++) {
        MPI_Request_free(&crowd[i]);
    }
}

static void another_op(void)
{
    sum_after_crowd(rank == 0 ? MPI_SUM : MPI_MAX);
}

static void never_started(void)
{
    MPI_Request request = sum_after_crowd(MPI_SUM);
    nap(rank == 1 ? 100000 : 0);
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    static const scenario all[] = {SCENARIO(beyond_all_contexts),
                                   SCENARIO(started_across_a_barrier), SCENARIO(another_op),
                                   SCENARIO(never_started)};
    scenario_run(argc > 1 ? argv[1] : NULL, MPI_THREAD_SINGLE, all, LENGTH(all));
    return 0;
}
