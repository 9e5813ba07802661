/* Runs a seeded sequence of collectives against a serial model: random_collectives SEED BATCHES.
 *
 * Every rank draws the same operations. What may differ between ranks does: the layouts, the order
 * in which communicators are served, and the arguments that do not matter.
 */
#include "support/collective_model.h"

#include <mpi.h>

#include <stdio.h>

#define RANKS_MAX 32
#define COMMS 4
#define BATCH 6
#define LAYOUTS 3

static const layout layouts[LAYOUTS] = {
    {.a = 0, .b = 1, .extent = 2}, {.a = 0, .b = 2, .extent = 4}, {.a = 3, .b = 1, .extent = 4}};
static MPI_Datatype types[LAYOUTS];
static MPI_Op compose_op;

/* An operation of the model, with the arguments that only the MPI call needs. */
typedef struct {
    operation op;
    MPI_Comm comm;
    struct {
        int places[RANKS_MAX];
        MPI_Datatype types[RANKS_MAX];
    } send_w, receive_w;
} trial;

static MPI_Datatype type_of(const layout *l)
{
    return types[l - layouts];
}

// NOLINTNEXTLINE(readability-non-const-parameter): the standard fixes the parameters.
static void compose(void *in, void *inout, int *count, MPI_Datatype *type)
{
    const layout *l = layouts;
    while (type_of(l) != *type) {
        l++;
    }
    for (size_t i = 0; i < (size_t)*count; i++) {
        store(l, inout, i, combine(false, load(l, in, i), load(l, inout, i)));
    }
}

static int draw_count(random_source *source)
{
    /* Sizes on both sides of a cache line, of the algorithms' thresholds and of a chunk. */
    static const int bounds[] = {1, 4, 4, 20, 20, 40, 40, 600, 600, 3000, 3000, 20000, 90000};
    int bound = bounds[random_below(source, sizeof bounds / sizeof bounds[0])];
    return (int)random_below(source, (uint64_t)bound);
}

static void draw(trial *t, kind k, MPI_Comm comm, uint64_t seed)
{
    operation *op = &t->op;
    t->comm = comm;
    random_source source = {seed};
    *op = (operation){.seed = seed, .kind = k, .count = draw_count(&source)};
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
    prepare(op);
    for (int i = 0; k == Alltoallw && i < op->size; i++) {
        int word = sizeof(uint32_t);
        t->send_w.places[i] = op->send.places[i] * op->send.layout->extent * word;
        t->send_w.types[i] = type_of(op->send.layout);
        t->receive_w.places[i] = op->receive.places[i] * op->receive.layout->extent * word;
        t->receive_w.types[i] = type_of(op->receive.layout);
    }
}

static void check(const operation *op)
{
    if (!is_right(op)) {
        fprintf(stderr, "MPI_%s is wrong on rank %d of %d: count %d, root %d, in place %d\n",
                kind_names[op->kind], op->rank, op->size, op->count, op->root, op->in_place);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static void conclude(operation *op)
{
    check(op);
    discard(&op->send);
    discard(&op->receive);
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
    return matters ? (side){b->words, b->counts[0], b->counts, b->places, type_of(b->layout)}
                   : (side){NULL, -1, NULL, NULL, MPI_DATATYPE_NULL};
}

#define CALL(blocking, nonblocking, ...)                    \
    (request == NULL ? MPI_##blocking(__VA_ARGS__, t->comm) \
                     : MPI_##nonblocking(__VA_ARGS__, t->comm, request))

static int move(const trial *t, side s, side r, MPI_Request *request)
{
    const operation *op = &t->op;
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
        return CALL(Alltoallw, Ialltoallw, s.at, s.counts, t->send_w.places, t->send_w.types, r.at,
                    r.counts, t->receive_w.places, t->receive_w.types);
    default:
        return request == NULL ? MPI_Barrier(t->comm) : MPI_Ibarrier(t->comm, request);
    }
}

static int reduce(const trial *t, const void *from, void *to, MPI_Request *request)
{
    const operation *op = &t->op;
    MPI_Op how = op->commutes ? MPI_SUM : compose_op;
    MPI_Datatype type = type_of(op->send.layout);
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
static void call(const trial *t, MPI_Request *request)
{
    const operation *op = &t->op;
    bool scattering_in_place = output_is_in_send(op) && op->kind < Reduce;
    side s = side_of(&op->send, scattering_in_place || (sends(op) && !op->in_place));
    side r = side_of(output_is_in_send(op) ? &op->send : &op->receive,
                     receives(op) && !scattering_in_place);
    if (op->in_place) {
        (scattering_in_place ? &r : &s)->at = MPI_IN_PLACE;
    }
    if (op->kind < Reduce) {
        move(t, s, r, request);
    } else {
        reduce(t, s.at, r.at, request);
    }
}

/* Sequences */

static int world_rank;

/* Starts each communicator's operations in order, but the communicators in an order of this rank's
 * own. A blocking call then runs while they are pending. */
static void run_batch(const MPI_Comm *comms, random_source *shared)
{
    trial trials[BATCH + 1];
    MPI_Request requests[BATCH];
    int started = 0;
    for (int i = 0; i <= BATCH; i++) {
        kind k = (kind)random_below(shared, KIND_COUNT);
        MPI_Comm comm = comms[random_below(shared, COMMS)];
        draw(&trials[i], k, comm, random_next(shared));
    }
    int blocking = 1 + (int)random_below(shared, BATCH);
    for (int turn = 0; turn < COMMS; turn++) {
        MPI_Comm comm = comms[(world_rank + (world_rank % 2 ? turn : COMMS - turn)) % COMMS];
        for (int i = blocking; i <= BATCH; i++) {
            if (trials[i].comm == comm) {
                call(&trials[i], &requests[started++]);
            }
        }
    }
    for (int i = 0; i < blocking; i++) {
        call(&trials[i], NULL);
        check(&trials[i].op);
    }
    MPI_Waitall(started, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i <= BATCH; i++) {
        conclude(&trials[i].op);
    }
}

/* On one communicator, started again and again, in an order of this rank's own. */
static void run_persistent(MPI_Comm comm, random_source *shared)
{
    enum {
        SUMS = 2,
        ALL
    };
    trial trials[SUMS];
    MPI_Request requests[ALL];
    for (int i = 0; i < SUMS; i++) {
        operation *op = &trials[i].op;
        draw(&trials[i], Allreduce, comm, random_next(shared));
        MPI_Allreduce_init(op->in_place ? MPI_IN_PLACE : op->send.words, op->receive.words,
                           op->count, type_of(op->send.layout), op->commutes ? MPI_SUM : compose_op,
                           comm, MPI_INFO_NULL, &requests[i]);
    }
    MPI_Barrier_init(comm, MPI_INFO_NULL, &requests[SUMS]);
    for (int pass = 0; pass < 3; pass++) {
        for (int i = 0; i < SUMS; i++) {
            trials[i].op.seed++;
            fill(&trials[i].op);
        }
        for (int i = 0; i < ALL; i++) {
            MPI_Start(&requests[(world_rank + pass + i) % ALL]);
        }
        MPI_Barrier(comm);
        MPI_Waitall(ALL, requests, MPI_STATUSES_IGNORE);
        for (int i = 0; i < SUMS; i++) {
            check(&trials[i].op);
        }
    }
    for (int i = 0; i < ALL; i++) {
        MPI_Request_free(&requests[i]);
    }
    for (int i = 0; i < SUMS; i++) {
        conclude(&trials[i].op);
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

static void make_type(const layout *l, MPI_Datatype *type)
{
    MPI_Datatype pair;
    MPI_Type_create_indexed_block(2, 1, (int[]){l->a, l->b}, MPI_UINT32_T, &pair);
    MPI_Type_create_resized(pair, 0, l->extent * (MPI_Aint)sizeof(uint32_t), type);
    MPI_Type_commit(type);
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
    for (int i = 0; i < LAYOUTS; i++) {
        make_type(&layouts[i], &types[i]);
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
    for (int i = 0; i < LAYOUTS; i++) {
        MPI_Type_free(&types[i]);
    }
    MPI_Op_free(&compose_op);
    return MPI_Finalize();
}
