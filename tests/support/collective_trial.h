/* Makes the MPI call for an operation of the serial model, and checks its result. */
#pragma once

#include "support/collective_model.h"

#include <mpi.h>

#include <stdio.h>

#define RANKS_MAX 32
#define LAYOUTS 3

static const layout layouts[LAYOUTS] = {
    {.a = 0, .b = 1, .extent = 2}, {.a = 0, .b = 2, .extent = 4}, {.a = 3, .b = 1, .extent = 4}};
static MPI_Datatype types[LAYOUTS];
static MPI_Op compose_op;

/* An operation of the model, with the arguments that only the MPI call needs. */
typedef struct {
    operation op;
    MPI_Comm comm;
    bool persistent; /* Its request, if it has one. */
    struct {
        int places[RANKS_MAX];
        MPI_Datatype types[RANKS_MAX];
    } send_w, receive_w;
} trial;

static inline MPI_Datatype type_of(const layout *l)
{
    return types[l - layouts];
}

// NOLINTNEXTLINE(readability-non-const-parameter): the standard fixes the parameters.
static inline void compose(void *in, void *inout, int *count, MPI_Datatype *type)
{
    const layout *l = layouts;
    while (type_of(l) != *type) {
        l++;
    }
    for (size_t i = 0; i < (size_t)*count; i++) {
        store(l, inout, i, combine(false, load(l, in, i), load(l, inout, i)));
    }
}

static inline void draw_of_count(trial *t, kind k, MPI_Comm comm, uint64_t seed, int count)
{
    operation *op = &t->op;
    t->comm = comm;
    t->persistent = false;
    random_source source = {seed};
    *op = (operation){.seed = seed, .kind = k, .count = count};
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

static inline void check(const operation *op)
{
    if (!is_right(op)) {
        fprintf(stderr, "MPI_%s is wrong on rank %d of %d: count %d, root %d, in place %d\n",
                kind_names[op->kind], op->rank, op->size, op->count, op->root, op->in_place);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static inline void conclude(operation *op)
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

static inline side side_of(const buffer *b, bool matters)
{
    return matters ? (side){b->words, b->counts[0], b->counts, b->places, type_of(b->layout)}
                   : (side){NULL, -1, NULL, NULL, MPI_DATATYPE_NULL};
}

#define CALL(blocking, nonblocking, ...)                                                   \
    (request == NULL ? MPI_##blocking(__VA_ARGS__, t->comm)                                \
     : t->persistent ? MPI_##blocking##_init(__VA_ARGS__, t->comm, MPI_INFO_NULL, request) \
                     : MPI_##nonblocking(__VA_ARGS__, t->comm, request))

static inline int move(const trial *t, side s, side r, MPI_Request *request)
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
        return request == NULL ? MPI_Barrier(t->comm)
               : t->persistent ? MPI_Barrier_init(t->comm, MPI_INFO_NULL, request)
                               : MPI_Ibarrier(t->comm, request);
    }
}

static inline int reduce(const trial *t, const void *from, void *to, MPI_Request *request)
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

static inline void call_with_own_lists(const trial *t, MPI_Request *request)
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

/* Blocks if `request` is NULL. The arrays that it passes are spoilt as soon as the call returns, as
 * mpi4py's are. */
static inline void call(const trial *t, MPI_Request *request)
{
    static struct {
        trial trial;
        int counts[2][RANKS_MAX];
        int places[2][RANKS_MAX];
    } lent;
    lent.trial = *t;
    operation *op = &lent.trial.op;
    buffer *sides[] = {&op->send, &op->receive};
    bool has_blocks[] = {sends_blocks(op->kind), receives_blocks(op->kind)};
    for (int i = 0; i < 2; i++) {
        size_t size = (size_t)(has_blocks[i] ? op->size : 1) * sizeof(int);
        sides[i]->counts = memcpy(lent.counts[i], sides[i]->counts, size);
        sides[i]->places = memcpy(lent.places[i], sides[i]->places, size);
    }
    call_with_own_lists(&lent.trial, request);
    memset(&lent, 0x7f, sizeof lent);
}

static inline void make_type(const layout *l, MPI_Datatype *type)
{
    MPI_Datatype pair;
    MPI_Type_create_indexed_block(2, 1, (int[]){l->a, l->b}, MPI_UINT32_T, &pair);
    MPI_Type_create_resized(pair, 0, l->extent * (MPI_Aint)sizeof(uint32_t), type);
    MPI_Type_commit(type);
    MPI_Type_free(&pair);
}

static inline void begin_trials(void)
{
    for (int i = 0; i < LAYOUTS; i++) {
        make_type(&layouts[i], &types[i]);
    }
    MPI_Op_create(compose, 0, &compose_op);
}

static inline void end_trials(void)
{
    for (int i = 0; i < LAYOUTS; i++) {
        MPI_Type_free(&types[i]);
    }
    MPI_Op_free(&compose_op);
}
