/* Functions that UCX and Open MPI link against, and do without when they fail. */

#define NOT_SUPPORTED 801

#define UNSUPPORTED(symbol)                                      \
    __attribute__((visibility("default"))) unsigned symbol(void) \
    {                                                            \
        return NOT_SUPPORTED;                                    \
    }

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
