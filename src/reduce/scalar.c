/* Kernels that are compiled once: 128-bit numbers, long double, complex products and pairs.
 *
 * Beyond the rules of rules.h:
 *
 *   long double      Padding bytes come out as zero.
 *   complex PROD     (ac - bd) + (ad + bc)i, and a part that is NaN is the plain quiet NaN.
 *   MINLOC, MAXLOC   A NaN beats every number. Between equal values, or two NaNs, the pair with
 *                    the lower index wins, and the left one if those are equal too.
 */
#include "reduce/rules.h"
#include "reduce/sets.h"

#include <float.h>
#include <math.h>

/* These loops are scalar. */
#undef INDEPENDENT
#define INDEPENDENT

/* x87 numbers fill only ten bytes of their storage. */
#define LONG_DOUBLE_BYTES (LDBL_MANT_DIG == 64 ? 10 : sizeof(long double))

#if LDBL_MANT_DIG == 113
typedef long double quad;
#else
typedef __float128 quad;
#endif

#define QUAD_MAGNITUDE ((__int128_t)(~(__uint128_t)0 >> 1))
#define QUAD_INFINITY ((__int128_t)0x7fff << 112)

INTEGER_KERNELS(128, __int128_t, __uint128_t)
EXTREME_KERNELS(f128, __int128_t, QUAD_MAGNITUDE, QUAD_INFINITY)
KERNEL(sum_f128, quad, a + (a == a ? b : 0))
KERNEL(prod_f128, quad, (a * (a == a ? b : 0)))
PARTWISE_KERNEL(sum_complex_f128, sum_f128, 2)

/* NOLINTBEGIN(bugprone-macro-parentheses): some arguments are types. */

/* Defines load_<name> and store_<name>, for a type whose first `used` bytes hold its value. */
#define ACCESSORS(name, type, used)                     \
    RUCT_INLINE type load_##name(const char *from)      \
    {                                                   \
        type value;                                     \
        memcpy(&value, from, sizeof value);             \
        return value;                                   \
    }                                                   \
    RUCT_INLINE void store_##name(char *to, type value) \
    {                                                   \
        memcpy(to, &value, used);                       \
        memset(to + (used), 0, sizeof value - (used));  \
    }

/* Defines a kernel around `step`, a statement that reads the elements at `a` and `b` and only
 * then writes the one at `to`. */
#define RECORD_KERNEL(name, size, step)                                                           \
    static void name(void *out, const void *left, const void *right, size_t count, void *context) \
    {                                                                                             \
        (void)context;                                                                            \
        for (size_t at = 0; at < count * (size); at += (size)) {                                  \
            const char *a = (const char *)left + at;                                              \
            const char *b = (const char *)right + at;                                             \
            char *to = (char *)out + at;                                                          \
            step;                                                                                 \
        }                                                                                         \
    }

#define LONG_DOUBLE_KERNEL(name, rule)                       \
    RECORD_KERNEL(name##_long_double, sizeof(long double), { \
        long double x = load_long_double(a);                 \
        long double y = load_long_double(b);                 \
        store_long_double(to, rule);                         \
    })

/* A part takes `size` bytes and is computed as a `type`. */
#define COMPLEX_PRODUCT_KERNEL(name, type, size)              \
    RECORD_KERNEL(prod_complex_##name, 2 * (size), {          \
        type a_re = load_##name(a);                           \
        type a_im = load_##name(a + (size));                  \
        type b_re = load_##name(b);                           \
        type b_im = load_##name(b + (size));                  \
        type re = a_re * b_re - a_im * b_im;                  \
        type im = a_re * b_im + a_im * b_re;                  \
        store_##name(to, re == re ? re : (type)NAN);          \
        store_##name(to + (size), im == im ? im : (type)NAN); \
    })

/* Only numbers are ever tested for order, because that test traps on a NaN. */
#define LOCATION_KERNEL(op, beats, name, type, index_name, index_type, precedes)   \
    RECORD_KERNEL(op##_##name##_##index_name, sizeof(type) + sizeof(index_type), { \
        type x = load_##name(a);                                                   \
        type y = load_##name(b);                                                   \
        index_type i = load_##index_name(a + sizeof x);                            \
        index_type j = load_##index_name(b + sizeof y);                            \
        bool tie = x == y || (x != x && y != y);                                   \
        bool right_wins = tie ? precedes(j, i) : y != y || beats(y, x);            \
        store_##name(to, right_wins ? y : x);                                      \
        store_##index_name(to + sizeof x, right_wins ? j : i);                     \
    })

/* NOLINTEND(bugprone-macro-parentheses) */

RUCT_INLINE float load_f16(const char *from)
{
    uint16_t bits;
    memcpy(&bits, from, sizeof bits);
    return widen_f16(bits);
}

RUCT_INLINE void store_f16(char *to, float value)
{
    uint16_t bits = narrow_f16(value);
    memcpy(to, &bits, sizeof bits);
}

ACCESSORS(i16, int16_t, sizeof(int16_t))
ACCESSORS(i32, int32_t, sizeof(int32_t))
ACCESSORS(i64, int64_t, sizeof(int64_t))
ACCESSORS(f32, float, sizeof(float))
ACCESSORS(f64, double, sizeof(double))
ACCESSORS(f128, quad, sizeof(quad))
ACCESSORS(long_double, long double, LONG_DOUBLE_BYTES)

static bool is_below(long double x, long double y)
{
    return isless(x, y) || (x == y && signbit(x) && !signbit(y));
}

LONG_DOUBLE_KERNEL(sum, x + (isnan(x) ? 0 : y))
LONG_DOUBLE_KERNEL(prod, (x * (isnan(x) ? 0 : y)))
LONG_DOUBLE_KERNEL(max, !isnan(x) && (isnan(y) || is_below(x, y)) ? y : x)
LONG_DOUBLE_KERNEL(min, !isnan(x) && (isnan(y) || is_below(y, x)) ? y : x)
PARTWISE_KERNEL(sum_complex_long_double, sum_long_double, 2)

COMPLEX_PRODUCT_KERNEL(f16, float, sizeof(uint16_t))
COMPLEX_PRODUCT_KERNEL(f32, float, sizeof(float))
COMPLEX_PRODUCT_KERNEL(f64, double, sizeof(double))
COMPLEX_PRODUCT_KERNEL(f128, quad, sizeof(quad))
COMPLEX_PRODUCT_KERNEL(long_double, long double, sizeof(long double))

#define LESS(x, y) ((x) < (y))
#define GREATER(x, y) ((x) > (y))
#define LOCATION_KERNELS(less, greater, ...)   \
    LOCATION_KERNEL(minloc, less, __VA_ARGS__) \
    LOCATION_KERNEL(maxloc, greater, __VA_ARGS__)

/* NOLINTBEGIN(misc-redundant-expression): the test for NaN is idle on integers. */
LOCATION_KERNELS(LESS, GREATER, i16, int16_t, i32, int32_t, LESS)
LOCATION_KERNELS(LESS, GREATER, i32, int32_t, i32, int32_t, LESS)
LOCATION_KERNELS(LESS, GREATER, i64, int64_t, i32, int32_t, LESS)
/* NOLINTEND(misc-redundant-expression) */
LOCATION_KERNELS(isless, isgreater, f32, float, i32, int32_t, LESS)
LOCATION_KERNELS(isless, isgreater, f64, double, i32, int32_t, LESS)
LOCATION_KERNELS(isless, isgreater, long_double, long double, i32, int32_t, LESS)
LOCATION_KERNELS(isless, isgreater, f32, float, f32, float, isless)
LOCATION_KERNELS(isless, isgreater, f64, double, f64, double, isless)

#define LOCATION_OPS(name) [RUCT_OP_MINLOC] = minloc_##name, [RUCT_OP_MAXLOC] = maxloc_##name

const ruct_kernel_table ruct_kernels_scalar = {
    [RUCT_ELEMENT_I128] = {INTEGER_OPS(i, 128)},
    [RUCT_ELEMENT_BOOL128] = {LOGICAL_OPS(u128)},
    [RUCT_ELEMENT_F128] = {ARITHMETIC_OPS(f128), ORDER_OPS(f128)},
    [RUCT_ELEMENT_LONG_DOUBLE] = {ARITHMETIC_OPS(long_double), ORDER_OPS(long_double)},
    [RUCT_ELEMENT_COMPLEX_F16] = {[RUCT_OP_PROD] = prod_complex_f16},
    [RUCT_ELEMENT_COMPLEX_F32] = {[RUCT_OP_PROD] = prod_complex_f32},
    [RUCT_ELEMENT_COMPLEX_F64] = {[RUCT_OP_PROD] = prod_complex_f64},
    [RUCT_ELEMENT_COMPLEX_F128] = {ARITHMETIC_OPS(complex_f128)},
    [RUCT_ELEMENT_COMPLEX_LONG_DOUBLE] = {ARITHMETIC_OPS(complex_long_double)},
    [RUCT_ELEMENT_PAIR_I16_I32] = {LOCATION_OPS(i16_i32)},
    [RUCT_ELEMENT_PAIR_I32_I32] = {LOCATION_OPS(i32_i32)},
    [RUCT_ELEMENT_PAIR_I64_I32] = {LOCATION_OPS(i64_i32)},
    [RUCT_ELEMENT_PAIR_F32_I32] = {LOCATION_OPS(f32_i32)},
    [RUCT_ELEMENT_PAIR_F64_I32] = {LOCATION_OPS(f64_i32)},
    [RUCT_ELEMENT_PAIR_LONG_DOUBLE_I32] = {LOCATION_OPS(long_double_i32)},
    [RUCT_ELEMENT_PAIR_F32_F32] = {LOCATION_OPS(f32_f32)},
    [RUCT_ELEMENT_PAIR_F64_F64] = {LOCATION_OPS(f64_f64)},
};
