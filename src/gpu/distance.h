/* Whether one GPU's writes to another's memory are fast. That IPC opens does not show it: without
 * NVLink, traffic that crosses a CPU's host bridge can be slower than a detour through the host's
 * memory.
 *
 * GPUs are known by their PCI addresses, as a rank need not see its peers'. Callers hold the
 * library's lock.
 */
#pragma once

#include <stdbool.h>

typedef struct {
    char text[16]; /* Such as "0000:3B:00.0"; empty if the driver does not say. */
} ruct_gpu_bus_id;

/* True if NVML says that only a host bridge joins the two. `gpus` is how many work together. */
bool ruct_gpu_are_far_apart(const ruct_gpu_bus_id *a, const ruct_gpu_bus_id *b, int gpus);

void ruct_gpu_distance_finalize(void);
