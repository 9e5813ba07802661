/* device_messages ROUTE CASE [ARGUMENT ...]: messages of device data, round a ring of ranks. If
 * ROUTE is "direct", the simulator must count no byte through the host for those between two
 * devices. */
#include "gpu/message_trial.h"
#include "support/marker_files.h"

#include <signal.h>

static char **arguments;

static void every_way(void)
{
    static const int sizes[] = {1, SHORT, 64 * KIB, LONG};
    for (size_t i = 0; i < sizeof sizes / sizeof sizes[0]; i++) {
        for (way how = 0; how < WAYS; how++) {
            pass_bytes_round(sizes[i], how);
        }
    }
    pass_bytes_round(17 * MIB + 5, STANDARD); /* More than the pool holds. */
}

static void every_layout(void)
{
    layout layouts[] = {
        rows(500, 8, 24),  rows(300, 5, -7),   rows(900, 4112, 4128),
        block_of_grid(10), block_of_grid(120), records(3),
        records(4000),     irregular(1),       irregular(12),
    };
    way how = 0;
    for (size_t i = 0; i < sizeof layouts / sizeof layouts[0]; i++) {
        layout packed = layout_of(MPI_BYTE, layouts[i].bytes, 0);
        pass_round(layouts[i], layouts[i], how++ % WAYS);
        pass_round(i % 2 ? layouts[i] : packed, i % 2 ? packed : layouts[i], how++ % WAYS);
        MPI_Type_free(&layouts[i].type);
    }
}

static void replacing(void)
{
    for (int size = SHORT; size <= LONG; size += LONG - SHORT) {
        MPI_Request request;
        char *bytes = bytes_new((size_t)size, rank, 1);
        begin_counting();
        MPI_Sendrecv_replace(bytes, size, MPI_BYTE, right, 0, left, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Isendrecv_replace(bytes, size, MPI_BYTE, right, 0, left, 0, WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        REQUIRE_HOST_BYTES(0);
        require_from(bytes, (size_t)size, (left + ranks - 1) % ranks, 1);
        device_release(bytes);
    }
}

/* Every rank sends all before it receives any, and then receives them in the opposite order. */
static void send_before_receiving(int count, int size)
{
    size_t total = (size_t)count * (size_t)size;
    char *out = bytes_new(total, rank, 2);
    char *in = gaps_new(total);
    MPI_Barrier(WORLD);
    begin_counting();
    for (int i = 0; i < count; i++) {
        MPI_Send(out + (size_t)i * (size_t)size, size, MPI_BYTE, right, i, WORLD);
    }
    for (int i = count; i-- > 0;) {
        MPI_Status status;
        int got;
        MPI_Probe(MPI_ANY_SOURCE, i, WORLD, &status);
        MPI_Get_count(&status, MPI_BYTE, &got);
        REQUIRE(got == size && status.MPI_SOURCE == left);
        MPI_Recv(in + (size_t)i * (size_t)size, size, MPI_BYTE, left, i, WORLD, MPI_STATUS_IGNORE);
    }
    if (total < (size_t)4 * MIB) {
        REQUIRE_HOST_BYTES(0);
    }
    require_from(in, total, left, 2);
    device_release(out);
    device_release(in);
}

static void unexpected(void)
{
    send_before_receiving(150, 100);
    send_before_receiving(160, 64 * KIB); /* More than the pool holds. */
}

/* More eager messages than the pool holds, mixed with long ones and with the host's. */
static void in_order(void)
{
    enum {
        COUNT = 160
    };
    char *out = bytes_new(LONG, rank, 3);
    char *host = host_new(LONG, rank, 3);
    char *in[COUNT];
    int sizes[COUNT];
    MPI_Request requests[2 * COUNT];
    MPI_Status statuses[2 * COUNT];
    size_t from_host = 0;
    for (int i = 0; i < COUNT; i++) {
        sizes[i] = (i % 25 == 3 ? LONG : 64 * KIB) - i;
        in[i] = device_allocate((size_t)sizes[i]);
        MPI_Irecv(in[i], sizes[i], MPI_BYTE, left, MPI_ANY_TAG, WORLD, &requests[i]);
    }
    begin_counting();
    MPI_Barrier(WORLD);
    for (int i = 0; i < COUNT; i++) {
        from_host += i % 10 == 8 ? (size_t)sizes[i] : 0;
        MPI_Isend(i % 10 == 8 ? host : out, sizes[i], MPI_BYTE, right, i, WORLD,
                  &requests[COUNT + i]);
    }
    MPI_Waitall(2 * COUNT, requests, statuses);
    REQUIRE_HOST_BYTES(from_host);
    for (int i = 0; i < COUNT; i++) {
        REQUIRE(statuses[i].MPI_TAG == i);
        require_from(in[i], (size_t)sizes[i], left, 3);
        device_release(in[i]);
    }
    device_release(out);
    free(host);
}

static void truncated(void)
{
    static const int cases[][2] = {{SHORT, 10}, {SHORT, 0}, {LONG, LONG - 3}, {LONG, 0}};
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        int size = cases[i][0];
        int room = cases[i][1];
        char *out = bytes_new((size_t)size, rank, 4);
        char *in = gaps_new((size_t)size);
        char *expected = host_new((size_t)size, left, 4);
        memset(expected + room, GAP, (size_t)(size - room));
        begin_counting();
        int code = MPI_Sendrecv(out, size, MPI_BYTE, right, 0, in, room, MPI_BYTE, left, 0, WORLD,
                                MPI_STATUS_IGNORE);
        REQUIRE_HOST_BYTES(0);
        MPI_Error_class(code, &code);
        REQUIRE(code == MPI_ERR_TRUNCATE);
        require_same(in, expected, (size_t)size);
        free(expected);
        device_release(out);
        device_release(in);
    }
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
}

/* At each stage of a send; and so often that the pool would run out if they kept their buffers. */
static void cancelled(void)
{
    char *bytes = bytes_new(LONG, rank, 5);
    MPI_Request request;
    int flag;
    CU(cuCtxSynchronize());
    begin_counting();
    for (int i = 0; i < 150; i++) {
        int size = i % 50 == 1 ? LONG : 64 * KIB;
        (i % 25 == 1 ? MPI_Ibsend : MPI_Isend)(bytes, size, MPI_BYTE, right, 9, WORLD, &request);
        for (flag = i % 30 == 1; !flag;) {
            MPI_Request_get_status(request, &flag, MPI_STATUS_IGNORE);
        }
        REQUIRE(cancel_and_wait(&request));
    }
    MPI_Isend(bytes, LONG, MPI_BYTE, right, 9, WORLD, &request);
    REQUIRE(cancel_and_wait(&request));
    MPI_Irecv(bytes, LONG, MPI_BYTE, left, 8, WORLD, &request);
    REQUIRE(cancel_and_wait(&request));
    REQUIRE_HOST_BYTES(0);
    MPI_Barrier(WORLD);
    MPI_Iprobe(MPI_ANY_SOURCE, 9, WORLD, &flag, MPI_STATUS_IGNORE);
    REQUIRE(!flag);
    device_release(bytes);
    send_before_receiving(4, 64 * KIB);
}

/* Each byte crosses between the host and a device once, at one end or the other. */
static void one_side_on_the_host(void)
{
    for (int i = 0; i < 4; i++) {
        int size = i < 2 ? SHORT : LONG;
        char *host = host_new((size_t)size, rank, 6);
        char *bytes = bytes_new((size_t)size, rank, 6);
        char *in = i % 2 ? host : bytes;
        begin_counting();
        MPI_Sendrecv(i % 2 ? bytes : host, size, MPI_BYTE, right, 0, in, size, MPI_BYTE, left, 0,
                     WORLD, MPI_STATUS_IGNORE);
        REQUIRE_HOST_BYTES(size);
        require_from(in, (size_t)size, left, 6);
        free(host);
        device_release(bytes);
    }
}

static void in_partitions(void)
{
    enum {
        PARTS = 4,
        SIZE = PARTS * SHORT
    };
    char *out = gaps_new(SIZE);
    char *in = gaps_new(SIZE);
    char *source = bytes_new(SIZE, rank, 14);
    MPI_Request requests[2];
    MPI_Precv_init(in, PARTS, SHORT, MPI_BYTE, left, 0, WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Psend_init(out, PARTS, SHORT, MPI_BYTE, right, 0, WORLD, MPI_INFO_NULL, &requests[1]);
    begin_counting();
    MPI_Startall(2, requests);
    for (size_t i = 0; i < PARTS; i++) {
        device_put(out + i * SHORT, source + i * SHORT, SHORT);
        MPI_Pready((int)i, requests[1]);
    }
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    REQUIRE_HOST_BYTES(0);
    require_from(in, SIZE, left, 14);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    device_release(out);
    device_release(in);
    device_release(source);
}

/* A column of a matrix goes into the right neighbour's halo. */
static void halo_exchange(void)
{
    MPI_Comm ring;
    layout column = rows(100, 8, 800);
    char *out = bytes_new(column.span, rank, 15);
    char *in = gaps_new(column.span);
    MPI_Dist_graph_create_adjacent(WORLD, 1, &left, (int[]){1}, 1, &right, (int[]){1},
                                   MPI_INFO_NULL, 0, &ring);
    begin_counting();
    MPI_Neighbor_alltoall(out, 1, column.type, in, 1, column.type, ring);
    REQUIRE_HOST_BYTES(0);
    require_left_sent(in, column, column, 15);
    MPI_Comm_free(&ring);
    MPI_Type_free(&column.type);
    device_release(out);
    device_release(in);
}

/* Only a first message that is short can find its receiver too slow to map the pool. */
static void all(void)
{
    pass_bytes_round(LONG, STANDARD);
    every_way();
    every_layout();
    replacing();
    unexpected();
    in_order();
    truncated();
    cancelled();
    in_partitions();
    halo_exchange();
    one_side_on_the_host();
    REQUIRE(simulator() == NULL || simulator()->device_bytes() <= (size_t)16 * MIB);
}

static void a_few(void)
{
    for (way how = 0; how < WAYS; how++) {
        pass_bytes_round(LONG, how);
        layout strided = rows(100, 8, 16);
        pass_round(strided, strided, how);
        MPI_Type_free(&strided.type);
    }
    replacing();
    send_before_receiving(20, SHORT);
    truncated();
    one_side_on_the_host();
}

/* SYMBOL ERROR: on rank 1 the driver always fails so. */
static void failing(void)
{
    if (rank == 1) {
        simulator()->fail(arguments[0], (int)strtol(arguments[1], NULL, 10), 0);
    }
    a_few();
}

/* Rank 1 stays outside MPI until rank 0 has returned from its first send, which is short. */
static void receiver_is_away(void)
{
    char *bytes = bytes_new(SHORT, rank, 7);
    if (rank == 1) {
        create("away");
        await_file("sent");
        MPI_Recv(bytes, SHORT, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        require_from(bytes, SHORT, 0, 7);
    } else if (rank == 0) {
        await_file("away");
        MPI_Send(bytes, SHORT, MPI_BYTE, 1, 0, WORLD);
        create("sent");
    }
    device_release(bytes);
}

/* Rank 0 starts two sends and a receive, and stays outside MPI until rank 1 has done its part. Its
 * helper thread has no context. */
static void sender_is_away(void)
{
    char *out = bytes_new(LONG, rank, 16);
    char *in = gaps_new(LONG);
    MPI_Request requests[3];
    if (rank == 0) {
        MPI_Isend(out, SHORT, MPI_BYTE, 1, 0, WORLD, &requests[0]);
        await_file("short");
        MPI_Isend(out, LONG, MPI_BYTE, 1, 0, WORLD, &requests[1]);
        MPI_Irecv(in, LONG, MPI_BYTE, 1, 0, WORLD, &requests[2]);
        await_file("long");
        MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    } else {
        MPI_Recv(in, SHORT, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        require_from(in, SHORT, 0, 16);
        create("short");
        MPI_Sendrecv(out, LONG, MPI_BYTE, 0, 0, in, LONG, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        create("long");
    }
    require_from(in, LONG, left, 16);
}

/* Rank 0 sends from a new pool while two messages lie in the old one: one that nothing has matched,
 * and one whose receive waits for a kernel. A third, to itself, has gone with that pool. */
static void reset_between_sends(void)
{
    char *host = host_new(SHORT, -1, 0);
    CU(cuDevicePrimaryCtxRetain(&context, device));
    pass_bytes_round(LONG, STANDARD);
    if (rank == 0) {
        MPI_Send(bytes_new(SHORT, 0, 0), SHORT, MPI_BYTE, 0, 0, WORLD);
        for (int i = 0; i < 3; i++) {
            if (i == 2) {
                CU(cuDevicePrimaryCtxReset(device));
                CU(cuDevicePrimaryCtxRetain(&context, device));
            }
            MPI_Send(bytes_new(SHORT, 0, i), SHORT, MPI_BYTE, 1, i, WORLD);
        }
        MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
        REQUIRE(MPI_Recv(host, SHORT, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE) != MPI_SUCCESS);
    } else {
        MPI_Request request;
        char *in = gaps_new(SHORT);
        CU(cuCtxSynchronize());
        simulator()->hold_default_stream();
        MPI_Irecv(in, SHORT, MPI_BYTE, 0, 0, WORLD, &request);
        MPI_Probe(0, 2, WORLD, MPI_STATUS_IGNORE);
        simulator()->release_default_stream();
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        require_from(in, SHORT, 0, 0);
        for (int i = 1; i < 3; i++) {
            MPI_Recv(in, SHORT, MPI_BYTE, 0, i, WORLD, MPI_STATUS_IGNORE);
            require_from(in, SHORT, 0, i);
        }
    }
    free(host);
}

/* The new context's memory takes the addresses at which the old one saw pools. */
static void replace_context(CUcontext old)
{
    CU(cuCtxDestroy(old));
    create_context();
    for (int i = 0; i < 4; i++) {
        device_allocate((size_t)16 * MIB);
    }
}

/* A message to the rank itself goes with the context that holds the pool. */
static void destroyed_pool(void)
{
    char host[SHORT];
    CUcontext made = create_context();
    char *bytes = bytes_new(LONG, rank, 18);
    pass_bytes_round(LONG, STANDARD);
    MPI_Send(bytes, SHORT, MPI_BYTE, rank, 0, WORLD);
    replace_context(made);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    REQUIRE(MPI_Recv(host, SHORT, MPI_BYTE, rank, 0, WORLD, MPI_STATUS_IGNORE) != MPI_SUCCESS);
}

/* Rank 1 maps the pool in a context of its own, replaces that, and receives on the host. */
static void destroyed_context(void)
{
    CUcontext made = rank == 1 ? create_context() : NULL;
    char *host = host_new(SHORT, -1, 0);
    char *bytes = bytes_new(LONG, rank, 17);
    MPI_Barrier(WORLD);
    if (rank == 0) {
        MPI_Send(bytes, LONG, MPI_BYTE, 1, 0, WORLD);
        MPI_Send(bytes, SHORT, MPI_BYTE, 1, 0, WORLD);
    } else {
        MPI_Recv(bytes, LONG, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        replace_context(made);
        MPI_Recv(host, SHORT, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        require_from(host, SHORT, 0, 17);
    }
    free(host);
}

/* Rank 0 resets its device as soon as its last send has returned, and only then receives. */
static void resets(void)
{
    char *host = host_new(SHORT, -1, 0);
    char *expected = host_new(SHORT, left, 8);
    for (int round = 0; round < 3; round++) {
        CU(cuDevicePrimaryCtxRetain(&context, device));
        pass_bytes_round(LONG, STANDARD);
        pass_bytes_round(SHORT, STANDARD);
        MPI_Send(bytes_new(SHORT, rank, 8), SHORT, MPI_BYTE, right, 0, WORLD);
        if (rank == 0) {
            CU(cuDevicePrimaryCtxReset(device));
        }
        MPI_Barrier(WORLD);
        MPI_Recv(host, SHORT, MPI_BYTE, left, 0, WORLD, MPI_STATUS_IGNORE);
        REQUIRE(memcmp(host, expected, SHORT) == 0);
        MPI_Barrier(WORLD);
        CU(cuDevicePrimaryCtxReset(device));
    }
    reset_between_sends();
    free(host);
    free(expected);
}

/* The program's kernel ends only after all this, though it goes between the same ranks. */
static void talk_on_the_host(void)
{
    char *out = host_new(LONG, rank, 9);
    char *in = host_new(LONG, -1, 0);
    char *expected = host_new(LONG, left, 9);
    for (int size = SHORT; size <= LONG; size += LONG - SHORT) {
        MPI_Sendrecv(out, size, MPI_BYTE, right, 100, in, size, MPI_BYTE, left, 100, WORLD,
                     MPI_STATUS_IGNORE);
        REQUIRE(memcmp(in, expected, (size_t)size) == 0);
    }
    free(out);
    free(in);
    free(expected);
}

/* HELD: a bit for each rank whose default stream is held up. Behind that comes the work that writes
 * the data to send, and spoils the buffers to receive into. */
static void busy_stream(void)
{
    enum {
        SENDS = 8,
        COUNT = 1000
    };
    bool held = strtol(arguments[0], NULL, 10) >> rank & 1;
    char *source = bytes_new(LONG, rank, 10);
    char *host = host_new(LONG, rank, 10);
    char *out = gaps_new(LONG);
    char *in[SENDS];
    unsigned *summands = vector_new(COUNT, 11);
    unsigned *sum = vector_new(COUNT, 0);
    MPI_Request requests[2 * SENDS + 1];
    for (int i = 0; i < SENDS; i++) {
        in[i] = gaps_new(LONG);
    }
    CU(cuCtxSynchronize());
    if (held) {
        simulator()->hold_default_stream();
    }
    device_put(out, source, LONG);
    device_put(sum, summands, COUNT * sizeof *sum);
    for (int i = 0; i < SENDS; i++) {
        CU(cuMemsetD8((uintptr_t)in[i], 0, LONG));
    }

    for (int i = 0; i < SENDS; i++) {
        int size = i % 2 ? LONG : SHORT;
        MPI_Recv_init(in[i], size, MPI_BYTE, left, i, WORLD, &requests[i]);
        MPI_Start(&requests[i]);
        (i / 2 == 1   ? MPI_Issend
         : i / 2 == 2 ? MPI_Ibsend
                      : MPI_Isend)(i / 2 == 3 ? host : out, size, MPI_BYTE, right, i, WORLD,
                                   &requests[SENDS + i]);
    }
    MPI_Request *reduction = &requests[SENDS + SENDS];
    MPI_Iallreduce(MPI_IN_PLACE, sum, COUNT, MPI_UNSIGNED, MPI_SUM, WORLD, reduction);
    talk_on_the_host();
    for (int i = 0, done; held && i < SENDS; i++) {
        MPI_Test(&requests[i], &done, MPI_STATUS_IGNORE);
        REQUIRE(!done);
    }

    simulator()->release_default_stream();
    MPI_Waitall(2 * SENDS + 1, requests, MPI_STATUSES_IGNORE);
    vector_require_sum(sum, COUNT, 11);
    for (int i = 0; i < SENDS; i++) {
        require_from(in[i], i % 2 ? LONG : SHORT, left, 10);
        MPI_Request_free(&requests[i]);
    }
    free(host);
}

/* A call waits for the kernels before it, and with RUCT_GPU_SYNC=0 for none. WHEN says whether the
 * default stream is held up "before" the calls or "after" them. */
static void ignored_stream(void)
{
    enum {
        COUNT = 1000
    };
    char *out = bytes_new(LONG, rank, 12);
    char *in[2] = {gaps_new(SHORT), gaps_new(LONG)};
    unsigned *sum = vector_new(COUNT, 13);
    MPI_Request requests[5];
    CU(cuCtxSynchronize());
    if (strcmp(arguments[0], "before") == 0) {
        simulator()->hold_default_stream();
    }
    MPI_Irecv(in[0], SHORT, MPI_BYTE, left, 0, WORLD, &requests[0]);
    MPI_Irecv(in[1], LONG, MPI_BYTE, left, 0, WORLD, &requests[1]);
    MPI_Isend(out, SHORT, MPI_BYTE, right, 0, WORLD, &requests[2]);
    MPI_Ibsend(out, LONG, MPI_BYTE, right, 0, WORLD, &requests[3]);
    MPI_Iallreduce(MPI_IN_PLACE, sum, COUNT, MPI_UNSIGNED, MPI_SUM, WORLD, &requests[4]);
    if (strcmp(arguments[0], "after") == 0) {
        simulator()->hold_default_stream();
    }
    MPI_Waitall(5, requests, MPI_STATUSES_IGNORE);
    simulator()->release_default_stream();
    require_from(in[0], SHORT, left, 12);
    require_from(in[1], LONG, left, 12);
    vector_require_sum(sum, COUNT, 13);
}

/* CALL waits for a kernel that never ends. */
static void stalled(void)
{
    unsigned *vector = vector_new(1, 0);
    simulator()->hold_default_stream();
    if (strcmp(arguments[0], "MPI_Send") == 0) {
        MPI_Send(vector, 1, MPI_UNSIGNED, right, 0, WORLD);
    } else {
        vector_sum(vector, 1);
    }
}

/* Under --grace, the last rank dies with messages under way to it and from it. */
static void death(void)
{
    enum {
        SIZE = 24 * MIB
    };
    int victim = ranks - 1;
    char *out = device_allocate(SIZE);
    char *in = device_allocate(SIZE);
    MPI_Request requests[2];
    int code;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    if (rank == 0 || rank == victim) {
        int other = victim - rank;
        MPI_Sendrecv(out, LONG, MPI_BYTE, other, 0, in, LONG, MPI_BYTE, other, 0, WORLD,
                     MPI_STATUS_IGNORE);
        for (int i = 0; i < 127 && rank == 0; i++) {
            REQUIRE(MPI_Send(out, 64 * KIB, MPI_BYTE, other, 1, WORLD) == MPI_SUCCESS);
        }
        MPI_Isend(out, SIZE, MPI_BYTE, other, 0, WORLD, &requests[0]);
        MPI_Irecv(in, SIZE, MPI_BYTE, other, 0, WORLD, &requests[1]);
    }
    if (rank == victim) {
        for (long copies = 0; copies < 3;) {
            long before = simulator()->calls("cuMemcpyAsync");
            MPI_Test(&requests[1], &code, MPI_STATUS_IGNORE);
            copies += simulator()->calls("cuMemcpyAsync") - before;
        }
        raise(SIGKILL);
    }
    for (int i = 0; i < 2 && rank == 0; i++) {
        MPI_Error_class(MPI_Wait(&requests[i], MPI_STATUS_IGNORE), &code);
        REQUIRE(code == MPI_ERR_PROC_ABORTED);
    }

    /* What the dead rank held of the pool serves the others again. */
    MPI_Request request;
    int other = 1 - rank;
    MPI_Sendrecv(out, LONG, MPI_BYTE, other, 0, in, LONG, MPI_BYTE, other, 0, WORLD,
                 MPI_STATUS_IGNORE);
    begin_counting();
    MPI_Isend(out, SIZE, MPI_BYTE, other, 2, WORLD, &request);
    for (int i = 0; i < 16; i++) {
        i < 8 ? MPI_Send(out, 64 * KIB, MPI_BYTE, other, 3, WORLD)
              : MPI_Recv(in, 64 * KIB, MPI_BYTE, other, 3, WORLD, MPI_STATUS_IGNORE);
    }
    REQUIRE(MPI_Recv(in, SIZE, MPI_BYTE, other, 2, WORLD, MPI_STATUS_IGNORE) == MPI_SUCCESS);
    REQUIRE(MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_SUCCESS);
    REQUIRE_HOST_BYTES(0);
}

int main(int argc, char **argv)
{
    static const scenario cases[] = {
        SCENARIO(all),
        SCENARIO(a_few),
        SCENARIO(failing),
        SCENARIO(receiver_is_away),
        SCENARIO(sender_is_away),
        SCENARIO(resets),
        SCENARIO(destroyed_context),
        SCENARIO(destroyed_pool),
        SCENARIO(busy_stream),
        SCENARIO(ignored_stream),
        SCENARIO(stalled),
        SCENARIO(death),
    };
    MPI_Init(&argc, &argv);
    REQUIRE(argc > 2);
    device_start();
    direct = strcmp(argv[1], "direct") == 0;
    arguments = argv + 3;
    left = (rank + ranks - 1) % ranks;
    right = (rank + 1) % ranks;
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    scenario_find(argv[2], cases, LENGTH(cases))->run();
    REQUIRE(MPI_Finalize() == MPI_SUCCESS);
    puts("right");
    return 0;
}
