/* Functions that do nothing here. */

#define ANSWERS(symbol, result)                                  \
    __attribute__((visibility("default"))) unsigned symbol(void) \
    {                                                            \
        return result;                                           \
    }

/* These affect only speed, so a driver may ignore them. */
#define HINT(symbol) ANSWERS(symbol, 0)

HINT(cuMemAdvise)
HINT(cuMemAdvise_v2)
HINT(cuMemPoolTrimTo)
HINT(cuMemPrefetchAsync)
HINT(cuMemPrefetchAsync_v2)

/* UCX and Open MPI link against these, and do without when they give CUDA_ERROR_NOT_SUPPORTED. */
#define UNSUPPORTED(symbol) ANSWERS(symbol, 801)

UNSUPPORTED(cuMemExportToShareableHandle)
UNSUPPORTED(cuMemGetAccess)
UNSUPPORTED(cuMemImportFromShareableHandle)
UNSUPPORTED(cuMemPoolExportPointer)
UNSUPPORTED(cuMemPoolExportToShareableHandle)
UNSUPPORTED(cuMemPoolGetAccess)
UNSUPPORTED(cuMemPoolImportFromShareableHandle)
UNSUPPORTED(cuMemPoolImportPointer)
UNSUPPORTED(cuMemPoolSetAccess)
UNSUPPORTED(cuMemRangeGetAttribute)
UNSUPPORTED(cuMemRetainAllocationHandle)
