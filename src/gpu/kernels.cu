/* The GPU's kernels. They follow the rules of src/reduce/rules.h, except that a sum or product
 * which is NaN has the GPU's payload.
 *
 * All are memory-bound, so the op is an argument, which keeps them few. No thread waits for
 * another, and none uses shared memory or atomics.
 */
#include "gpu/kernel_abi.h"

namespace
{

template <class Bits, int N> struct alignas(sizeof(Bits) * N) Lanes {
    Bits at[N];
};

template <class Bits, int N, class Rule>
__device__ __forceinline__ Lanes<Bits, N> each(Lanes<Bits, N> a, Lanes<Bits, N> b, Rule rule)
{
#pragma unroll
    for (int i = 0; i < N; i++) {
        a.at[i] = Bits(rule(a.at[i], b.at[i]));
    }
    return a;
}

template <class Bits> constexpr Bits sign_bit = Bits(Bits(1) << (8 * sizeof(Bits) - 1));

template <class Unsigned> struct Integer {
    using Bits = Unsigned;

    template <class Vector>
    static __device__ Vector combine(unsigned op, bool is_signed, Vector left, Vector right)
    {
        /* With their sign bits flipped, signed numbers compare as unsigned ones. */
        Bits flip = is_signed ? sign_bit<Bits> : 0;
        bool max = op == RUCT_OP_MAX;
        switch (op) {
        case RUCT_OP_SUM:
            return each(left, right, [](Bits a, Bits b) { return a + b; });
        case RUCT_OP_PROD:
            return each(left, right, [](Bits a, Bits b) { return 1U * a * b; });
        case RUCT_OP_MAX:
        case RUCT_OP_MIN:
            return each(left, right,
                        [=](Bits a, Bits b) { return ((a ^ flip) > (b ^ flip)) == max ? a : b; });
        case RUCT_OP_BAND:
            return each(left, right, [](Bits a, Bits b) { return a & b; });
        case RUCT_OP_BOR:
            return each(left, right, [](Bits a, Bits b) { return a | b; });
        case RUCT_OP_BXOR:
            return each(left, right, [](Bits a, Bits b) { return a ^ b; });
        case RUCT_OP_LAND:
            return each(left, right, [](Bits a, Bits b) { return (a != 0) & (b != 0); });
        case RUCT_OP_LOR:
            return each(left, right, [](Bits a, Bits b) { return (a | b) != 0; });
        default:
            return each(left, right, [](Bits a, Bits b) { return (a != 0) ^ (b != 0); });
        }
    }
};

/* The 16-bit formats are computed in float, and rounded to nearest, ties to even. */
struct F16 {
    using Bits = uint16_t;
    static constexpr Bits infinity = 0x7c00;

    static __device__ float widen(Bits bits)
    {
        float value;
        asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
        return value;
    }
    static __device__ Bits narrow(float value)
    {
        Bits bits;
        asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
        return bits;
    }
};

struct BF16 {
    using Bits = uint16_t;
    static constexpr Bits infinity = 0x7f80;

    static __device__ float widen(Bits bits)
    {
        return __uint_as_float(uint32_t(bits) << 16);
    }
    /* The GPU's NaN is all ones, which rounding would carry into the sign. */
    static __device__ Bits narrow(float value)
    {
        uint32_t bits = __float_as_uint(value);
        return value != value ? 0x7fff : Bits((bits + 0x7fff + ((bits >> 16) & 1)) >> 16);
    }
};

struct F32 {
    using Bits = uint32_t;
    static constexpr Bits infinity = 0x7f800000;

    static __device__ float widen(Bits bits)
    {
        return __uint_as_float(bits);
    }
    static __device__ Bits narrow(float value)
    {
        return __float_as_uint(value);
    }
};

struct F64 {
    using Bits = uint64_t;
    static constexpr Bits infinity = 0x7ff0000000000000;

    static __device__ double widen(Bits bits)
    {
        return __longlong_as_double(bits);
    }
    static __device__ Bits narrow(double value)
    {
        return __double_as_longlong(value);
    }
};

template <class F> struct Floating {
    using Bits = typename F::Bits;

    static __device__ bool is_nan(Bits bits)
    {
        return Bits(bits & ~sign_bit<Bits>) > F::infinity;
    }

    /* A NaN wins, the left one first, and -0 is less than +0. */
    static __device__ Bits extreme(bool max, Bits a, Bits b)
    {
        bool b_is_greater = (b > a) != (((a | b) & sign_bit<Bits>) != 0);
        return !is_nan(a) & (is_nan(b) | (b_is_greater == max)) ? b : a;
    }

    template <class Vector>
    static __device__ Vector combine(unsigned op, bool, Vector left, Vector right)
    {
        switch (op) {
        case RUCT_OP_SUM:
            return each(left, right,
                        [](Bits a, Bits b) { return F::narrow(F::widen(a) + F::widen(b)); });
        case RUCT_OP_PROD:
            return each(left, right,
                        [](Bits a, Bits b) { return F::narrow(F::widen(a) * F::widen(b)); });
        default:
            return each(left, right,
                        [=](Bits a, Bits b) { return extreme(op == RUCT_OP_MAX, a, b); });
        }
    }
};

template <class Vector> __device__ __forceinline__ Vector &at(char *pointer, unsigned offset)
{
    return *reinterpret_cast<Vector *>(pointer + offset);
}

/* A thread has this many sources on their way from memory, rather than wait for each in turn. */
constexpr unsigned loads_ahead = 4;

template <class Format, int N>
__device__ __forceinline__ void move_at(const ruct_gpu_batch &batch, ruct_gpu_move move,
                                        unsigned offset)
{
    using Vector = Lanes<typename Format::Bits, N>;
    unsigned index = move.first;
    unsigned sources_end = index + move.sources;
    Vector value = at<Vector>(batch.pointers[index++], offset);
#pragma unroll 1
    while (index < sources_end) {
        Vector ahead[loads_ahead] = {};
#pragma unroll
        for (unsigned i = 0; i < loads_ahead; i++) {
            if (index + i < sources_end) {
                ahead[i] = at<Vector>(batch.pointers[index + i], offset);
            }
        }
#pragma unroll 1
        for (unsigned end = min(index + loads_ahead, sources_end); index < end; index++) {
            value = Format::combine(batch.op, batch.is_signed != 0, value, ahead[0]);
#pragma unroll
            for (unsigned i = 1; i < loads_ahead; i++) {
                ahead[i - 1] = ahead[i];
            }
        }
    }
#pragma unroll 1
    for (; index < sources_end + move.targets; index++) {
        at<Vector>(batch.pointers[index], offset) = value;
    }
}

/* Neighbouring blocks take different moves, so that the links to all peers are busy at once. */
template <class Format> __device__ __forceinline__ void run(const ruct_gpu_batch &batch)
{
    constexpr unsigned element = sizeof(typename Format::Bits);
    ruct_gpu_move move = batch.moves[blockIdx.x % batch.count];
    unsigned thread = blockIdx.x / batch.count * blockDim.x + threadIdx.x;
    unsigned threads = gridDim.x / batch.count * blockDim.x;
    unsigned bytes = move.bytes;
    if (thread * element >= bytes) {
        return;
    }

    uintptr_t first = uintptr_t(batch.pointers[move.first]);
    uintptr_t differences = 0;
#pragma unroll 1
    for (unsigned i = 1; i < move.sources + move.targets; i++) {
        differences |= first ^ uintptr_t(batch.pointers[move.first + i]);
    }
    unsigned head =
        differences % RUCT_GPU_VECTOR != 0 ? bytes : min(bytes, unsigned(-first % RUCT_GPU_VECTOR));
    unsigned body = (bytes - head) / RUCT_GPU_VECTOR * RUCT_GPU_VECTOR;

#pragma unroll 1
    for (unsigned i = thread * RUCT_GPU_VECTOR; i < body; i += threads * RUCT_GPU_VECTOR) {
        move_at<Format, RUCT_GPU_VECTOR / element>(batch, move, head + i);
    }
#pragma unroll 1
    for (unsigned i = thread * element; i < bytes - body; i += threads * element) {
        move_at<Format, 1>(batch, move, i < head ? i : i + body);
    }
}

template <class Unit> __device__ void copy_unit(char *to, const char *from)
{
    *reinterpret_cast<Unit *>(to) = *reinterpret_cast<const Unit *>(from);
}

using int8 = Integer<uint8_t>;
using int16 = Integer<uint16_t>;
using int32 = Integer<uint32_t>;
using int64 = Integer<uint64_t>;
using f16 = Floating<F16>;
using bf16 = Floating<BF16>;
using f32 = Floating<F32>;
using f64 = Floating<F64>;

} // namespace

/* Every move gets the same number of blocks. */
#define COMBINE_KERNEL(format)                                                                     \
    extern "C" __global__ void ruct_combine_##format(const __grid_constant__ ruct_gpu_batch batch) \
    {                                                                                              \
        run<format>(batch);                                                                        \
    }
RUCT_GPU_FORMATS(COMBINE_KERNEL)

extern "C" __global__ void ruct_scatter(char *to, const char *from, const ruct_gpu_piece *pieces,
                                        unsigned count)
{
    unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
    if (thread / RUCT_GPU_SCATTER_THREADS >= count) {
        return;
    }
    ruct_gpu_piece piece = pieces[thread / RUCT_GPU_SCATTER_THREADS];
#pragma unroll 1
    for (unsigned at = thread % RUCT_GPU_SCATTER_THREADS; at < piece.length;
         at += RUCT_GPU_SCATTER_THREADS) {
        to[piece.to + at] = from[piece.from + at];
    }
}

/* A warp works on one strip, so its threads take the same branches and touch adjacent units. */
extern "C" __global__ void ruct_pack(const __grid_constant__ ruct_gpu_strips strips)
{
    unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned warp = thread / RUCT_GPU_WARP;
    unsigned index = 0;
#pragma unroll 1
    for (unsigned count = strips.count; count > 1; count -= count / 2) {
        index += strips.at[index + count / 2].first_warp <= warp ? count / 2 : 0;
    }
    const ruct_gpu_strip &strip = strips.at[index];
    unsigned first = (warp - strip.first_warp) * RUCT_GPU_UNITS_PER_WARP;
    unsigned end = min(strip.units, first + RUCT_GPU_UNITS_PER_WARP);
#pragma unroll 1
    for (unsigned i = first + thread % RUCT_GPU_WARP; i < end; i += RUCT_GPU_WARP) {
        unsigned row = i / strip.row_units;
        unsigned within = (i - row * strip.row_units) * strip.unit;
        char *typed = reinterpret_cast<char *>(strip.address + row * strip.stride + within);
        char *packed = strips.packed + (strip.packed + row * strip.pitch + within);
        char *to = strips.unpacking ? typed : packed;
        const char *from = strips.unpacking ? packed : typed;
        __builtin_assume(__isGlobal(to));
        __builtin_assume(__isGlobal(from));
        if (strip.unit == 16) {
            copy_unit<uint4>(to, from);
        } else if (strip.unit == 8) {
            copy_unit<uint64_t>(to, from);
        } else if (strip.unit == 4) {
            copy_unit<uint32_t>(to, from);
        } else if (strip.unit == 2) {
            copy_unit<uint16_t>(to, from);
        } else {
            copy_unit<uint8_t>(to, from);
        }
    }
}
