/* The part of NCCL's API that we use, declared here so that the library builds without it.
 * tests/cuda_sim/nccl.c compares all of it with nccl.h. */
#pragma once

#include "gpu/cuda_api.h"

/* Before 2.27, a nonblocking call's state lies in the thread that made it, so no other thread can
 * safely poll or abort it. */
#define RUCT_NCCL_OLDEST 22700

#define RUCT_NCCL_CONFIG_VERSION 21400
#define RUCT_NCCL_MAGIC 0xcafebeefU

/* X(name, value), as RUCT_<name>. */
#define RUCT_NCCL_CONSTANTS(X) \
    X(ncclSuccess, 0)          \
    X(ncclInProgress, 7)       \
    X(ncclSum, 0)              \
    X(ncclProd, 1)             \
    X(ncclMax, 2)              \
    X(ncclMin, 3)              \
    X(ncclInt8, 0)             \
    X(ncclUint8, 1)            \
    X(ncclInt32, 2)            \
    X(ncclUint32, 3)           \
    X(ncclInt64, 4)            \
    X(ncclUint64, 5)           \
    X(ncclFloat16, 6)          \
    X(ncclFloat32, 7)          \
    X(ncclFloat64, 8)          \
    X(ncclBfloat16, 9)

enum {
#define RUCT_NCCL_CONSTANT(name, value) RUCT_##name = (value),
    RUCT_NCCL_CONSTANTS(RUCT_NCCL_CONSTANT)
#undef RUCT_NCCL_CONSTANT
};

typedef struct ncclComm *ruct_nccl_handle;

typedef struct {
    char bytes[128];
} ruct_nccl_id;

/* Its first form. NCCL reads `size` and `version`, and gives later members their defaults. */
typedef struct {
    size_t size;
    unsigned magic;
    unsigned version;
    int blocking;
} ruct_nccl_config;

/* X(result, symbol, parameters). */
#define RUCT_NCCL_FUNCTIONS(X)                                          \
    X(unsigned, ncclGetVersion, (int *))                                \
    X(const char *, ncclGetErrorString, (unsigned))                     \
    X(const char *, ncclGetLastError, (ruct_nccl_handle))               \
    X(unsigned, ncclGetUniqueId, (ruct_nccl_id *))                      \
    X(unsigned, ncclCommInitRankConfig,                                 \
      (ruct_nccl_handle *, int, ruct_nccl_id, int, ruct_nccl_config *)) \
    X(unsigned, ncclCommGetAsyncError, (ruct_nccl_handle, unsigned *))  \
    X(unsigned, ncclCommAbort, (ruct_nccl_handle))                      \
    X(unsigned, ncclAllReduce,                                          \
      (const void *, void *, size_t, unsigned, unsigned, ruct_nccl_handle, ruct_cu_stream))
