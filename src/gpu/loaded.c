#include "gpu/loaded.h"

#include "base/binary.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

/* Its successor sends the first caller to the search. */
static struct link_map unsearched = {.l_next = &unsearched};

const struct link_map *_Atomic ruct_gpu_searched_up_to = &unsearched;

/* How many libraries had ever been loaded when a search last found no driver. */
static atomic_ullong loads_searched;

typedef struct {
    const char *prefix;
    unsigned long long loads;
    char path[PATH_MAX]; /* Of the match, or else of the last library. */
} search;

static const char *file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash != NULL ? slash + 1 : path;
}

static int match_library(struct dl_phdr_info *library, size_t size, void *argument)
{
    (void)size;
    search *wanted = argument;
    wanted->loads = library->dlpi_adds;
    snprintf(wanted->path, sizeof wanted->path, "%s", library->dlpi_name);
    return strncmp(file_name(wanted->path), wanted->prefix, strlen(wanted->prefix)) == 0;
}

static int count_loads(struct dl_phdr_info *library, size_t size, void *loads)
{
    (void)size;
    *(unsigned long long *)loads = library->dlpi_adds;
    return 1;
}

static unsigned long long loads_so_far(void)
{
    unsigned long long loads = 0;
    dl_iterate_phdr(count_loads, &loads);
    return loads;
}

/* dlclose would free the entry under its readers, so we keep its library open for good. That must
 * not happen to a plug-in, which a program may close, rebuild and open again: only a library with
 * a version in its name is kept. After any other, each call compares the count of loads, which
 * takes the dynamic linker's lock. */
static void watch_from(const search *vain)
{
    if (strstr(file_name(vain->path), ".so.") == NULL) {
        return;
    }
    void *library = dlopen(vain->path, RTLD_LAZY | RTLD_NOLOAD);
    struct link_map *entry = NULL;
    if (library != NULL && dlinfo(library, RTLD_DI_LINKMAP, (void *)&entry) == 0 &&
        loads_so_far() == vain->loads) {
        atomic_store_explicit(&ruct_gpu_searched_up_to, entry, memory_order_release);
    }
}

void *ruct_gpu_find_loaded_driver(void)
{
    if (loads_so_far() == atomic_load_explicit(&loads_searched, memory_order_relaxed)) {
        return NULL;
    }
    search driver = {.prefix = "libcuda.so"};
    if (dl_iterate_phdr(match_library, &driver) != 0) {
        return dlopen(driver.path, RTLD_LAZY | RTLD_NOLOAD);
    }
    watch_from(&driver);
    atomic_store_explicit(&loads_searched, driver.loads, memory_order_relaxed);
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
