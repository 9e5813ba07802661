/* Seeded random calls of MPI_Allreduce, compared with a serial loop over the ranks.
 *
 * Every rank draws the same case and can draw every rank's operands. These repeat with a prime
 * period, so that the slow reference has little to do however large the call is. The caller says
 * where the buffers live, so the same cases serve host and device memory.
 */
#pragma once

#include "support/serial.h"

#include <mpi-ext.h>
#include <mpi.h>

#include <assert.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    void *(*allocate)(size_t bytes);
    void (*release)(void *buffer);
    void (*put)(void *buffer, const void *host, size_t bytes);
    void (*get)(void *host, const void *buffer, size_t bytes);
} case_memory;

typedef struct {
    uint64_t seed;
    int rounds;
    int largest_log2;  /* Of a call's bytes. */
    bool serial_order; /* The library promises the serial loop's rounding. */
    const case_memory *send_memory;
    const case_memory *receive_memory;
} case_plan;

static inline void case_host_copy(void *to, const void *from, size_t bytes)
{
    memcpy(to, from, bytes);
}

static const case_memory case_host_memory = {malloc, free, case_host_copy, case_host_copy};

#define CASE_PERIOD 251
#define CASE_GUARD 64
#define CASE_FILLER 0xa5

typedef struct {
    const char *name;
    MPI_Datatype handle;
    serial_element element;
} case_type;

/* clang-format off */
#define SCALAR(handle, ...) {#handle, handle, SERIAL_SCALAR(__VA_ARGS__)}
#define COMPLEX(handle, ...) {#handle, handle, SERIAL_COMPLEX(__VA_ARGS__)}
#define PAIR(handle, ...) {#handle, handle, SERIAL_PAIR(__VA_ARGS__)}
/* clang-format on */

/* The first CASE_COMMON_TYPES are drawn more often. */
#define CASE_COMMON_TYPES 8
static const case_type case_types[] = {
    SCALAR(MPI_FLOAT, IEEE, 4),
    SCALAR(MPI_DOUBLE, IEEE, 8),
    SCALAR(MPI_INT, SIGNED, 4),
    SCALAR(MPI_UINT8_T, UNSIGNED, 1),
    SCALAR(MPIX_C_FLOAT16, IEEE, 2),
    SCALAR(MPIX_BFLOAT16, BFLOAT, 2),
    PAIR(MPI_DOUBLE_INT, IEEE, 8, SIGNED, 4),
    PAIR(MPI_SHORT_INT, SIGNED, 2, SIGNED, 4),

    SCALAR(MPI_BYTE, BITS, 1),
#if CHAR_MIN < 0
    SCALAR(MPI_CHAR, SIGNED, 1),
#else
    SCALAR(MPI_CHAR, UNSIGNED, 1),
#endif
    SCALAR(MPI_SIGNED_CHAR, SIGNED, 1),
    SCALAR(MPI_UNSIGNED_CHAR, UNSIGNED, 1),
    SCALAR(MPI_SHORT, SIGNED, 2),
    SCALAR(MPI_UNSIGNED_SHORT, UNSIGNED, 2),
    SCALAR(MPI_UNSIGNED, UNSIGNED, 4),
    SCALAR(MPI_LONG, SIGNED, 8),
    SCALAR(MPI_UNSIGNED_LONG, UNSIGNED, 8),
    SCALAR(MPI_LONG_LONG, SIGNED, 8),
    SCALAR(MPI_UNSIGNED_LONG_LONG, UNSIGNED, 8),
    SCALAR(MPI_INT8_T, SIGNED, 1),
    SCALAR(MPI_INT16_T, SIGNED, 2),
    SCALAR(MPI_UINT16_T, UNSIGNED, 2),
    SCALAR(MPI_INT32_T, SIGNED, 4),
    SCALAR(MPI_UINT32_T, UNSIGNED, 4),
    SCALAR(MPI_INT64_T, SIGNED, 8),
    SCALAR(MPI_UINT64_T, UNSIGNED, 8),
    SCALAR(MPI_AINT, SIGNED, 8),
    SCALAR(MPI_COUNT, SIGNED, 8),
    SCALAR(MPI_OFFSET, SIGNED, 8),
    SCALAR(MPI_INTEGER, SIGNED, 4),
    SCALAR(MPI_INTEGER1, SIGNED, 1),
    SCALAR(MPI_INTEGER2, SIGNED, 2),
    SCALAR(MPI_INTEGER4, SIGNED, 4),
    SCALAR(MPI_INTEGER8, SIGNED, 8),
    SCALAR(MPI_INTEGER16, SIGNED, 16),
    SCALAR(MPI_C_BOOL, LOGICAL, 1),
    SCALAR(MPI_CXX_BOOL, LOGICAL, 1),
    SCALAR(MPI_LOGICAL, LOGICAL, 4),
    SCALAR(MPI_LOGICAL1, LOGICAL, 1),
    SCALAR(MPI_LOGICAL2, LOGICAL, 2),
    SCALAR(MPI_LOGICAL4, LOGICAL, 4),
    SCALAR(MPI_LOGICAL8, LOGICAL, 8),
    SCALAR(MPI_LOGICAL16, LOGICAL, 16),
    SCALAR(MPI_LONG_DOUBLE, LONG_DOUBLE, sizeof(long double)),
    SCALAR(MPI_REAL, IEEE, 4),
    SCALAR(MPI_DOUBLE_PRECISION, IEEE, 8),
    SCALAR(MPI_REAL2, IEEE, 2),
    SCALAR(MPI_REAL4, IEEE, 4),
    SCALAR(MPI_REAL8, IEEE, 8),
    SCALAR(MPI_REAL16, IEEE, 16),
    COMPLEX(MPI_C_FLOAT_COMPLEX, IEEE, 4),
    COMPLEX(MPI_C_DOUBLE_COMPLEX, IEEE, 8),
    COMPLEX(MPI_C_LONG_DOUBLE_COMPLEX, LONG_DOUBLE, sizeof(long double)),
    COMPLEX(MPI_CXX_FLOAT_COMPLEX, IEEE, 4),
    COMPLEX(MPI_CXX_DOUBLE_COMPLEX, IEEE, 8),
    COMPLEX(MPI_CXX_LONG_DOUBLE_COMPLEX, LONG_DOUBLE, sizeof(long double)),
    COMPLEX(MPI_COMPLEX, IEEE, 4),
    COMPLEX(MPI_DOUBLE_COMPLEX, IEEE, 8),
    COMPLEX(MPI_COMPLEX4, IEEE, 2),
    COMPLEX(MPI_COMPLEX8, IEEE, 4),
    COMPLEX(MPI_COMPLEX16, IEEE, 8),
    COMPLEX(MPI_COMPLEX32, IEEE, 16),
    PAIR(MPI_FLOAT_INT, IEEE, 4, SIGNED, 4),
    PAIR(MPI_LONG_INT, SIGNED, 8, SIGNED, 4),
    PAIR(MPI_2INT, SIGNED, 4, SIGNED, 4),
    PAIR(MPI_LONG_DOUBLE_INT, LONG_DOUBLE, sizeof(long double), SIGNED, 4),
    PAIR(MPI_2REAL, IEEE, 4, IEEE, 4),
    PAIR(MPI_2DOUBLE_PRECISION, IEEE, 8, IEEE, 8),
    PAIR(MPI_2INTEGER, SIGNED, 4, SIGNED, 4),
};
#define CASE_TYPES (sizeof case_types / sizeof case_types[0])

#undef SCALAR
#undef COMPLEX
#undef PAIR

static const struct {
    const char *name;
    MPI_Op handle;
} case_ops[SERIAL_OPS] = {
#define OP(name) [SERIAL_##name] = {"MPI_" #name, MPI_##name}
    OP(SUM),  OP(PROD), OP(MAX), OP(MIN),  OP(BAND),   OP(BOR),
    OP(BXOR), OP(LAND), OP(LOR), OP(LXOR), OP(MINLOC), OP(MAXLOC),
#undef OP
};

typedef struct {
    const case_type *type;
    serial_op op;
    size_t count;
    size_t extent;    /* Of an element as a C struct. */
    size_t second_at; /* Where its second part lies in that. */
    bool in_place;
    bool any_values; /* The result may depend on the order of the operations. */
    uint64_t seed;
    int rank, ranks, round;
} allreduce_case;

/* A buffer between guards, and a copy of the whole on the host. */
typedef struct {
    const case_memory *memory;
    char *block;
    char *mirror;
    size_t start;
    size_t bytes;
} case_buffer;

static inline void case_require(bool holds, const allreduce_case *c, const char *fault, size_t at)
{
    if (!holds) {
        fprintf(stderr, "rank %d of %d, round %d, %s on %zu of %s%s: %s (%zu)\n", c->rank, c->ranks,
                c->round, case_ops[c->op].name, c->count, c->type->name,
                c->in_place ? " in place" : "", fault, at);
        MPI_Abort(MPI_COMM_WORLD, 1);
        abort();
    }
}

/* Algorithms change, and chunks end, at powers of two, so many sizes lie next to one. */
static inline size_t case_draw_count(random_source *random, size_t size, int ranks,
                                     int largest_log2)
{
    int top = random_below(random, 4) == 0 ? largest_log2 : 14;
    if (size == 0) {
        abort();
    }
    size_t power = ((size_t)32 << random_below(random, (uint64_t)top - 4)) / size;
    switch (random_below(random, 6)) {
    case 0:
        return random_below(random, (uint64_t)ranks + 2);
    case 1:
        return random_below(random, 160 / size);
    case 2:
    case 3:
        return power - 1 + random_below(random, 3);
    default:
        return power / 2 + random_below(random, power);
    }
}

static inline allreduce_case case_draw(random_source *random, const case_plan *plan, int round)
{
    allreduce_case c = {.round = round, .seed = random_next(random)};
    MPI_Comm_rank(MPI_COMM_WORLD, &c.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &c.ranks);
    /* Odd rounds go through all the types in turn. */
    c.type = &case_types[round % 2 ? (plan->seed + (size_t)round / 2) % CASE_TYPES
                                   : random_below(random, CASE_COMMON_TYPES)];
    serial_element element = c.type->element;
    do {
        c.op =
            random_below(random, 4) == 0 ? SERIAL_SUM : (serial_op)random_below(random, SERIAL_OPS);
    } while (!serial_allows(c.op, element));
    c.second_at =
        element.first.bytes > element.second.bytes ? element.first.bytes : element.second.bytes;
    c.extent = element.second.bytes > 0 ? 2 * c.second_at : element.first.bytes;
    assert(serial_size(element) > 0);
    c.count = case_draw_count(random, serial_size(element), c.ranks, plan->largest_log2);
    c.in_place = random_below(random, 3) == 0;
    c.any_values = random_below(random, 3) == 0;
    return c;
}

static inline void case_operand(const allreduce_case *c, int rank, size_t index, char *packed)
{
    random_source random = {c->seed + (uint64_t)rank * CASE_PERIOD + index};
    if (c->any_values) {
        serial_any(&random, c->type->element, packed);
    } else {
        serial_exact(&random, c->op, c->type->element, rank, packed);
    }
}

static inline void case_fill(const allreduce_case *c, char *elements)
{
    serial_element element = c->type->element;
    for (size_t i = 0; i < c->count && i < CASE_PERIOD; i++) {
        char packed[SERIAL_MAX_BYTES];
        case_operand(c, c->rank, i, packed);
        memcpy(elements + i * c->extent, packed, element.first.bytes);
        memcpy(elements + i * c->extent + c->second_at, packed + element.first.bytes,
               element.second.bytes);
    }
    size_t bytes = c->count * c->extent;
    for (size_t done = CASE_PERIOD * c->extent; done < bytes; done *= 2) {
        memcpy(elements + done, elements, done < bytes - done ? done : bytes - done);
    }
}

/* Each rank has its own misalignment, half of the time. */
static inline case_buffer case_open(const allreduce_case *c, const case_memory *memory,
                                    bool is_input)
{
    random_source random = {c->seed ^ (uint64_t)(2 * c->rank + is_input)};
    size_t start = CASE_GUARD + (c->seed % 2 ? random_below(&random, CASE_GUARD) : 0);
    size_t bytes = start + c->count * c->extent + CASE_GUARD;
    case_buffer buffer = {memory, memory->allocate(bytes), malloc(bytes), start, bytes};
    case_require(buffer.block != NULL && buffer.mirror != NULL, c, "out of memory", bytes);
    /* Holes differ between the two buffers, so that copying one shows. */
    memset(buffer.mirror, is_input && !c->in_place ? ~CASE_FILLER : CASE_FILLER, bytes);
    if (is_input) {
        case_fill(c, buffer.mirror + start);
    }
    memory->put(buffer.block, buffer.mirror, bytes);
    return buffer;
}

static inline void case_close(case_buffer *buffer)
{
    buffer->memory->release(buffer->block);
    free(buffer->mirror);
}

static inline void case_check_filler(const allreduce_case *c, const char *bytes, size_t from,
                                     size_t to)
{
    for (; from < to; from++) {
        case_require(bytes[from] == (char)CASE_FILLER, c, "a guard or a hole was written", from);
    }
}

static inline void case_check_values(const allreduce_case *c, bool serial_order, const char *result)
{
    serial_element element = c->type->element;
    bool rounds = serial_is_real(element.first) && c->op <= SERIAL_PROD;
    bool order_known = serial_order || c->ranks <= 2;
    /* Ties between pairs whose indices are NaN, too, go by the order. */
    bool order_matters = c->any_values && (rounds || serial_is_real(element.second));
    bool zeros_differ = order_known || c->op != SERIAL_PROD || element.second.bytes == 0;
    for (size_t i = 0; i < c->count && i < CASE_PERIOD; i++) {
        char expected[SERIAL_MAX_BYTES], operand[SERIAL_MAX_BYTES], got[SERIAL_MAX_BYTES];
        const char *at = result + i * c->extent;
        case_check_filler(c, at, element.first.bytes, c->second_at);
        case_check_filler(c, at, c->second_at + element.second.bytes, c->extent);
        if (order_matters && !order_known) {
            continue;
        }
        case_operand(c, 0, i, expected);
        for (int rank = 1; rank < c->ranks; rank++) {
            case_operand(c, rank, i, operand);
            serial_reduce(c->op, element, expected, operand);
        }
        memcpy(got, at, element.first.bytes);
        memcpy(got + element.first.bytes, at + c->second_at, element.second.bytes);
        case_require(serial_same(element, got, expected, zeros_differ), c, "a wrong element", i);
    }
    if (c->count <= CASE_PERIOD || (order_matters && !order_known)) {
        return;
    }
    /* The order may differ from one slice to the next, and with it a NaN's or a zero's bits. */
    const char *later = result + CASE_PERIOD * c->extent;
    size_t rest = c->count - CASE_PERIOD;
    if (memcmp(result, later, rest * c->extent) != 0) {
        for (size_t i = 0; i < rest; i++) {
            const char *a = result + i * c->extent, *b = later + i * c->extent;
            case_check_filler(c, b, element.first.bytes, c->second_at);
            case_check_filler(c, b, c->second_at + element.second.bytes, c->extent);
            case_require(serial_same_part(element.first, a, b, zeros_differ) &&
                             serial_same_part(element.second, a + c->second_at, b + c->second_at,
                                              zeros_differ),
                         c, "a wrong element", i + CASE_PERIOD);
        }
    }
}

static inline void case_check_agreement(const allreduce_case *c, const char *result)
{
    /* The guard behind the result pads its last word. */
    uint64_t hash = 0;
    for (size_t at = 0; at < c->count * c->extent; at += sizeof hash) {
        uint64_t word;
        memcpy(&word, result + at, sizeof word);
        hash = (hash ^ word ^ (hash >> 32)) * 0x9e3779b97f4a7c15U;
    }
    uint64_t mine[2] = {hash, ~hash}, all[2] = {0, 0};
    MPI_Allreduce(mine, all, 2, MPI_UINT64_T, MPI_BOR, MPI_COMM_WORLD);
    case_require(all[0] == hash && all[1] == ~hash, c, "the ranks' bits differ", 0);
}

static inline void case_run(const allreduce_case *c, const case_plan *plan)
{
    case_buffer send = case_open(c, plan->send_memory, true);
    case_buffer receive = case_open(c, plan->receive_memory, c->in_place);
    const void *from = c->in_place ? MPI_IN_PLACE : c->count > 0 ? send.block + send.start : NULL;
    int error =
        MPI_Allreduce(from, c->count > 0 ? receive.block + receive.start : NULL, (int)c->count,
                      c->type->handle, case_ops[c->op].handle, MPI_COMM_WORLD);
    case_require(error == MPI_SUCCESS, c, "the call failed", (size_t)error);

    char *after = malloc(send.bytes);
    case_require(after != NULL, c, "out of memory", send.bytes);
    send.memory->get(after, send.block, send.bytes);
    case_require(memcmp(after, send.mirror, send.bytes) == 0, c, "sendbuf was written", 0);
    free(after);

    receive.memory->get(receive.mirror, receive.block, receive.bytes);
    case_check_filler(c, receive.mirror, 0, receive.start);
    case_check_filler(c, receive.mirror, receive.bytes - CASE_GUARD, receive.bytes);
    case_check_values(c, plan->serial_order, receive.mirror + receive.start);
    case_check_agreement(c, receive.mirror + receive.start);
    case_close(&send);
    case_close(&receive);
}

/* Aborts the job at the first wrong result. `largest_log2` is at least 14. */
static inline void case_run_all(const case_plan *plan)
{
    random_source random = {plan->seed};
    for (int round = 0; round < plan->rounds; round++) {
        allreduce_case c = case_draw(&random, plan, round);
        case_run(&c, plan);
    }
}
