/* A serial model of every collective: one rank's buffers before a call, and what they must hold
 * after it. All values and counts follow from a seed, so each rank knows the others'. */
#pragma once

#include "support/random.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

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
} layout;

typedef struct {
    const layout *layout;
    int *counts; /* In items, for each block. */
    int *places;
    size_t bytes;
    uint32_t *words;
    uint32_t *expected;
} buffer;

typedef struct {
    uint64_t seed;
    kind kind;
    int rank, size, root, count;
    bool in_place, commutes;
    buffer send, receive;
} operation;

static inline uint64_t hash(uint64_t seed, int x, int y)
{
    random_source source = {seed + (uint64_t)x * 0x10001U + (uint64_t)y * 0x1000000001U};
    return random_next(&source);
}

static inline item load(const layout *l, const uint32_t *words, size_t index)
{
    words += index * (size_t)l->extent;
    return (item){words[l->a], words[l->b]};
}

static inline void store(const layout *l, uint32_t *words, size_t index, item value)
{
    words += index * (size_t)l->extent;
    words[l->a] = value.a;
    words[l->b] = value.b;
}

static inline item combine(bool commutes, item x, item y)
{
    return commutes ? (item){x.a + y.a, x.b + y.b} : (item){x.a * y.a, x.b * y.a + y.b};
}

static inline bool is_one_of(kind k, kind first, kind last)
{
    return first <= k && k <= last;
}

static inline bool has_lists(kind k)
{
    return k == Gatherv || k == Scatterv || k == Allgatherv || k == Alltoallv || k == Alltoallw;
}

static inline bool sends_blocks(kind k)
{
    return is_one_of(k, Scatter, Scatterv) || is_one_of(k, Alltoall, Alltoallw) ||
           k >= Reduce_scatter;
}

static inline bool receives_blocks(kind k)
{
    return is_one_of(k, Gather, Gatherv) || is_one_of(k, Allgather, Alltoallw);
}

static inline int count_between(const operation *op, int from, int to)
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

static inline item input(const operation *op, int from, int to, int index)
{
    uint64_t bits = hash(op->seed + (uint64_t)index * 977, from, sends_blocks(op->kind) ? to : 0);
    return (item){(uint32_t)bits | 1, (uint32_t)(bits >> 32)};
}

static inline item output(const operation *op, int from, int index)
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

static inline void *must_allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    if (memory == NULL) {
        abort();
    }
    return memory;
}

static inline void lay_out(const operation *op, buffer *b, bool sending)
{
    int blocks = (sending ? sends_blocks(op->kind) : receives_blocks(op->kind)) ? op->size : 1;
    int items = 0;
    b->counts = must_allocate((size_t)blocks, sizeof(int));
    b->places = must_allocate((size_t)blocks, sizeof(int));
    for (int i = 0; i < blocks; i++) {
        /* Listed blocks lie backwards, with gaps. */
        int peer = has_lists(op->kind) ? blocks - 1 - i : i;
        b->counts[peer] =
            sending ? count_between(op, op->rank, peer) : count_between(op, peer, op->rank);
        b->places[peer] = items;
        items += b->counts[peer] + has_lists(op->kind);
    }
    b->bytes = (size_t)(items + 1) * (size_t)b->layout->extent * sizeof(uint32_t);
    b->words = must_allocate(b->bytes, 1);
    b->expected = must_allocate(b->bytes, 1);
    memset(b->words, UNTOUCHED, b->bytes);
}

static inline void put_input(const operation *op, buffer *b, int block, int to)
{
    for (int i = 0; i < b->counts[block]; i++) {
        store(b->layout, b->words, (size_t)b->places[block] + (size_t)i,
              input(op, op->rank, to, i));
    }
}

static inline bool is_root_or_rootless(const operation *op, kind first, kind last)
{
    return !is_one_of(op->kind, first, last) || op->rank == op->root;
}

static inline bool sends(const operation *op)
{
    return is_root_or_rootless(op, Scatter, Scatterv);
}

static inline bool receives(const operation *op)
{
    return is_root_or_rootless(op, Gather, Gatherv) && is_root_or_rootless(op, Reduce, Reduce);
}

/* In place, the one buffer is the one with a block for each rank. */
static inline bool output_is_in_send(const operation *op)
{
    return op->in_place && (op->kind >= Reduce_scatter || is_one_of(op->kind, Scatter, Scatterv));
}

static inline void fill(operation *op)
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
    // NOLINTBEGIN(clang-analyzer-core.NonNullParamChecker): lay_out has allocated them all.
    memcpy(op->send.expected, op->send.words, op->send.bytes);
    memcpy(op->receive.expected, op->receive.words, op->receive.bytes);
    // NOLINTEND(clang-analyzer-core.NonNullParamChecker)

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

/* For an operation of which all but the buffers' contents has been chosen. */
static inline void prepare(operation *op)
{
    lay_out(op, &op->send, true);
    lay_out(op, &op->receive, false);
    fill(op);
}

/* Compares whole buffers, so a write to a gap or to the input shows too. */
static inline bool is_right(const operation *op)
{
    // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): lay_out has allocated them all.
    return memcmp(op->send.words, op->send.expected, op->send.bytes) == 0 &&
           memcmp(op->receive.words, op->receive.expected, op->receive.bytes) == 0;
}

static inline void discard(buffer *b)
{
    free(b->counts);
    free(b->places);
    free(b->words);
    free(b->expected);
}
