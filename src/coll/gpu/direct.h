/* gpu-direct: collectives on device memory among the ranks of one host. Every rank maps every
 * peer's bank of slots (gpu/slots.h), and its kernels write into them.
 *
 *   setup.c    do all ranks have device buffers, and can they reach each other's banks?
 *   routes.c   for each collective, who gives what to whom
 *   rounds.c   runs a route
 *
 * Ranks take each decision together. If one cannot go on, all fall back to the GPU ring or to the
 * host's algorithms.
 */
#pragma once

#include "coll/engine/task.h"

/* True if this rank's side of the call could take gpu-direct. Other ranks need not agree: those for
 * which it is false select among the other algorithms, and the rest then join them. Ask only
 * once the process has had a device buffer (ruct_gpu_is_in_use). */
bool ruct_gpu_direct_suits(const ruct_call *call);

extern const ruct_algorithm ruct_gpu_direct;
