#include "gpu/kernels.h"

#ifdef RUCT_GPU_TARGETS
extern const unsigned long long ruct_gpu_fatbin[];
static const void *const image = ruct_gpu_fatbin;
static const char *const targets = RUCT_GPU_TARGETS;
#else
static const void *const image = NULL;
static const char *const targets = NULL;
#endif

#define BLOCK_THREADS 256U

/* A 4 MiB slot then makes 512 blocks, which is enough for every multiprocessor of a large GPU. */
#define VECTORS_PER_THREAD ((size_t)2)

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
    return targets;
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

ruct_error ruct_gpu_kernels_combine(const ruct_gpu_kernels *kernels, ruct_cu_stream stream,
                                    const ruct_gpu_combination *work)
{
    char *out = work->out;
    char *copy = work->copy != NULL ? work->copy : out;
    const char *left = work->left;
    const char *right = work->right != NULL ? work->right : left;
    unsigned bytes = (unsigned)work->bytes;
    unsigned op = work->right != NULL ? work->op : RUCT_GPU_OP_COPY;
    unsigned is_signed = elements[work->element].is_signed;
    void *arguments[] = {(void *)&out, (void *)&copy, (void *)&left, (void *)&right,
                         &bytes,       &op,           &is_signed};
    return launch(kernels->combine[elements[work->element].format],
                  ruct_divide_up(bytes, VECTORS_PER_THREAD * RUCT_GPU_VECTOR), stream, arguments);
}

ruct_error ruct_gpu_kernels_scatter(const ruct_gpu_kernels *kernels, ruct_cu_stream stream,
                                    void *to, const void *from, const ruct_gpu_piece *pieces,
                                    unsigned count)
{
    void *arguments[] = {(void *)&to, (void *)&from, (void *)&pieces, &count};
    return launch(kernels->scatter, (size_t)count * RUCT_GPU_SCATTER_THREADS, stream, arguments);
}
