/* direct NAME [ARGUMENT ...]: the collectives of gpu-direct. Each must leave the same bits in
 * device memory as the host's algorithms do in the host's, which for sums of floats means the same
 * order.
 */
#include "gpu/device.h"

#define WORLD MPI_COMM_WORLD
#define MAX_RANKS 64

typedef enum {
    ALLREDUCE,
    REDUCE,
    BCAST,
    REDUCE_SCATTER,
    REDUCE_SCATTER_BLOCK,
    ALLGATHER,
    ALLGATHERV,
    ALLTOALL,
    GATHER,
    SCATTER,
    GATHERV,
    SCATTERV,
    ALLTOALLV,
    ALLTOALLW,
    COLLECTIVES
} collective;

typedef struct {
    collective which;
    int count; /* Of the vector, or of a block. */
    MPI_Datatype type;
    int root;
    bool in_place;
    bool nonblocking;
    size_t skew; /* Of both buffers, from the start of their allocations. */
    int spare;   /* How much more rank 1 expects from rank 0 in an Alltoallv than is sent. */
} call;

static char **arguments;

/* Of a call's blocks. A nonblocking call needs them until it ends. */
typedef struct {
    int counts[MAX_RANKS];
    int places[MAX_RANKS];
    int sent[MAX_RANKS]; /* These two are for Alltoallv and Alltoallw. */
    int received[MAX_RANKS];
    int offsets[MAX_RANKS]; /* The places in bytes. */
    MPI_Datatype types[MAX_RANKS];
} lists;

/* Rank 2 has no data at all. Only rank 0 sends a block of the full count, except in place. */
static int count_between(const call *c, int from, int to)
{
    int weight = c->in_place ? from + to : 2 * from + to;
    return from == 2 || to == 2 ? 0 : weight == 1 ? c->count : c->count / (2 + weight % 3);
}

/* Rank 0's block is so short that in place the next one overlaps its own result; rank 2 has none.
 */
static void list_blocks(const call *c, lists *l)
{
    MPI_Aint lower, extent;
    MPI_Type_get_extent(c->type, &lower, &extent);
    for (int i = 0; i < ranks; i++) {
        l->counts[i] = i == 0 ? 1 : i == 2 ? 0 : c->count - i % 2;
        l->places[i] = (ranks - 1 - i) * c->count;
        l->sent[i] = count_between(c, rank, i);
        l->received[i] = count_between(c, i, rank) + (i == 0 && rank == 1 ? c->spare : 0);
        l->offsets[i] = l->places[i] * (int)extent;
        l->types[i] = c->type;
    }
}

#define EITHER(blocking, started, ...) \
    return c->nonblocking ? started(__VA_ARGS__, WORLD, request) : blocking(__VA_ARGS__, WORLD)

static int begin(const call *c, char *in, char *out, const lists *l, MPI_Request *request)
{
    const int *counts = l->counts;
    const int *places = l->places;
    void *send = c->in_place ? MPI_IN_PLACE : in;
    bool root_in_place = c->in_place && rank == c->root;
    void *to_root = root_in_place ? MPI_IN_PLACE : in;
    switch (c->which) {
    case ALLREDUCE:
        EITHER(MPI_Allreduce, MPI_Iallreduce, send, out, c->count, c->type, MPI_SUM);
    case REDUCE:
        EITHER(MPI_Reduce, MPI_Ireduce, to_root, out, c->count, c->type, MPI_SUM, c->root);
    case BCAST:
        EITHER(MPI_Bcast, MPI_Ibcast, out, c->count, c->type, c->root);
    case REDUCE_SCATTER:
        EITHER(MPI_Reduce_scatter, MPI_Ireduce_scatter, send, out, counts, c->type, MPI_SUM);
    case REDUCE_SCATTER_BLOCK:
        EITHER(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, send, out, c->count, c->type,
               MPI_SUM);
    case ALLGATHER:
        EITHER(MPI_Allgather, MPI_Iallgather, send, c->count, c->type, out, c->count, c->type);
    case ALLGATHERV:
        EITHER(MPI_Allgatherv, MPI_Iallgatherv, send, counts[rank], c->type, out, counts, places,
               c->type);
    case ALLTOALL:
        EITHER(MPI_Alltoall, MPI_Ialltoall, send, c->count, c->type, out, c->count, c->type);
    case GATHER:
        EITHER(MPI_Gather, MPI_Igather, to_root, c->count, c->type, out, c->count, c->type,
               c->root);
    case GATHERV:
        EITHER(MPI_Gatherv, MPI_Igatherv, to_root, counts[rank], c->type, out, counts, places,
               c->type, c->root);
    case SCATTERV:
        EITHER(MPI_Scatterv, MPI_Iscatterv, in, counts, places, c->type,
               root_in_place ? MPI_IN_PLACE : out, counts[rank], c->type, c->root);
    case ALLTOALLV:
        EITHER(MPI_Alltoallv, MPI_Ialltoallv, send, l->sent, places, c->type, out, l->received,
               places, c->type);
    case ALLTOALLW:
        EITHER(MPI_Alltoallw, MPI_Ialltoallw, send, l->sent, l->offsets, l->types, out, l->received,
               l->offsets, l->types);
    default:
        EITHER(MPI_Scatter, MPI_Iscatter, in, c->count, c->type, root_in_place ? MPI_IN_PLACE : out,
               c->count, c->type, c->root);
    }
}

static int run(const call *c, char *in, char *out)
{
    lists l;
    list_blocks(c, &l);
    MPI_Request request = MPI_REQUEST_NULL;
    int error = begin(c, in + c->skew, out + c->skew, &l, &request);
    return error != MPI_SUCCESS ? error : MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static cuda_sim_counts counts_so_far(void)
{
    return simulator() != NULL ? simulator()->counts() : (cuda_sim_counts){0};
}

/* With room after the data, which must stay as it is. */
static size_t buffer_bytes(const call *c)
{
    MPI_Aint lower, extent;
    MPI_Type_get_extent(c->type, &lower, &extent);
    size_t blocks = c->which > BCAST ? (size_t)ranks : 1;
    return (blocks * (size_t)c->count * (size_t)extent + 64) / 4 * 4;
}

/* Gives what the call cost in this kind of memory. */
static cuda_sim_counts compare(const call *c, const case_memory *memory)
{
    static random_source random;
    random.state += (uint64_t)rank;
    size_t bytes = buffer_bytes(c);
    float *expected = malloc(4 * bytes);
    REQUIRE(expected != NULL);
    for (size_t i = 0; i < 2 * bytes / sizeof(float); i++) {
        expected[i] = (float)(int32_t)random_next(&random) / 7.0F;
    }
    char *host = (char *)expected;
    char *in = memory->allocate(bytes);
    char *out = memory->allocate(bytes);
    memory->put(in, host, bytes);
    memory->put(out, host + bytes, bytes);
    CU(cuCtxSynchronize());

    REQUIRE(run(c, host, host + bytes) == MPI_SUCCESS);
    cuda_sim_counts before = counts_so_far();
    REQUIRE(run(c, in, out) == MPI_SUCCESS);
    cuda_sim_counts after = counts_so_far();

    memory->get(host + 2 * bytes, in, bytes);
    memory->get(host + 3 * bytes, out, bytes);
    if (memcmp(host, host + 2 * bytes, 2 * bytes) != 0) {
        fprintf(stderr, "rank %d: collective %d of %d, root %d, in place %d, skew %zu is wrong\n",
                rank, c->which, c->count, c->root, c->in_place, c->skew);
        MPI_Abort(WORLD, 1);
    }
    memory->release(in);
    memory->release(out);
    free(expected);
    return (cuda_sim_counts){.driver_calls = after.driver_calls - before.driver_calls,
                             .blocking_waits = after.blocking_waits - before.blocking_waits,
                             .hand_overs = after.hand_overs - before.hand_overs,
                             .host_bytes = after.host_bytes - before.host_bytes};
}

static cuda_sim_counts compare_on_device(call c)
{
    cuda_sim_counts cost = compare(&c, memory_named("device"));
    REQUIRE(cost.host_bytes == 0);
    return cost;
}

/* Long data is slow on the simulator, so of the collectives that share a route only some get it. */
static bool gets_long_data(collective which)
{
    return which <= REDUCE_SCATTER || which == ALLGATHERV || which == SCATTER || which == ALLTOALLV;
}

/* The count of elements of `floats` floats for which a buffer holds about `total` floats. */
static int count_for(collective which, const char *total, int floats)
{
    long wanted = strtol(total, NULL, 10);
    int elements = (int)(wanted < 60000 || gets_long_data(which) ? wanted : 60000) / floats;
    return (which > BCAST ? elements / ranks : elements) | 1;
}

/* ELEMENTS...: each collective at each size, with the other traits changing from call to call. */
static void sizes(void)
{
    int turn = 0;
    for (char **size = arguments; *size != NULL; size++) {
        for (collective which = 0; which < COLLECTIVES; which++, turn++) {
            int count = count_for(which, *size, 1);
            bool in_place = (which + (size - arguments)) % 2;
            compare_on_device((call){which, count, MPI_FLOAT, turn % ranks, in_place, turn % 3 == 0,
                                     turn % 7 < 2 ? 4 * (size_t)(rank * (turn % 7) + 1) % 16 : 0,
                                     0});
        }
    }
}

/* Every combination of the traits, on short data. Bytes may lie at any address. */
static void traits(void)
{
    for (collective which = 0; which < COLLECTIVES; which++) {
        for (int i = 0; i < 8; i++) {
            compare_on_device((call){which, 301, i & 1 ? MPI_FLOAT : MPI_UINT8_T, i % ranks, i & 2,
                                     i & 4, i & 1 ? 0 : (size_t)rank, 0});
        }
    }
}

/* ELEMENTS: data with gaps or misaligned elements, which is packed on the device; and complex sums.
 * Ranks need not agree on a layout. */
static void layouts(void)
{
    MPI_Datatype strided, irregular, dense;
    MPI_Type_vector(2, 50, 57, MPI_FLOAT, &strided);
    MPI_Type_indexed(4, (int[]){30, 1, 60, 9}, (int[]){80, 0, 2, 67}, MPI_FLOAT, &irregular);
    MPI_Type_contiguous(100, MPI_FLOAT, &dense);
    MPI_Datatype types[] = {strided, irregular, dense};
    for (int i = 0; i < 3; i++) {
        MPI_Type_commit(&types[i]);
    }
    for (collective which = 0; which < COLLECTIVES; which++) {
        int count = count_for(which, arguments[0], 100);
        compare_on_device((call){which, count, strided, 1, .in_place = which % 2});
        compare_on_device((call){which, 7, types[rank % 3], 0, .in_place = which % 2 == 0});
        compare_on_device((call){which, 301, MPI_UNSIGNED, .skew = (size_t)(rank + 1) % 2});
        compare_on_device((call){which, 301, MPI_C_FLOAT_COMPLEX, .skew = (size_t)rank % 2 * 4});
    }
    for (int i = 0; i < 3; i++) {
        MPI_Type_free(&types[i]);
    }
}

/* Each rank in turn has its buffers on the host. A call that stays on the devices comes between.
 * The host's algorithm also takes a call without data, and one with a block that falls short. */
static void mixed(void)
{
    for (collective which = 0; which < COLLECTIVES; which++) {
        for (int on_host = 0; on_host < ranks; on_host++) {
            call c = {which, on_host == 1 ? 50001 : 3, MPI_FLOAT, .nonblocking = which % 2};
            compare(&c, memory_named(rank == on_host ? "host" : "device"));
        }
        compare_on_device((call){which, 3, MPI_FLOAT, .root = 0});
    }
    compare(&(call){ALLTOALLV, 0, MPI_FLOAT, .root = 0}, memory_named("device"));
    compare(&(call){ALLTOALLV, 9, MPI_FLOAT, .spare = 2}, memory_named("device"));
}

/* The job must end, rather than lose the rest of the block. */
static void overflow(void)
{
    call c = {ALLTOALLV, 9, MPI_FLOAT, .spare = -1};
    run(&c, device_allocate(buffer_bytes(&c)), device_allocate(buffer_bytes(&c)));
}

static void report(const char *name, cuda_sim_counts cost)
{
    long own[] = {cost.hand_overs, cost.driver_calls, cost.blocking_waits};
    long most[3];
    MPI_Reduce(own, most, 3, MPI_LONG, MPI_MAX, 0, WORLD);
    if (rank == 0) {
        printf("%s: %ld hand-overs, %ld driver calls, %ld blocking waits\n", name, most[0], most[1],
               most[2]);
    }
}

/* The most that any rank pays for an Allreduce, after the first. */
static void costs(void)
{
    call c = {ALLREDUCE, 2, MPI_FLOAT, .root = 0};
    compare_on_device(c);
    report("8 B", compare_on_device(c));
    c.count = 1 << 18;
    report("1 MiB", compare_on_device(c));
}

/* SYMBOL ERROR SUCCESSES: on rank 1 the driver then fails. Every rank prints what became of a Bcast
 * from rank 0 in several pieces, and of one more call. */
static void failure(void)
{
    call c = {BCAST, 1 << 21, MPI_FLOAT, .root = 0};
    char *buffer = device_allocate(buffer_bytes(&c));
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    if (rank == 1) {
        simulator()->fail(arguments[0], (int)strtol(arguments[1], NULL, 10),
                          strtol(arguments[2], NULL, 10));
    }
    int error = run(&c, buffer, buffer);
    simulator()->fail(NULL, 0, 0);
    char text[MPI_MAX_ERROR_STRING] = "done";
    int length;
    if (error != MPI_SUCCESS) {
        MPI_Error_string(error, text, &length);
    }
    printf("%s\n", text);
    c.count = 100;
    compare(&c, memory_named("device"));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } parts[] = {{"sizes", sizes}, {"traits", traits},   {"layouts", layouts},  {"mixed", mixed},
                 {"costs", costs}, {"failure", failure}, {"overflow", overflow}};
    MPI_Init(&argc, &argv);
    device_start();
    REQUIRE(argc > 1 && ranks <= MAX_RANKS);
    arguments = argv + 2;
    size_t at = 0;
    while (strcmp(parts[at].name, argv[1]) != 0) {
        REQUIRE(++at < sizeof parts / sizeof parts[0]);
    }
    parts[at].run();
    return MPI_Finalize();
}
