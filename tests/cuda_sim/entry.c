/* What every call goes through, the tests' controls, and the calls that need no device. */
#include "control.h"
#include "sim.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

int sim_lock(void)
{
    return pthread_mutex_lock(&lock);
}

void sim_unlock(const int *locked)
{
    (void)locked;
    pthread_mutex_unlock(&lock);
}

void sim_violation(const char *format, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "cuda_sim: %s\n", text);
    abort();
}

bool sim_is_strict(void)
{
    const char *strict = getenv("CUDA_SIM_STRICT");
    return strict != NULL && strcmp(strict, "1") == 0;
}

void *sim_new_handle(size_t size)
{
    static void **newest; /* The chain keeps leak checkers quiet. */
    void **block = calloc(1, 2 * sizeof(void *) + size);
    if (block == NULL) {
        sim_violation("out of memory");
    }
    block[0] = (void *)newest;
    newest = block;
    return (void *)(block + 2);
}

static struct {
    const char *symbol;
    long calls;
} counts[256];

static struct {
    char symbol[64];
    CUresult error;
    long successes;
} failure;

CUresult sim_admit(const char *symbol, sim_need need)
{
    size_t at = 0;
    while (counts[at].symbol != NULL && counts[at].symbol != symbol) {
        at++;
    }
    counts[at].symbol = symbol;
    counts[at].calls++;

    if (strcmp(symbol, failure.symbol) == 0 && failure.successes-- <= 0) {
        return failure.error;
    }
    SIM_REQUIRE(need == SIM_NEEDS_NOTHING || sim_device_count > 0, NOT_INITIALIZED);
    SIM_TRY(sim_capture_admit(symbol));
    if (need == SIM_NEEDS_CONTEXT) {
        SIM_TRY(sim_context_check(sim_current()));
        return sim_current()->fault;
    }
    return CUDA_SUCCESS;
}

static void fail(const char *symbol, int error, long successes)
{
    sim_lock();
    snprintf(failure.symbol, sizeof failure.symbol, "%s", symbol != NULL ? symbol : "");
    failure.error = (CUresult)error;
    failure.successes = successes;
    sim_unlock(NULL);
}

static long calls(const char *symbol)
{
    long total = 0;
    sim_lock();
    for (size_t at = 0; counts[at].symbol != NULL; at++) {
        total += strcmp(counts[at].symbol, symbol) == 0 ? counts[at].calls : 0;
    }
    sim_unlock(NULL);
    return total;
}

static size_t device_bytes(void)
{
    return sim_device_bytes;
}

cuda_sim_counts sim_counts;

static cuda_sim_counts all_counts(void)
{
    sim_lock();
    cuda_sim_counts now = sim_counts;
    for (size_t at = 0; counts[at].symbol != NULL; at++) {
        const char *symbol = counts[at].symbol;
        bool is_left_out = strstr(symbol, "Query") != NULL ||
                           strcmp(symbol, "cuThreadExchangeStreamCaptureMode") == 0 ||
                           strcmp(symbol, CUDA_SIM_KERNEL) == 0;
        now.driver_calls += is_left_out ? 0 : counts[at].calls;
        now.blocking_waits += strstr(symbol, "Synchronize") != NULL ? counts[at].calls : 0;
    }
    sim_unlock(NULL);
    return now;
}

static char *bytes_at(const void *address, size_t size)
{
    char *bytes = sim_memory_resolve((uintptr_t)address, size);
    if (bytes == NULL) {
        sim_violation("a kernel ran past the end of an allocation");
    }
    return bytes;
}

SIM_EXPORT const cuda_sim_controls cuda_sim_control = {
    .fail = fail,
    .launch = sim_launch_spinning,
    .bytes_at = bytes_at,
    .calls = calls,
    .device_bytes = device_bytes,
    .counts = all_counts,
    .hold_default_stream = sim_hold_default_stream,
    .release_default_stream = sim_release_default_stream};

CUresult cuDriverGetVersion(int *driverVersion)
{
    SIM_ENTER(NOTHING);
    *driverVersion = CUDA_VERSION;
    return CUDA_SUCCESS;
}

#define NAMED(error) error, #error
static const struct {
    CUresult error;
    const char *name;
    const char *words;
} errors[] = {
    {NAMED(CUDA_SUCCESS), "no error"},
    {NAMED(CUDA_ERROR_INVALID_VALUE), "invalid argument"},
    {NAMED(CUDA_ERROR_OUT_OF_MEMORY), "out of memory"},
    {NAMED(CUDA_ERROR_NOT_INITIALIZED), "not initialised"},
    {NAMED(CUDA_ERROR_NO_DEVICE), "no device"},
    {NAMED(CUDA_ERROR_INVALID_DEVICE), "no such device"},
    {NAMED(CUDA_ERROR_INVALID_IMAGE), "not a kernel image"},
    {NAMED(CUDA_ERROR_INVALID_CONTEXT), "no valid context"},
    {NAMED(CUDA_ERROR_MAP_FAILED), "mapping failed"},
    {NAMED(CUDA_ERROR_NO_BINARY_FOR_GPU), "no code for this GPU"},
    {NAMED(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED), "no peer access"},
    {NAMED(CUDA_ERROR_UNSUPPORTED_PTX_VERSION), "PTX too new for this driver"},
    {NAMED(CUDA_ERROR_INVALID_HANDLE), "invalid handle"},
    {NAMED(CUDA_ERROR_NOT_FOUND), "no such name"},
    {NAMED(CUDA_ERROR_NOT_READY), "not ready"},
    {NAMED(CUDA_ERROR_ILLEGAL_ADDRESS), "illegal address"},
    {NAMED(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED), "peer access already enabled"},
    {NAMED(CUDA_ERROR_CONTEXT_IS_DESTROYED), "context destroyed"},
    {NAMED(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED), "already registered"},
    {NAMED(CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED), "not registered"},
    {NAMED(CUDA_ERROR_LAUNCH_FAILED), "launch failed"},
    {NAMED(CUDA_ERROR_NOT_SUPPORTED), "not supported"},
    {NAMED(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED), "not allowed during a capture"},
    {NAMED(CUDA_ERROR_UNKNOWN), "unknown error"},
};

static CUresult describe(CUresult error, bool by_name, const char **text)
{
    for (size_t i = 0; i < sizeof errors / sizeof errors[0]; i++) {
        if (errors[i].error == error) {
            *text = by_name ? errors[i].name : errors[i].words;
            return CUDA_SUCCESS;
        }
    }
    *text = NULL;
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorName(CUresult error, const char **pStr)
{
    return describe(error, true, pStr);
}

CUresult cuGetErrorString(CUresult error, const char **pStr)
{
    return describe(error, false, pStr);
}

/* Most functions have one version here, which is the one that CUDA 12 means. */
static void *find_version(void *self, const char *symbol, int cuda_version)
{
    int newest = 2;
    if (strcmp(symbol, "cuCtxCreate") == 0) {
        newest = cuda_version >= 12050 ? 4 : cuda_version >= 11040 ? 3 : 2;
    } else if (strcmp(symbol, "cuCtxGetDevice") == 0 || strcmp(symbol, "cuCtxSynchronize") == 0) {
        newest = cuda_version >= 13000 ? 2 : 1;
    }
    char name[128];
    snprintf(name, sizeof name, "%s_v%d", symbol, newest);
    void *address = dlsym(self, name);
    return address != NULL ? address : dlsym(self, symbol);
}

CUresult cuGetProcAddress(const char *symbol, void **pfn, int cudaVersion, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *symbolStatus)
{
    (void)flags;
    SIM_REQUIRE(cudaVersion <= CUDA_VERSION, INVALID_VALUE);
    void *self = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    SIM_REQUIRE(self != NULL, UNKNOWN);
    *pfn = find_version(self, symbol, cudaVersion);
    dlclose(self);
    if (symbolStatus != NULL) {
        *symbolStatus =
            *pfn != NULL ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    }
    return CUDA_SUCCESS;
}
