/* Detects that the program has loaded CUDA's driver, which it may do at any time. Any thread may
 * call these.
 *
 * The dynamic linker appends each new library to its list. After a search that found no driver, it
 * is enough to see that the last entry still has no successor: three loads. If the last library is
 * a plug-in, which the program may close, its entry cannot be read safely. The check then compares
 * the linker's counts of loads and unloads with those at the search, under the linker's lock.
 */
#pragma once

#include "base/compiler.h"

#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

/* An entry that is never unloaded, and up to which the list holds no driver. */
extern const struct link_map *_Atomic ruct_gpu_searched_up_to;

/* False if the list of libraries is as it was when a search found no driver. */
RUCT_NOINLINE bool ruct_gpu_search_is_stale(void);

/* False only if the driver is surely not loaded. After any library is loaded it is true until
 * ruct_gpu_find_loaded_driver has searched again. */
RUCT_INLINE bool ruct_gpu_may_be_loaded(void)
{
    /* The acquire pairs with the release in loaded.c. l_next is the dynamic linker's, and is
     * relaxed: a program that passes us device memory has ordered that after loading the driver. */
    const struct link_map *last =
        atomic_load_explicit(&ruct_gpu_searched_up_to, memory_order_acquire);
    return RUCT_UNLIKELY(__atomic_load_n(&last->l_next, __ATOMIC_RELAXED) != NULL) &&
           ruct_gpu_search_is_stale();
}

/* A handle for dlsym if the program has loaded the driver, or else NULL. Never loads it. */
void *ruct_gpu_find_loaded_driver(void);

/* Makes ruct_gpu_may_be_loaded true for good, so that it no longer takes the linker's lock. */
void ruct_gpu_note_driver_found(void);

/* True if the driver is loaded, or CUDA's runtime, as a library or as a part of the program. */
bool ruct_gpu_libraries_are_loaded(void);
