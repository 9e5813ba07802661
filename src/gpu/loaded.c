#include "gpu/loaded.h"

#include "base/binary.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* Its own successor, so that the first check leads to a search. */
static struct link_map unsearched = {.l_next = &unsearched};

const struct link_map *_Atomic ruct_gpu_searched_up_to = &unsearched;

/* The version of the list when a search last found no driver, and whether the driver has been found
 * since. Both are relaxed: they publish nothing, and a stale value costs only a further look. */
static _Atomic uint64_t searched_version;
static atomic_bool driver_found;

typedef struct {
    const char *prefix;
    uint64_t version;
    char path[PATH_MAX]; /* Of the match, or else of the last library. */
} search;

static const char *file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash != NULL ? slash + 1 : path;
}

/* Changes with each load and each unload. Unloads count because they may leave a library that can
 * be pinned at the end of the list. */
static uint64_t version_of_list(const struct dl_phdr_info *library)
{
    return (uint64_t)library->dlpi_adds << 32 | (uint32_t)library->dlpi_subs;
}

static int match_library(struct dl_phdr_info *library, size_t size, void *argument)
{
    (void)size;
    search *wanted = argument;
    wanted->version = version_of_list(library);
    snprintf(wanted->path, sizeof wanted->path, "%s", library->dlpi_name);
    return strncmp(file_name(wanted->path), wanted->prefix, strlen(wanted->prefix)) == 0;
}

static int read_version(struct dl_phdr_info *library, size_t size, void *version)
{
    (void)size;
    *(uint64_t *)version = version_of_list(library);
    return 1;
}

static uint64_t current_version(void)
{
    uint64_t version = 0;
    dl_iterate_phdr(read_version, &version);
    return version;
}

bool ruct_gpu_search_is_stale(void)
{
    return atomic_load_explicit(&driver_found, memory_order_relaxed) ||
           current_version() != atomic_load_explicit(&searched_version, memory_order_relaxed);
}

void ruct_gpu_note_driver_found(void)
{
    atomic_store_explicit(&driver_found, true, memory_order_relaxed);
}

/* The module NAME.so or NAME.TAG.so defines PyInit_NAME. */
static bool is_python_extension(void *library, const char *name)
{
    char symbol[sizeof "PyInit_" + NAME_MAX];
    snprintf(symbol, sizeof symbol, "PyInit_%.*s", (int)strcspn(name, "."), name);
    bool found = dlsym(library, symbol) != NULL;
    dlerror(); /* The program must not see an error of ours. */
    return found;
}

/* Moves ruct_gpu_searched_up_to to the last library. dlclose would free that entry under its
 * readers, so the library is pinned by a handle that is never closed. That must not happen to a
 * plug-in, which a program may close, rebuild and open again. So we pin only a library with a
 * version in its name, or a Python extension, which the interpreter never closes. */
static void pin_last_library(const search *done)
{
    const char *name = file_name(done->path);
    void *library = dlopen(done->path, RTLD_LAZY | RTLD_NOLOAD);
    if (library == NULL) {
        dlerror();
        return;
    }
    struct link_map *entry = NULL;
    if ((strstr(name, ".so.") != NULL || is_python_extension(library, name)) &&
        dlinfo(library, RTLD_DI_LINKMAP, (void *)&entry) == 0 &&
        current_version() == done->version) {
        /* Pairs with the acquire in ruct_gpu_may_be_loaded. */
        atomic_store_explicit(&ruct_gpu_searched_up_to, entry, memory_order_release);
    } else {
        dlclose(library);
    }
}

void *ruct_gpu_find_loaded_driver(void)
{
    if (!ruct_gpu_search_is_stale()) {
        return NULL;
    }
    search driver = {.prefix = "libcuda.so"};
    if (dl_iterate_phdr(match_library, &driver) != 0) {
        return dlopen(driver.path, RTLD_LAZY | RTLD_NOLOAD);
    }
    pin_last_library(&driver);
    atomic_store_explicit(&searched_version, driver.version, memory_order_relaxed);
    return NULL;
}

static void note_fatbin(const char *section, void *found)
{
    *(bool *)found |= strcmp(section, ".nv_fatbin") == 0;
}

/* By default nvcc links CUDA's runtime statically, and the runtime loads the driver only when it is
 * first called. Such a program is recognised by the section that holds its kernels. */
static bool program_was_built_by_nvcc(void)
{
    bool found = false;
    ruct_binary_visit("/proc/self/exe", RUCT_BINARY_SECTIONS, note_fatbin, &found);
    return found;
}

bool ruct_gpu_libraries_are_loaded(void)
{
    search driver = {.prefix = "libcuda.so"};
    search runtime = {.prefix = "libcudart"};
    return dl_iterate_phdr(match_library, &driver) != 0 ||
           dl_iterate_phdr(match_library, &runtime) != 0 || program_was_built_by_nvcc();
}
