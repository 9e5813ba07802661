/* giving_up CASE, on 4 ranks under ructrun --grace: the last rank dies, and the survivors then wait
 * for each other in ways that cannot end. Each prints "saved" once MPI_Finalize has returned.
 */
#include "support/scenario.h"

#include <mpi-ext.h>
#include <pthread.h>
#include <signal.h>

#define VICTIM 3
#define THREADS 6
#define LONG (1 << 18) /* Ints: above any eager limit. */
#define WORKS(call) EXPECT((call) == MPI_SUCCESS)
#define FAILS(call) EXPECT(class_of(call) == MPI_ERR_PROC_ABORTED)

static int in[LONG], out[LONG];

static int class_of(int code)
{
    int class;
    MPI_Error_class(code, &class);
    return class;
}

static MPI_Group group_of(int first, int last)
{
    MPI_Group all, some;
    MPI_Comm_group(WORLD, &all);
    MPI_Group_range_incl(all, 1, (int[][3]){{first, last, 1}}, &some);
    MPI_Group_free(&all);
    return some;
}

static int regroup(int first, int last, MPI_Comm *made)
{
    MPI_Group some = group_of(first, last);
    int code = MPI_Comm_create_group(WORLD, some, 0, made);
    MPI_Group_free(&some);
    if (code == MPI_SUCCESS) {
        MPI_Comm_set_errhandler(*made, MPI_ERRORS_RETURN);
    }
    return code;
}

static void begin(void)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    if (rank == VICTIM) {
        raise(SIGKILL);
    }
}

static MPI_Comm outlive_victim(void)
{
    MPI_Comm survivors;
    begin();
    FAILS(MPI_Barrier(WORLD));
    WORKS(regroup(0, 2, &survivors));
    return survivors;
}

static void expect_sum(MPI_Comm comm, int sum)
{
    int value = rank + 1;
    WORKS(MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, comm));
    EXPECT(value == sum);
}

/* Rank 2 stays outside MPI until rank 1 is through, so no deadlock explains the errors. */
static void sender_has_finalized(void)
{
    MPI_Comm survivors = outlive_victim();
    MPI_Comm pair;
    MPI_Request request;
    MPI_Status status;
    int done = 0;
    WORKS(MPI_Comm_split(survivors, rank / 2, 0, &pair));
    if (rank == 0) {
        out[LONG - 1] = 7;
        WORKS(MPI_Isend(out, LONG, MPI_INT, 1, 1, WORLD, &request));
        WORKS(MPI_Request_free(&request));
        WORKS(MPI_Send(&out[LONG - 1], 1, MPI_INT, 1, 2, WORLD));
    } else if (rank == 1) {
        FAILS(MPI_Recv(in, 1, MPI_INT, 0, 0, WORLD, &status));
        FAILS(MPI_Probe(0, 0, survivors, &status));
        FAILS(MPI_Recv(in, 1, MPI_INT, MPI_ANY_SOURCE, 0, pair, &status));
        WORKS(MPI_Irecv(in, 1, MPI_INT, 0, 0, WORLD, &request));
        FAILS(MPI_Test(&request, &done, &status));
        WORKS(MPI_Irecv(in, 1, MPI_INT, 0, 0, WORLD, &request));
        WORKS(MPI_Cancel(&request));
        WORKS(MPI_Wait(&request, &status));
        EXPECT(MPI_Test_cancelled(&status, &done) == MPI_SUCCESS && done);
        WORKS(MPI_Precv_init(in, 4, 1, MPI_INT, 0, 0, pair, MPI_INFO_NULL, &request));
        WORKS(MPI_Start(&request));
        FAILS(MPI_Wait(&request, &status));
        WORKS(MPI_Request_free(&request));
        /* What it sent before is still good. */
        WORKS(MPI_Recv(in, LONG, MPI_INT, 0, 1, WORLD, &status));
        WORKS(MPI_Recv(in, 1, MPI_INT, 0, 2, WORLD, &status));
        EXPECT(in[0] == 7 && in[LONG - 1] == 7);
        EXPECT(fclose(fopen("through", "w")) == 0);
    } else {
        while (remove("through") != 0) {
            nap(5);
        }
    }
    MPI_Comm_free(&pair);
    MPI_Comm_free(&survivors);
}

/* Rank 0 finalizes with a lock held, and with calls of every kind still to make. */
static void member_has_finalized(void)
{
    MPI_Comm survivors = outlive_victim();
    MPI_Comm ring, made;
    MPI_Win windows[2];
    MPI_File file;
    MPI_Request request;
    WORKS(MPI_Cart_create(survivors, 1, (int[]){3}, (int[]){1}, 0, &ring));
    for (int i = 0; i < LENGTH(windows); i++) {
        WORKS(MPI_Win_create(&in[i], sizeof(int), 1, MPI_INFO_NULL, survivors, &windows[i]));
        MPI_Win_set_errhandler(windows[i], MPI_ERRORS_RETURN);
    }
    WORKS(
        MPI_File_open(survivors, "file", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file));
    if (rank == 0) {
        WORKS(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, windows[0]));
    }
    WORKS(MPI_Barrier(survivors));
    if (rank == 0) {
        return;
    }
    if (rank == 1) {
        FAILS(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, windows[0]));
        FAILS(MPI_Neighbor_allgather(out, 1, MPI_INT, in, 1, MPI_INT, ring));
    } else {
        MPI_Group first = group_of(0, 0);
        FAILS(MPI_Win_start(first, 0, windows[1]));
        MPI_Group_free(&first);
        WORKS(MPI_Ibarrier(survivors, &request));
        FAILS(MPI_Wait(&request, MPI_STATUS_IGNORE));
    }
    FAILS(MPI_File_write_at_all(file, rank, out, 1, MPI_BYTE, MPI_STATUS_IGNORE));
    FAILS(regroup(0, 2, &made));
    WORKS(regroup(1, 2, &made));
    expect_sum(made, 5);
    MPI_Comm_free(&made);
}

/* Only rank 0 hears of the death. Rank 1 has run ahead, and rank 2 waits for a halo. */
static void others_regroup(void)
{
    MPI_Comm pair = MPI_COMM_NULL;
    MPI_Comm survivors;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    if (rank < 2) {
        WORKS(regroup(0, 1, &pair));
    }
    begin();
    if (rank == 0) {
        FAILS(MPI_Recv(in, 1, MPI_INT, VICTIM, 0, WORLD, MPI_STATUS_IGNORE));
    } else if (rank == 1) {
        FAILS(MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, pair));
    } else {
        FAILS(MPI_Sendrecv(out, LONG, MPI_INT, 0, 0, in, LONG, MPI_INT, 0, 0, WORLD,
                           MPI_STATUS_IGNORE));
    }
    WORKS(regroup(0, 2, &survivors));
    expect_sum(survivors, 6);
    MPI_Comm_free(&survivors);
    if (rank < 2) {
        MPI_Comm_free(&pair);
    }
}

/* Ranks 0 and 1 leave long buffered messages unreceived, and so neither buffer empties. */
static void buffers_are_detached(void)
{
    static char space[sizeof out + MPI_BSEND_OVERHEAD];
    MPI_Comm survivors = outlive_victim();
    if (rank < 2) {
        void *address;
        int size;
        out[LONG - 1] = 7;
        WORKS(MPI_Buffer_attach(space, sizeof space));
        WORKS(MPI_Bsend(out, LONG, MPI_INT, 1 - rank, 0, WORLD));
        WORKS(MPI_Buffer_detach(&address, &size));
    }
    expect_sum(survivors, 6);
    if (rank == 0) {
        WORKS(MPI_Recv(in, LONG, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE));
        EXPECT(in[LONG - 1] == 7);
    }
    MPI_Comm_free(&survivors);
}

static void *receive_from_rank_0(void *place)
{
    FAILS(MPI_Recv(place, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE));
    return NULL;
}

/* The same, but rank 1 polls, and rank 2 waits in many threads. */
static void threads_and_polls(void)
{
    MPI_Comm survivors;
    pthread_t threads[THREADS];
    int code, found = 0;
    begin();
    if (rank == 0) {
        FAILS(MPI_Recv(in, 1, MPI_INT, VICTIM, 0, WORLD, MPI_STATUS_IGNORE));
    } else if (rank == 1) {
        while ((code = MPI_Iprobe(0, 0, WORLD, &found, MPI_STATUS_IGNORE)) == MPI_SUCCESS) {
            EXPECT(!found);
        }
        FAILS(code);
    } else {
        for (int i = 0; i < THREADS; i++) {
            EXPECT(pthread_create(&threads[i], NULL, receive_from_rank_0, &in[i]) == 0);
        }
        for (int i = 0; i < THREADS; i++) {
            EXPECT(pthread_join(threads[i], NULL) == 0);
        }
    }
    WORKS(regroup(0, 2, &survivors));
    expect_sum(survivors, 6);
    MPI_Comm_free(&survivors);
}

static void calls_differ(void)
{
    MPI_Comm survivors = outlive_victim();
    FAILS(rank == 0 ? MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, survivors)
                    : MPI_Barrier(survivors));
    MPI_Comm_free(&survivors);
    WORKS(regroup(0, 2, &survivors));
    expect_sum(survivors, 6);
    MPI_Comm_free(&survivors);
}

/* A survivor that computes is waited for, and so is one that has had an error. */
static void slow_survivor(void)
{
    MPI_Comm survivors = outlive_victim();
    if (rank == 0) {
        nap(700);
        WORKS(MPI_Send(out, 1, MPI_INT, 1, 0, WORLD));
    } else if (rank == 1) {
        WORKS(MPI_Recv(in, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE));
    }
    expect_sum(survivors, 6);
    MPI_Comm_free(&survivors);
}

/* More than a rank can have at once. Only one rank makes them, which is quick. */
static void many_communicators(void)
{
    MPI_Comm survivors = outlive_victim();
    MPI_Comm made;
    for (int i = 0; rank == 0 && i < 33000; i++) {
        FAILS(MPI_Comm_dup(WORLD, &made));
        WORKS(MPI_Comm_dup(MPI_COMM_SELF, &made));
        WORKS(MPI_Comm_free(&made));
    }
    for (int i = 0; i < 50; i++) {
        WORKS(MPI_Comm_dup(survivors, &made));
        expect_sum(made, 6);
        WORKS(MPI_Comm_free(&made));
    }
    MPI_Comm_free(&survivors);
}

/* Many revocations come between two polls, in no order, and end only their own sends. */
static void many_revocations(void)
{
    enum {
        COUNT = 600
    };
    static MPI_Comm comms[COUNT];
    static MPI_Request sends[COUNT];
    begin();
    FAILS(MPI_Barrier(WORLD));
    for (int i = 0; i < COUNT; i++) {
        WORKS(MPI_Comm_dup(MPI_COMM_SELF, &comms[i]));
        MPI_Comm_set_errhandler(comms[i], MPI_ERRORS_RETURN);
        WORKS(MPI_Issend(out, 1, MPI_INT, 0, 0, comms[i], &sends[i]));
    }
    for (int i = 0; i < COUNT; i += 2) {
        WORKS(MPIX_Comm_revoke(comms[i * 251 % COUNT]));
    }
    for (int i = 0; i < COUNT; i++) {
        if (i % 2 == 1) {
            WORKS(MPI_Recv(in, 1, MPI_INT, 0, 0, comms[i], MPI_STATUS_IGNORE));
        }
        int class = class_of(MPI_Wait(&sends[i], MPI_STATUS_IGNORE));
        EXPECT(class == (i % 2 == 1 ? MPI_SUCCESS : MPIX_ERR_REVOKED));
        MPI_Comm_free(&comms[i]);
    }
}

int main(int argc, char **argv)
{
    static const scenario all[] = {SCENARIO(sender_has_finalized), SCENARIO(member_has_finalized),
                                   SCENARIO(others_regroup),       SCENARIO(calls_differ),
                                   SCENARIO(slow_survivor),        SCENARIO(many_communicators),
                                   SCENARIO(threads_and_polls),    SCENARIO(buffers_are_detached),
                                   SCENARIO(many_revocations)};
    const char *name = argc > 1 ? argv[1] : "";
    scenario_run(name, strstr(name, "threads") != NULL ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                 all, LENGTH(all));
    puts("saved");
    return 0;
}
