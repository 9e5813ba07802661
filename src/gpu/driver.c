#include "gpu/driver.h"

#include "gpu/loaded.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

ruct_cuda_functions ruct_cuda;

static pthread_mutex_t attach_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool attached;
static const char *missing_symbol;

static void attach(void *library)
{
    ruct_cuda_functions found;
    const char *missing = NULL;
    void *address;
#define RUCT_CUDA_RESOLVE(symbol, parameters)                        \
    address = dlsym(library, #symbol);                               \
    memcpy((void *)&found.symbol, (void *)&address, sizeof address); \
    missing = address == NULL ? #symbol : missing;
    RUCT_CUDA_FUNCTIONS(RUCT_CUDA_RESOLVE)
#undef RUCT_CUDA_RESOLVE

    /* The dynamic linker is called outside our lock, since a constructor may call MPI. */
    pthread_mutex_lock(&attach_lock);
    if (!atomic_load_explicit(&attached, memory_order_relaxed) &&
        found.cuPointerGetAttributes != NULL) {
        ruct_cuda = found;
        missing_symbol = missing;
        ruct_gpu_note_driver_found();
        atomic_store_explicit(&attached, true, memory_order_release);
    }
    pthread_mutex_unlock(&attach_lock);
}

/* The acquire pairs with the release above, which publishes ruct_cuda. The relaxed load there is
 * ordered by attach_lock. */
static bool is_attached(void)
{
    return atomic_load_explicit(&attached, memory_order_acquire);
}

bool ruct_gpu_driver_attach(void)
{
    if (is_attached()) {
        return true;
    }
    void *library = ruct_gpu_find_loaded_driver();
    if (library != NULL) {
        attach(library);
    }
    return is_attached();
}

bool ruct_gpu_driver_load(void)
{
    if (ruct_gpu_driver_attach()) {
        return true;
    }
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (library != NULL) {
        attach(library);
    }
    return is_attached();
}

ruct_error ruct_gpu_driver_check(void)
{
    if (missing_symbol != NULL) {
        return ruct_fail(RUCT_ERR_DEVICE,
                         "the CUDA driver lacks %s; device buffers need driver 525 (CUDA 12.0) "
                         "or later",
                         missing_symbol);
    }
    return RUCT_OK;
}

void ruct_gpu_driver_record_failure(const char *symbol, ruct_cu_result result)
{
    const char *name = NULL;
    const char *words = NULL;
    if (ruct_cuda.cuGetErrorName(result, &name) == RUCT_CUDA_SUCCESS &&
        ruct_cuda.cuGetErrorString(result, &words) == RUCT_CUDA_SUCCESS) {
        ruct_error_record(0, "%s failed: %s (%s)", symbol, words, name);
    } else {
        ruct_error_record(0, "%s failed with CUDA error %u", symbol, result);
    }
}
