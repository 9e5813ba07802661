/* The reference for reductions: one element at a time, slowly, sharing nothing with the library.
 *
 * Every integer is carried as 128 bits and every real as a binary128 number, which holds all the
 * other formats exactly. Elements are in packed form.
 */
#pragma once

#include "support/random.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#if LDBL_MANT_DIG == 113
typedef long double serial_real;
#else
typedef __float128 serial_real;
#endif

typedef enum {
    SERIAL_NOTHING,
    SERIAL_BITS,
    SERIAL_LOGICAL,
    SERIAL_SIGNED,
    SERIAL_UNSIGNED,
    SERIAL_IEEE, /* The reals start here. */
    SERIAL_BFLOAT,
    SERIAL_LONG_DOUBLE,
} serial_format;

typedef struct {
    serial_format format;
    size_t bytes;
} serial_part;

typedef struct {
    serial_part first;
    serial_part second; /* The imaginary part or the index, if there is one. */
    bool is_pair;
} serial_element;

/* clang-format off */
#define SERIAL_SCALAR(format, bytes) {{SERIAL_##format, bytes}, {SERIAL_NOTHING, 0}, false}
#define SERIAL_COMPLEX(format, bytes) {{SERIAL_##format, bytes}, {SERIAL_##format, bytes}, false}
#define SERIAL_PAIR(format, bytes, index_format, index_bytes) \
    {{SERIAL_##format, bytes}, {SERIAL_##index_format, index_bytes}, true}
/* clang-format on */

#define SERIAL_MAX_BYTES 32

typedef enum {
    SERIAL_SUM,
    SERIAL_PROD,
    SERIAL_MAX,
    SERIAL_MIN,
    SERIAL_BAND,
    SERIAL_BOR,
    SERIAL_BXOR,
    SERIAL_LAND,
    SERIAL_LOR,
    SERIAL_LXOR,
    SERIAL_MINLOC,
    SERIAL_MAXLOC,
    SERIAL_OPS
} serial_op;

static inline size_t serial_size(serial_element element)
{
    return element.first.bytes + element.second.bytes;
}

static inline bool serial_is_real(serial_part part)
{
    return part.format >= SERIAL_IEEE;
}

/* The standard's table of which op suits which type. */
static inline bool serial_allows(serial_op op, serial_element element)
{
    if (element.is_pair || op >= SERIAL_MINLOC) {
        return element.is_pair && op >= SERIAL_MINLOC;
    }
    if (serial_is_real(element.first)) {
        return op <= (element.second.bytes > 0 ? SERIAL_PROD : SERIAL_MIN);
    }
    if (element.first.format == SERIAL_BITS) {
        return op >= SERIAL_BAND && op <= SERIAL_BXOR;
    }
    if (element.first.format == SERIAL_LOGICAL) {
        return op >= SERIAL_LAND;
    }
    return element.first.format != SERIAL_NOTHING;
}

static inline __int128_t serial_load_integer(serial_part part, const void *from)
{
    const unsigned char *bytes = from;
    __int128_t value = part.format == SERIAL_SIGNED && bytes[part.bytes - 1] >= 0x80 ? -1 : 0;
    memcpy(&value, bytes, part.bytes);
    return value;
}

/* The stored digits of a 16-bit format; the rest of it is the sign and the exponent. */
static inline int serial_digits(serial_part part)
{
    return part.format == SERIAL_BFLOAT ? 7 : 10;
}

static inline double serial_decode(uint16_t bits, int digits)
{
    int top = (1 << (15 - digits)) - 1;
    int exponent = (bits >> digits) & top;
    int fraction = bits & ((1 << digits) - 1);
    double value = exponent == top ? (fraction != 0 ? NAN : INFINITY)
                   : exponent == 0 ? ldexp(fraction, 1 - top / 2 - digits)
                                   : ldexp(fraction + (1 << digits), exponent - top / 2 - digits);
    return bits >= 0x8000 ? -value : value;
}

static inline uint16_t serial_encode(double value, int digits)
{
    int top = (1 << (15 - digits)) - 1;
    long bits = (long)top << digits;
    if (isnan(value)) {
        bits |= 1 << (digits - 1);
    } else if (!isinf(value)) {
        int exponent = value == 0 || ilogb(value) < 1 - top / 2 ? 1 - top / 2 : ilogb(value);
        long units = lrint(ldexp(fabs(value), digits - exponent));
        long rounded = ((long)(exponent + top / 2 - 1) << digits) + units;
        bits = rounded < bits ? rounded : bits;
    }
    return (uint16_t)(bits | (signbit(value) ? 0x8000 : 0));
}

typedef union {
    uint16_t narrow;
    float single;
    double wide;
    long double extended;
    serial_real widest;
    __int128_t integer;
} serial_storage;

/* Also reads integers of up to 64 bits. */
static inline serial_real serial_load(serial_part part, const void *from)
{
    if (!serial_is_real(part)) {
        return (serial_real)(int64_t)serial_load_integer(part, from);
    }
    serial_storage stored = {.integer = 0};
    memcpy(&stored, from, part.bytes);
    if (part.format == SERIAL_LONG_DOUBLE) {
        return stored.extended;
    }
    return part.bytes == 2   ? serial_decode(stored.narrow, serial_digits(part))
           : part.bytes == 4 ? stored.single
           : part.bytes == 8 ? stored.wide
                             : stored.widest;
}

static inline void serial_store(serial_part part, void *to, serial_real value)
{
    serial_storage stored = {.integer = 0};
    if (!serial_is_real(part)) {
        stored.integer = (int64_t)value;
    } else if (part.format == SERIAL_LONG_DOUBLE) {
        stored.extended = (long double)value;
    } else if (part.bytes == 2) {
        stored.narrow = serial_encode((double)value, serial_digits(part));
    } else if (part.bytes == 4) {
        stored.single = (float)value;
    } else if (part.bytes == 8) {
        stored.wide = (double)value;
    } else {
        stored.widest = value;
    }
    memcpy(to, &stored, part.bytes);
}

/* Rounded to `part`. Rounding twice is harmless where the first format has over twice the digits,
 * which leaves out long double. */
static inline serial_real serial_compute(serial_op op, serial_part part, serial_real x,
                                         serial_real y)
{
    if (part.format == SERIAL_LONG_DOUBLE) {
        return op == SERIAL_SUM ? (long double)x + (long double)y : (long double)x * (long double)y;
    }
    serial_storage rounded;
    serial_store(part, &rounded, op == SERIAL_SUM ? x + y : x * y);
    return serial_load(part, &rounded);
}

static inline bool serial_is_negative(serial_real x)
{
    return signbit((double)x) != 0;
}

static inline serial_real serial_combine_reals(serial_op op, serial_part part, serial_real x,
                                               serial_real y)
{
    if (op == SERIAL_SUM || op == SERIAL_PROD) {
        return serial_compute(op, part, x, y);
    }
    if (x != x || y != y) {
        return NAN;
    }
    bool ascending = x == y ? serial_is_negative(x) : x < y;
    return ascending == (op == SERIAL_MAX) ? y : x;
}

static inline __uint128_t serial_combine_integers(serial_op op, __int128_t x, __int128_t y)
{
    const __uint128_t results[] = {
        [SERIAL_SUM] = (__uint128_t)x + (__uint128_t)y,
        [SERIAL_PROD] = (__uint128_t)x * (__uint128_t)y,
        [SERIAL_MAX] = (__uint128_t)(x > y ? x : y),
        [SERIAL_MIN] = (__uint128_t)(x < y ? x : y),
        [SERIAL_BAND] = (__uint128_t)(x & y),
        [SERIAL_BOR] = (__uint128_t)(x | y),
        [SERIAL_BXOR] = (__uint128_t)(x ^ y),
        [SERIAL_LAND] = x && y,
        [SERIAL_LOR] = x || y,
        [SERIAL_LXOR] = !x != !y,
    };
    return results[op];
}

static inline bool serial_right_pair_wins(serial_op op, serial_element element, const char *left,
                                          const char *right)
{
    size_t at = element.first.bytes;
    serial_real x = serial_load(element.first, left);
    serial_real y = serial_load(element.first, right);
    if ((x != x) != (y != y)) {
        return y != y;
    }
    if (x != x || x == y) {
        return serial_load(element.second, right + at) < serial_load(element.second, left + at);
    }
    return (y > x) == (op == SERIAL_MAXLOC);
}

static inline void serial_combine_complex(serial_op op, serial_part part, char *left,
                                          const char *right)
{
    serial_real a = serial_load(part, left), b = serial_load(part, left + part.bytes);
    serial_real c = serial_load(part, right), d = serial_load(part, right + part.bytes);
    if (op == SERIAL_SUM) {
        serial_store(part, left, serial_compute(op, part, a, c));
        serial_store(part, left + part.bytes, serial_compute(op, part, b, d));
        return;
    }
    /* The terms of a half-precision product are kept as floats. */
    serial_part work = {part.format, part.bytes == 2 ? 4 : part.bytes};
    serial_real ac = serial_compute(op, work, a, c), bd = serial_compute(op, work, b, d);
    serial_real ad = serial_compute(op, work, a, d), bc = serial_compute(op, work, b, c);
    serial_store(part, left, serial_compute(SERIAL_SUM, work, ac, -bd));
    serial_store(part, left + part.bytes, serial_compute(SERIAL_SUM, work, ad, bc));
}

/* left = left op right, for one element. */
static inline void serial_reduce(serial_op op, serial_element element, void *left,
                                 const void *right)
{
    serial_part part = element.first;
    if (element.is_pair) {
        if (serial_right_pair_wins(op, element, left, right)) {
            memcpy(left, right, serial_size(element));
        }
    } else if (element.second.bytes > 0) {
        serial_combine_complex(op, part, left, right);
    } else if (serial_is_real(part)) {
        serial_store(
            part, left,
            serial_combine_reals(op, part, serial_load(part, left), serial_load(part, right)));
    } else {
        __uint128_t result = serial_combine_integers(op, serial_load_integer(part, left),
                                                     serial_load_integer(part, right));
        memcpy(left, &result, part.bytes);
    }
}

static inline bool serial_same_part(serial_part part, const char *a, const char *b,
                                    bool zeros_differ)
{
    if (memcmp(a, b, part.bytes) == 0) {
        return true;
    }
    if (!serial_is_real(part)) {
        return false;
    }
    serial_real x = serial_load(part, a);
    serial_real y = serial_load(part, b);
    if (x != x || y != y) {
        return x != x && y != y;
    }
    return x == y && (!zeros_differ || serial_is_negative(x) == serial_is_negative(y));
}

/* Equality of bits, but for padding and the payload and sign of a NaN. */
static inline bool serial_same(serial_element element, const void *a, const void *b,
                               bool zeros_differ)
{
    size_t at = element.first.bytes;
    return serial_same_part(element.first, a, b, zeros_differ) &&
           serial_same_part(element.second, (const char *)a + at, (const char *)b + at,
                            zeros_differ);
}

/* Any value of the format: often a special or a small one, so that edges and ties come up. */
static inline void serial_any_part(random_source *random, serial_part part, char *to)
{
    static const double specials[] = {0.0, -0.0, 1, -1, 2, -2, NAN, -NAN, INFINITY, -INFINITY};
    uint64_t bits[2] = {random_next(random), random_next(random)};
    uint64_t kind = random_below(random, 4);
    if (part.bytes == 0) {
        return;
    }
    if (kind == 0) {
        serial_store(part, to, specials[random_below(random, serial_is_real(part) ? 10 : 6)]);
    } else if (serial_is_real(part) && (kind == 1 || part.format == SERIAL_LONG_DOUBLE)) {
        /* Not every pattern of bits is an x87 number. */
        serial_store(part, to, ldexpl((long double)(int64_t)bits[0], (int)(bits[1] % 16) - 70));
    } else if (kind == 1) {
        __uint128_t one_bit = (__uint128_t)1 << random_below(random, 8 * part.bytes);
        memcpy(to, &one_bit, part.bytes);
    } else {
        memcpy(to, bits, part.bytes);
    }
}

static inline void serial_any(random_source *random, serial_element element, void *to)
{
    serial_any_part(random, element.first, to);
    serial_any_part(random, element.second, (char *)to + element.first.bytes);
}

/* One rank's operand, such that up to 128 ranks give the same result in any order, with no
 * floating-point exception. Only the sign of a zero in a complex product may vary. */
static inline void serial_exact(random_source *random, serial_op op, serial_element element,
                                int rank, void *to)
{
    static const double terms[] = {0.0, -0.0, 1, -1, 2, -2};
    static const double factors[] = {1, -1, 2, -0.5};
    serial_part part = element.first;
    char *second = (char *)to + part.bytes;
    bool is_nan = serial_is_real(part) && random_below(random, 32) == 0;
    if (element.is_pair) {
        serial_store(part, to, is_nan ? NAN : (double)random_below(random, 5) - 2);
        serial_store(element.second, second, (double)random_below(random, 200) - 50);
    } else if (!serial_is_real(part)) {
        serial_any_part(random, part, to);
    } else if (op == SERIAL_PROD) {
        double factor = is_nan ? NAN : factors[random_below(random, rank < 8 ? 4 : 2)];
        bool imaginary = element.second.bytes > 0 && random_below(random, 2) == 0;
        serial_store(part, to, imaginary ? 0 : factor);
        serial_store(element.second, second, imaginary ? 1 : 0);
    } else if (op == SERIAL_SUM) {
        serial_store(part, to, is_nan ? NAN : terms[random_below(random, 6)]);
        serial_store(element.second, second, terms[random_below(random, 6)]);
    } else {
        serial_any_part(random, part, to);
        serial_real value = serial_load(part, to);
        /* Stored again, to make a signalling NaN quiet. */
        serial_store(part, to, value != value ? NAN : value);
    }
}
