/* Compiles only if src/gpu/cuda_api.h agrees with cuda.h. */
#include "gpu/cuda_api.h"

#include <cuda.h>

#define SAME_VALUE(name, value) _Static_assert((int)(name) == (value), #name);
RUCT_CUDA_CONSTANTS(SAME_VALUE)

#define SAME_FIELD(ours, theirs)                                                               \
    _Static_assert(offsetof(ruct_cu_copy_2d, ours) == offsetof(CUDA_MEMCPY2D, theirs) &&       \
                       sizeof((ruct_cu_copy_2d){0}.ours) == sizeof((CUDA_MEMCPY2D){0}.theirs), \
                   #theirs)
SAME_FIELD(from.memory_type, srcMemoryType);
SAME_FIELD(from.host, srcHost);
SAME_FIELD(from.device, srcDevice);
SAME_FIELD(from.pitch, srcPitch);
SAME_FIELD(to.memory_type, dstMemoryType);
SAME_FIELD(to.host, dstHost);
SAME_FIELD(to.device, dstDevice);
SAME_FIELD(to.pitch, dstPitch);
SAME_FIELD(width, WidthInBytes);
SAME_FIELD(height, Height);
_Static_assert(sizeof(ruct_cu_copy_2d) == sizeof(CUDA_MEMCPY2D), "CUDA_MEMCPY2D");
_Static_assert(sizeof(ruct_cu_ipc_handle) == sizeof(CUipcMemHandle), "CUipcMemHandle");

#define ruct_cu_copy_2d CUDA_MEMCPY2D
#define ruct_cu_ipc_handle CUipcMemHandle
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define SAME_SIGNATURE(symbol, parameters)                                                      \
    _Static_assert(__builtin_types_compatible_p(__typeof__(symbol), ruct_cu_result parameters), \
                   #symbol);
/* NOLINTEND(bugprone-macro-parentheses) */
RUCT_CUDA_FUNCTIONS(SAME_SIGNATURE)

/* cuda.h renames a function that has a newer version, and then the two strings differ. */
#define SPELLING(symbol) #symbol
#define SAME_VERSION(symbol, parameters) \
    _Static_assert(sizeof #symbol == sizeof SPELLING(symbol), #symbol " has a newer version");
RUCT_CUDA_FUNCTIONS(SAME_VERSION)
