/* Every collective on intercommunicators, in every mode, against values that each rank can work
 * out. The second group is the last ranks of MPI_COMM_WORLD, as many as each argument says. */
#include "support/intercomm.h"

#include <stdbool.h>

enum {
    GROUP_MAX = 16,
    /* More than have contexts of their own. */
    HELD_REQUESTS = 1030,
    UNTOUCHED = -1,
};

static enum {
    BLOCKING,
    NONBLOCKING,
    PERSISTENT,
    MODES
} mode;

/* Receive buffers have a gap after each item. */
static MPI_Datatype spaced;
static int *input, *output;
static int items; /* In each buffer. */

static void clear_output(void)
{
    memset(output, UNTOUCHED, 2 * (size_t)items * sizeof *output);
}

#define RUN(name, iname, ...)                                                    \
    do {                                                                         \
        MPI_Request request = MPI_REQUEST_NULL;                                  \
        if (mode == BLOCKING) {                                                  \
            MPI_##name(__VA_ARGS__, inter.comm);                                 \
        } else if (mode == NONBLOCKING) {                                        \
            MPI_##iname(__VA_ARGS__, inter.comm, &request);                      \
        } else {                                                                 \
            MPI_##name##_init(__VA_ARGS__, inter.comm, MPI_INFO_NULL, &request); \
        }                                                                        \
        complete(&request);                                                      \
    } while (0)

static void complete(MPI_Request *request)
{
    if (mode == PERSISTENT) {
        MPI_Start(request);
        MPI_Wait(request, MPI_STATUS_IGNORE);
        clear_output();
        MPI_Start(request);
    }
    MPI_Wait(request, MPI_STATUS_IGNORE);
    if (mode == PERSISTENT) {
        MPI_Request_free(request);
    }
}

static int input_of(int world_rank, int index)
{
    return 31 * index + world_rank;
}

/* Checks and clears `count` items of the output from `at` on. They are those from `start` on in the
 * input of the remote rank `peer`. */
static void expect_block(int at, int count, int peer, int start)
{
    for (size_t i = 0; i < (size_t)count; i++) {
        EXPECT(output[2 * ((size_t)at + i)] == input_of(inter.remote_first + peer, start + (int)i));
        output[2 * ((size_t)at + i)] = UNTOUCHED;
    }
}

static void expect_no_more(void)
{
    for (int i = 0; i < 2 * items; i++) {
        EXPECT(output[i] == UNTOUCHED);
    }
}

/* Such a sum has no gaps, since the input has the same type. */
static void expect_sum(int count, int start)
{
    for (int i = 0; i < count; i++) {
        int sum = 0;
        for (int peer = 0; peer < inter.remote_size; peer++) {
            sum += input_of(inter.remote_first + peer, start + i);
        }
        EXPECT(output[i] == sum);
        output[i] = UNTOUCHED;
    }
    expect_no_more();
}

/* In the v forms, rank i of either group has (i % 3) * count items, in blocks that run backwards.
 */
typedef struct {
    int counts[GROUP_MAX];
    int places[GROUP_MAX];
} layout;

static layout lay_out(int count, int size)
{
    layout blocks = {0};
    for (int i = 0; i < size; i++) {
        blocks.counts[i] = i % 3 * count;
        blocks.places[i] = (size - 1 - i) * 2 * count;
    }
    return blocks;
}

static void as_root(int count)
{
    layout remote = lay_out(count, inter.remote_size);
    RUN(Bcast, Ibcast, input, count, MPI_INT, MPI_ROOT);
    RUN(Scatter, Iscatter, input, count, MPI_INT, NULL, -1, MPI_DATATYPE_NULL, MPI_ROOT);
    RUN(Scatterv, Iscatterv, input, remote.counts, remote.places, MPI_INT, NULL, -1,
        MPI_DATATYPE_NULL, MPI_ROOT);
    RUN(Reduce, Ireduce, NULL, output, count, MPI_INT, MPI_SUM, MPI_ROOT);
    expect_sum(count, 0);
    RUN(Gather, Igather, NULL, -1, MPI_DATATYPE_NULL, output, count, spaced, MPI_ROOT);
    for (int peer = 0; peer < inter.remote_size; peer++) {
        expect_block(peer * count, count, peer, 0);
    }
    RUN(Gatherv, Igatherv, NULL, -1, MPI_DATATYPE_NULL, output, remote.counts, remote.places,
        spaced, MPI_ROOT);
    for (int peer = 0; peer < inter.remote_size; peer++) {
        expect_block(remote.places[peer], remote.counts[peer], peer, 0);
    }
}

/* No other argument matters on such a rank. */
static void as_idle_rank(void)
{
    MPI_Datatype none = MPI_DATATYPE_NULL;
    RUN(Bcast, Ibcast, NULL, -1, none, MPI_PROC_NULL);
    RUN(Scatter, Iscatter, NULL, -1, none, NULL, -1, none, MPI_PROC_NULL);
    RUN(Scatterv, Iscatterv, NULL, NULL, NULL, none, NULL, -1, none, MPI_PROC_NULL);
    RUN(Reduce, Ireduce, NULL, NULL, -1, none, MPI_OP_NULL, MPI_PROC_NULL);
    RUN(Gather, Igather, NULL, -1, none, NULL, -1, none, MPI_PROC_NULL);
    RUN(Gatherv, Igatherv, NULL, -1, none, NULL, NULL, NULL, none, MPI_PROC_NULL);
}

static void facing_root(int count, int root)
{
    MPI_Datatype none = MPI_DATATYPE_NULL;
    layout local = lay_out(count, inter.size);
    int own = local.counts[inter.rank];
    RUN(Bcast, Ibcast, output, count, spaced, root);
    expect_block(0, count, root, 0);
    RUN(Scatter, Iscatter, NULL, -1, none, output, count, spaced, root);
    expect_block(0, count, root, inter.rank * count);
    RUN(Scatterv, Iscatterv, NULL, NULL, NULL, none, output, own, spaced, root);
    expect_block(0, own, root, local.places[inter.rank]);
    RUN(Reduce, Ireduce, input, NULL, count, MPI_INT, MPI_SUM, root);
    RUN(Gather, Igather, input, count, MPI_INT, NULL, -1, none, root);
    RUN(Gatherv, Igatherv, input, own, MPI_INT, NULL, NULL, NULL, none, root);
}

static void rooted(int count)
{
    for (int side = 0; side < 2; side++) {
        if (inter.side != side) {
            facing_root(count, inter.remote_size - 1);
        } else if (inter.rank == inter.size - 1) {
            as_root(count);
        } else {
            as_idle_rank();
        }
        expect_no_more();
    }
}

/* The second group sends twice as much as the first. */
static void equal_blocks(int count)
{
    int sent = (1 + inter.side) * count, received = (2 - inter.side) * count;
    RUN(Allgather, Iallgather, input, sent, MPI_INT, output, received, spaced);
    for (int peer = 0; peer < inter.remote_size; peer++) {
        expect_block(peer * received, received, peer, 0);
    }
    RUN(Alltoall, Ialltoall, input, sent, MPI_INT, output, received, spaced);
    for (int peer = 0; peer < inter.remote_size; peer++) {
        expect_block(peer * received, received, peer, inter.rank * received);
    }
    expect_no_more();
}

static void listed_blocks(int count)
{
    layout local = lay_out(count, inter.size), remote = lay_out(count, inter.remote_size);
    int own[GROUP_MAX], from[GROUP_MAX], to[GROUP_MAX];
    MPI_Datatype dense[GROUP_MAX], sparse[GROUP_MAX];
    for (int peer = 0; peer < inter.remote_size; peer++) {
        own[peer] = local.counts[inter.rank];
        from[peer] = remote.places[peer] * (int)sizeof(int);
        to[peer] = 2 * from[peer];
        dense[peer] = MPI_INT;
        sparse[peer] = spaced;
    }
    for (int call = 0; call < 3; call++) {
        if (call == 0) {
            RUN(Allgatherv, Iallgatherv, input, local.counts[inter.rank], MPI_INT, output,
                remote.counts, remote.places, spaced);
        } else if (call == 1) {
            RUN(Alltoallv, Ialltoallv, input, own, remote.places, MPI_INT, output, remote.counts,
                remote.places, spaced);
        } else {
            RUN(Alltoallw, Ialltoallw, input, own, from, dense, output, remote.counts, to, sparse);
        }
        for (int peer = 0; peer < inter.remote_size; peer++) {
            expect_block(remote.places[peer], remote.counts[peer], peer,
                         call == 0 ? 0 : local.places[inter.rank]);
        }
        expect_no_more();
    }
}

/* Associative, but not commutative. */
static void keep_left(void *left, void *right, int *count, MPI_Datatype *type)
{
    (void)type;
    memcpy(right, left, (size_t)*count * sizeof(int));
}

static void reductions(int count)
{
    RUN(Allreduce, Iallreduce, input, output, count, MPI_INT, MPI_SUM);
    expect_sum(count, 0);

    MPI_Op op;
    MPI_Op_create(keep_left, false, &op);
    RUN(Allreduce, Iallreduce, input, output, 1, MPI_INT, op);
    MPI_Op_free(&op);
    EXPECT(output[0] == input_of(inter.remote_first, 0));
    output[0] = UNTOUCHED;

    /* Both groups must reduce as many items. The last rank takes those of rank 0 too. */
    int share = count / GROUP_MAX * inter.remote_size, shares[GROUP_MAX];
    RUN(Reduce_scatter_block, Ireduce_scatter_block, input, output, share, MPI_INT, MPI_SUM);
    expect_sum(share, inter.rank * share);
    for (int i = 0; i < inter.size; i++) {
        shares[i] = (i > 0 ? share : 0) + (i == inter.size - 1 ? share : 0);
    }
    RUN(Reduce_scatter, Ireduce_scatter, input, output, shares, MPI_INT, MPI_SUM);
    expect_sum(shares[inter.rank], inter.rank > 0 ? (inter.rank - 1) * share : 0);
}

static void use_buffers_of(int count)
{
    items = count;
    free(input);
    free(output);
    input = malloc((size_t)(items + 1) * sizeof *input);
    output = malloc(2 * (size_t)(items + 1) * sizeof *output);
    EXPECT(input != NULL && output != NULL);
    for (int i = 0; i < items; i++) {
        input[i] = input_of(rank, i);
    }
    clear_output();
}

static void try_all(int count)
{
    use_buffers_of(2 * ranks * count + 1);
    rooted(count);
    equal_blocks(count);
    listed_blocks(count);
    reductions(count);
}

static void try_a_vector_of_several_pieces(void)
{
    mode = BLOCKING;
    use_buffers_of(1100 * 1000);
    RUN(Allreduce, Iallreduce, input, output, items, MPI_INT, MPI_SUM);
    expect_sum(items, 0);
}

static void try_without_contexts(void)
{
    MPI_Request held[HELD_REQUESTS];
    for (int i = 0; i < HELD_REQUESTS; i++) {
        MPI_Barrier_init(MPI_COMM_SELF, MPI_INFO_NULL, &held[i]);
    }
    mode = PERSISTENT;
    try_all(GROUP_MAX);
    for (int i = 0; i < HELD_REQUESTS; i++) {
        MPI_Request_free(&held[i]);
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    EXPECT(argc > 1 && ranks <= GROUP_MAX);
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced);
    MPI_Type_commit(&spaced);
    for (int i = 1; i < argc; i++) {
        intercomm_open((int)strtol(argv[i], NULL, 10));
        for (mode = BLOCKING; mode < MODES; mode++) {
            try_all(0);
            try_all(GROUP_MAX);
            try_all(20 * 1000);
        }
        try_a_vector_of_several_pieces();
        try_without_contexts();
        MPI_Comm_free(&inter.comm);
    }
    MPI_Type_free(&spaced);
    free(input);
    free(output);
    return MPI_Finalize();
}
