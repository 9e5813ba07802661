/* Partitioned messages, Isendrecv and generalized requests, between two ranks. */
#include "support/marker_files.h"

#include <pthread.h>

#define NO_STATUS MPI_STATUS_IGNORE

enum {
    INTS = 720 * 1024,
    GAP = -1,
    THREADS = 4,
};

static int out[2 * INTS], in[2 * INTS];

static int class_of(int code)
{
    int class;
    MPI_Error_class(code, &class);
    return class;
}

static MPI_Request sender(int *buffer, int partitions, int count, MPI_Datatype type, int tag)
{
    MPI_Request request;
    MPI_Psend_init(buffer, partitions, count, type, !rank, tag, WORLD, MPI_INFO_NULL, &request);
    return request;
}

static MPI_Request receiver(int *buffer, int partitions, int count, MPI_Datatype type, int tag)
{
    MPI_Request request;
    MPI_Precv_init(buffer, partitions, count, type, !rank, tag, WORLD, MPI_INFO_NULL, &request);
    return request;
}

static bool has_arrived(MPI_Request request, int partition)
{
    int flag;
    MPI_Parrived(request, partition, &flag);
    return flag;
}

static void finish(MPI_Request *request)
{
    MPI_Wait(request, NO_STATUS);
    MPI_Request_free(request);
}

/* Each partition is written just before it is marked, in a scattered order, and read as soon as it
 * has arrived. So a piece that leaves or is reported too early has last round's values. */
static void trade(int ints, int sent_as, int received_as, int stride)
{
    MPI_Datatype spaced;
    MPI_Type_create_resized(MPI_INT, 0, stride * (MPI_Aint)sizeof(int), &spaced);
    MPI_Type_commit(&spaced);
    int each = ints / sent_as;
    MPI_Request both[] = {sender(out, sent_as, each, MPI_INT, 0),
                          receiver(in, received_as, ints / received_as, spaced, 0)};
    MPI_Type_free(&spaced);
    for (int round = 0; round < 2; round++) {
        memset(in, GAP, (size_t)ints * stride * sizeof(int));
        memset(out, 0, ints * sizeof(int));
        MPI_Startall(2, both);
        for (int turn = 0; turn < sent_as; turn++) {
            int partition = (turn * 7 + round) % sent_as;
            for (int i = partition * each; i < (partition + 1) * each; i++) {
                out[i] = 1 + i + round;
            }
            MPI_Pready(partition, both[0]);
        }
        for (int i = ints - 1, known = received_as; i >= 0; i--) {
            int partition = i / (ints / received_as);
            while (partition < known && !has_arrived(both[1], partition)) {
            }
            known = partition;
            EXPECT(in[(size_t)i * stride] == 1 + i + round &&
                   (stride == 1 || in[(size_t)i * stride + 1] == GAP));
        }
        MPI_Status statuses[2];
        int count;
        MPI_Waitall(2, both, statuses);
        MPI_Get_count(&statuses[1], MPI_INT, &count);
        EXPECT(count == ints);
    }
    MPI_Request_free(&both[0]);
    MPI_Request_free(&both[1]);
}

static void the_two_sides_may_be_partitioned_differently(void)
{
    trade(0, 3, 2, 1);
    trade(15, 3, 5, 2);
    trade(3600, 900, 1200, 1);
    trade(INTS, 5, 1, 1);
    trade(INTS, 1, 3, 2);
    trade(INTS, 1024, 45, 1);
}

static void a_partition_arrives_before_the_rest_are_ready(void)
{
    MPI_Request request =
        rank == 0 ? sender(out, 4, INTS / 4, MPI_INT, 1) : receiver(in, 4, INTS / 4, MPI_INT, 1);
    MPI_Start(&request);
    if (rank == 0) {
        MPI_Pready(2, request);
    } else {
        while (!has_arrived(request, 2)) {
        }
        EXPECT(!has_arrived(request, 1) && !has_arrived(request, 3));
    }
    MPI_Barrier(WORLD);
    if (rank == 0) {
        MPI_Pready_list(3, (int[]){3, 0, 1}, request);
    }
    finish(&request);
}

/* The first pair is freed unused, the sender's before its partner exists. */
static void they_pair_in_order_of_init_and_match_no_other_message(void)
{
    MPI_Request requests[3];
    int values[3] = {10, 11, 12}, flag;
    if (rank == 1) {
        MPI_Barrier(WORLD);
        values[1] = values[2] = 0;
    }
    for (int i = 0; i < 3; i++) {
        requests[i] = (rank == 0 ? sender : receiver)(&values[i], 1, 1, MPI_INT, 2);
    }
    MPI_Request_free(&requests[0]);
    if (rank == 0) {
        MPI_Barrier(WORLD);
        for (int i = 2; i > 0; i--) {
            MPI_Start(&requests[i]);
            MPI_Pready(0, requests[i]);
            finish(&requests[i]);
        }
    }
    MPI_Barrier(WORLD);
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &flag, NO_STATUS);
    EXPECT(!flag);
    for (int i = 1; rank == 1 && i < 3; i++) {
        MPI_Start(&requests[i]);
        finish(&requests[i]);
        EXPECT(values[i] == 10 + i);
    }
    MPI_Barrier(WORLD);
    requests[0] = sender(out, 1, 1, MPI_INT, 99); /* This never gets a partner. */
    MPI_Request_free(&requests[0]);
}

static void a_longer_message_is_truncated_and_a_shorter_one_counted(void)
{
    for (int sent = 4; sent <= 12; sent += 8) {
        MPI_Request both[] = {sender(out, 4, sent / 4, MPI_INT, 3), receiver(in, 4, 2, MPI_INT, 3)};
        MPI_Status status;
        int count;
        in[8] = GAP;
        MPI_Startall(2, both);
        MPI_Pready_range(0, 3, both[0]);
        EXPECT(class_of(MPI_Wait(&both[1], &status)) ==
               (sent > 8 ? MPI_ERR_TRUNCATE : MPI_SUCCESS));
        MPI_Get_count(&status, MPI_INT, &count);
        EXPECT(count == (sent > 8 ? 8 : sent) && in[8] == GAP);
        finish(&both[0]);
        MPI_Request_free(&both[1]);
    }
}

static void misuse_is_refused(void)
{
    MPI_Request send, receive;
    int flag;
    EXPECT(MPI_Precv_init(in, 1, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_INFO_NULL, &receive) ==
           MPI_ERR_RANK);
    EXPECT(MPI_Precv_init(in, 1, 1, MPI_INT, 0, MPI_ANY_TAG, WORLD, MPI_INFO_NULL, &receive) ==
           MPI_ERR_TAG);
    EXPECT(MPI_Psend_init(out, -1, 1, MPI_INT, 0, 0, WORLD, MPI_INFO_NULL, &send) == MPI_ERR_ARG);
    MPI_Psend_init(out, 2, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, MPI_INFO_NULL, &send);
    MPI_Precv_init(in, 2, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, MPI_INFO_NULL, &receive);
    EXPECT(MPI_Pready(0, send) == MPI_ERR_REQUEST);
    MPI_Start(&send);
    MPI_Start(&receive);
    EXPECT(MPI_Pready(0, receive) == MPI_ERR_REQUEST &&
           MPI_Parrived(send, 0, &flag) == MPI_ERR_REQUEST);
    EXPECT(MPI_Pready(2, send) == MPI_ERR_ARG && MPI_Parrived(receive, 2, &flag) == MPI_ERR_ARG);
    EXPECT(MPI_Pready(1, send) == MPI_SUCCESS && MPI_Pready_range(0, 1, send) == MPI_ERR_ARG);
    EXPECT(has_arrived(receive, 1) && MPI_Grequest_complete(send) == MPI_ERR_REQUEST);
    finish(&send);
    finish(&receive);
}

static void a_long_exchange_may_replace_its_buffer_or_lack_a_side(void)
{
    MPI_Request request;
    MPI_Status status;
    for (int i = 0; i < INTS; i++) {
        in[i] = i + rank;
    }
    MPI_Isendrecv_replace(in, INTS, MPI_INT, !rank, 4, !rank, 4, WORLD, &request);
    MPI_Wait(&request, NO_STATUS);
    for (int i = 0; i < INTS; i++) {
        EXPECT(in[i] == i + !rank);
    }
    MPI_Isendrecv_replace(in, INTS, MPI_INT, rank == 0 ? 1 : MPI_PROC_NULL, 4,
                          rank == 0 ? MPI_PROC_NULL : 0, 4, WORLD, &request);
    MPI_Wait(&request, &status);
    EXPECT(in[INTS - 1] == INTS && status.MPI_SOURCE == (rank == 0 ? MPI_PROC_NULL : 0));
    MPI_Isendrecv(out, 2, MPI_INT, !rank, 4, in, 1, MPI_INT, !rank, 4, WORLD, &request);
    EXPECT(class_of(MPI_Wait(&request, NO_STATUS)) == MPI_ERR_TRUNCATE);
}

static int frees;

static int query(void *code, MPI_Status *status)
{
    (void)status;
    return *(int *)code;
}

static int count_free(void *code)
{
    (void)code;
    frees++;
    return MPI_SUCCESS;
}

static void a_generalized_request_is_freed_once_and_its_failure_shows(void)
{
    int codes[] = {MPI_SUCCESS, MPI_ERR_IO, MPI_SUCCESS}, count, indices[3];
    MPI_Request requests[3];
    MPI_Status statuses[3];
    for (int some = 0; some < 2; some++) {
        for (int i = 0; i < 3; i++) {
            MPI_Grequest_start(query, count_free, NULL, &codes[i], &requests[i]);
            MPI_Grequest_complete(requests[i]);
            statuses[i].MPI_ERROR = -1;
        }
        int code = some ? MPI_Waitsome(3, requests, &count, indices, statuses)
                        : MPI_Waitall(3, requests, statuses);
        EXPECT(code == MPI_ERR_IN_STATUS);
        for (int i = 0; i < 3; i++) {
            EXPECT(statuses[i].MPI_ERROR == codes[i] && requests[i] == MPI_REQUEST_NULL);
        }
    }
    MPI_Grequest_start(query, count_free, NULL, codes, &requests[0]);
    requests[1] = requests[0];
    MPI_Request_free(&requests[0]);
    EXPECT(frees == 6);
    EXPECT(MPI_Grequest_complete(requests[1]) == MPI_SUCCESS && frees == 7);
}

static void a_buffered_send_outlives_the_communicator_that_had_the_buffer(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    if (rank == 0) {
        MPI_Comm_attach_buffer(comm, MPI_BUFFER_AUTOMATIC, 0);
        out[INTS - 1] = 77;
        MPI_Bsend(out, INTS, MPI_INT, 1, 0, comm);
        MPI_Comm_free(&comm);
    }
    MPI_Barrier(WORLD);
    if (rank == 1) {
        MPI_Recv(in, INTS, MPI_INT, 0, 0, comm, NO_STATUS);
        EXPECT(in[INTS - 1] == 77);
        MPI_Comm_free(&comm);
    }
}

static void on_one_thread(void)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    the_two_sides_may_be_partitioned_differently();
    a_partition_arrives_before_the_rest_are_ready();
    they_pair_in_order_of_init_and_match_no_other_message();
    a_longer_message_is_truncated_and_a_shorter_one_counted();
    misuse_is_refused();
    a_long_exchange_may_replace_its_buffer_or_lack_a_side();
    a_generalized_request_is_freed_once_and_its_failure_shows();
    a_buffered_send_outlives_the_communicator_that_had_the_buffer();
}

/* The sender marks its partition before the receiver exists, and then stays outside MPI. */
static void without_the_sender(void)
{
    MPI_Request request;
    if (rank == 0) {
        request = sender(out, 1, INTS, MPI_INT, 0);
        MPI_Start(&request);
        MPI_Pready(0, request);
        create("ready");
        await_file("received");
        finish(&request);
    } else {
        await_file("ready");
        request = receiver(in, 1, INTS, MPI_INT, 0);
        MPI_Start(&request);
        finish(&request);
        create("received");
    }
}

static MPI_Request shared[2 + THREADS];

static void *work_on_a_share(void *request)
{
    int share = (int)((MPI_Request *)request - &shared[2]);
    int first = share * (INTS / THREADS);
    MPI_Request own = *(MPI_Request *)request;
    for (int i = first; i < first + INTS / THREADS; i++) {
        out[i] = i;
    }
    MPI_Pready(share, shared[0]);
    while (!has_arrived(shared[1], share)) {
    }
    for (int i = first; i < first + INTS / THREADS; i++) {
        EXPECT(in[i] == i);
    }
    MPI_Grequest_complete(own);
    return NULL;
}

static void on_threads(void)
{
    pthread_t threads[THREADS];
    shared[0] = sender(out, THREADS, INTS / THREADS, MPI_INT, 0);
    shared[1] = receiver(in, THREADS, INTS / THREADS, MPI_INT, 0);
    MPI_Startall(2, shared);
    for (int i = 0; i < THREADS; i++) {
        MPI_Grequest_start(NULL, NULL, NULL, NULL, &shared[2 + i]);
        EXPECT(pthread_create(&threads[i], NULL, work_on_a_share, &shared[2 + i]) == 0);
    }
    MPI_Waitall(THREADS, &shared[2], MPI_STATUSES_IGNORE);
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    finish(&shared[0]);
    finish(&shared[1]);
}

static void forget_a_partition(void)
{
    MPI_Request request = (rank == 0 ? sender : receiver)(in, 4, 1, MPI_INT, 6);
    MPI_Start(&request);
    if (rank == 0) {
        MPI_Pready_range(0, 2, request);
    }
    finish(&request);
}

int main(int argc, char **argv)
{
    static const scenario all[] = {SCENARIO(on_one_thread), SCENARIO(without_the_sender),
                                   SCENARIO(on_threads), SCENARIO(forget_a_partition)};
    bool threads = strcmp(argv[argc - 1], "on_threads") == 0;
    scenario_run(argv[argc - 1], threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, all,
                 LENGTH(all));
    return 0;
}
