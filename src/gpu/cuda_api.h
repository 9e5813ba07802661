/* The part of CUDA's driver API that we use, declared here so that the library builds without
 * the toolkit. tests/cuda_sim/api_check.c compares all of it with cuda.h.
 *
 * Functions are named by their exported symbols, whose suffixes pin their signatures.
 */
#pragma once

#include <stddef.h>

/* X(name, value), as RUCT_<name>. */
#define RUCT_CUDA_CONSTANTS(X)                                       \
    X(CUDA_SUCCESS, 0)                                               \
    X(CUDA_ERROR_INVALID_VALUE, 1)                                   \
    X(CUDA_ERROR_OUT_OF_MEMORY, 2)                                   \
    X(CUDA_ERROR_NOT_READY, 600)                                     \
    X(CU_MEMORYTYPE_HOST, 1)                                         \
    X(CU_MEMORYTYPE_DEVICE, 2)                                       \
    X(CU_MEMORYTYPE_UNIFIED, 4)                                      \
    X(CU_POINTER_ATTRIBUTE_CONTEXT, 1)                               \
    X(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2)                           \
    X(CU_POINTER_ATTRIBUTE_BUFFER_ID, 7)                             \
    X(CU_POINTER_ATTRIBUTE_IS_MANAGED, 8)                            \
    X(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9)                        \
    X(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, 11)                     \
    X(CU_POINTER_ATTRIBUTE_RANGE_SIZE, 12)                           \
    X(CU_DEVICE_ATTRIBUTE_MAX_PITCH, 11)                             \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)              \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)              \
    X(CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED, 116)            \
    X(CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_FLUSH_WRITES_OPTIONS, 117) \
    X(CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WRITES_ORDERING, 118)      \
    X(CU_FLUSH_GPU_DIRECT_RDMA_WRITES_OPTION_HOST, 1)                \
    X(CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TARGET_CURRENT_CTX, 0)         \
    X(CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TO_OWNER, 100)                 \
    X(CU_STREAM_NON_BLOCKING, 1)                                     \
    X(CU_STREAM_CAPTURE_MODE_RELAXED, 2)                             \
    X(CU_EVENT_DISABLE_TIMING, 2)                                    \
    X(CU_MEMHOSTALLOC_DEVICEMAP, 2)                                  \
    X(CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS, 1)

enum {
#define RUCT_CUDA_CONSTANT(name, value) RUCT_##name = (value),
    RUCT_CUDA_CONSTANTS(RUCT_CUDA_CONSTANT)
#undef RUCT_CUDA_CONSTANT
};

#define RUCT_CU_STREAM_LEGACY ((ruct_cu_stream)1)

typedef unsigned ruct_cu_result;
typedef unsigned long long ruct_cu_address;
typedef struct CUctx_st *ruct_cu_context;
typedef struct CUstream_st *ruct_cu_stream;
typedef struct CUevent_st *ruct_cu_event;
typedef struct CUmod_st *ruct_cu_module;
typedef struct CUfunc_st *ruct_cu_function;

typedef struct {
    char bytes[64];
} ruct_cu_ipc_handle;

typedef struct {
    size_t x;
    size_t y;
    unsigned memory_type;
    const void *host;
    ruct_cu_address device;
    void *array;
    size_t pitch;
} ruct_cu_plane;

typedef struct {
    ruct_cu_plane from;
    ruct_cu_plane to;
    size_t width;
    size_t height;
} ruct_cu_copy_2d;

/* X(symbol, parameters). Each gives a ruct_cu_result, and every driver since 12.0 has them all. */
#define RUCT_CUDA_FUNCTIONS(X)                                                             \
    X(cuPointerGetAttributes, (unsigned, unsigned *, void **, ruct_cu_address))            \
    X(cuInit, (unsigned))                                                                  \
    X(cuDriverGetVersion, (int *))                                                         \
    X(cuGetErrorName, (ruct_cu_result, const char **))                                     \
    X(cuGetErrorString, (ruct_cu_result, const char **))                                   \
    X(cuDeviceGetCount, (int *))                                                           \
    X(cuDeviceGet, (int *, int))                                                           \
    X(cuDeviceGetName, (char *, int, int))                                                 \
    X(cuDeviceGetPCIBusId, (char *, int, int))                                             \
    X(cuDeviceGetAttribute, (int *, unsigned, int))                                        \
    X(cuDeviceTotalMem_v2, (size_t *, int))                                                \
    X(cuDeviceCanAccessPeer, (int *, int, int))                                            \
    X(cuDevicePrimaryCtxRetain, (ruct_cu_context *, int))                                  \
    X(cuDevicePrimaryCtxRelease_v2, (int))                                                 \
    X(cuDevicePrimaryCtxGetState, (int, unsigned *, int *))                                \
    X(cuCtxGetCurrent, (ruct_cu_context *))                                                \
    X(cuCtxGetDevice, (int *))                                                             \
    X(cuCtxGetId, (ruct_cu_context, unsigned long long *))                                 \
    X(cuCtxGetStreamPriorityRange, (int *, int *))                                         \
    X(cuCtxPushCurrent_v2, (ruct_cu_context))                                              \
    X(cuCtxPopCurrent_v2, (ruct_cu_context *))                                             \
    X(cuThreadExchangeStreamCaptureMode, (unsigned *))                                     \
    X(cuMemAlloc_v2, (ruct_cu_address *, size_t))                                          \
    X(cuMemFree_v2, (ruct_cu_address))                                                     \
    X(cuMemHostAlloc, (void **, size_t, unsigned))                                         \
    X(cuMemFreeHost, (void *))                                                             \
    X(cuMemcpyAsync, (ruct_cu_address, ruct_cu_address, size_t, ruct_cu_stream))           \
    X(cuMemcpy2DAsync_v2, (const ruct_cu_copy_2d *, ruct_cu_stream))                       \
    X(cuIpcGetMemHandle, (ruct_cu_ipc_handle *, ruct_cu_address))                          \
    X(cuIpcOpenMemHandle_v2, (ruct_cu_address *, ruct_cu_ipc_handle, unsigned))            \
    X(cuIpcCloseMemHandle, (ruct_cu_address))                                              \
    X(cuStreamCreateWithPriority, (ruct_cu_stream *, unsigned, int))                       \
    X(cuStreamQuery, (ruct_cu_stream))                                                     \
    X(cuStreamSynchronize, (ruct_cu_stream))                                               \
    X(cuStreamDestroy_v2, (ruct_cu_stream))                                                \
    X(cuEventCreate, (ruct_cu_event *, unsigned))                                          \
    X(cuEventRecord, (ruct_cu_event, ruct_cu_stream))                                      \
    X(cuEventQuery, (ruct_cu_event))                                                       \
    X(cuEventSynchronize, (ruct_cu_event))                                                 \
    X(cuEventDestroy_v2, (ruct_cu_event))                                                  \
    X(cuModuleLoadData, (ruct_cu_module *, const void *))                                  \
    X(cuModuleGetFunction, (ruct_cu_function *, ruct_cu_module, const char *))             \
    X(cuModuleUnload, (ruct_cu_module))                                                    \
    X(cuLaunchKernel, (ruct_cu_function, unsigned, unsigned, unsigned, unsigned, unsigned, \
                       unsigned, unsigned, ruct_cu_stream, void **, void **))              \
    X(cuFlushGPUDirectRDMAWrites, (unsigned, unsigned))
