/* calls KIND [no-kernels]: every call that moves data must leave the same bytes in that kind of
 * memory as in the host's, for data without gaps, strided and irregular, short and long. On the
 * simulated driver it must also need few copies, however many blocks there are; but only a kernel
 * can write irregular data in bulk. */
#include "gpu/device.h"

#define WORLD MPI_COMM_WORLD
#define MAX_RANKS 8

/* A buffer has room for a block from each rank. */
static struct {
    char *in;
    char *out;
    MPI_Datatype type;
    int count;
    int next;
    int previous;
    int counts[MAX_RANKS];
    int same_counts[MAX_RANKS];
    int places[MAX_RANKS];
    int byte_places[MAX_RANKS];
    MPI_Datatype types[MAX_RANKS];
    MPI_Op user_op;
    MPI_Comm ring;
    MPI_Comm inter; /* Rank 0 faces the others. */
    long most_operations;
} c;

#define SEND c.in, c.count, c.type
#define RECEIVE c.out, c.count, c.type
#define RECEIVE_EACH c.out, c.counts, c.places, c.type
#define REDUCE c.in, c.out, c.count, c.type, MPI_SUM

typedef int blocking_send(const void *, int, MPI_Datatype, int, int, MPI_Comm);
typedef int request_send(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);

static void sends(int which)
{
    static blocking_send *const blocking[] = {MPI_Send, MPI_Ssend, MPI_Rsend, MPI_Bsend};
    static request_send *const others[] = {MPI_Isend,      MPI_Issend,    MPI_Irsend,
                                           MPI_Ibsend,     MPI_Send_init, MPI_Ssend_init,
                                           MPI_Rsend_init, MPI_Bsend_init};
    bool persistent = which >= 8;
    MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    (persistent ? MPI_Recv_init : MPI_Irecv)(RECEIVE, c.previous, 0, WORLD, &requests[0]);
    if (persistent) {
        MPI_Start(&requests[0]);
    }
    MPI_Barrier(WORLD);
    if (which < 4) {
        blocking[which](SEND, c.next, 0, WORLD);
    } else {
        others[which - 4](SEND, c.next, 0, WORLD, &requests[1]);
    }
    if (persistent) {
        MPI_Start(&requests[1]);
    }
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    if (persistent) {
        MPI_Request_free(&requests[0]);
        MPI_Request_free(&requests[1]);
    }
}

/* The message has arrived before its receive is posted. */
static void late_receives(int which)
{
    MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    MPI_Message message;
    MPI_Isend(SEND, c.next, 0, WORLD, &requests[0]);
    if (which == 0) {
        MPI_Probe(c.previous, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Recv(RECEIVE, c.previous, 0, WORLD, MPI_STATUS_IGNORE);
    } else {
        MPI_Mprobe(c.previous, 0, WORLD, &message, MPI_STATUS_IGNORE);
        if (which == 1) {
            MPI_Mrecv(RECEIVE, &message, MPI_STATUS_IGNORE);
        } else {
            MPI_Imrecv(RECEIVE, &message, &requests[1]);
        }
    }
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void exchanges(int which)
{
    if (which == 0) {
        MPI_Sendrecv(SEND, c.next, 0, RECEIVE, c.previous, 0, WORLD, MPI_STATUS_IGNORE);
    } else if (which == 1) {
        MPI_Sendrecv(SEND, rank, 0, RECEIVE, rank, 0, WORLD, MPI_STATUS_IGNORE);
    } else if (which == 2) {
        MPI_Sendrecv(c.in, c.count / 2, c.type, c.next, 0, RECEIVE, c.previous, 0, WORLD,
                     MPI_STATUS_IGNORE);
    } else {
        MPI_Sendrecv_replace(RECEIVE, c.next, 0, c.previous, 0, WORLD, MPI_STATUS_IGNORE);
    }
}

static void local_calls(int which)
{
    int position = 0;
    int size;
    MPI_Pack_size(c.count, c.type, WORLD, &size);
    if (which == 0) {
        MPI_Pack(SEND, c.out, size, &position, WORLD);
    } else if (which == 1) {
        MPI_Unpack(c.in, size, &position, RECEIVE, WORLD);
    } else {
        MPI_Reduce_local(REDUCE);
    }
}

/* Even numbers are blocking calls, and odd ones their nonblocking forms. */
#define EITHER(number, name, started, ...)         \
    case (number):                                 \
        if (which % 2 == 0) {                      \
            name(__VA_ARGS__, WORLD);              \
        } else {                                   \
            started(__VA_ARGS__, WORLD, &request); \
        }                                          \
        break

static void collectives(int which)
{
    int root = ranks - 1;
    MPI_Request request = MPI_REQUEST_NULL;
    switch (which / 2) {
        EITHER(0, MPI_Bcast, MPI_Ibcast, RECEIVE, root);
        EITHER(1, MPI_Reduce, MPI_Ireduce, REDUCE, root);
        EITHER(2, MPI_Allreduce, MPI_Iallreduce, REDUCE);
        EITHER(3, MPI_Allreduce, MPI_Iallreduce, c.in, c.out, c.count, MPI_UNSIGNED, c.user_op);
        EITHER(4, MPI_Scan, MPI_Iscan, REDUCE);
        EITHER(5, MPI_Exscan, MPI_Iexscan, REDUCE);
        EITHER(6, MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, REDUCE);
        EITHER(7, MPI_Reduce_scatter, MPI_Ireduce_scatter, c.in, c.out, c.counts, c.type, MPI_SUM);
        EITHER(8, MPI_Gather, MPI_Igather, SEND, RECEIVE, root);
        EITHER(9, MPI_Gatherv, MPI_Igatherv, c.in, c.counts[rank], c.type, RECEIVE_EACH, root);
        EITHER(10, MPI_Scatter, MPI_Iscatter, SEND, RECEIVE, root);
        EITHER(11, MPI_Scatterv, MPI_Iscatterv, c.in, c.counts, c.places, c.type, c.out,
               c.counts[rank], c.type, root);
        EITHER(12, MPI_Allgather, MPI_Iallgather, SEND, RECEIVE);
        EITHER(13, MPI_Allgatherv, MPI_Iallgatherv, c.in, c.counts[rank], c.type, RECEIVE_EACH);
        EITHER(14, MPI_Alltoall, MPI_Ialltoall, SEND, RECEIVE);
        EITHER(15, MPI_Alltoallv, MPI_Ialltoallv, c.in, c.same_counts, c.places, c.type,
               RECEIVE_EACH);
        EITHER(16, MPI_Alltoallw, MPI_Ialltoallw, c.in, c.same_counts, c.byte_places, c.types,
               c.out, c.counts, c.byte_places, c.types);
        EITHER(17, MPI_Allgather, MPI_Iallgather, MPI_IN_PLACE, 0, c.type, RECEIVE);
        EITHER(18, MPI_Alltoall, MPI_Ialltoall, MPI_IN_PLACE, 0, c.type, RECEIVE);
    default:
        EITHER(19, MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, MPI_IN_PLACE, RECEIVE,
               MPI_SUM);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* The simulator ends the process if the start blocks on the kernel. */
static void start_behind_a_kernel(MPI_Request *request)
{
    const cuda_sim_controls *sim = simulator();
    if (sim != NULL) {
        sim->hold_default_stream();
    }
    MPI_Start(request);
    if (sim != NULL) {
        sim->release_default_stream();
    }
}

/* The neighbourhood collectives, and persistent calls whose blocks are listed. */
static void further_collectives(int which)
{
    MPI_Request request = MPI_REQUEST_NULL;
    const MPI_Aint zero = 0;
    if (which == 0) {
        MPI_Neighbor_allgather(SEND, RECEIVE, c.ring);
    } else if (which == 1) {
        MPI_Ineighbor_alltoallw(c.in, &c.count, &zero, c.types, c.out, &c.count, &zero, c.types,
                                c.ring, &request);
    } else if (which == 2) {
        MPI_Neighbor_alltoall_init(SEND, RECEIVE, c.ring, MPI_INFO_NULL, &request);
    } else if (which == 3) {
        MPI_Allgatherv_init(c.in, c.counts[rank], c.type, RECEIVE_EACH, WORLD, MPI_INFO_NULL,
                            &request);
    } else {
        MPI_Alltoallw_init(c.in, c.same_counts, c.byte_places, c.types, c.out, c.counts,
                           c.byte_places, c.types, WORLD, MPI_INFO_NULL, &request);
    }
    if (which >= 2) {
        start_behind_a_kernel(&request);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (which >= 2) {
        MPI_Request_free(&request);
    }
}

static void intercomm_collectives(int which)
{
    int root = rank == 0 ? MPI_ROOT : 0;
    if (c.inter == MPI_COMM_NULL) {
        return;
    }
    if (which == 0) {
        MPI_Bcast(RECEIVE, root, c.inter);
    } else if (which == 1) {
        MPI_Reduce(REDUCE, root, c.inter);
    } else if (which == 2) {
        MPI_Allreduce(REDUCE, c.inter);
    } else {
        MPI_Alltoall(SEND, RECEIVE, c.inter);
    }
}

/* It runs on the host, so it faults if it is given device memory. */
static void keep_left_thrice(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *count; i++) {
        ((unsigned *)inout)[i] += 3 * ((const unsigned *)in)[i];
    }
}

static long device_operations(void)
{
    const cuda_sim_controls *sim = simulator();
    return sim == NULL ? 0
                       : sim->calls("cuMemcpyAsync") + sim->calls("cuMemcpy2DAsync_v2") +
                             sim->calls("cuLaunchKernel");
}

typedef struct {
    const case_memory *memory;
    char *in;
    char *out;
} buffers;

static buffers buffers_new(const case_memory *memory, size_t bytes)
{
    return (buffers){memory, memory->allocate(bytes), memory->allocate(bytes)};
}

static void buffers_free(buffers old)
{
    old.memory->release(old.in);
    old.memory->release(old.out);
}

/* Leaves both buffers in `after`, and gives the number of operations on the device. */
static long run_in(buffers place, void (*call)(int), int which, const char *before, size_t bytes,
                   char *after)
{
    const case_memory *memory = place.memory;
    c.in = place.in;
    c.out = place.out;
    memory->put(c.in, before, bytes);
    memory->put(c.out, before + bytes, bytes);
    long operations = device_operations();
    call(which);
    operations = device_operations() - operations;
    memory->get(after, c.in, bytes);
    memory->get(after + bytes, c.out, bytes);
    return operations;
}

/* Gives the bytes of a buffer. The blocks of the calls with counts lie in reverse order. */
static size_t describe(MPI_Datatype type, int count)
{
    MPI_Aint lower, extent;
    MPI_Type_get_extent(type, &lower, &extent);
    c.type = type;
    c.count = count;
    for (int i = 0; i < ranks; i++) {
        c.counts[i] = count - i % 2;
        c.same_counts[i] = count - rank % 2;
        c.places[i] = (ranks - 1 - i) * count;
        c.byte_places[i] = c.places[i] * (int)extent;
        c.types[i] = type;
    }
    return (size_t)ranks * (size_t)count * (size_t)extent;
}

static void compare_all(const case_memory *memory, const char *layout, MPI_Datatype type, int count)
{
    static const struct {
        const char *name;
        void (*call)(int);
        int variants;
    } families[] = {{"sends", sends, 12},
                    {"late_receives", late_receives, 3},
                    {"exchanges", exchanges, 4},
                    {"local_calls", local_calls, 3},
                    {"collectives", collectives, 40},
                    {"further_collectives", further_collectives, 5},
                    {"intercomm_collectives", intercomm_collectives, 4}};
    size_t bytes = describe(type, count);
    char *before = malloc(6 * bytes);
    REQUIRE(before != NULL);
    char *expected = before + 2 * bytes;
    char *got = before + 4 * bytes;
    random_source random = {(uint64_t)rank};
    for (size_t i = 0; i < 2 * bytes; i++) {
        before[i] = (char)random_next(&random);
    }
    buffers on_host = buffers_new(&case_host_memory, bytes);
    buffers on_device = buffers_new(memory, bytes);
    for (size_t f = 0; f < sizeof families / sizeof families[0]; f++) {
        for (int which = 0; which < families[f].variants; which++) {
            run_in(on_host, families[f].call, which, before, bytes, expected);
            long operations = run_in(on_device, families[f].call, which, before, bytes, got);
            if (memcmp(expected, got, 2 * bytes) != 0 || operations > c.most_operations) {
                fprintf(stderr, "rank %d, %s %d, %d of %s: %s in %ld operations\n", rank,
                        families[f].name, which, count, layout,
                        memcmp(expected, got, 2 * bytes) == 0 ? "right" : "wrong", operations);
                MPI_Abort(WORLD, 1);
            }
        }
    }
    buffers_free(on_host);
    buffers_free(on_device);
    free(before);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    device_start();
    REQUIRE(argc >= 2 && ranks <= MAX_RANKS);
    const case_memory *memory = memory_named(argv[1]);
    c.next = (rank + 1) % ranks;
    c.previous = (rank + ranks - 1) % ranks;
    MPI_Dist_graph_create_adjacent(WORLD, 1, &c.previous, MPI_UNWEIGHTED, 1, &c.next,
                                   MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &c.ring);
    MPI_Comm side;
    MPI_Comm_split(WORLD, rank > 0, 0, &side);
    c.inter = MPI_COMM_NULL;
    if (ranks > 1) {
        MPI_Intercomm_create(side, 0, WORLD, rank == 0, 0, &c.inter);
    }
    MPI_Comm_free(&side);
    c.most_operations = 20L * ranks;
    MPI_Op_create(keep_left_thrice, 0, &c.user_op);
    static char attached[4 << 20];
    MPI_Buffer_attach(attached, sizeof attached);

    MPI_Datatype strided, irregular;
    MPI_Type_create_resized(MPI_UNSIGNED, 0, 2 * sizeof(unsigned), &strided);
    MPI_Type_indexed(4, (int[]){3, 1, 20, 8}, (int[]){40, 0, 2, 27}, MPI_UNSIGNED, &irregular);
    MPI_Type_commit(&strided);
    MPI_Type_commit(&irregular);
    compare_all(memory, "unsigned", MPI_UNSIGNED, 5);
    compare_all(memory, "unsigned", MPI_UNSIGNED, 70000);
    compare_all(memory, "strided", strided, 5);
    compare_all(memory, "strided", strided, 20000);
    c.most_operations = argc > 2 ? LONG_MAX : c.most_operations;
    compare_all(memory, "irregular", irregular, 2);
    compare_all(memory, "irregular", irregular, 600);
    MPI_Type_free(&strided);
    MPI_Type_free(&irregular);
    MPI_Op_free(&c.user_op);
    MPI_Comm_free(&c.ring);
    if (ranks > 1) {
        MPI_Comm_free(&c.inter);
    }
    return MPI_Finalize();
}
