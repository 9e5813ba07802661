/* Noticing that the program has loaded CUDA's driver, which it may do at any time.
 *
 * The dynamic linker appends each new library to its list. So, having once searched the list in
 * vain, we need only see that its last entry still has no successor.
 */
#pragma once

#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

/* An entry that is never unloaded, and up to which the list holds no driver. */
extern const struct link_map *_Atomic ruct_gpu_searched_up_to;

/* False only if the driver is surely not loaded. Three loads; any thread may ask. */
static inline bool ruct_gpu_may_be_loaded(void)
{
    /* Pairs with the release in loaded.c. */
    const struct link_map *last =
        atomic_load_explicit(&ruct_gpu_searched_up_to, memory_order_acquire);
    return __atomic_load_n(&last->l_next, __ATOMIC_RELAXED) != NULL;
}

/* A handle for dlsym if the program has loaded the driver, or else NULL. Never loads it. */
void *ruct_gpu_find_loaded_driver(void);

/* True if the driver is loaded, or CUDA's runtime, as a library or as a part of the program. */
bool ruct_gpu_libraries_are_loaded(void);
