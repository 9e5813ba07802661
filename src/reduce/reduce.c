/* Chooses a kernel set, and finds the reduction for an op and an element. */
#include "reduce/reduce.h"
#include "reduce/sets.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

/* A CPU that can run a set can run those before it. */
static const struct {
    const char *name;
    const ruct_kernel_table *kernels;
} sets[] = {
    {"portable", &ruct_kernels_portable},
#ifdef __x86_64__
    {"avx2", &ruct_kernels_avx2},
    {"avx512", &ruct_kernels_avx512},
#endif
};

static const unsigned char element_sizes[RUCT_ELEMENT_KINDS] = {
    [RUCT_ELEMENT_BYTE] = 1,
    [RUCT_ELEMENT_I8] = 1,
    [RUCT_ELEMENT_U8] = 1,
    [RUCT_ELEMENT_I16] = 2,
    [RUCT_ELEMENT_U16] = 2,
    [RUCT_ELEMENT_I32] = 4,
    [RUCT_ELEMENT_U32] = 4,
    [RUCT_ELEMENT_I64] = 8,
    [RUCT_ELEMENT_U64] = 8,
    [RUCT_ELEMENT_I128] = 16,
    [RUCT_ELEMENT_BOOL8] = 1,
    [RUCT_ELEMENT_BOOL16] = 2,
    [RUCT_ELEMENT_BOOL32] = 4,
    [RUCT_ELEMENT_BOOL64] = 8,
    [RUCT_ELEMENT_BOOL128] = 16,
    [RUCT_ELEMENT_F16] = 2,
    [RUCT_ELEMENT_BF16] = 2,
    [RUCT_ELEMENT_F32] = 4,
    [RUCT_ELEMENT_F64] = 8,
    [RUCT_ELEMENT_F128] = 16,
    [RUCT_ELEMENT_LONG_DOUBLE] = sizeof(long double),
    [RUCT_ELEMENT_COMPLEX_F16] = 4,
    [RUCT_ELEMENT_COMPLEX_F32] = 8,
    [RUCT_ELEMENT_COMPLEX_F64] = 16,
    [RUCT_ELEMENT_COMPLEX_F128] = 32,
    [RUCT_ELEMENT_COMPLEX_LONG_DOUBLE] = 2 * sizeof(long double),
    [RUCT_ELEMENT_PAIR_I16_I32] = 6,
    [RUCT_ELEMENT_PAIR_I32_I32] = 8,
    [RUCT_ELEMENT_PAIR_I64_I32] = 12,
    [RUCT_ELEMENT_PAIR_F32_I32] = 8,
    [RUCT_ELEMENT_PAIR_F64_I32] = 12,
    [RUCT_ELEMENT_PAIR_LONG_DOUBLE_I32] = sizeof(long double) + 4,
    [RUCT_ELEMENT_PAIR_F32_F32] = 8,
    [RUCT_ELEMENT_PAIR_F64_F64] = 16,
};

static size_t chosen;
static ruct_reduction reductions[RUCT_ELEMENT_KINDS][RUCT_OP_IDS];

size_t ruct_reduce_set_count(void)
{
#ifdef __x86_64__
    /* The builtin also asks whether the kernel saves the registers, but not every compiler's
     * knows F16C. */
    unsigned eax, ebx, ecx, edx;
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx2") && __get_cpuid(1, &eax, &ebx, &ecx, &edx) &&
        (ecx & bit_F16C) != 0) {
        bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq");
        return avx512 ? 3 : 2;
    }
#endif
    return 1;
}

void ruct_reduce_select_set(size_t index)
{
    chosen = index;
    for (ruct_element element = 0; element < RUCT_ELEMENT_KINDS; element++) {
        for (ruct_op_id op = 0; op < RUCT_OP_IDS; op++) {
            ruct_kernel kernel = (*sets[index].kernels)[element][op];
            reductions[element][op] = (ruct_reduction){
                .kernel = kernel != NULL ? kernel : ruct_kernels_scalar[element][op],
                .element_size = element_sizes[element],
                .element = element,
                .op = op,
                .commutative = true,
            };
        }
    }
}

void ruct_reduce_init(void)
{
    ruct_reduce_select_set(ruct_reduce_set_count() - 1);
}

const char *ruct_reduce_set_name(void)
{
    return sets[chosen].name;
}

const ruct_reduction *ruct_reduce_find(ruct_op_id op, ruct_element element)
{
    if (op >= RUCT_OP_IDS || reductions[element][op].kernel == NULL) {
        return NULL;
    }
    return &reductions[element][op];
}

const char *ruct_op_id_name(ruct_op_id op)
{
#define OP_NAME(name) "MPI_" #name,
    static const char *const names[RUCT_OP_IDS] = {RUCT_REDUCING_OPS(OP_NAME)};
    return op < RUCT_OP_IDS ? names[op] : "a user-defined op";
}
