/* Runs a seeded sequence of collectives against a serial model: random_collectives SEED BATCHES.
 *
 * Every rank draws the same operations. What may differ between ranks does: the layouts, the order
 * in which communicators are served, and the arguments that do not matter. Whole buffers are
 * compared, so a write to a gap shows too.
 */
#include "support/random.h"

#include <mpi.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RANKS_MAX 32
#define COMMS 4
#define BATCH 6
#define UNTOUCHED 0xa5

// clang-format off
#define KINDS(X)                                                                                \
    X(Barrier) X(Bcast) X(Gather) X(Gatherv) X(Scatter) X(Scatterv) X(Allgather) X(Allgatherv)  \
    X(Alltoall) X(Alltoallv) X(Alltoallw) X(Reduce) X(Allreduce) X(Scan) X(Exscan)              \
    X(Reduce_scatter) X(Reduce_scatter_block)
#define AS_VALUE(name) name,
#define AS_TEXT(name) #name,
typedef enum { KINDS(AS_VALUE) KIND_COUNT } kind;
static const char *const kind_names[] = {KINDS(AS_TEXT)};
// clang-format on

/* The map x -> ax + b. Composing maps is associative, exact and not commutative. */
typedef struct {
    uint32_t a, b;
} item;

/* Where an item's two words lie, in words. */
typedef struct {
    int a, b, extent;
    MPI_Datatype type;
} layout;

static layout layouts[] = {
    {.a = 0, .b = 1, .extent = 2}, {.a = 0, .b = 2, .extent = 4}, {.a = 3, .b = 1, .extent = 4}};
static MPI_Op compose_op;

typedef struct {
    const layout *layout;
    int counts[RANKS_MAX];
    int places[RANKS_MAX];
    int byte_places[RANKS_MAX];
    MPI_Datatype types[RANKS_MAX];
    size_t bytes;
    uint32_t *words;
    uint32_t *expected;
} buffer;

typedef struct {
    uint64_t seed;
    kind kind;
    MPI_Comm comm;
    int rank, size, root, count;
    bool in_place, commutes;
    buffer send, receive;
} operation;

static uint64_t hash(uint64_t seed, int x, int y)
{
    random_source source = {seed + (uint64_t)x * 0x10001U + (uint64_t)y * 0x1000000001U};
    return random_next(&source);
}

static item load(const layout *l, const uint32_t *words, size_t index)
{
    words += index * (size_t)l->extent;
    return (item){words[l->a], words[l->b]};
}

static void store(const layout *l, uint32_t *words, size_t index, item value)
{
    words += index * (size_t)l->extent;
    words[l->a] = value.a;
    words[l->b] = value.b;
}

static item combine(bool commutes, item x, item y)
{
    return commutes ? (item){x.a + y.a, x.b + y.b} : (item){x.a * y.a, x.b * y.a + y.b};
}

// NOLINTNEXTLINE(readability-non-const-parameter): the standard fixes the parameters.
static void compose(void *in, void *inout, int *count, MPI_Datatype *type)
{
    const layout *l = layouts;
    while (l->type != *type) {
        l++;
    }
    for (size_t i = 0; i < (size_t)*count; i++) {
        store(l, inout, i, combine(false, load(l, in, i), load(l, inout, i)));
    }
}

/* The model */

static bool is_one_of(kind k, kind first, kind last)
{
    return first <= k && k <= last;
}

static bool has_lists(kind k)
{
    return k == Gatherv || k == Scatterv || k == Allgatherv || k == Alltoallv || k == Alltoallw;
}

static bool sends_blocks(kind k)
{
    return is_one_of(k, Scatter, Scatterv) || is_one_of(k, Alltoall, Alltoallw) ||
           k >= Reduce_scatter;
}

static bool receives_blocks(kind k)
{
    return is_one_of(k, Gather, Gatherv) || is_one_of(k, Allgather, Alltoallw);
}

static int count_between(const operation *op, int from, int to)
{
    if (!has_lists(op->kind) && op->kind != Reduce_scatter) {
        return op->count;
    }
    int x = receives_blocks(op->kind) ? from : 0;
    int y = sends_blocks(op->kind) ? to : 0;
    /* In place, the two directions between a pair must be equally long. */
    bool mirrored = op->in_place && is_one_of(op->kind, Alltoall, Alltoallw) && x > y;
    uint64_t bits = mirrored ? hash(op->seed, y, x) : hash(op->seed, x, y);
    return bits % 4 == 0 ? 0 : (int)(bits / 4 % (2 * (uint64_t)op->count + 1));
}

static item input(const operation *op, int from, int to, int index)
{
    uint64_t bits = hash(op->seed + (uint64_t)index * 977, from, sends_blocks(op->kind) ? to : 0);
    return (item){(uint32_t)bits | 1, (uint32_t)(bits >> 32)};
}

static item output(const operation *op, int from, int index)
{
    if (op->kind < Reduce) {
        return input(op, from, op->rank, index);
    }
    int end = op->kind == Scan ? op->rank + 1 : op->kind == Exscan ? op->rank : op->size;
    item result = input(op, 0, op->rank, index);
    for (int rank = 1; rank < end; rank++) {
        result = combine(op->commutes, result, input(op, rank, op->rank, index));
    }
    return result;
}

/* Buffers */

static void lay_out(const operation *op, buffer *b, bool sending)
{
    int blocks = (sending ? sends_blocks(op->kind) : receives_blocks(op->kind)) ? op->size : 1;
    int items = 0;
    for (int i = 0; i < blocks; i++) {
        /* Listed blocks lie backwards, with gaps. */
        int peer = has_lists(op->kind) ? blocks - 1 - i : i;
        b->counts[peer] =
            sending ? count_between(op, op->rank, peer) : count_between(op, peer, op->rank);
        b->places[peer] = items;
        b->byte_places[peer] = items * b->layout->extent * (int)sizeof(uint32_t);
        b->types[peer] = b->layout->type;
        items += b->counts[peer] + has_lists(op->kind);
    }
    b->bytes = (size_t)(items + 1) * (size_t)b->layout->extent * sizeof(uint32_t);
    b->words = malloc(b->bytes);
    b->expected = malloc(b->bytes);
    if (b->words == NULL || b->expected == NULL) {
        abort();
    }
    memset(b->words, UNTOUCHED, b->bytes);
}

static void put_input(const operation *op, buffer *b, int block, int to)
{
    for (int i = 0; i < b->counts[block]; i++) {
        store(b->layout, b->words, (size_t)b->places[block] + (size_t)i,
              input(op, op->rank, to, i));
    }
}

static bool is_root_or_rootless(const operation *op, kind first, kind last)
{
    return !is_one_of(op->kind, first, last) || op->rank == op->root;
}

static bool sends(const operation *op)
{
    return is_root_or_rootless(op, Scatter, Scatterv);
}

static bool receives(const operation *op)
{
    return is_root_or_rootless(op, Gather, Gatherv) && is_root_or_rootless(op, Reduce, Reduce);
}

/* In place, the one buffer is the one with a block for each rank. */
static bool output_is_in_send(const operation *op)
{
    return op->in_place && (op->kind >= Reduce_scatter || is_one_of(op->kind, Scatter, Scatterv));
}

static void fill(operation *op)
{
    buffer *source = op->in_place && !output_is_in_send(op) ? &op->receive : &op->send;
    if (op->kind == Bcast && op->rank == op->root) {
        source = &op->receive;
    }
    if (sends_blocks(op->kind)) {
        for (int to = 0; to < op->size; to++) {
            put_input(op, source, to, to);
        }
    } else {
        put_input(op, source, source == &op->receive && receives_blocks(op->kind) ? op->rank : 0,
                  0);
    }
    memcpy(op->send.expected, op->send.words, op->send.bytes);
    memcpy(op->receive.expected, op->receive.words, op->receive.bytes);

    if (op->kind == Barrier || !receives(op) || (op->kind == Exscan && op->rank == 0) ||
        (output_is_in_send(op) && op->kind < Reduce)) {
        return;
    }
    const buffer *r = &op->receive;
    uint32_t *expected = output_is_in_send(op) ? op->send.expected : r->expected;
    for (int block = 0; block < (receives_blocks(op->kind) ? op->size : 1); block++) {
        for (int i = 0; i < r->counts[block]; i++) {
            store(r->layout, expected, (size_t)r->places[block] + (size_t)i,
                  output(op, receives_blocks(op->kind) ? block : op->root, i));
        }
    }
}

static int draw_count(random_source *source)
{
    /* Both sides of the flag's line, of the algorithms' thresholds and of a chunk. */
    static const int bounds[] = {1, 4, 4, 20, 20, 40, 40, 600, 600, 3000, 3000, 20000, 90000};
    int bound = bounds[random_below(source, sizeof bounds / sizeof bounds[0])];
    return (int)random_below(source, (uint64_t)bound);
}

static void draw(operation *op, kind k, MPI_Comm comm, uint64_t seed)
{
    random_source source = {seed};
    *op = (operation){.seed = seed, .kind = k, .comm = comm, .count = draw_count(&source)};
    MPI_Comm_rank(comm, &op->rank);
    MPI_Comm_size(comm, &op->size);
    op->root = (int)random_below(&source, (uint64_t)op->size);
    op->commutes = random_below(&source, 2);
    op->in_place = random_below(&source, 3) == 0 && k > Bcast;
    if (is_one_of(k, Gather, Scatterv) || k == Reduce) {
        op->in_place &= op->rank == op->root;
    }
    op->send.layout = &layouts[hash(seed, k < Reduce ? op->rank : 0, -1) % 5 % 3];
    op->receive.layout = k < Reduce ? &layouts[hash(seed, op->rank, -2) % 4 % 3] : op->send.layout;
    lay_out(op, &op->send, true);
    lay_out(op, &op->receive, false);
    fill(op);
}

static void check(const operation *op)
{
    if (memcmp(op->send.words, op->send.expected, op->send.bytes) != 0 ||
        memcmp(op->receive.words, op->receive.expected, op->receive.bytes) != 0) {
        fprintf(stderr, "MPI_%s is wrong on rank %d of %d: count %d, root %d, in place %d\n",
                kind_names[op->kind], op->rank, op->size, op->count, op->root, op->in_place);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static void conclude(operation *op)
{
    check(op);
    free(op->send.words);
    free(op->send.expected);
    free(op->receive.words);
    free(op->receive.expected);
}

/* Calls */

typedef struct {
    void *at;
    int count;
    const int *counts;
    const int *places;
    MPI_Datatype type;
} side;

static side side_of(const buffer *b, bool matters)
{
    return matters ? (side){b->words, b->counts[0], b->counts, b->places, b->layout->type}
                   : (side){NULL, -1, NULL, NULL, MPI_DATATYPE_NULL};
}

#define CALL(blocking, nonblocking, ...)                     \
    (request == NULL ? MPI_##blocking(__VA_ARGS__, op->comm) \
                     : MPI_##nonblocking(__VA_ARGS__, op->comm, request))

static int move(operation *op, side s, side r, MPI_Request *request)
{
    switch (op->kind) {
    case Bcast:
        return CALL(Bcast, Ibcast, r.at, r.count, r.type, op->root);
    case Gather:
        return CALL(Gather, Igather, s.at, s.count, s.type, r.at, r.count, r.type, op->root);
    case Gatherv:
        return CALL(Gatherv, Igatherv, s.at, s.count, s.type, r.at, r.counts, r.places, r.type,
                    op->root);
    case Scatter:
        return CALL(Scatter, Iscatter, s.at, s.count, s.type, r.at, r.count, r.type, op->root);
    case Scatterv:
        return CALL(Scatterv, Iscatterv, s.at, s.counts, s.places, s.type, r.at, r.count, r.type,
                    op->root);
    case Allgather:
        return CALL(Allgather, Iallgather, s.at, s.count, s.type, r.at, r.count, r.type);
    case Allgatherv:
        return CALL(Allgatherv, Iallgatherv, s.at, s.count, s.type, r.at, r.counts, r.places,
                    r.type);
    case Alltoall:
        return CALL(Alltoall, Ialltoall, s.at, s.count, s.type, r.at, r.count, r.type);
    case Alltoallv:
        return CALL(Alltoallv, Ialltoallv, s.at, s.counts, s.places, s.type, r.at, r.counts,
                    r.places, r.type);
    case Alltoallw:
        return CALL(Alltoallw, Ialltoallw, s.at, s.counts, op->send.byte_places, op->send.types,
                    r.at, r.counts, op->receive.byte_places, op->receive.types);
    default:
        return request == NULL ? MPI_Barrier(op->comm) : MPI_Ibarrier(op->comm, request);
    }
}

static int reduce(operation *op, const void *from, void *to, MPI_Request *request)
{
    MPI_Op how = op->commutes ? MPI_SUM : compose_op;
    MPI_Datatype type = op->send.layout->type;
    switch (op->kind) {
    case Reduce:
        return CALL(Reduce, Ireduce, from, to, op->count, type, how, op->root);
    case Allreduce:
        return CALL(Allreduce, Iallreduce, from, to, op->count, type, how);
    case Scan:
        return CALL(Scan, Iscan, from, to, op->count, type, how);
    case Exscan:
        return CALL(Exscan, Iexscan, from, to, op->count, type, how);
    case Reduce_scatter:
        return CALL(Reduce_scatter, Ireduce_scatter, from, to, op->send.counts, type, how);
    default:
        return CALL(Reduce_scatter_block, Ireduce_scatter_block, from, to, op->count, type, how);
    }
}

/* Blocks if `request` is NULL. */
static void call(operation *op, MPI_Request *request)
{
    bool scattering_in_place = output_is_in_send(op) && op->kind < Reduce;
    side s = side_of(&op->send, scattering_in_place || (sends(op) && !op->in_place));
    side r = side_of(output_is_in_send(op) ? &op->send : &op->receive,
                     receives(op) && !scattering_in_place);
    if (op->in_place) {
        (scattering_in_place ? &r : &s)->at = MPI_IN_PLACE;
    }
    if (op->kind < Reduce) {
        move(op, s, r, request);
    } else {
        reduce(op, s.at, r.at, request);
    }
}

/* Sequences */

static int world_rank;

/* Starts each communicator's operations in order, but the communicators in an order of this rank's
 * own. A blocking call then runs while they are pending. */
static void run_batch(const MPI_Comm *comms, random_source *shared)
{
    operation ops[BATCH + 1];
    MPI_Request requests[BATCH];
    int started = 0;
    for (int i = 0; i <= BATCH; i++) {
        kind k = (kind)random_below(shared, KIND_COUNT);
        MPI_Comm comm = comms[random_below(shared, COMMS)];
        draw(&ops[i], k, comm, random_next(shared));
    }
    int blocking = 1 + (int)random_below(shared, BATCH);
    for (int turn = 0; turn < COMMS; turn++) {
        MPI_Comm comm = comms[(world_rank + (world_rank % 2 ? turn : COMMS - turn)) % COMMS];
        for (int i = blocking; i <= BATCH; i++) {
            if (ops[i].comm == comm) {
                call(&ops[i], &requests[started++]);
            }
        }
    }
    for (int i = 0; i < blocking; i++) {
        call(&ops[i], NULL);
        check(&ops[i]);
    }
    MPI_Waitall(started, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i <= BATCH; i++) {
        conclude(&ops[i]);
    }
}

/* On one communicator, started again and again, in an order of this rank's own. */
static void run_persistent(MPI_Comm comm, random_source *shared)
{
    enum {
        SUMS = 2,
        ALL
    };
    operation ops[SUMS];
    MPI_Request requests[ALL];
    for (int i = 0; i < SUMS; i++) {
        operation *op = &ops[i];
        draw(op, Allreduce, comm, random_next(shared));
        MPI_Allreduce_init(op->in_place ? MPI_IN_PLACE : op->send.words, op->receive.words,
                           op->count, op->send.layout->type, op->commutes ? MPI_SUM : compose_op,
                           comm, MPI_INFO_NULL, &requests[i]);
    }
    MPI_Barrier_init(comm, MPI_INFO_NULL, &requests[SUMS]);
    for (int pass = 0; pass < 3; pass++) {
        for (int i = 0; i < SUMS; i++) {
            ops[i].seed++;
            fill(&ops[i]);
        }
        for (int i = 0; i < ALL; i++) {
            MPI_Start(&requests[(world_rank + pass + i) % ALL]);
        }
        MPI_Barrier(comm);
        MPI_Waitall(ALL, requests, MPI_STATUSES_IGNORE);
        for (int i = 0; i < SUMS; i++) {
            check(&ops[i]);
        }
    }
    for (int i = 0; i < ALL; i++) {
        MPI_Request_free(&requests[i]);
    }
    for (int i = 0; i < SUMS; i++) {
        conclude(&ops[i]);
    }
}

static void replace_comm(MPI_Comm *comm, random_source *shared)
{
    uint64_t bits = hash(random_next(shared), world_rank, 0);
    uint64_t colours = 1 + random_below(shared, 2);
    if (*comm != MPI_COMM_NULL) {
        MPI_Comm_free(comm);
    }
    MPI_Comm_split(MPI_COMM_WORLD, (int)(bits % colours), (int)(bits >> 40), comm);
}

static void make_layout(layout *l)
{
    MPI_Datatype pair;
    MPI_Type_create_indexed_block(2, 1, (int[]){l->a, l->b}, MPI_UINT32_T, &pair);
    MPI_Type_create_resized(pair, 0, l->extent * (MPI_Aint)sizeof(uint32_t), &l->type);
    MPI_Type_commit(&l->type);
    MPI_Type_free(&pair);
}

int main(int argc, char **argv)
{
    int world_size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    if (argc != 3 || world_size > RANKS_MAX) {
        fprintf(stderr, "usage: %s SEED BATCHES, on at most %d ranks\n", argv[0], RANKS_MAX);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    random_source shared = {strtoull(argv[1], NULL, 10)};
    for (size_t i = 0; i < sizeof layouts / sizeof layouts[0]; i++) {
        make_layout(&layouts[i]);
    }
    MPI_Op_create(compose, 0, &compose_op);
    MPI_Comm comms[COMMS] = {MPI_COMM_WORLD};
    for (int i = 1; i < COMMS; i++) {
        comms[i] = MPI_COMM_NULL;
        replace_comm(&comms[i], &shared);
    }

    for (long batch = strtol(argv[2], NULL, 10); batch > 0; batch--) {
        run_batch(comms, &shared);
        if (batch % 8 == 0) {
            run_persistent(comms[random_below(&shared, COMMS)], &shared);
            replace_comm(&comms[1 + random_below(&shared, COMMS - 1)], &shared);
        }
    }

    for (int i = 1; i < COMMS; i++) {
        MPI_Comm_free(&comms[i]);
    }
    for (size_t i = 0; i < sizeof layouts / sizeof layouts[0]; i++) {
        MPI_Type_free(&layouts[i].type);
    }
    MPI_Op_free(&compose_op);
    return MPI_Finalize();
}
