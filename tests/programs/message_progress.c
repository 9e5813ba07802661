/* message_progress CASE [NUMBER]: messages that must get through, and waits that must end. */
#include "support/marker_files.h"
#include "support/scenario.h"

static int number; /* The case's argument. */

/* On two ranks. Nobody receives the synchronous send, so it can only end as cancelled. */
static void cancel_send(void)
{
    if (rank == 0) {
        MPI_Request request;
        MPI_Issend(&rank, 1, MPI_INT, 1, 7, WORLD, &request);
        EXPECT(cancel_and_wait(&request));
    }
    int found;
    MPI_Barrier(WORLD);
    MPI_Iprobe(0, 7, WORLD, &found, MPI_STATUS_IGNORE);
    EXPECT(!found);
}

/* INTS, on two ranks. Rank 0 overfills the way to rank 1, which is outside MPI, and cancels its
 * sends one by one. Every wait must end, and just the messages that were not cancelled must arrive.
 * The first is shorter, so that the way fills in the middle of a message. */
static void cancel_while_receiver_is_away(void)
{
    static int message[16384];
    MPI_Request requests[300];
    int cancelled[LENGTH(requests)];
    MPI_Barrier(WORLD);
    if (rank == 0) {
        await_file("away");
        for (int i = 0; i < number; i++) {
            message[i] = i;
        }
        for (int i = 0; i < LENGTH(requests); i++) {
            MPI_Isend(message, i == 0 ? (number + 7) / 8 : number, MPI_INT, 1, i, WORLD,
                      &requests[i]);
        }
        for (int i = LENGTH(requests) - 1; i >= 0; i--) {
            cancelled[i] = cancel_and_wait(&requests[i]);
        }
        EXPECT(cancelled[LENGTH(requests) - 1]);
        memset(message, 0, sizeof message);
        create("cancelled");
    } else {
        create("away");
        await_file("cancelled");
    }
    int last = LENGTH(requests);
    if (rank == 0) {
        MPI_Ssend(cancelled, last, MPI_INT, 1, last, WORLD);
        return;
    }
    MPI_Recv(cancelled, last, MPI_INT, 0, last, WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < last; i++) {
        int found, count;
        MPI_Status status;
        MPI_Iprobe(0, i, WORLD, &found, &status);
        EXPECT(found == !cancelled[i]);
        if (found) {
            MPI_Recv(message, number, MPI_INT, 0, i, WORLD, &status);
            MPI_Get_count(&status, MPI_INT, &count);
            for (int k = 0; k < count; k++) {
                EXPECT(message[k] == k);
            }
        }
    }
}

/* On two ranks. Rank 0 takes back a backlog with one tag, newest first. To scan it for each message
 * would take some 10^10 steps. */
static void cancel_backlog(void)
{
    static MPI_Request requests[200000];
    for (int i = 0; rank == 0 && i < LENGTH(requests); i++) {
        MPI_Issend(&rank, 1, MPI_INT, 1, 7, WORLD, &requests[i]);
    }
    if (rank == 0) {
        MPI_Ssend(NULL, 0, MPI_INT, 1, 0, WORLD);
        for (int i = LENGTH(requests) - 1; i >= 0; i--) {
            MPI_Cancel(&requests[i]);
        }
        MPI_Waitall(LENGTH(requests), requests, MPI_STATUSES_IGNORE);
    } else {
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    }
    int found;
    MPI_Barrier(WORLD);
    MPI_Iprobe(0, 7, WORLD, &found, MPI_STATUS_IGNORE);
    EXPECT(!found);
}

enum {
    SENDS_MAX = 4000,
    TAG_MORE = 1,
    TAG_END = 2,
};

/* It calls nothing but MPI_Isend until the burst has arrived. */
static void send_burst_and_trickle(void)
{
    static int values[SENDS_MAX];
    static MPI_Request requests[SENDS_MAX];
    int sent = 0;
    while (!exists("received")) {
        EXPECT(sent < SENDS_MAX);
        values[sent] = sent;
        MPI_Isend(&values[sent], 1, MPI_INT, 0, TAG_MORE, WORLD, &requests[sent]);
        if (++sent >= number) {
            create("sent");
            nap(5);
        }
    }
    MPI_Waitall(sent, requests, MPI_STATUSES_IGNORE);
    MPI_Send(&sent, 1, MPI_INT, 0, TAG_END, WORLD);
}

static void receive_after_burst(void)
{
    await_file("sent");
    MPI_Status status = {.MPI_TAG = TAG_MORE};
    for (int i = 0; status.MPI_TAG != TAG_END; i++) {
        int value;
        MPI_Recv(&value, 1, MPI_INT, 1, MPI_ANY_TAG, WORLD, &status);
        EXPECT(value == i);
        if (i == number - 1) {
            create("received");
        }
    }
}

/* BURST, on two ranks. So many messages are sent while the receiver is outside MPI. Those that
 * found the queue full must leave during later calls of MPI_Isend. */
static void isend_after_full_queue(void)
{
    int value; /* The first exchange makes the connection. */
    MPI_Sendrecv(&rank, 1, MPI_INT, !rank, 0, &value, 1, MPI_INT, !rank, 0, WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
    if (rank == 1) {
        send_burst_and_trickle();
    } else {
        receive_after_burst();
    }
}

static char mebibyte[1 << 20];

static void receive_from_all(char round)
{
    for (int source = ranks - 1; source > 0; source--) {
        MPI_Recv(mebibyte, sizeof mebibyte, MPI_CHAR, source, 0, WORLD, MPI_STATUS_IGNORE);
        EXPECT(mebibyte[0] == round && mebibyte[sizeof mebibyte - 1] == round);
    }
}

/* With an eager limit above 1 MiB, and so many ranks that their shares of credit are below it.
 * Their messages must be held back, yet buffered where the program counts on that. */
static void messages_beyond_credit(void)
{
    MPI_Barrier(WORLD);
    if (rank > 0) {
        MPI_Request request;
        int done;
        char name[32];
        await_file("away");
        MPI_Isend(mebibyte, sizeof mebibyte, MPI_CHAR, 0, 0, WORLD, &request);
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        EXPECT(!done);
        snprintf(name, sizeof name, "held.%d", rank);
        create(name);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        memset(mebibyte, 1, sizeof mebibyte);
        MPI_Send(mebibyte, sizeof mebibyte, MPI_CHAR, 0, 0, WORLD);
        MPI_Barrier(WORLD);
        return;
    }
    create("away");
    for (int source = 1; source < ranks; source++) {
        char name[32];
        snprintf(name, sizeof name, "held.%d", source);
        await_file(name);
    }
    receive_from_all(0);
    MPI_Barrier(WORLD);
    receive_from_all(1);
}

/* In the same job, a rank that keeps sending such messages gets the credit for them. */
static void regular_sender_gets_credit(void)
{
    for (int i = 0; i < 8; i++) {
        if (rank == 1) {
            MPI_Send(mebibyte, sizeof mebibyte, MPI_CHAR, 0, 0, WORLD);
            MPI_Recv(NULL, 0, MPI_CHAR, 0, 0, WORLD, MPI_STATUS_IGNORE);
        } else if (rank == 0) {
            MPI_Recv(mebibyte, sizeof mebibyte, MPI_CHAR, 1, 0, WORLD, MPI_STATUS_IGNORE);
            MPI_Ssend(NULL, 0, MPI_CHAR, 1, 0, WORLD);
        }
    }
    if (rank == 1) {
        await_file("away");
        MPI_Send(mebibyte, sizeof mebibyte, MPI_CHAR, 0, 0, WORLD);
        create("sent");
    } else if (rank == 0) {
        create("away");
        await_file("sent");
        MPI_Recv(mebibyte, sizeof mebibyte, MPI_CHAR, 1, 0, WORLD, MPI_STATUS_IGNORE);
    }
}

/* On three ranks. Rank 0 holds three backlogs, and takes the newest first with MPI_ANY_TAG. To scan
 * the older ones for each receive would take some 10^11 steps. */
static void wildcard_behind_backlogs(void)
{
    const int messages = 200000;
    MPI_Comm other, control;
    MPI_Comm_dup(WORLD, &other);
    MPI_Comm_dup(WORLD, &control);
    const struct {
        MPI_Comm comm;
        int source;
    } backlogs[] = {{other, 2}, {WORLD, 1}, {WORLD, 2}};
    for (int b = 0; b < LENGTH(backlogs); b++) {
        if (rank == backlogs[b].source) {
            for (int i = 0; i < messages; i++) {
                MPI_Send(&i, 1, MPI_INT, 0, i % 7, backlogs[b].comm);
            }
            MPI_Send(NULL, 0, MPI_INT, 0, 0, control);
        } else if (rank == 0) {
            MPI_Recv(NULL, 0, MPI_INT, backlogs[b].source, 0, control, MPI_STATUS_IGNORE);
        }
        MPI_Barrier(control);
    }
    for (int b = LENGTH(backlogs) - 1; rank == 0 && b >= 0; b--) {
        for (int i = 0; i < messages; i++) {
            int value;
            MPI_Recv(&value, 1, MPI_INT, backlogs[b].source, MPI_ANY_TAG, backlogs[b].comm,
                     MPI_STATUS_IGNORE);
            EXPECT(value == i);
        }
    }
    MPI_Barrier(control);
    MPI_Comm_free(&other);
    MPI_Comm_free(&control);
}

/* On one rank, which takes its last message first. Only the first round has many. */
static void reordering_after_a_backlog(void)
{
    for (int round = 0; round < 300000; round++) {
        int count = round == 0 ? 600000 : 1;
        int value;
        for (int i = 0; i <= count; i++) {
            MPI_Send(&i, 1, MPI_INT, 0, i == count, WORLD);
        }
        MPI_Probe(0, 1, WORLD, MPI_STATUS_IGNORE);
        for (int i = 0; i <= count; i++) {
            MPI_Recv(&value, 1, MPI_INT, 0, i == 0, WORLD, MPI_STATUS_IGNORE);
            EXPECT(value == (i == 0 ? count : i - 1));
        }
    }
}

/* On two ranks. Rank 0 overfills its ring, and rank 1 makes room with nothing but a few sends. */
static void short_sends_take_what_has_come(void)
{
    enum {
        OVERFILL = 200,
        SENDS = 100
    };
    int value = 0;
    MPI_Sendrecv_replace(&value, 1, MPI_INT, !rank, 0, !rank, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
    if (rank == 0) {
        await_file("away");
        for (int i = 0; i < OVERFILL; i++) {
            MPI_Send(&i, 1, MPI_INT, 1, 1, WORLD);
        }
        create("sent");
    } else {
        create("away");
        for (int i = 0; i < SENDS; i++) {
            MPI_Send(&i, 1, MPI_INT, 0, 1, WORLD);
            nap(exists("sent") ? 0 : 100);
        }
        EXPECT(exists("sent"));
    }
    for (int i = 0; i < (rank == 0 ? SENDS : OVERFILL); i++) {
        MPI_Recv(&value, 1, MPI_INT, !rank, 1, WORLD, MPI_STATUS_IGNORE);
        EXPECT(value == i);
    }
}

int main(int argc, char **argv)
{
    static const scenario all[] = {
        SCENARIO(cancel_send),
        SCENARIO(cancel_while_receiver_is_away),
        SCENARIO(cancel_backlog),
        SCENARIO(isend_after_full_queue),
        SCENARIO(messages_beyond_credit),
        SCENARIO(regular_sender_gets_credit),
        SCENARIO(wildcard_behind_backlogs),
        SCENARIO(reordering_after_a_backlog),
        SCENARIO(short_sends_take_what_has_come),
    };
    EXPECT(argc > 1);
    number = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
    scenario_run(argv[1], MPI_THREAD_SINGLE, all, LENGTH(all));
    return 0;
}
