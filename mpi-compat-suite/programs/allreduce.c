/* Allreduce with every predefined op on every C type that allows it. Each result is compared with
 * a serial loop, and also with the peer's wherever the peer is right.
 */
#include "compat.h"

#include <complex.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

/* Long enough for a vector body and a tail, and no multiple of any number of ranks. */
enum {
    COUNT = 131
};

typedef enum {
    SUM,
    PROD,
    MIN,
    MAX,
    LAND,
    LOR,
    LXOR,
    BAND,
    BOR,
    BXOR,
    OP_COUNT
} op_id;

static const char *const op_names[OP_COUNT] = {"SUM", "PROD", "MIN",  "MAX", "LAND",
                                               "LOR", "LXOR", "BAND", "BOR", "BXOR"};

static MPI_Op op_handle(op_id op)
{
    return (MPI_Op[]){MPI_SUM, MPI_PROD, MPI_MIN,  MPI_MAX, MPI_LAND,
                      MPI_LOR, MPI_LXOR, MPI_BAND, MPI_BOR, MPI_BXOR}[op];
}

/* Bits that look random, and that any rank can work out for any other. */
static uint64_t bits_of(int rank, int i)
{
    uint64_t bits = ((uint64_t)rank * 1000003 + (uint64_t)i + 1) * 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 31) * 0xd6e8feb86659fd93U;
    return bits ^ bits >> 29;
}

typedef struct {
    const char *name;
    MPI_Datatype handle;
    size_t size;
    bool is_signed;
    op_id first, last;
} integer_type;

/* The serial loop works on 64 bits: a value is cut to its type's width, then extended. */
static uint64_t narrowed(const integer_type *type, uint64_t value)
{
    int spare = 64 - 8 * (int)type->size;
    value <<= spare;
    return type->is_signed ? (uint64_t)((int64_t)value >> spare) : value >> spare;
}

static uint64_t integer_of(const integer_type *type, op_id op, int rank, int i)
{
    uint64_t bits = bits_of(rank, i);
    bool logical = op >= LAND && op <= LXOR;
    if (logical && bits % 3 == 0) {
        return 0;
    }
    return type->handle == MPI_C_BOOL ? 1 : narrowed(type, bits);
}

static uint64_t combine_integers(const integer_type *type, op_id op, uint64_t a, uint64_t b)
{
    bool less = type->is_signed ? (int64_t)a < (int64_t)b : a < b;
    uint64_t results[OP_COUNT] = {a + b,  a * b,    less ? a : b, less ? b : a, a && b,
                                  a || b, !a != !b, a & b,        a | b,        a ^ b};
    return narrowed(type, results[op]);
}

static void store_integer(void *array, size_t size, int i, uint64_t value)
{
    if (size == 1) {
        ((uint8_t *)array)[i] = (uint8_t)value;
    } else if (size == 2) {
        ((uint16_t *)array)[i] = (uint16_t)value;
    } else if (size == 4) {
        ((uint32_t *)array)[i] = (uint32_t)value;
    } else {
        ((uint64_t *)array)[i] = value;
    }
}

static bool peer_is_wrong(const integer_type *type, op_id op)
{
    bool compares = op == MIN || op == MAX;
    return (op == SUM && type->size <= 2) ||
           (compares && (type->handle == MPI_UNSIGNED_LONG || type->handle == MPI_OFFSET));
}

static void reduce_integers(const integer_type *type, op_id op)
{
    void *in = allocate(COUNT, type->size), *out = allocate(COUNT, type->size);
    void *wanted = allocate(COUNT, type->size);
    for (int i = 0; i < COUNT; i++) {
        uint64_t result = integer_of(type, op, 0, i);
        for (int rank = 1; rank < world_size; rank++) {
            result = combine_integers(type, op, result, integer_of(type, op, rank, i));
        }
        store_integer(wanted, type->size, i, result);
        store_integer(in, type->size, i, integer_of(type, op, world_rank, i));
    }

    MUST(MPI_Allreduce(in, out, COUNT, type->handle, op_handle(op), MPI_COMM_WORLD));
    if (!IS_PEER && memcmp(out, wanted, COUNT * type->size) != 0) {
        fprintf(stderr, "%s of %s is wrong\n", op_names[op], type->name);
        CHECK(false);
    }
    if (!peer_is_wrong(type, op)) {
        say("%s of %s: %08x", op_names[op], type->name, digest(out, COUNT * type->size));
    }
    free(in);
    free(out);
    free(wanted);
}

static void reduce_all_integers(void)
{
#define SOME(handle, c_type, first, last)                            \
    {                                                                \
#handle, handle, sizeof(c_type), (c_type)-1 < 1, first, last \
    }
#define ALL(handle, c_type)                                        \
    {                                                              \
#handle, handle, sizeof(c_type), (c_type)-1 < 1, SUM, BXOR \
    }
    const integer_type types[] = {
        ALL(MPI_SIGNED_CHAR, signed char),
        ALL(MPI_UNSIGNED_CHAR, unsigned char),
        ALL(MPI_SHORT, short),
        ALL(MPI_UNSIGNED_SHORT, unsigned short),
        ALL(MPI_INT, int),
        ALL(MPI_UNSIGNED, unsigned),
        ALL(MPI_LONG, long),
        ALL(MPI_UNSIGNED_LONG, unsigned long),
        ALL(MPI_LONG_LONG, long long),
        ALL(MPI_UNSIGNED_LONG_LONG, unsigned long long),
        ALL(MPI_INT8_T, int8_t),
        ALL(MPI_UINT8_T, uint8_t),
        ALL(MPI_INT16_T, int16_t),
        ALL(MPI_UINT16_T, uint16_t),
        ALL(MPI_INT32_T, int32_t),
        ALL(MPI_UINT32_T, uint32_t),
        ALL(MPI_INT64_T, int64_t),
        ALL(MPI_UINT64_T, uint64_t),
        SOME(MPI_AINT, MPI_Aint, SUM, MAX),
        SOME(MPI_AINT, MPI_Aint, BAND, BXOR),
        SOME(MPI_OFFSET, MPI_Offset, SUM, MAX),
        SOME(MPI_OFFSET, MPI_Offset, BAND, BXOR),
        SOME(MPI_COUNT, MPI_Count, SUM, MAX),
        SOME(MPI_COUNT, MPI_Count, BAND, BXOR),
        SOME(MPI_C_BOOL, unsigned char, LAND, LXOR),
        SOME(MPI_BYTE, unsigned char, BAND, BXOR),
        SOME(MPI_CHAR, char, SUM, SUM), /* Not in the standard, but programs do it. */
    };
    for (int t = 0; t < LENGTH(types); t++) {
        for (op_id op = types[t].first; op <= types[t].last; op++) {
            reduce_integers(&types[t], op);
        }
    }
    self_checked("8- and 16-bit sums, where Open MPI's vector code saturates");
    self_checked("MIN and MAX of MPI_UNSIGNED_LONG and MPI_OFFSET, whose sign Open MPI mistakes");
}

/* A whole number from -3 to 3, so that sums and products are exact in any order. */
static int small_of(int rank, int i)
{
    return (int)(bits_of(rank, i) % 7) - 3;
}

static long double complex floating_of(bool is_complex, int rank, int i)
{
    return small_of(rank, i) + (is_complex ? small_of(rank, i + COUNT) : 0) * I;
}

static long double complex serial_floating(bool is_complex, op_id op, int i)
{
    long double complex a = floating_of(is_complex, 0, i);
    for (int rank = 1; rank < world_size; rank++) {
        long double complex b = floating_of(is_complex, rank, i);
        bool less = creall(a) < creall(b);
        a = (long double complex[]){a + b, a * b, less ? a : b, less ? b : a}[op];
    }
    return a;
}

#define REDUCE_FLOATING(handle, c_type, is_complex)                                     \
    for (op_id op = SUM; op <= ((is_complex) ? PROD : MAX); op++) {                     \
        c_type in[COUNT], out[COUNT];                                                   \
        long double complex total = 0;                                                  \
        for (int i = 0; i < COUNT; i++) {                                               \
            in[i] = (c_type)floating_of(is_complex, world_rank, i);                     \
        }                                                                               \
        MUST(MPI_Allreduce(in, out, COUNT, handle, op_handle(op), MPI_COMM_WORLD));     \
        for (int i = 0; i < COUNT; i++) {                                               \
            CHECK(out[i] == serial_floating(is_complex, op, i));                        \
            total += out[i];                                                            \
        }                                                                               \
        say("%s of " #handle ": %Lg, %Lg", op_names[op], creall(total), cimagl(total)); \
    }

/* Values repeat, so this also shows that the lowest index wins a tie. */
#define REDUCE_PAIRS(handle, c_type)                                                 \
    for (int sign = -1; sign <= 1; sign += 2) {                                      \
        struct {                                                                     \
            c_type value;                                                            \
            int index;                                                               \
        } pairs[COUNT];                                                              \
        int winners[COUNT];                                                          \
        memset(pairs, 0, sizeof pairs);                                              \
        for (int i = 0; i < COUNT; i++) {                                            \
            pairs[i].value = (c_type)small_of(world_rank, i);                        \
            pairs[i].index = world_size - world_rank;                                \
        }                                                                            \
        MPI_Op op = sign < 0 ? MPI_MINLOC : MPI_MAXLOC;                              \
        MUST(MPI_Allreduce(MPI_IN_PLACE, pairs, COUNT, handle, op, MPI_COMM_WORLD)); \
        for (int i = 0; i < COUNT; i++) {                                            \
            winners[i] = world_size - pairs[i].index;                                \
            CHECK(winners[i] == serial_winner(sign, i));                             \
            CHECK(pairs[i].value == (c_type)small_of(winners[i], i));                \
        }                                                                            \
        say("%s of " #handle ": %08x", sign < 0 ? "MINLOC" : "MAXLOC",               \
            digest(winners, sizeof winners));                                        \
    }

/* Indices fall as ranks rise, so among equals the last rank wins. */
static int serial_winner(int sign, int i)
{
    int winner = 0;
    for (int rank = 1; rank < world_size; rank++) {
        winner = sign * small_of(rank, i) >= sign * small_of(winner, i) ? rank : winner;
    }
    return winner;
}

static void check_nan_survives(MPI_Op op)
{
    double values[COUNT];
    for (int i = 0; i < COUNT; i++) {
        values[i] = i % world_size == world_rank ? (double)NAN : i;
    }
    MUST(MPI_Allreduce(MPI_IN_PLACE, values, COUNT, MPI_DOUBLE, op, MPI_COMM_WORLD));
    for (int i = 0; i < COUNT; i++) {
        CHECK(IS_PEER || isnan(values[i]));
    }
}

/* From fewer elements than ranks to enough for every pipeline, in place and not. */
static void reduce_sizes(MPI_Comm comm)
{
    static const int counts[] = {1, 2, 7, 1000, 16385, 300007};
    MUST(MPI_Allreduce(NULL, NULL, 0, MPI_INT, MPI_SUM, comm));
    for (int c = 0; c < LENGTH(counts); c++) {
        size_t bytes = counts[c] * sizeof(unsigned);
        unsigned *in = allocate(1, bytes), *out = allocate(1, bytes);
        for (int i = 0; i < counts[c]; i++) {
            in[i] = (unsigned)bits_of(world_rank, i);
        }
        MUST(MPI_Allreduce(in, out, counts[c], MPI_UNSIGNED, MPI_SUM, comm));
        MUST(LARGE(MPI_Allreduce)(MPI_IN_PLACE, in, counts[c], MPI_UNSIGNED, MPI_SUM, comm));
        CHECK(memcmp(in, out, bytes) == 0);
        say("sum of %d: %08x", counts[c], digest(out, bytes));
        free(in);
        free(out);
    }
}

int main(int argc, char **argv)
{
    compat_init(&argc, &argv);
    reduce_all_integers();

    REDUCE_FLOATING(MPI_FLOAT, float, false)
    REDUCE_FLOATING(MPI_DOUBLE, double, false)
    REDUCE_FLOATING(MPI_LONG_DOUBLE, long double, false)
    REDUCE_FLOATING(MPI_C_FLOAT_COMPLEX, float complex, true)
    REDUCE_FLOATING(MPI_C_DOUBLE_COMPLEX, double complex, true)
    REDUCE_FLOATING(MPI_C_LONG_DOUBLE_COMPLEX, long double complex, true)

    REDUCE_PAIRS(MPI_SHORT_INT, short)
    REDUCE_PAIRS(MPI_2INT, int)
    REDUCE_PAIRS(MPI_LONG_INT, long)
    REDUCE_PAIRS(MPI_FLOAT_INT, float)
    REDUCE_PAIRS(MPI_DOUBLE_INT, double)
    REDUCE_PAIRS(MPI_LONG_DOUBLE_INT, long double)

    check_nan_survives(MPI_MIN);
    check_nan_survives(MPI_MAX);
    self_checked("a NaN in MIN and MAX, which Open MPI may drop");

    reduce_sizes(MPI_COMM_WORLD);
    reduce_sizes(MPI_COMM_SELF);
    return MPI_Finalize();
}
