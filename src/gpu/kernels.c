#include "gpu/kernels.h"

#include <string.h>

#ifdef RUCT_GPU_TARGETS
extern const unsigned long long ruct_gpu_fatbin[];
static const void *const image = ruct_gpu_fatbin;
static const char *const built_for = RUCT_GPU_TARGETS;
#else
static const void *const image = NULL;
static const char *const built_for = NULL;
#endif

#define BLOCK_THREADS 256U

static const struct {
    bool covered;
    bool is_signed;
    ruct_gpu_format format;
} elements[RUCT_ELEMENT_KINDS] = {
    [RUCT_ELEMENT_BYTE] = {true, false, RUCT_GPU_int8},
    [RUCT_ELEMENT_I8] = {true, true, RUCT_GPU_int8},
    [RUCT_ELEMENT_U8] = {true, false, RUCT_GPU_int8},
    [RUCT_ELEMENT_I16] = {true, true, RUCT_GPU_int16},
    [RUCT_ELEMENT_U16] = {true, false, RUCT_GPU_int16},
    [RUCT_ELEMENT_I32] = {true, true, RUCT_GPU_int32},
    [RUCT_ELEMENT_U32] = {true, false, RUCT_GPU_int32},
    [RUCT_ELEMENT_I64] = {true, true, RUCT_GPU_int64},
    [RUCT_ELEMENT_U64] = {true, false, RUCT_GPU_int64},
    [RUCT_ELEMENT_BOOL8] = {true, false, RUCT_GPU_int8},
    [RUCT_ELEMENT_BOOL16] = {true, false, RUCT_GPU_int16},
    [RUCT_ELEMENT_BOOL32] = {true, false, RUCT_GPU_int32},
    [RUCT_ELEMENT_BOOL64] = {true, false, RUCT_GPU_int64},
    [RUCT_ELEMENT_F16] = {true, false, RUCT_GPU_f16},
    [RUCT_ELEMENT_BF16] = {true, false, RUCT_GPU_bf16},
    [RUCT_ELEMENT_F32] = {true, false, RUCT_GPU_f32},
    [RUCT_ELEMENT_F64] = {true, false, RUCT_GPU_f64},
};

const char *ruct_gpu_kernels_targets(void)
{
    return built_for;
}

bool ruct_gpu_kernels_cover(ruct_element element)
{
    return elements[element].covered;
}

/* A driver that loads lazily finds a fault of the image only here. */
static ruct_cu_result find_functions(ruct_gpu_kernels *kernels, ruct_cu_module module)
{
    static const char *const names[] = {
#define KERNEL_NAME(format) "ruct_combine_" #format,
        RUCT_GPU_FORMATS(KERNEL_NAME)
#undef KERNEL_NAME
    };
    ruct_cu_result result =
        ruct_cuda.cuModuleGetFunction(&kernels->scatter, module, "ruct_scatter");
    if (result == RUCT_CUDA_SUCCESS) {
        result = ruct_cuda.cuModuleGetFunction(&kernels->pack, module, "ruct_pack");
    }
    for (size_t i = 0; i < RUCT_LENGTH(names) && result == RUCT_CUDA_SUCCESS; i++) {
        result = ruct_cuda.cuModuleGetFunction(&kernels->combine[i], module, names[i]);
    }
    return result;
}

static ruct_cu_result load(ruct_gpu_kernels *kernels)
{
    ruct_cu_module module = NULL;
    ruct_cu_result result = ruct_cuda.cuModuleLoadData(&module, image);
    if (result != RUCT_CUDA_SUCCESS) {
        return result;
    }
    result = find_functions(kernels, module);
    if (result == RUCT_CUDA_SUCCESS) {
        kernels->module = module;
    } else {
        ruct_cuda.cuModuleUnload(module);
    }
    return result;
}

ruct_error ruct_gpu_kernels_load(ruct_gpu_kernels *kernels)
{
    if (image == NULL) {
        return ruct_fail(RUCT_ERR_DEVICE, "ructmpi was built without nvcc, so it has no kernels");
    }
    if (kernels->module != NULL) {
        return RUCT_OK;
    }
    ruct_cu_result result =
        kernels->load_failure != RUCT_CUDA_SUCCESS ? kernels->load_failure : load(kernels);
    if (result != RUCT_CUDA_ERROR_OUT_OF_MEMORY) {
        kernels->load_failure = result;
    }
    return ruct_gpu_driver_error("loading the kernels", result);
}

void ruct_gpu_kernels_unload(ruct_gpu_kernels *kernels)
{
    if (kernels->module != NULL) {
        ruct_cuda.cuModuleUnload(kernels->module);
    }
    *kernels = (ruct_gpu_kernels){0};
}

static ruct_error launch(ruct_cu_function kernel, size_t threads, ruct_cu_stream stream,
                         void **arguments)
{
    unsigned blocks = (unsigned)ruct_divide_up(threads, BLOCK_THREADS);
    return RUCT_CUDA(cuLaunchKernel, kernel, blocks, 1, 1, BLOCK_THREADS, 1, 1, 0, stream,
                     arguments, NULL);
}

void ruct_gpu_batch_begin(ruct_gpu_batch *batch, ruct_element element, ruct_op_id op)
{
    batch->op = op;
    batch->is_signed = elements[element].is_signed;
    batch->count = 0;
}

static unsigned pointers_used(const ruct_gpu_batch *batch)
{
    if (batch->count == 0) {
        return 0;
    }
    const ruct_gpu_move *last = &batch->moves[batch->count - 1];
    return (unsigned)last->first + last->sources + last->targets;
}

bool ruct_gpu_batch_add(ruct_gpu_batch *batch, char *const *pointers, unsigned sources,
                        unsigned targets, size_t bytes)
{
    unsigned first = pointers_used(batch);
    if (batch->count == RUCT_GPU_BATCH_MOVES ||
        first + sources + targets > RUCT_GPU_BATCH_POINTERS) {
        return false;
    }
    batch->moves[batch->count++] = (ruct_gpu_move){.bytes = (uint32_t)bytes,
                                                   .first = (uint16_t)first,
                                                   .sources = (uint8_t)sources,
                                                   .targets = (uint8_t)targets};
    memcpy((void *)&batch->pointers[first], (const void *)pointers,
           (sources + targets) * sizeof *pointers);
    return true;
}

/* Where pointers differ modulo a vector, the kernel goes element by element. So plain bytes are
 * copied as the widest integers that every pointer and size allows. */
static ruct_gpu_format format_for_copies(const ruct_gpu_batch *batch)
{
    uintptr_t bits = 0;
    for (unsigned i = 0; i < batch->count; i++) {
        bits |= batch->moves[i].sources > 1 ? 1 : batch->moves[i].bytes;
    }
    for (unsigned i = pointers_used(batch); i-- > 0;) {
        bits |= (uintptr_t)batch->pointers[i];
    }
    return bits % 8 == 0   ? RUCT_GPU_int64
           : bits % 4 == 0 ? RUCT_GPU_int32
           : bits % 2 == 0 ? RUCT_GPU_int16
                           : RUCT_GPU_int8;
}

ruct_error ruct_gpu_kernels_run(const ruct_gpu_kernels *kernels, ruct_cu_stream stream,
                                ruct_element element, const ruct_gpu_batch *batch)
{
    size_t longest = 0;
    for (unsigned i = 0; i < batch->count; i++) {
        longest = RUCT_MAX(longest, (size_t)batch->moves[i].bytes);
    }
    /* With a thread for each vector, a 4 MiB slot fills every multiprocessor of a large GPU. */
    size_t threads = ruct_round_up(ruct_divide_up(longest, RUCT_GPU_VECTOR), BLOCK_THREADS);
    ruct_gpu_format format =
        element == RUCT_ELEMENT_BYTE ? format_for_copies(batch) : elements[element].format;
    void *arguments[] = {(void *)batch};
    return launch(kernels->combine[format], batch->count * threads, stream, arguments);
}

ruct_error ruct_gpu_kernels_combine(const ruct_gpu_kernels *kernels, ruct_cu_stream stream,
                                    const ruct_gpu_combination *work)
{
    char *pointers[4] = {(char *)work->left, (char *)work->right};
    unsigned sources = work->right != NULL ? 2 : 1;
    pointers[sources] = work->out;
    pointers[sources + 1] = work->copy;
    unsigned targets = work->copy != NULL && work->copy != work->out ? 2 : 1;
    ruct_gpu_batch batch;
    ruct_gpu_batch_begin(&batch, work->element, work->op);
    ruct_gpu_batch_add(&batch, pointers, sources, targets, work->bytes);
    return ruct_gpu_kernels_run(kernels, stream, work->element, &batch);
}

ruct_error ruct_gpu_kernels_scatter(const ruct_gpu_kernels *kernels, ruct_cu_stream stream,
                                    void *to, const void *from, const ruct_gpu_piece *pieces,
                                    unsigned count)
{
    void *arguments[] = {(void *)&to, (void *)&from, (void *)&pieces, &count};
    return launch(kernels->scatter, (size_t)count * RUCT_GPU_SCATTER_THREADS, stream, arguments);
}

ruct_error ruct_gpu_kernels_pack(const ruct_gpu_kernels *kernels, ruct_cu_stream stream,
                                 const ruct_gpu_strips *strips)
{
    _Static_assert(sizeof *strips <= 4096, "too large for a kernel's arguments");
    void *arguments[] = {(void *)strips};
    return launch(kernels->pack, (size_t)strips->warps * RUCT_GPU_WARP, stream, arguments);
}
