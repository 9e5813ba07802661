/* What each op does to one pair of elements, and the loop that makes a kernel of such a rule.
 *
 * The rules have no branches that a vectoriser cannot remove, and they settle every bit of the
 * result, so it cannot depend on how they were compiled:
 *
 *   SUM, PROD   Integers wrap. Of two NaNs, the left gives the payload.
 *   MAX, MIN    A NaN wins, the left one first, and -0 is less than +0. Nothing traps.
 *   logical     The result is 0 or 1.
 */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Iterations are independent even if `out` is an operand, which no compiler can know. */
#ifdef __clang__
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses): some arguments are types. */

/* Defines the kernel `name`; `rule` is an expression in the operands `a` and `b`. */
#define KERNEL(name, type, rule)                                                                  \
    static void name(void *out, const void *left, const void *right, size_t count, void *context) \
    {                                                                                             \
        typedef type unaligned __attribute__((aligned(1), may_alias));                            \
        (void)context;                                                                            \
        INDEPENDENT                                                                               \
        for (size_t i = 0; i < count; i++) {                                                      \
            type a = ((const unaligned *)left)[i];                                                \
            type b = ((const unaligned *)right)[i];                                               \
            ((unaligned *)out)[i] = (type)(rule);                                                 \
        }                                                                                         \
    }

/* Defines a kernel that treats each element as `parts` elements of the kernel `part`. */
#define PARTWISE_KERNEL(name, part, parts)                                                        \
    static void name(void *out, const void *left, const void *right, size_t count, void *context) \
    {                                                                                             \
        part(out, left, right, count *(parts), context);                                          \
    }

/* The factor 1U keeps narrow operands from being promoted to int, which may not overflow. */
#define INTEGER_KERNELS(bits, signed_type, type)    \
    KERNEL(sum_u##bits, type, a + b)                \
    KERNEL(prod_u##bits, type, 1U * a * b)          \
    KERNEL(max_i##bits, signed_type, a > b ? a : b) \
    KERNEL(min_i##bits, signed_type, a < b ? a : b) \
    KERNEL(band_u##bits, type, (a & b))             \
    KERNEL(bor_u##bits, type, a | b)                \
    KERNEL(bxor_u##bits, type, a ^ b)               \
    KERNEL(land_u##bits, type, (a != 0) & (b != 0)) \
    KERNEL(lor_u##bits, type, (a | b) != 0)         \
    KERNEL(lxor_u##bits, type, (a != 0) ^ (b != 0))

/* IEEE 754 numbers are compared as the signed integers that have their bits, since a vector
 * comparison of floats may trap on a quiet NaN. Two negative ones are in reverse order. */
#define EXTREME(right_wins, magnitude, infinity)                           \
    ((((a & (magnitude)) <= (infinity)) &                                  \
      (((b & (magnitude)) > (infinity)) | ((right_wins) ^ ((a & b) < 0)))) \
         ? b                                                               \
         : a)
#define EXTREME_KERNELS(name, signed_type, magnitude, infinity)          \
    KERNEL(max_##name, signed_type, EXTREME(b > a, magnitude, infinity)) \
    KERNEL(min_##name, signed_type, EXTREME(b < a, magnitude, infinity))

/* NOLINTEND(bugprone-macro-parentheses) */

/* Parts of the rows of a ruct_kernel_table. */
#define ARITHMETIC_OPS(name) [RUCT_OP_SUM] = sum_##name, [RUCT_OP_PROD] = prod_##name
#define ORDER_OPS(name) [RUCT_OP_MAX] = max_##name, [RUCT_OP_MIN] = min_##name
#define BITWISE_OPS(name) \
    [RUCT_OP_BAND] = band_##name, [RUCT_OP_BOR] = bor_##name, [RUCT_OP_BXOR] = bxor_##name
#define LOGICAL_OPS(name) \
    [RUCT_OP_LAND] = land_##name, [RUCT_OP_LOR] = lor_##name, [RUCT_OP_LXOR] = lxor_##name
#define INTEGER_OPS(sign, bits) \
    ARITHMETIC_OPS(u##bits), ORDER_OPS(sign##bits), BITWISE_OPS(u##bits), LOGICAL_OPS(u##bits)

RUCT_INLINE uint32_t bits_of_float(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

RUCT_INLINE float float_of_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* `condition ? yes : no`, in a form that compilers do not turn into a branch. They would move
 * arithmetic under the branch, and then refuse to vectorise it for fear of traps. */
RUCT_INLINE uint32_t choose(bool condition, uint32_t yes, uint32_t no)
{
    uint32_t mask = -(uint32_t)condition;
    return (yes & mask) | (no & ~mask);
}

/* The right operand to use with `a`. Given two NaNs the hardware keeps the first, and compilers
 * swap operands at will, so there must never be two. */
RUCT_INLINE float partner_f32(float a, float b)
{
    return float_of_bits(choose(a == a, bits_of_float(b), 0));
}

RUCT_INLINE double partner_f64(double a, double b)
{
    return a == a ? b : 0;
}

/* The 16-bit formats are computed in float, which has more than twice their digits, so rounding
 * twice gives the correctly rounded sum or product. */

/* Gives the nearest bfloat16, ties to even, in the upper half. A NaN passes unchanged, because
 * the lower half of one that came from a bfloat16 or from the hardware is zero. */
RUCT_INLINE uint32_t round_to_bf16(float value)
{
    uint32_t bits = bits_of_float(value);
    return (bits + 0x7fff + ((bits >> 16) & 1)) & 0xffff0000;
}

#define F16_REBIAS ((uint32_t)(127 - 15) << 23)

/* No subnormal float takes part, so a program that flushes those to zero changes nothing. */
RUCT_INLINE float widen_f16(uint16_t value)
{
    int32_t magnitude = value & 0x7fff;
    uint32_t bits =
        ((uint32_t)magnitude << 13) + choose(magnitude >= 0x7c00, 2 * F16_REBIAS, F16_REBIAS);
    bits = choose(magnitude < 0x400, bits_of_float((float)magnitude * 0x1p-24F), bits);
    return float_of_bits(bits | (uint32_t)(value & 0x8000) << 16);
}

/* Rounds to nearest, ties to even. */
RUCT_INLINE uint16_t narrow_f16(float value)
{
    uint32_t bits = bits_of_float(value);
    uint32_t magnitude = bits & 0x7fffffff;
    uint32_t result = (magnitude - F16_REBIAS + 0xfff + ((magnitude >> 13) & 1)) >> 13;
    /* The last place of 0.5F is that of a subnormal half, so the adder does the rounding. */
    uint32_t subnormal = bits_of_float(float_of_bits(magnitude) + 0.5F) - bits_of_float(0.5F);
    result = choose((int32_t)magnitude < 0x38800000, subnormal, result);
    result = choose((int32_t)magnitude >= 0x47800000, 0x7c00, result);
    result = choose((int32_t)magnitude > 0x7f800000, (magnitude >> 13) & 0x7fff, result);
    return (uint16_t)(result | ((bits >> 16) & 0x8000));
}
