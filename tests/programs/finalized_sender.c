/* finalized_sender CASE, on 3 ranks: nobody dies, and rank 0 waits for a message while the others
 * go to MPI_Finalize. */
#include "support/scenario.h"

#include <pthread.h>

#define LONGER_THAN_PATIENCE 1000 /* In milliseconds. A hopeless wait lasts 500. */

static int value;
static MPI_Request requests[2];

static void receive(void)
{
    if (rank == 0) {
        MPI_Recv(&value, 1, MPI_INT, 1, 5, WORLD, MPI_STATUS_IGNORE);
    } else if (rank == 1) {
        MPI_Send(&value, 1, MPI_INT, 0, 6, WORLD);
    } else {
        nap(60000);
    }
}

/* The wait is old by the time that it becomes hopeless. */
static void late_sender(void)
{
    if (rank == 0) {
        MPI_Recv(&value, 1, MPI_INT, 1, 5, WORLD, MPI_STATUS_IGNORE);
    } else if (rank == 1) {
        nap(600);
        EXPECT(fclose(fopen("finalizing", "w")) == 0);
    }
}

static void probe_any(void)
{
    if (rank == 0) {
        MPI_Probe(MPI_ANY_SOURCE, 5, WORLD, MPI_STATUS_IGNORE);
    }
}

static void post_both(void)
{
    for (int i = 0; i < 2; i++) {
        MPI_Irecv(NULL, 0, MPI_INT, 2 - i, 5, WORLD, &requests[i]);
    }
}

static void wait_for_all(void)
{
    if (rank == 0) {
        post_both();
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    } else if (rank == 2) {
        nap(60000);
    }
}

static void *idle(void *unused)
{
    nap(60000);
    return unused;
}

/* Below MPI_THREAD_MULTIPLE, that thread cannot cancel anything. */
static void funneled_after_a_session(void)
{
    MPI_Session session;
    pthread_t thread;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Session_finalize(&session);
    EXPECT(pthread_create(&thread, NULL, idle, NULL) == 0);
    wait_for_all();
}

/* The rest are correct programs. */

static int send_late(MPI_Comm comm, int key, void *attribute, void *state)
{
    (void)comm, (void)key, (void)attribute, (void)state;
    nap(LONGER_THAN_PATIENCE);
    return MPI_Send(NULL, 0, MPI_INT, 0, 5, WORLD);
}

/* Rank 1 has finalized, but rank 2 is still in a callback of MPI_COMM_SELF. */
static void wait_for_any(void)
{
    int key, index;
    if (rank == 0) {
        post_both();
        MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
        EXPECT(index == 0);
        MPI_Cancel(&requests[1]);
        MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    } else if (rank == 2) {
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, send_late, &key, NULL);
        MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
        MPI_Comm_free_keyval(&key);
    }
}

static void *cancel_late(void *request)
{
    nap(LONGER_THAN_PATIENCE);
    MPI_Cancel(request);
    return NULL;
}

static void thread_cancels(void)
{
    if (rank == 0) {
        pthread_t thread;
        MPI_Status status;
        MPI_Irecv(NULL, 0, MPI_INT, 1, 5, WORLD, &requests[0]);
        requests[1] = requests[0];
        EXPECT(pthread_create(&thread, NULL, cancel_late, &requests[1]) == 0);
        MPI_Wait(&requests[0], &status);
        EXPECT(pthread_join(thread, NULL) == 0);
        EXPECT(MPI_Test_cancelled(&status, &value) == MPI_SUCCESS && value);
    }
}

int main(int argc, char **argv)
{
    static const scenario all[] = {SCENARIO(receive),
                                   SCENARIO(late_sender),
                                   SCENARIO(probe_any),
                                   SCENARIO(wait_for_all),
                                   SCENARIO(wait_for_any),
                                   SCENARIO(thread_cancels),
                                   SCENARIO(funneled_after_a_session)};
    bool is_funneled =
        scenario_find(argv[argc - 1], all, LENGTH(all))->run == funneled_after_a_session;
    scenario_run(argv[argc - 1], is_funneled ? MPI_THREAD_FUNNELED : MPI_THREAD_MULTIPLE, all,
                 LENGTH(all));
    return 0;
}
