/* A packed copy of a message that is to be sent while its own buffer changes, as for MPI_Bsend.
 *
 * Device data stays on the device if the pool (pool.h) has room. The copy is then only queued, in
 * the default stream: it has been made once a later mark of that stream has passed. Callers hold
 * the library's lock.
 */
#pragma once

#include "gpu/pool.h"

typedef struct {
    ruct_data data;
    ruct_gpu_buffer buffer;
    ruct_gpu_mark *made;
} ruct_gpu_snapshot;

/* For data of any kind. If it gives false, the caller must copy the data to the host's memory, and
 * may do so at once: it has then waited for the program's kernels. */
RUCT_NOINLINE bool ruct_gpu_snapshot_take(const ruct_data *data, ruct_gpu_snapshot *snapshot);

/* Does nothing if that gave false. */
RUCT_NOINLINE void ruct_gpu_snapshot_free(ruct_gpu_snapshot *snapshot);
