/* Messages between two ranks, where other libraries are no oracle or promise less. */
#include "support/scenario.h"

#include <stdint.h>
#include <sys/mman.h>

enum {
    EAGER = 64 * 1024,
    LARGE = 1024 * 1024,
    GUARD = 0x5a,
};

static const int sizes[] = {1, 90, 5000, 20000, EAGER, LARGE};
static char out[LARGE], in[2 * LARGE];
static int freed_receives; /* How many must have completed when MPI_Finalize returns. */

static int class_of(int code)
{
    int class;
    MPI_Error_class(code, &class);
    return class;
}

static void small_sends_do_not_wait_for_their_receive(void)
{
    for (int size = 1; size <= EAGER; size *= 4) {
        MPI_Send(out, size, MPI_BYTE, rank, 0, WORLD);
        MPI_Send(out, size, MPI_BYTE, !rank, 0, WORLD);
        for (int source = 0; source < 2; source++) {
            memset(in, 0, size);
            MPI_Recv(in, size, MPI_BYTE, source, 0, WORLD, MPI_STATUS_IGNORE);
            EXPECT(memcmp(in, out, size) == 0);
        }
    }
}

/* For a large one, that is what bounds the receiver's memory. */
static void large_and_synchronous_sends_wait_for_their_receive(void)
{
    MPI_Request sends[4];
    int done;
    for (int peer = 0; peer < 2; peer++) {
        MPI_Isend(out, LARGE, MPI_BYTE, peer, 0, WORLD, &sends[peer]);
        MPI_Issend(out, 0, MPI_BYTE, peer, 1, WORLD, &sends[2 + peer]);
    }
    MPI_Probe(!rank, 1, WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
    for (int i = 0; i < 1000; i++) {
        MPI_Testany(4, sends, &(int){0}, &done, MPI_STATUS_IGNORE);
        EXPECT(!done);
    }
    MPI_Barrier(WORLD);
    for (int i = 0; i < 4; i++) {
        MPI_Recv(in, LARGE, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Waitall(4, sends, MPI_STATUSES_IGNORE);
}

static void truncate_one(int size, int peer, int stride, int arrives_first)
{
    int room = size - 1;
    MPI_Datatype type;
    MPI_Request send, receive;
    MPI_Status status;
    MPI_Type_vector(room, 1, stride, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    memset(in, GUARD, 2 * (size_t)size);
    if (!arrives_first) {
        MPI_Irecv(in, 1, type, peer, 3, WORLD, &receive);
        MPI_Barrier(WORLD);
    }
    MPI_Issend(out, size, MPI_BYTE, peer, 3, WORLD, &send);
    if (arrives_first) {
        MPI_Probe(peer, 3, WORLD, &status);
        MPI_Irecv(in, 1, type, peer, 3, WORLD, &receive);
    }
    EXPECT(class_of(MPI_Wait(&receive, &status)) == MPI_ERR_TRUNCATE);
    EXPECT(status.MPI_SOURCE == peer && status.MPI_TAG == 3 && receive == MPI_REQUEST_NULL);
    int count;
    MPI_Get_count(&status, MPI_BYTE, &count);
    EXPECT(count == room);
    for (int i = 0; i < 2 * size; i++) {
        EXPECT(in[i] == (i < room * stride && i % stride == 0 ? out[i / stride] : GUARD));
    }
    EXPECT(MPI_Wait(&send, MPI_STATUS_IGNORE) == MPI_SUCCESS);
    MPI_Type_free(&type);

    EXPECT(MPI_Sendrecv(out, size, MPI_BYTE, peer, 3, in, size, MPI_BYTE, peer, 3, WORLD,
                        &status) == MPI_SUCCESS);
    EXPECT(memcmp(in, out, size) == 0);
}

static void truncation_delivers_what_fits_and_no_more(void)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    for (int i = 0; i < LENGTH(sizes); i++) {
        for (int way = 0; way < 8; way++) {
            truncate_one(sizes[i], way & 1 ? rank : !rank, way & 2 ? 2 : 1, way & 4);
        }
    }
}

static int handled_code;
static MPI_Comm handled_comm;

static void remember(MPI_Comm *comm, int *code, ...)
{
    handled_comm = *comm;
    handled_code = *code;
}

static void a_failure_among_many_shows_in_its_status(void)
{
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(remember, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    MPI_Errhandler_free(&handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);

    for (int call = 0; call < 4; call++) {
        MPI_Request requests[3];
        MPI_Status statuses[3];
        int indices[3], result;
        for (int tag = 0; tag < 3; tag++) {
            MPI_Irecv(in + tag, 1, MPI_BYTE, rank, tag, WORLD, &requests[tag]);
        }
        MPI_Ssend(out, 1, MPI_BYTE, rank, 1, WORLD);
        MPI_Ssend(out, 2, MPI_BYTE, rank, 2, WORLD);
        handled_code = MPI_SUCCESS;
        int code = call == 0   ? MPI_Waitall(3, requests, statuses)
                   : call == 1 ? MPI_Testall(3, requests, &result, statuses)
                   : call == 2 ? MPI_Waitsome(3, requests, &result, indices, statuses + 1)
                               : MPI_Testsome(3, requests, &result, indices, statuses + 1);
        EXPECT(code == MPI_ERR_IN_STATUS);
        EXPECT(handled_comm == WORLD && class_of(handled_code) == MPI_ERR_TRUNCATE);
        EXPECT(call < 2 ? statuses[0].MPI_ERROR == MPI_ERR_PENDING
                        : result == 2 && indices[0] == 1 && indices[1] == 2);
        EXPECT(statuses[1].MPI_ERROR == MPI_SUCCESS && requests[1] == MPI_REQUEST_NULL);
        EXPECT(statuses[2].MPI_ERROR == MPI_ERR_TRUNCATE && requests[2] == MPI_REQUEST_NULL);

        MPI_Send(out, 1, MPI_BYTE, rank, 0, WORLD);
        EXPECT(MPI_Waitall(3, requests, statuses) == MPI_SUCCESS);
    }
}

/* Each receive could take the other's message, but for its communicator. */
static void requests_outlive_their_communicators(void)
{
    MPI_Request requests[4];
    for (int i = 0; i < 2; i++) {
        MPI_Comm comm;
        int reversed = ranks - 1 - rank;
        MPI_Comm_split(WORLD, 0, reversed, &comm);
        MPI_Recv_init(in + (size_t)i * LARGE, LARGE, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, comm,
                      &requests[i]);
        MPI_Send_init(out + i, LARGE - i, MPI_BYTE, !reversed, 0, comm, &requests[3 - i]);
        MPI_Comm_free(&comm);
    }
    MPI_Status statuses[4];
    MPI_Startall(4, requests);
    MPI_Waitall(4, requests, statuses);
    for (int i = 0; i < 2; i++) {
        EXPECT(statuses[i].MPI_SOURCE == rank);
        EXPECT(memcmp(in + (size_t)i * LARGE, out + i, LARGE - i) == 0);
    }
    for (int i = 0; i < 4; i++) {
        MPI_Request_free(&requests[i]);
    }
}

enum {
    TAG_CANDIDATE = 1,
    TAG_OUTCOME = 2,
};

/* Both ranks send, cancel and tell each other the outcome. Gives that of the peer's send. */
static int cancel_a_send(int size, int synchronous)
{
    MPI_Request send;
    MPI_Status status;
    int cancelled, peer_cancelled;
    (synchronous ? MPI_Issend : MPI_Isend)(out, size, MPI_BYTE, !rank, TAG_CANDIDATE, WORLD, &send);
    MPI_Cancel(&send);
    MPI_Wait(&send, &status);
    MPI_Test_cancelled(&status, &cancelled);
    MPI_Sendrecv(&cancelled, 1, MPI_INT, !rank, TAG_OUTCOME, &peer_cancelled, 1, MPI_INT, !rank,
                 TAG_OUTCOME, WORLD, MPI_STATUS_IGNORE);
    return peer_cancelled;
}

static void an_unmatched_send_is_cancelled(void)
{
    for (int i = 0; i < 2 * LENGTH(sizes); i++) {
        int found;
        EXPECT(cancel_a_send(sizes[i / 2], i % 2));
        MPI_Iprobe(!rank, TAG_CANDIDATE, WORLD, &found, MPI_STATUS_IGNORE);
        EXPECT(!found);
        MPI_Barrier(WORLD);
    }
}

static void a_send_is_either_cancelled_or_delivered(void)
{
    for (int i = 0; i < 20 * LENGTH(sizes); i++) {
        int size = sizes[i / 20];
        MPI_Request receive;
        MPI_Status status;
        int unmatched;
        memset(in, GUARD, size);
        MPI_Irecv(in, size, MPI_BYTE, !rank, TAG_CANDIDATE, WORLD, &receive);
        int cancelled = cancel_a_send(size, i % 2);
        /* The outcome was sent after the message, so by now that has been matched, or never is. */
        MPI_Cancel(&receive);
        MPI_Wait(&receive, &status);
        MPI_Test_cancelled(&status, &unmatched);
        EXPECT(unmatched == cancelled);
        EXPECT(cancelled ? in[0] == GUARD && in[size - 1] == GUARD : memcmp(in, out, size) == 0);
        MPI_Barrier(WORLD);
    }
}

static void an_automatic_buffer_holds_any_amount(void)
{
    void *address;
    int size;
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    for (int i = 0; i < 8; i++) {
        out[0] = (char)i;
        MPI_Bsend(out, LARGE, MPI_BYTE, !rank, 0, WORLD);
    }
    for (int i = 0; i < 8; i++) {
        MPI_Recv(in, LARGE, MPI_BYTE, !rank, 0, WORLD, MPI_STATUS_IGNORE);
        EXPECT(in[0] == i && memcmp(in + 1, out + 1, LARGE - 1) == 0);
    }
    MPI_Buffer_detach(&address, &size);
    EXPECT(address == MPI_BUFFER_AUTOMATIC);
}

/* Each send can end only if the other rank moves its receive on, from inside the collective. */
static void a_collective_moves_pending_messages_on(void)
{
    MPI_Request receive = MPI_REQUEST_NULL;
    if (rank == 0) {
        MPI_Irecv(in, LARGE, MPI_BYTE, 1, 0, WORLD, &receive);
    } else {
        MPI_Send(out, LARGE, MPI_BYTE, 0, 0, WORLD);
    }
    MPI_Allreduce(MPI_IN_PLACE, &(int){1}, 1, MPI_INT, MPI_SUM, WORLD);
    MPI_Wait(&receive, MPI_STATUS_IGNORE);
    EXPECT(rank != 0 || memcmp(in, out, LARGE) == 0);
}

static void call_that_need_not_wait(int which)
{
    MPI_Request none = MPI_REQUEST_NULL;
    if (which == 0) {
        MPI_Barrier(MPI_COMM_SELF);
    } else if (which == 1) {
        MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_SELF);
        MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    } else if (which == 2) {
        MPI_Wait(&none, MPI_STATUS_IGNORE);
    } else {
        MPI_Waitall(1, &none, MPI_STATUSES_IGNORE);
    }
}

static void blocking_calls_that_end_at_once_move_pending_messages_on(void)
{
    volatile char *last = &in[LARGE - 1];
    for (int which = 0; which < 4; which++) {
        MPI_Request receive;
        if (rank == 1) {
            MPI_Send(out, LARGE, MPI_BYTE, 0, 0, WORLD);
            continue;
        }
        *last = 0;
        MPI_Irecv(in, LARGE, MPI_BYTE, 1, 0, WORLD, &receive);
        for (double end = MPI_Wtime() + 20; *last == 0;) {
            EXPECT(MPI_Wtime() < end);
            call_that_need_not_wait(which);
        }
        MPI_Wait(&receive, MPI_STATUS_IGNORE);
    }
}

static void many_live_requests_find_their_messages(void)
{
    enum {
        MANY = 20000
    };
    static MPI_Request requests[2 * MANY];
    static int sent[MANY], received[MANY];
    for (int i = 0; i < MANY; i++) {
        MPI_Irecv(&received[i], 1, MPI_INT, !rank, INT32_MAX - i, WORLD, &requests[i]);
    }
    for (int i = MANY - 1; i >= 0; i--) {
        sent[i] = i;
        MPI_Isend(&sent[i], 1, MPI_INT, !rank, INT32_MAX - i, WORLD, &requests[MANY + i]);
    }
    MPI_Waitall(2 * MANY, requests, MPI_STATUSES_IGNORE);
    EXPECT(memcmp(sent, received, sizeof sent) == 0);
}

static void send_and_forget(int size, int peer, int tag)
{
    MPI_Request request;
    MPI_Isend(out, size, MPI_BYTE, peer, tag, WORLD, &request);
    MPI_Request_free(&request);
}

static void finalize_delivers_freed_and_buffered_sends(void)
{
    if (rank == 0) {
        MPI_Buffer_attach(in, sizeof in);
        MPI_Bsend(out, LARGE, MPI_BYTE, 1, 1, WORLD);
        for (int i = 0; i < 200; i++) { /* More than the transport's queue holds. */
            send_and_forget(sizes[i % LENGTH(sizes)], 1, 0);
        }
        return;
    }
    nap(30);
    for (int i = 0; i <= 200; i++) {
        int size = i < 200 ? sizes[i % LENGTH(sizes)] : LARGE;
        memset(in, 0, size);
        MPI_Recv(in, size, MPI_BYTE, 0, i == 200, WORLD, MPI_STATUS_IGNORE);
        EXPECT(memcmp(in, out, size) == 0);
    }
}

static void finalize_fills_freed_receives(void)
{
    MPI_Request request;
    MPI_Irecv(in, LARGE, MPI_BYTE, !rank, 0, WORLD, &request);
    MPI_Request_free(&request);
    MPI_Irecv(in + LARGE, 8, MPI_BYTE, !rank, 1, WORLD, &request);
    MPI_Request_free(&request);
    nap(30L * rank);
    send_and_forget(LARGE, !rank, 0);
    send_and_forget(8, !rank, 1);
    freed_receives = 1;
}

static void finalize_drops_what_nobody_wants(void)
{
    static MPI_Request forgotten;
    MPI_Request request;
    MPI_Message message;
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    for (int peer = 0; peer < ranks; peer++) {
        for (int i = 0; i < LENGTH(sizes); i++) {
            send_and_forget(sizes[i], peer, 0);
            MPI_Bsend(out, sizes[i], MPI_BYTE, peer, 0, WORLD);
        }
        send_and_forget(LARGE, peer, 1);
        MPI_Issend(out, 1, MPI_BYTE, peer, 2, WORLD, &request);
        MPI_Cancel(&request);
        MPI_Request_free(&request);
    }
    MPI_Mprobe(!rank, 1, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Irecv(in, 1, MPI_BYTE, MPI_ANY_SOURCE, 7, WORLD, &forgotten);
    for (int cancel = 0; cancel < 2; cancel++) {
        MPI_Irecv(in, 1, MPI_BYTE, !rank, 8, WORLD, &request);
        if (cancel) {
            MPI_Cancel(&request);
        }
        MPI_Request_free(&request);
    }
}

/* The sender's memory is untouched but for a mark on each MiB, so only the receiver's is real. */
static void a_message_may_exceed_2_gib(void)
{
    const MPI_Count size = ((MPI_Count)1 << 31) + 3L * LARGE + 1;
    unsigned char *bytes =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(bytes != MAP_FAILED);
    if (rank == 0) {
        for (MPI_Count at = 0; at < size; at += LARGE) {
            bytes[at] = 1 + at / LARGE % 251;
        }
        MPI_Send_c(bytes, size, MPI_BYTE, 1, 0, WORLD);
        return;
    }
    MPI_Status status;
    MPI_Count count;
    int small;
    madvise(bytes, size, MADV_HUGEPAGE);
    MPI_Recv_c(bytes, size, MPI_BYTE, 0, 0, WORLD, &status);
    MPI_Get_count_c(&status, MPI_BYTE, &count);
    MPI_Get_count(&status, MPI_BYTE, &small);
    EXPECT(count == size && small == MPI_UNDEFINED);
    for (MPI_Count at = 0; at < size; at += LARGE) {
        EXPECT(bytes[at] == 1 + at / LARGE % 251);
    }
}

int main(int argc, char **argv)
{
    static const scenario all[] = {
        SCENARIO(small_sends_do_not_wait_for_their_receive),
        SCENARIO(large_and_synchronous_sends_wait_for_their_receive),
        SCENARIO(truncation_delivers_what_fits_and_no_more),
        SCENARIO(a_failure_among_many_shows_in_its_status),
        SCENARIO(requests_outlive_their_communicators),
        SCENARIO(an_unmatched_send_is_cancelled),
        SCENARIO(a_send_is_either_cancelled_or_delivered),
        SCENARIO(an_automatic_buffer_holds_any_amount),
        SCENARIO(a_collective_moves_pending_messages_on),
        SCENARIO(blocking_calls_that_end_at_once_move_pending_messages_on),
        SCENARIO(many_live_requests_find_their_messages),
        SCENARIO(finalize_delivers_freed_and_buffered_sends),
        SCENARIO(finalize_fills_freed_receives),
        SCENARIO(finalize_drops_what_nobody_wants),
        SCENARIO(a_message_may_exceed_2_gib),
    };
    for (int i = 0; i < LARGE; i++) {
        out[i] = (char)(1 + i % 83);
    }
    scenario_run(argv[argc - 1], MPI_THREAD_SINGLE, all, LENGTH(all));
    EXPECT(!freed_receives || (memcmp(in, out, LARGE) == 0 && memcmp(in + LARGE, out, 8) == 0));
    return 0;
}
