/* Sends in every mode and form, receives, matching and probes. Messages go round a ring. */
#include "compat.h"

#include <string.h>

#define WORLD MPI_COMM_WORLD

enum {
    MOST = 70000, /* Ints; beyond every library's eager limit. */
    UNTOUCHED = -1,
};

static const int counts[] = {0, 1, 500, MOST};
static int out[MOST], in[MOST + 1];
static int left, right;

static void prepare(int salt)
{
    for (int i = 0; i < MOST; i++) {
        out[i] = 1000003 * world_rank + 7 * i + salt;
    }
    memset(in, UNTOUCHED, sizeof in);
}

static void say_received(const char *what, const MPI_Status *status)
{
    int count;
    MUST(MPI_Get_count(status, MPI_INT, &count));
    CHECK(count >= 0 && count <= MOST && in[count] == UNTOUCHED);
    say("%s: %d ints from %d, tag %d, %08x", what, count, portable_rank(status->MPI_SOURCE),
        portable_tag(status->MPI_TAG), digest(in, (size_t)count * sizeof(int)));
}

/* The receive is posted first everywhere, as a ready send needs. */
#define ROUND(name, sending)                                            \
    do {                                                                \
        MPI_Request receive;                                            \
        MPI_Status status;                                              \
        prepare(++tag);                                                 \
        MUST(MPI_Irecv(in, MOST, MPI_INT, left, tag, WORLD, &receive)); \
        MUST(MPI_Barrier(WORLD));                                       \
        sending;                                                        \
        MUST(MPI_Wait(&receive, &status));                              \
        say_received(name, &status);                                    \
    } while (0)

#define BLOCKING(call) ROUND(#call, MUST(call(out, count, MPI_INT, right, tag, WORLD)))
#define NONBLOCKING(call) \
    ROUND(#call, MUST(call(out, count, MPI_INT, right, tag, WORLD, &send)); finish(&send))
#define PERSISTENT(call) \
    ROUND(#call, MUST(call(out, count, MPI_INT, right, tag, WORLD, &send)); use_once(&send))

static void finish(MPI_Request *request)
{
    MUST(MPI_Wait(request, MPI_STATUS_IGNORE));
    CHECK(*request == MPI_REQUEST_NULL);
}

static void use_once(MPI_Request *request)
{
    MUST(MPI_Start(request));
    MUST(MPI_Wait(request, MPI_STATUS_IGNORE));
    MUST(MPI_Request_free(request));
}

static void send_in_each_mode(int count)
{
    int tag = 0;
    MPI_Request send;
    BLOCKING(MPI_Send);
    BLOCKING(MPI_Ssend);
    BLOCKING(MPI_Rsend);
    BLOCKING(MPI_Bsend);
    NONBLOCKING(MPI_Isend);
    NONBLOCKING(MPI_Issend);
    NONBLOCKING(MPI_Irsend);
    NONBLOCKING(MPI_Ibsend);
    PERSISTENT(MPI_Send_init);
    PERSISTENT(MPI_Ssend_init);
    PERSISTENT(MPI_Rsend_init);
    PERSISTENT(MPI_Bsend_init);
}

static void send_with_large_counts(large_count count)
{
    int tag = 100;
    MPI_Request send;
    BLOCKING(LARGE(MPI_Send));
    BLOCKING(LARGE(MPI_Ssend));
    BLOCKING(LARGE(MPI_Rsend));
    BLOCKING(LARGE(MPI_Bsend));
    NONBLOCKING(LARGE(MPI_Isend));
    NONBLOCKING(LARGE(MPI_Issend));
    NONBLOCKING(LARGE(MPI_Irsend));
    NONBLOCKING(LARGE(MPI_Ibsend));
    PERSISTENT(LARGE(MPI_Send_init));
    PERSISTENT(LARGE(MPI_Ssend_init));
    PERSISTENT(LARGE(MPI_Rsend_init));
    PERSISTENT(LARGE(MPI_Bsend_init));
}

static void exchange(int count)
{
    MPI_Status status;
    prepare(1);
    MUST(MPI_Sendrecv(out, count, MPI_INT, right, 1, in, MOST, MPI_INT, left, 1, WORLD, &status));
    say_received("Sendrecv", &status);
    prepare(2);
    MUST(LARGE(MPI_Sendrecv)(out, count, MPI_INT, world_rank, 2, in, MOST, MPI_INT, world_rank,
                             MPI_ANY_TAG, WORLD, &status));
    say_received("Sendrecv with itself", &status);

    memcpy(in, out, (size_t)count * sizeof(int));
    MUST(MPI_Sendrecv_replace(in, count, MPI_INT, right, 3, left, 3, WORLD, &status));
    say_received("Sendrecv_replace", &status);
    MUST(LARGE(MPI_Sendrecv_replace)(in, count, MPI_INT, left, 4, right, 4, WORLD, &status));
    CHECK(memcmp(in, out, (size_t)count * sizeof(int)) == 0);
}

static void use_different_layouts(int count)
{
    MPI_Datatype every_second;
    MPI_Datatype every_third;
    MPI_Request requests[2];
    MUST(MPI_Type_vector(count / 3, 1, 2, MPI_INT, &every_second));
    MUST(MPI_Type_vector(count / 3, 1, 3, MPI_INT, &every_third));
    MUST(MPI_Type_commit(&every_second));
    MUST(MPI_Type_commit(&every_third));

    prepare(5);
    MUST(MPI_Sendrecv_replace(out, 1, every_third, right, 5, left, 5, WORLD, MPI_STATUS_IGNORE));
    MUST(MPI_Isend(out, 1, every_second, right, 6, WORLD, &requests[0]));
    MUST(LARGE(MPI_Irecv)(in, 1, every_third, left, 6, WORLD, &requests[1]));
    MUST(MPI_Type_free(&every_second)); /* The operations keep them. */
    MUST(MPI_Type_free(&every_third));
    MUST(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
    say("strided: %08x %08x", digest(out, sizeof out), digest(in, sizeof in));
}

/* Small messages must not overtake large ones, whatever wildcards the receives use. */
static void keep_order(void)
{
    enum {
        MESSAGES = 12
    };
    MPI_Request sends[MESSAGES];
    MPI_Status status;
    prepare(7);
    for (int i = 0; i < MESSAGES; i++) {
        MUST(MPI_Isend(out + i, i % 3 == 0 ? MOST - i : i, MPI_INT, right, 7, WORLD, &sends[i]));
    }
    for (int i = 0; i < MESSAGES; i++) {
        memset(in, UNTOUCHED, sizeof in);
        MUST(LARGE(MPI_Recv)(in, MOST, MPI_INT, i & 1 ? MPI_ANY_SOURCE : left,
                             i & 2 ? MPI_ANY_TAG : 7, WORLD, &status));
        say_received("in order", &status);
    }
    MUST(MPI_Waitall(MESSAGES, sends, MPI_STATUSES_IGNORE));
    MUST(MPI_Barrier(WORLD));
}

static void probe(int count)
{
    MPI_Request sends[5];
    MPI_Message matched[4];
    MPI_Status status;
    int found;
    int size;
    prepare(8);
    for (int i = 0; i < LENGTH(sends); i++) {
        MUST(MPI_Isend(out, count, MPI_INT, right, 10 + i, WORLD, &sends[i]));
    }
    MUST(MPI_Iprobe(left, 9, WORLD, &found, &status));
    CHECK(!found);
    MUST(MPI_Probe(MPI_ANY_SOURCE, 14, WORLD, &status));
    MUST(MPI_Get_count(&status, MPI_INT, &size));
    CHECK(status.MPI_SOURCE == left && size == count);

    for (int i = 0; i < LENGTH(matched); i += 2) {
        MUST(MPI_Mprobe(left, MPI_ANY_TAG, WORLD, &matched[i], &status));
        CHECK(status.MPI_TAG == 10 + i);
        do {
            MUST(MPI_Improbe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &found, &matched[i + 1], &status));
        } while (!found);
        CHECK(status.MPI_TAG == 11 + i);
    }
    MUST(MPI_Iprobe(left, MPI_ANY_TAG, WORLD, &found, &status));
    CHECK(found && status.MPI_TAG == 14);
    MUST(MPI_Recv(in, MOST, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status));
    say_received("after the matched probes", &status);

    MPI_Request receive;
    matched[3] = MPI_Message_f2c(MPI_Message_c2f(matched[3]));
#if MPI_VERSION >= 5
    CHECK(MPI_Message_fromint(MPI_Message_toint(matched[3])) == matched[3]);
#endif
    MUST(MPI_Mrecv(in, MOST, MPI_INT, &matched[3], &status));
    say_received("Mrecv", &status);
    MUST(LARGE(MPI_Mrecv)(in, MOST, MPI_INT, &matched[0], &status));
    say_received("Mrecv", &status);
    MUST(MPI_Imrecv(in, MOST, MPI_INT, &matched[2], &receive));
    MUST(MPI_Wait(&receive, &status));
    say_received("Imrecv", &status);
    MUST(LARGE(MPI_Imrecv)(in, MOST, MPI_INT, &matched[1], &receive));
    MUST(MPI_Wait(&receive, &status));
    say_received("Imrecv", &status);
    for (int i = 0; i < LENGTH(matched); i++) {
        CHECK(matched[i] == MPI_MESSAGE_NULL);
    }
    MUST(MPI_Waitall(LENGTH(sends), sends, MPI_STATUSES_IGNORE));
    MUST(MPI_Barrier(WORLD));
}

static void talk_to_nobody(void)
{
    MPI_Status status;
    MPI_Request request;
    MPI_Message message;
    prepare(9);
    MUST(MPI_Ssend(out, MOST, MPI_INT, MPI_PROC_NULL, 0, WORLD));
    MUST(MPI_Bsend(out, MOST, MPI_INT, MPI_PROC_NULL, 0, WORLD));
    MUST(MPI_Recv(in, MOST, MPI_INT, MPI_PROC_NULL, 3, WORLD, &status));
    say_received("Recv from nobody", &status);
    MUST(MPI_Irecv(in, MOST, MPI_INT, MPI_PROC_NULL, 3, WORLD, &request));
    MUST(MPI_Wait(&request, &status));
    say_received("Irecv from nobody", &status);
    MUST(MPI_Probe(MPI_PROC_NULL, 3, WORLD, &status));
    say_received("Probe of nobody", &status);
    MUST(MPI_Mprobe(MPI_PROC_NULL, 3, WORLD, &message, &status));
    CHECK(message == MPI_MESSAGE_NO_PROC);
    MUST(MPI_Mrecv(in, MOST, MPI_INT, &message, &status));
    CHECK(message == MPI_MESSAGE_NULL);
    say_received("Mrecv from nobody", &status);

    /* A line, not a ring. */
    MUST(MPI_Sendrecv(out, 5, MPI_INT, right > 0 ? right : MPI_PROC_NULL, 1, in, 5, MPI_INT,
                      world_rank > 0 ? left : MPI_PROC_NULL, 1, WORLD, &status));
    say_received("shift", &status);
}

/* The buffer has room for exactly the messages that are sent before the first receive. */
static void fill_the_buffer(void)
{
    large_count size = 3 * (sizeof out + MPI_BSEND_OVERHEAD);
    large_count given;
    void *buffer = allocate((size_t)size, 1);
    void *returned;
    MPI_Status status;
    MUST(LARGE(MPI_Buffer_attach)(buffer, size));
    for (int i = 0; i < 3; i++) {
        prepare(20 + i);
        MUST(MPI_Bsend(out, MOST, MPI_INT, right, 20, WORLD));
    }
    prepare(0);
    for (int i = 0; i < 3; i++) {
        MUST(MPI_Recv(in, MOST, MPI_INT, left, 20, WORLD, &status));
        say_received("buffered", &status);
    }
    MUST(LARGE(MPI_Buffer_detach)(&returned, &given));
    CHECK(returned == buffer && given == size);
    free(buffer);
}

int main(int argc, char **argv)
{
    compat_init(&argc, &argv);
    left = (world_rank + world_size - 1) % world_size;
    right = (world_rank + 1) % world_size;

    int size = 4 * (sizeof out + MPI_BSEND_OVERHEAD);
    void *buffer = allocate((size_t)size, 1);
    MUST(MPI_Buffer_attach(buffer, size));
    for (int i = 0; i < LENGTH(counts); i++) {
        send_in_each_mode(counts[i]);
        exchange(counts[i]);
        use_different_layouts(counts[i]);
        MUST(MPI_Barrier(WORLD));
        probe(counts[i]);
    }
    send_with_large_counts(3);
    MUST(MPI_Buffer_detach(&buffer, &size));
    free(buffer);

    keep_order();
    talk_to_nobody();
    fill_the_buffer();
    return MPI_Finalize();
}
