/* Legal programs that must not be reported as mismatches or stalls. In each, a rank waits while
 * the ranks have made different numbers of collective calls. */
#include "support/scenario.h"

#include <pthread.h>

/* Milliseconds, for ructrun to take a snapshot and for waiting ranks to send mismatch probes. */
#define LONG_ENOUGH 600

static void sum(int count, MPI_Datatype type, MPI_Comm comm)
{
    int values[64] = {1};
    MPI_Allreduce(MPI_IN_PLACE, values, count, type, MPI_SUM, comm);
    EXPECT(values[0] == ranks);
}

static void start_in_opposite_orders(void)
{
    MPI_Comm comms[2];
    MPI_Request requests[4];
    int values[4][2] = {{1}, {1}, {1}, {1}};
    for (int i = 0; i < 2; i++) {
        MPI_Comm_dup(WORLD, &comms[i]);
        MPI_Allreduce_init(MPI_IN_PLACE, values[2 + i], 1 + i, MPI_INT, MPI_SUM, WORLD,
                           MPI_INFO_NULL, &requests[2 + i]);
    }
    for (int turn = 0; turn < 2; turn++) {
        int i = (turn + rank) % 2;
        MPI_Iallreduce(MPI_IN_PLACE, values[i], 1 + i, MPI_INT, MPI_SUM, comms[i], &requests[i]);
        MPI_Start(&requests[2 + i]);
        nap(rank == 1 && turn == 0 ? LONG_ENOUGH : 0);
    }
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE); // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
    for (int i = 0; i < 2; i++) {
        EXPECT(values[i][0] == ranks && values[2 + i][0] == ranks);
        MPI_Request_free(&requests[2 + i]);
    }
    MPI_Comm_free(&comms[0]); /* The other is left to MPI_Finalize. */
}

static void name_a_type_in_several_ways(void)
{
    MPI_Datatype four;
    MPI_Type_contiguous(4, MPI_INT, &four);
    MPI_Type_commit(&four);
    int values[4] = {0};
    for (int i = 0; i < 5; i++) {
        sum(4, (rank + i) % 3 == 0 ? MPI_INT32_T : MPI_INT, WORLD);
    }
    MPI_Bcast(values, rank % 2 ? 1 : 4, rank % 2 ? four : MPI_INT, 0, WORLD);
    MPI_Type_free(&four);
}

/* The others free the communicator, and go on to MPI_Finalize, before the last rank has begun. */
static void run_far_ahead(void)
{
    MPI_Comm copy;
    int values[4] = {0};
    MPI_Comm_dup(WORLD, &copy);
    nap(rank == ranks - 1 ? LONG_ENOUGH : 0);
    for (int i = 0; i < 40; i++) {
        MPI_Bcast(values, 1 + i % 4, MPI_INT, 0, copy);
    }
    MPI_Comm_free(&copy);
}

static void *wait_for_the_end(void *unused)
{
    MPI_Recv(NULL, 0, MPI_INT, rank, 0, WORLD, MPI_STATUS_IGNORE);
    return unused;
}

/* One thread waits, so ructrun reads the status pages while another keeps changing them. */
static void reuse_contexts(void)
{
    pthread_t listener;
    pthread_create(&listener, NULL, wait_for_the_end, NULL);
    double end = MPI_Wtime() + LONG_ENOUGH / 1000.0;
    for (int round = 0, more = 1; more; round++) {
        MPI_Comm copy;
        MPI_Comm_dup(WORLD, &copy);
        for (int i = 0; i < round % 24; i++) {
            sum(1 + (round + i) % 7, MPI_INT, copy);
        }
        MPI_Comm_free(&copy);
        more = MPI_Wtime() < end;
        MPI_Bcast(&more, 1, MPI_INT, 0, WORLD);
    }
    MPI_Send(NULL, 0, MPI_INT, rank, 0, WORLD);
    pthread_join(listener, NULL);
}

static void look_like_faults(void)
{
    name_a_type_in_several_ways();
    start_in_opposite_orders();
    reuse_contexts();
    run_far_ahead();
}

static void work_between_probes(void)
{
    for (double end = MPI_Wtime() + 1.6; MPI_Wtime() < end;) {
        int found;
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &found, MPI_STATUS_IGNORE);
        for (clock_t until = clock() + CLOCKS_PER_SEC / 1000; clock() < until;) {
        }
    }
}

/* Rank 0 prints a line, and keeps the others waiting until its stdin ends. */
static void wait_for_input(void)
{
    if (rank == 0) {
        nap(200);
        puts("waiting");
        fflush(stdout);
        EXPECT(getchar() == EOF);
    }
    sum(1, MPI_INT, WORLD);
}

int main(int argc, char **argv)
{
    static const scenario all[] = {SCENARIO(look_like_faults), SCENARIO(work_between_probes),
                                   SCENARIO(wait_for_input)};
    scenario_run(argc > 1 ? argv[1] : NULL, MPI_THREAD_MULTIPLE, all, LENGTH(all));
    return 0;
}
