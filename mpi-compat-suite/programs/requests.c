/* Completing, restarting, cancelling and freeing requests, and reading and writing statuses. */
#include "compat.h"

#include <limits.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD

enum {
    N = 6,
    UNTOUCHED = 12345,
};

static int left, right;
static int values[N];
static MPI_Request requests[N];
static MPI_Status statuses[N];

static void check_empty(const MPI_Status *status)
{
    int count;
    int cancelled;
    MUST(MPI_Get_count(status, MPI_INT, &count));
    MUST(MPI_Test_cancelled(status, &cancelled));
    CHECK(status->MPI_SOURCE == MPI_ANY_SOURCE && status->MPI_TAG == MPI_ANY_TAG);
    CHECK(count == 0 && !cancelled);
}

/* The last request is null, and nothing has been sent for the others. */
static void post(void)
{
    for (int i = 0; i < N - 1; i++) {
        MUST(MPI_Irecv(&values[i], 1, MPI_INT, left, i, WORLD, &requests[i]));
    }
    requests[N - 1] = MPI_REQUEST_NULL;
}

/* Between barriers, so that no rank sees the message sooner than it expects. */
static void send_tag(int tag)
{
    int value = 100 * world_rank + tag;
    MUST(MPI_Barrier(WORLD));
    MUST(MPI_Ssend(&value, 1, MPI_INT, right, tag, WORLD));
    MUST(MPI_Barrier(WORLD));
}

static void check_received(int index, const MPI_Status *status)
{
    CHECK(status->MPI_SOURCE == left && status->MPI_TAG == index);
    CHECK(values[index] == 100 * left + index);
    say("request %d brought %d", index, values[index]);
}

static void complete_one_at_a_time(void)
{
    int flag;
    int index;
    int count;
    int indices[N];
    post();
    MUST(MPI_Test(&requests[0], &flag, statuses));
    CHECK(!flag);
    MUST(MPI_Request_get_status(requests[0], &flag, statuses));
    CHECK(!flag);
    MUST(MPI_Testany(N, requests, &index, &flag, statuses));
    CHECK(!flag && index == MPI_UNDEFINED);
    MUST(MPI_Testsome(N, requests, &count, indices, statuses));
    CHECK(count == 0);

    send_tag(3);
    MUST(MPI_Testall(N, requests, &flag, statuses));
    CHECK(!flag && requests[3] != MPI_REQUEST_NULL);
    MUST(MPI_Waitany(N, requests, &index, statuses));
    check_received(index, statuses);
    send_tag(1);
    do {
        MUST(MPI_Testany(N, requests, &index, &flag, statuses));
    } while (!flag);
    check_received(index, statuses);
    send_tag(4);
    MUST(MPI_Waitsome(N, requests, &count, indices, statuses));
    CHECK(count == 1);
    check_received(indices[0], statuses);
    send_tag(2);
    do {
        MUST(MPI_Testsome(N, requests, &count, indices, statuses));
    } while (count == 0);
    check_received(indices[0], statuses);
    send_tag(0);
    do {
        MUST(MPI_Request_get_status(requests[0], &flag, statuses));
    } while (!flag);
    check_received(0, statuses);
    statuses[0].MPI_ERROR = UNTOUCHED;
    MUST(MPI_Test(&requests[0], &flag, statuses));
    CHECK(flag && statuses[0].MPI_ERROR == UNTOUCHED);
    for (int i = 0; i < N; i++) {
        CHECK(requests[i] == MPI_REQUEST_NULL);
    }
}

static void complete_all(int by_testing)
{
    post();
    for (int i = N - 2; i >= 0; i--) {
        send_tag(i);
    }
    for (int done = 0; !done;) {
        done = 1;
        MUST(by_testing ? MPI_Testall(N, requests, &done, statuses)
                        : MPI_Waitall(N, requests, statuses));
    }
    for (int i = 0; i < N - 1; i++) {
        check_received(i, &statuses[i]);
    }
    check_empty(&statuses[N - 1]);
}

/* For requests that are all null or inactive. */
static void complete_nothing(int length)
{
    int flag;
    int index;
    int indices[N];
    MUST(MPI_Wait(requests, &statuses[0]));
    MUST(MPI_Test(requests, &flag, &statuses[1]));
    CHECK(flag);
    MUST(MPI_Request_get_status(requests[0], &flag, &statuses[2]));
    CHECK(flag);
    MUST(MPI_Waitany(length, requests, &index, &statuses[3]));
    CHECK(index == MPI_UNDEFINED);
    MUST(MPI_Testany(length, requests, &index, &flag, &statuses[4]));
    CHECK(flag && index == MPI_UNDEFINED);
    for (int i = 0; i < 5; i++) {
        check_empty(&statuses[i]);
    }
    MUST(MPI_Waitsome(length, requests, &index, indices, statuses));
    CHECK(index == MPI_UNDEFINED);
    MUST(MPI_Testsome(length, requests, &index, indices, statuses));
    CHECK(index == MPI_UNDEFINED);
}

static void restart_and_cancel(void)
{
    int cancelled;
    int out;
    MUST(MPI_Recv_init(&values[0], 1, MPI_INT, MPI_ANY_SOURCE, 20, WORLD, &requests[0]));
    MUST(MPI_Send_init(&out, 1, MPI_INT, right, 20, WORLD, &requests[1]));
    MUST(LARGE(MPI_Recv_init)(&values[1], 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[2]));
    complete_nothing(2);
    for (int round = 0; round < 3; round++) {
        MUST(MPI_Start(&requests[0]));
        MUST(MPI_Cancel(&requests[0]));
        MUST(MPI_Wait(&requests[0], statuses));
        MUST(MPI_Test_cancelled(statuses, &cancelled));
        CHECK(cancelled);
        MUST(MPI_Barrier(WORLD));

        out = 10 * world_rank + round;
        MUST(MPI_Startall(3, requests));
        MUST(MPI_Waitall(3, requests, statuses));
        MUST(MPI_Test_cancelled(statuses, &cancelled));
        say("round %d: %d from %d, cancelled %d", round, values[0], statuses[0].MPI_SOURCE,
            cancelled);
        CHECK(IS_PEER || statuses[2].MPI_SOURCE == MPI_PROC_NULL);
        MUST(MPI_Barrier(WORLD));
    }
    complete_nothing(2);

    CHECK(MPI_Request_f2c(MPI_Request_c2f(requests[0])) == requests[0]);
    CHECK(MPI_Request_f2c(MPI_Request_c2f(MPI_REQUEST_NULL)) == MPI_REQUEST_NULL);
#if MPI_VERSION >= 5
    CHECK(MPI_Request_fromint(MPI_Request_toint(requests[1])) == requests[1]);
#endif
    for (int i = 0; i < 3; i++) {
        MUST(MPI_Request_free(&requests[i]));
        CHECK(requests[i] == MPI_REQUEST_NULL);
    }
}

static void cancel_too_late(void)
{
    int cancelled;
    MUST(MPI_Irecv(&values[2], 1, MPI_INT, left, 2, WORLD, requests));
    send_tag(2);
    MUST(MPI_Cancel(requests));
    MUST(MPI_Wait(requests, statuses));
    MUST(MPI_Test_cancelled(statuses, &cancelled));
    CHECK(!cancelled);
    check_received(2, statuses);
}

static void say_counts(const MPI_Status *status, MPI_Datatype type)
{
    int items;
    int elements;
    large_count large_items;
    large_count large_elements;
    MPI_Count x_elements;
    MUST(MPI_Get_count(status, type, &items));
    MUST(LARGE(MPI_Get_count)(status, type, &large_items));
    MUST(MPI_Get_elements(status, type, &elements));
    MUST(LARGE(MPI_Get_elements)(status, type, &large_elements));
    MUST(MPI_Get_elements_x(status, type, &x_elements));
    CHECK(large_items == items && large_elements == elements && x_elements == elements);
    say("%d items, %d elements", portable_rank(items), portable_rank(elements));
}

static void count_items_and_elements(void)
{
    MPI_Datatype triple;
    MPI_Status status;
    int in[N];
    MUST(MPI_Type_contiguous(3, MPI_INT, &triple));
    MUST(MPI_Type_commit(&triple));
    for (int count = 0; count <= N; count++) {
        MUST(MPI_Sendrecv(values, count, MPI_INT, 0, 0, in, 2, triple, 0, 0, MPI_COMM_SELF,
                          &status));
        say_counts(&status, triple);
        say_counts(&status, MPI_DOUBLE);
    }
    MUST(MPI_Status_set_elements(&status, triple, 9));
    say_counts(&status, triple);
    MUST(LARGE(MPI_Status_set_elements)(&status, MPI_DOUBLE, 5));
    say_counts(&status, MPI_DOUBLE);
    MUST(MPI_Type_free(&triple));

    int small;
    MPI_Count large;
    MUST(MPI_Status_set_elements_x(&status, MPI_SHORT, 5 * (MPI_Count)INT_MAX));
    MUST(MPI_Get_elements_x(&status, MPI_SHORT, &large));
    MUST(MPI_Get_count(&status, MPI_SHORT, &small));
    CHECK(large == 5 * (MPI_Count)INT_MAX && small == MPI_UNDEFINED);
}

static void write_a_status(void)
{
    MPI_Status status = {.MPI_SOURCE = 1, .MPI_TAG = 2, .MPI_ERROR = MPI_ERR_TAG};
    MPI_Status copy;
    MPI_Fint fortran[sizeof status / sizeof(MPI_Fint)];
    int value;
    MUST(MPI_Status_set_elements(&status, MPI_INT, 7));
    MUST(MPI_Status_set_cancelled(&status, 1));
    MUST(MPI_Status_c2f(&status, fortran));
    MUST(MPI_Status_f2c(fortran, &copy));
    MUST(MPI_Test_cancelled(&copy, &value));
    say("from %d, tag %d, %s, cancelled %d", copy.MPI_SOURCE, copy.MPI_TAG,
        class_name(copy.MPI_ERROR), value);
    say_counts(&copy, MPI_INT);

    self_checked("MPI_Status_get_* and set_*, and toint and fromint: Open MPI lacks them");
#if MPI_VERSION >= 5
    MUST(MPI_Status_set_source(&status, 11));
    MUST(MPI_Status_set_tag(&status, 12));
    MUST(MPI_Status_set_error(&status, MPI_ERR_RANK));
    CHECK(status.MPI_SOURCE == 11 && status.MPI_TAG == 12 && status.MPI_ERROR == MPI_ERR_RANK);
    CHECK(MPI_Status_get_source(&status, &value) == MPI_SUCCESS && value == 11);
    CHECK(MPI_Status_get_tag(&status, &value) == MPI_SUCCESS && value == 12);
    CHECK(MPI_Status_get_error(&status, &value) == MPI_SUCCESS && value == MPI_ERR_RANK);
#endif
}

int main(int argc, char **argv)
{
    compat_init(&argc, &argv);
    left = (world_rank + world_size - 1) % world_size;
    right = (world_rank + 1) % world_size;

    complete_one_at_a_time();
    complete_all(0);
    complete_all(1);
    complete_nothing(N);
    restart_and_cancel();
    cancel_too_late();
    count_items_and_elements();
    write_a_status();
    return MPI_Finalize();
}
