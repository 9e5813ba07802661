/* The body of a kernel set. Each set_*.c names its table in SET and includes this file. */
#include "reduce/rules.h"
#include "reduce/sets.h"

#ifdef __F16C__
#include <immintrin.h>
#endif

#define SIZED_KERNELS(bits)                              \
    INTEGER_KERNELS(bits, int##bits##_t, uint##bits##_t) \
    KERNEL(max_u##bits, uint##bits##_t, a > b ? a : b)   \
    KERNEL(min_u##bits, uint##bits##_t, a < b ? a : b)

SIZED_KERNELS(8)
SIZED_KERNELS(16)
SIZED_KERNELS(32)
SIZED_KERNELS(64)

EXTREME_KERNELS(f16, int16_t, INT16_MAX, 0x7c00)
EXTREME_KERNELS(bf16, int16_t, INT16_MAX, 0x7f80)
EXTREME_KERNELS(f32, int32_t, INT32_MAX, 0x7f800000)
EXTREME_KERNELS(f64, int64_t, INT64_MAX, 0x7ff0000000000000)

RUCT_INLINE float add(float a, float b)
{
    return a + partner_f32(a, b);
}

RUCT_INLINE float multiply(float a, float b)
{
    return a * partner_f32(a, b);
}

KERNEL(sum_f32, float, add(a, b))
KERNEL(prod_f32, float, multiply(a, b))
KERNEL(sum_f64, double, a + partner_f64(a, b))
KERNEL(prod_f64, double, (a * partner_f64(a, b)))

/* A bfloat16 is the upper half of a float. Taking them two to a word needs no shuffles. */
#define BF16_RULE(rule, a, b) round_to_bf16(rule(float_of_bits(a), float_of_bits(b)))
#define BF16_KERNEL(name, rule)                                                                   \
    KERNEL(name##_pairs, uint32_t,                                                                \
           BF16_RULE(rule, a & 0xffff0000, b & 0xffff0000) |                                      \
               BF16_RULE(rule, a << 16, b << 16) >> 16)                                           \
    KERNEL(name##_singles, uint16_t, BF16_RULE(rule, (uint32_t)a << 16, (uint32_t)b << 16) >> 16) \
    static void name(void *out, const void *left, const void *right, size_t count, void *context) \
    {                                                                                             \
        if (count % 2 != 0) {                                                                     \
            size_t last = 2 * (count - 1);                                                        \
            name##_singles((char *)out + last, (const char *)left + last,                         \
                           (const char *)right + last, 1, context);                               \
        }                                                                                         \
        name##_pairs(out, left, right, count / 2, context);                                       \
    }

BF16_KERNEL(sum_bf16, add)
BF16_KERNEL(prod_bf16, multiply)

#ifdef __F16C__

/* Compilers do not vectorise with the F16C conversions, so these two kernels spell them out. */
RUCT_INLINE __m128i combine_f16(ruct_op_id op, __m128i left, __m128i right)
{
    __m256 a = _mm256_cvtph_ps(left);
    __m256 b = _mm256_and_ps(_mm256_cvtph_ps(right), _mm256_cmp_ps(a, a, _CMP_ORD_Q));
    return _mm256_cvtps_ph(op == RUCT_OP_SUM ? a + b : a * b, _MM_FROUND_TO_NEAREST_INT);
}

RUCT_INLINE void reduce_f16(ruct_op_id op, void *out, const void *left, const void *right,
                            size_t count)
{
    typedef uint16_t unaligned __attribute__((aligned(1), may_alias));
    const unaligned *a = left;
    const unaligned *b = right;
    unaligned *result = out;
    size_t i = 0;
    for (; i + 8 <= count; i += 8) {
        _mm_storeu_si128((void *)(result + i),
                         combine_f16(op, _mm_loadu_si128((const void *)(a + i)),
                                     _mm_loadu_si128((const void *)(b + i))));
    }
    for (; i < count; i++) {
        result[i] = (uint16_t)_mm_cvtsi128_si32(
            combine_f16(op, _mm_cvtsi32_si128(a[i]), _mm_cvtsi32_si128(b[i])));
    }
}

static void sum_f16(void *out, const void *left, const void *right, size_t count, void *context)
{
    (void)context;
    reduce_f16(RUCT_OP_SUM, out, left, right, count);
}

static void prod_f16(void *out, const void *left, const void *right, size_t count, void *context)
{
    (void)context;
    reduce_f16(RUCT_OP_PROD, out, left, right, count);
}

#else

KERNEL(sum_f16, uint16_t, narrow_f16(add(widen_f16(a), widen_f16(b))))
KERNEL(prod_f16, uint16_t, narrow_f16(multiply(widen_f16(a), widen_f16(b))))

#endif

PARTWISE_KERNEL(sum_complex_f16, sum_f16, 2)
PARTWISE_KERNEL(sum_complex_f32, sum_f32, 2)
PARTWISE_KERNEL(sum_complex_f64, sum_f64, 2)

const ruct_kernel_table SET = {
    [RUCT_ELEMENT_BYTE] = {BITWISE_OPS(u8)},
    [RUCT_ELEMENT_I8] = {INTEGER_OPS(i, 8)},
    [RUCT_ELEMENT_U8] = {INTEGER_OPS(u, 8)},
    [RUCT_ELEMENT_I16] = {INTEGER_OPS(i, 16)},
    [RUCT_ELEMENT_U16] = {INTEGER_OPS(u, 16)},
    [RUCT_ELEMENT_I32] = {INTEGER_OPS(i, 32)},
    [RUCT_ELEMENT_U32] = {INTEGER_OPS(u, 32)},
    [RUCT_ELEMENT_I64] = {INTEGER_OPS(i, 64)},
    [RUCT_ELEMENT_U64] = {INTEGER_OPS(u, 64)},
    [RUCT_ELEMENT_BOOL8] = {LOGICAL_OPS(u8)},
    [RUCT_ELEMENT_BOOL16] = {LOGICAL_OPS(u16)},
    [RUCT_ELEMENT_BOOL32] = {LOGICAL_OPS(u32)},
    [RUCT_ELEMENT_BOOL64] = {LOGICAL_OPS(u64)},
    [RUCT_ELEMENT_F16] = {ARITHMETIC_OPS(f16), ORDER_OPS(f16)},
    [RUCT_ELEMENT_BF16] = {ARITHMETIC_OPS(bf16), ORDER_OPS(bf16)},
    [RUCT_ELEMENT_F32] = {ARITHMETIC_OPS(f32), ORDER_OPS(f32)},
    [RUCT_ELEMENT_F64] = {ARITHMETIC_OPS(f64), ORDER_OPS(f64)},
    [RUCT_ELEMENT_COMPLEX_F16] = {[RUCT_OP_SUM] = sum_complex_f16},
    [RUCT_ELEMENT_COMPLEX_F32] = {[RUCT_OP_SUM] = sum_complex_f32},
    [RUCT_ELEMENT_COMPLEX_F64] = {[RUCT_OP_SUM] = sum_complex_f64},
};
