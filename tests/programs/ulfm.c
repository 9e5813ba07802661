/* Going on after deaths, under ructrun --with-ft ulfm. Each case takes four ranks or more, and each
 * survivor ends it by saying "well". The ranks that die do so at points that make the outcome
 * certain. */
#include "support/scenario.h"

#include <mpi-ext.h>

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

static int class_of(int code)
{
    MPI_Error_class(code, &code);
    return code;
}

static int size_of(MPI_Comm comm)
{
    int size;
    MPI_Comm_size(comm, &size);
    return size;
}

static void die_if(bool doomed)
{
    if (doomed) {
        raise(SIGKILL);
    }
}

/* Whether the group is exactly these ranks of MPI_COMM_WORLD, in this order. It frees it. */
static bool holds(MPI_Group group, int count, const int *members)
{
    MPI_Group world, expected;
    int comparison;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, count, members, &expected);
    MPI_Group_compare(group, expected, &comparison);
    MPI_Group_free(&expected);
    MPI_Group_free(&world);
    MPI_Group_free(&group);
    return comparison == MPI_IDENT;
}

static MPI_Group group_from(int (*query)(MPI_Comm, MPI_Group *), MPI_Comm comm)
{
    MPI_Group group;
    EXPECT(query(comm, &group) == MPI_SUCCESS);
    return group;
}

/* The sum of the members' bits shows who is in it, and that it works. */
static int members_of(MPI_Comm comm)
{
    int bits;
    EXPECT(MPI_Allreduce(&(int){1 << rank}, &bits, 1, MPI_INT, MPI_SUM, comm) == MPI_SUCCESS);
    return bits;
}

static int all_but(int bits)
{
    return ((1 << ranks) - 1) & ~bits;
}

static void agreements_fail_until_all_acknowledge(void)
{
    int flag = ~(1 << rank), count;
#ifdef MPIX_FT
    int *is_on;
    EXPECT(MPI_Comm_get_attr(WORLD, MPIX_FT, &is_on, &count) == MPI_SUCCESS && count && *is_on);
#endif
    die_if(rank == 2);
    EXPECT(class_of(MPIX_Comm_agree(WORLD, &flag)) == MPIX_ERR_PROC_FAILED);
    EXPECT(flag == ~all_but(4));
    EXPECT(holds(group_from(MPIX_Comm_get_failed, WORLD), 1, (int[]){2}));
    EXPECT(holds(group_from(MPIX_Comm_failure_get_acked, WORLD), 0, &rank));

    EXPECT(MPIX_Comm_ack_failed(WORLD, rank != 1, &count) == MPI_SUCCESS && count == (rank != 1));
    EXPECT(class_of(MPIX_Comm_agree(WORLD, &flag)) == MPIX_ERR_PROC_FAILED);
    EXPECT(MPIX_Comm_ack_failed(WORLD, 1, &count) == MPI_SUCCESS && count == 1);
    EXPECT(MPIX_Comm_agree(WORLD, &flag) == MPI_SUCCESS);

    /* Failures are listed in the order in which they happened, not by rank. */
    die_if(rank == 0);
    MPI_Request request;
    EXPECT(MPIX_Comm_iagree(WORLD, &flag, &request) == MPI_SUCCESS);
    EXPECT(class_of(MPI_Wait(&request, MPI_STATUS_IGNORE)) == MPIX_ERR_PROC_FAILED);
    EXPECT(holds(group_from(MPIX_Comm_get_failed, WORLD), 2, (int[]){2, 0}));
    EXPECT(holds(group_from(MPIX_Comm_failure_get_acked, WORLD), 1, (int[]){2}));
    EXPECT(MPIX_Comm_ack_failed(WORLD, 0, &count) == MPI_SUCCESS && count == 1);
    EXPECT(MPIX_Comm_failure_ack(WORLD) == MPI_SUCCESS);
    EXPECT(MPIX_Comm_ack_failed(WORLD, ranks, &count) == MPI_SUCCESS && count == 2);
    EXPECT(MPIX_Comm_agree(WORLD, &flag) == MPI_SUCCESS);
}

static void a_revocation_frees_those_that_wait_for_the_living(void)
{
    int value, revoked;
    die_if(rank == 2);
    if (rank == 3) {
        EXPECT(class_of(MPI_Recv(&value, 1, MPI_INT, 2, 0, WORLD, MPI_STATUS_IGNORE)) ==
               MPIX_ERR_PROC_FAILED);
        EXPECT(MPIX_Comm_revoke(WORLD) == MPI_SUCCESS);
        raise(SIGKILL); /* The news must outlive its source. */
    }
    int source = rank == 0 ? 1 : 0;
    EXPECT(class_of(MPI_Recv(&value, 1, MPI_INT, source, 0, WORLD, MPI_STATUS_IGNORE)) ==
           MPIX_ERR_REVOKED);
    EXPECT(MPIX_Comm_is_revoked(WORLD, &revoked) == MPI_SUCCESS && revoked);
    MPI_Comm smaller;
    EXPECT(MPIX_Comm_shrink(WORLD, &smaller) == MPI_SUCCESS);
    EXPECT(members_of(smaller) == all_but(4 | 8));
    MPI_Comm_free(&smaller);
}

/* Rank 0 has cast its ballot when it dies. Rank 1 holds the shrink up until it knows of that. */
static void rank_0_dies_in_the_recovery(void)
{
    MPI_Comm smaller;
    MPI_Request request;
    die_if(rank == 3);
    EXPECT(class_of(MPI_Barrier(WORLD)) == MPIX_ERR_PROC_FAILED);
    for (int count = 0; rank == 1 && count < 2; nap(1)) {
        MPIX_Comm_ack_failed(WORLD, ranks, &count);
    }
    EXPECT(MPIX_Comm_ishrink(WORLD, &smaller, &request) == MPI_SUCCESS);
    die_if(rank == 0);
    EXPECT(MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_SUCCESS);
    int new_rank;
    MPI_Comm_rank(smaller, &new_rank);
    EXPECT(new_rank == rank - 1 - (rank > 3) && members_of(smaller) == all_but(1 | 8));
    MPI_Comm_free(&smaller);
}

static void check_interrupted(MPI_Request *request)
{
    MPI_Request before = *request;
    MPI_Status status;
    int flag, index, count;
    EXPECT(class_of(MPI_Wait(request, &status)) == MPIX_ERR_PROC_FAILED_PENDING);
    EXPECT(class_of(MPI_Test(request, &flag, &status)) == MPIX_ERR_PROC_FAILED_PENDING && !flag);
    EXPECT(class_of(MPI_Waitany(1, request, &index, &status)) == MPIX_ERR_PROC_FAILED_PENDING &&
           index == 0);
    EXPECT(class_of(MPI_Waitall(1, request, &status)) == MPI_ERR_IN_STATUS &&
           class_of(status.MPI_ERROR) == MPIX_ERR_PROC_FAILED_PENDING);
    EXPECT(class_of(MPI_Testall(1, request, &flag, &status)) == MPI_ERR_IN_STATUS && !flag);
    EXPECT(class_of(MPI_Waitsome(1, request, &count, &index, &status)) == MPI_ERR_IN_STATUS &&
           count == 1 && class_of(status.MPI_ERROR) == MPIX_ERR_PROC_FAILED_PENDING);
    EXPECT(*request == before);
}

static void wildcards_go_on_after_an_acknowledgement(void)
{
    static char long_message[1 << 22];
    MPI_Request requests[2];
    MPI_Status statuses[2];
    int values[2], flag;
    if (rank == 3) {
        MPI_Isend(long_message, sizeof long_message, MPI_CHAR, 0, 9, WORLD, requests);
        MPI_Ssend(NULL, 0, MPI_INT, 0, 8, WORLD);
        raise(SIGKILL);
    } else if (rank == 1 || rank == 2) {
        EXPECT(MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, statuses) == MPI_SUCCESS);
        EXPECT(MPI_Send(&rank, 1, MPI_INT, 0, rank, WORLD) == MPI_SUCCESS);
    } else if (rank == 0) {
        MPI_Irecv(&values[0], 1, MPI_INT, MPI_ANY_SOURCE, 1, WORLD, &requests[0]);
        MPI_Recv(NULL, 0, MPI_INT, 3, 8, WORLD, statuses);
        EXPECT(class_of(MPI_Waitany(1, requests, &flag, statuses)) == MPIX_ERR_PROC_FAILED_PENDING);
        MPI_Irecv(&values[1], 1, MPI_INT, MPI_ANY_SOURCE, 2, WORLD, &requests[1]);
        check_interrupted(&requests[0]);
        check_interrupted(&requests[1]);
        EXPECT(class_of(MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 3, WORLD, statuses)) ==
               MPIX_ERR_PROC_FAILED);
        EXPECT(class_of(MPI_Probe(MPI_ANY_SOURCE, 3, WORLD, statuses)) == MPIX_ERR_PROC_FAILED);

        MPIX_Comm_failure_ack(WORLD);
        EXPECT(MPI_Iprobe(MPI_ANY_SOURCE, 3, WORLD, &flag, statuses) == MPI_SUCCESS && !flag);
        MPI_Send(NULL, 0, MPI_INT, 1, 0, WORLD);
        MPI_Send(NULL, 0, MPI_INT, 2, 0, WORLD);
        EXPECT(MPI_Waitall(2, requests, statuses) == MPI_SUCCESS);
        EXPECT(values[0] == 1 && values[1] == 2 && statuses[1].MPI_SOURCE == 2);

        /* Only the dead rank's envelope has come, and its data never will. */
        MPI_Irecv(long_message, sizeof long_message, MPI_CHAR, MPI_ANY_SOURCE, 9, WORLD, requests);
        EXPECT(class_of(MPI_Wait(requests, statuses)) == MPIX_ERR_PROC_FAILED);
    }
}

static void both_groups_of_an_intercommunicator_shrink(void)
{
    MPI_Comm half, inter, smaller;
    int flag = 1, size;
    MPI_Comm_split(WORLD, rank % 2, 0, &half);
    MPI_Intercomm_create(half, 0, WORLD, 1 - rank % 2, 0, &inter);
    MPIX_Comm_agree(WORLD, &flag); /* All have made it. */
    die_if(rank == 0);
    flag = ~(1 << rank);
    EXPECT(class_of(MPIX_Comm_agree(inter, &flag)) == MPIX_ERR_PROC_FAILED);
    EXPECT(~flag == (all_but(1) & (rank % 2 ? 0x5555 : 0xaaaa)));
    EXPECT(MPIX_Comm_shrink(inter, &smaller) == MPI_SUCCESS);
    MPI_Comm_remote_size(smaller, &size);
    EXPECT(size + size_of(smaller) == ranks - 1);
    int own = 1 << rank, others;
    EXPECT(MPI_Allreduce(&own, &others, 1, MPI_INT, MPI_SUM, smaller) == MPI_SUCCESS);
    EXPECT(others == ~flag);
    MPI_Comm_free(&smaller);
    MPI_Comm_free(&inter);
    MPI_Comm_free(&half);
}

static void a_rank_that_finalizes_is_not_waited_for(void)
{
    int flag = 1;
    MPI_Comm smaller;
    die_if(rank == 1);
    EXPECT(class_of(MPI_Barrier(WORLD)) == MPIX_ERR_PROC_FAILED);
    if (rank == 2) {
        return;
    }
    EXPECT(class_of(MPIX_Comm_agree(WORLD, &flag)) == MPIX_ERR_PROC_FAILED);
    EXPECT(holds(group_from(MPIX_Comm_get_failed, WORLD), 2, (int[]){1, 2}));
    MPIX_Comm_failure_ack(WORLD);
    EXPECT(MPIX_Comm_agree(WORLD, &flag) == MPI_SUCCESS);
    EXPECT(MPIX_Comm_shrink(WORLD, &smaller) == MPI_SUCCESS);
    EXPECT(members_of(smaller) == all_but(2 | 4));
    MPI_Comm_free(&smaller);
}

/* All but one die, one after the other, each at whatever the others are doing by then. */
static void the_last_rank_finishes_alone(void)
{
    MPI_Comm comm, smaller;
    EXPECT(MPIX_Comm_shrink(WORLD, &comm) == MPI_SUCCESS);
    for (int round = 0; size_of(comm) > 1; round++) {
        if (round >= 3 * rank && rank < ranks - 1) {
            signal(SIGALRM, SIG_DFL);
            ualarm(1 + (useconds_t)getpid() % 1000, 0);
            for (;;) {
                MPIX_Comm_revoke(comm);
                EXPECT(MPIX_Comm_shrink(comm, &smaller) == MPI_SUCCESS);
                MPI_Comm_free(&comm);
                comm = smaller;
            }
        }
        int one = 1, count;
        int code = class_of(MPI_Allreduce(&one, &count, 1, MPI_INT, MPI_SUM, comm));
        EXPECT(code == MPI_SUCCESS ? count == size_of(comm)
                                   : code == MPIX_ERR_PROC_FAILED || code == MPIX_ERR_REVOKED);
        if (code != MPI_SUCCESS) {
            MPIX_Comm_revoke(comm);
        }
        EXPECT(MPIX_Comm_shrink(comm, &smaller) == MPI_SUCCESS);
        MPI_Comm_free(&comm);
        comm = smaller;
    }
    MPI_Comm_free(&comm);
}

/* Rank 4 dies, and the others give it up. */
static MPI_Comm revoke_and_shrink(void)
{
    MPI_Comm survivors;
    die_if(rank == 4);
    EXPECT(MPIX_Comm_agree(WORLD, &(int){0}) != MPI_SUCCESS);
    MPIX_Comm_revoke(WORLD);
    EXPECT(MPIX_Comm_shrink(WORLD, &survivors) == MPI_SUCCESS);
    return survivors;
}

static void groups_are_joined_after_the_world_is_revoked(void)
{
    MPI_Comm survivors = revoke_and_shrink(), half, joined;
    MPI_Comm_split(survivors, rank % 2, 0, &half);
    EXPECT(MPI_Intercomm_create(half, 0, survivors, 1 - rank % 2, 0, &joined) == MPI_SUCCESS);
    EXPECT(members_of(joined) == (rank % 2 == 0 ? 10 : 5));
    MPI_Comm_free(&joined);
    MPI_Comm_free(&half);
    MPI_Comm_free(&survivors);
}

/* The others finalize at once, but rank 1 has yet to answer. */
static void a_spare_receive_outlasts_its_sender(void)
{
    MPI_Comm survivors = revoke_and_shrink();
    if (rank == 0) {
        int values[2], index;
        MPI_Request requests[2];
        MPI_Irecv(&values[0], 1, MPI_INT, 1, 0, survivors, &requests[0]);
        MPI_Irecv(&values[1], 1, MPI_INT, 2, 0, survivors, &requests[1]);
        EXPECT(MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE) == MPI_SUCCESS && index == 0);
        EXPECT(class_of(MPI_Wait(&requests[1], MPI_STATUS_IGNORE)) == MPIX_ERR_PROC_FAILED);
    } else if (rank == 1) {
        nap(200);
        MPI_Send(&rank, 1, MPI_INT, 0, 0, survivors);
    }
    MPI_Comm_free(&survivors);
}

static int long_message[1 << 20];

/* The send itself reads the news. */
static void a_first_send_hears_of_a_revocation(void)
{
    MPI_Comm survivors;
    if (rank == 0) {
        MPIX_Comm_revoke(WORLD);
    } else if (rank == 1) {
        nap(200);
        EXPECT(class_of(MPI_Send(long_message, LENGTH(long_message), MPI_INT, 0, 0, WORLD)) ==
               MPIX_ERR_REVOKED);
    }
    EXPECT(MPIX_Comm_shrink(WORLD, &survivors) == MPI_SUCCESS);
    MPI_Comm_free(&survivors);
}

/* Rank 1 has freed the communicator of one send, and has not finished the other. */
static void a_revocation_ends_buffered_and_partitioned_sends(void)
{
    MPI_Comm copies[2];
    MPI_Request request;
    for (int i = 0; i < 2; i++) {
        MPI_Comm_dup(WORLD, &copies[i]);
    }
    if (rank == 0) {
        MPI_Precv_init(long_message, 2, 8, MPI_INT, 1, 0, copies[1], MPI_INFO_NULL, &request);
        MPI_Start(&request);
    } else if (rank == 1) {
        MPI_Buffer_attach(malloc(2 * sizeof long_message), 2 * sizeof long_message);
        MPI_Bsend(long_message, LENGTH(long_message), MPI_INT, 0, 0, copies[0]);
        MPI_Comm_free(&copies[0]);
        MPI_Psend_init(long_message, 2, 8, MPI_INT, 0, 0, copies[1], MPI_INFO_NULL, &request);
        MPI_Start(&request);
        MPI_Pready(0, request);
    }
    MPI_Barrier(WORLD);
    for (int i = 0; rank == 0 && i < 2; i++) {
        MPIX_Comm_revoke(copies[i]);
    }
    for (int round = 0; rank < 2 && round < 2; round++) {
        EXPECT(class_of(MPI_Wait(&request, MPI_STATUS_IGNORE)) == MPIX_ERR_REVOKED);
        (round == 0 ? MPI_Start : MPI_Request_free)(&request);
    }
    if (rank == 1) {
        void *buffer;
        MPI_Buffer_detach(&buffer, &(int){0});
        free(buffer);
    }
    MPI_Barrier(WORLD);
}

/* Its MPI_Finalize waits for the receiver of its message, which waits in the agreement. */
static void a_sender_that_finalizes_is_not_waited_for(void)
{
    if (rank == 1) {
        MPI_Send(NULL, 0, MPI_INT, 0, 0, WORLD);
        return;
    }
    if (rank == 0) {
        MPI_Recv(NULL, 0, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
    }
    EXPECT(class_of(MPIX_Comm_agree(WORLD, &(int){0})) == MPIX_ERR_PROC_FAILED);
}

/* Nobody receives these messages. */
static void freed_sends_are_given_up(void)
{
    MPI_Comm survivors = revoke_and_shrink();
    for (int i = 0; rank < 2 && i < 2; i++) {
        MPI_Request request;
        MPI_Isend(long_message, LENGTH(long_message), MPI_INT, 1 - rank, 0, survivors, &request);
        MPI_Request_free(&request);
    }
    MPI_Comm_disconnect(&survivors);
}

/* Only the receive from rank 2 is hopeless. The session makes MPI_Finalize wait for both. */
static void a_freed_receive_outlasts_a_hopeless_one(void)
{
    MPI_Session session;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
    MPI_Session_finalize(&session);
    MPI_Comm survivors = revoke_and_shrink();
    for (int source = 1; rank == 0 && source <= 2; source++) {
        MPI_Request request;
        MPI_Irecv(&long_message[source], 1, MPI_INT, source, 0, survivors, &request);
        MPI_Request_free(&request);
    }
    if (rank == 1) {
        nap(400);
        MPI_Send(&(int){7}, 1, MPI_INT, 0, 0, survivors);
    }
}

static void *recover(void *argument)
{
    MPI_Comm *comm = argument, smaller;
    EXPECT(class_of(MPI_Barrier(*comm)) != MPI_SUCCESS);
    MPIX_Comm_revoke(*comm);
    for (int i = 0; i < 10; i++) {
        int flag = i;
        EXPECT(MPIX_Comm_shrink(*comm, &smaller) == MPI_SUCCESS);
        EXPECT(MPIX_Comm_agree(smaller, &flag) == MPI_SUCCESS && flag == i);
        EXPECT(members_of(smaller) == all_but(2));
        MPI_Comm_free(&smaller);
    }
    MPI_Comm_free(comm);
    return NULL;
}

static void threads_recover_side_by_side(void)
{
    MPI_Comm comms[3];
    pthread_t threads[LENGTH(comms)];
    for (int i = 0; i < LENGTH(comms); i++) {
        EXPECT(MPIX_Comm_shrink(WORLD, &comms[i]) == MPI_SUCCESS);
    }
    die_if(rank == 1);
    for (int i = 0; i < LENGTH(comms); i++) {
        EXPECT(pthread_create(&threads[i], NULL, recover, &comms[i]) == 0);
    }
    for (int i = 0; i < LENGTH(comms); i++) {
        pthread_join(threads[i], NULL);
    }
}

int main(int argc, char **argv)
{
    static const scenario all[] = {
        SCENARIO(agreements_fail_until_all_acknowledge),
        SCENARIO(a_revocation_frees_those_that_wait_for_the_living),
        SCENARIO(rank_0_dies_in_the_recovery),
        SCENARIO(wildcards_go_on_after_an_acknowledgement),
        SCENARIO(both_groups_of_an_intercommunicator_shrink),
        SCENARIO(a_rank_that_finalizes_is_not_waited_for),
        SCENARIO(the_last_rank_finishes_alone),
        SCENARIO(groups_are_joined_after_the_world_is_revoked),
        SCENARIO(a_spare_receive_outlasts_its_sender),
        SCENARIO(a_first_send_hears_of_a_revocation),
        SCENARIO(a_sender_that_finalizes_is_not_waited_for),
        SCENARIO(freed_sends_are_given_up),
        SCENARIO(a_freed_receive_outlasts_a_hopeless_one),
        SCENARIO(a_revocation_ends_buffered_and_partitioned_sends),
        SCENARIO(threads_recover_side_by_side),
    };
    const scenario *chosen = scenario_find(argv[1], all, LENGTH(all));
    int level =
        chosen->run == threads_recover_side_by_side ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    MPI_Init_thread(&argc, &argv, level, &level);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    chosen->run();
    MPI_Finalize();
    puts("well");
    return 0;
}
