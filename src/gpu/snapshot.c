#include "gpu/snapshot.h"

#include "gpu/memory.h"
#include "gpu/pack.h"

#define NO_RANK (-1)

bool ruct_gpu_snapshot_take(const ruct_data *data, ruct_gpu_snapshot *snapshot)
{
    snapshot->buffer = 0;
    if (data->memory == NULL) {
        return false;
    }
    snapshot->made = NULL;
    if (ruct_gpu_pool_open(ruct_gpu_context_of(data->memory))) {
        snapshot->buffer = ruct_gpu_pool_take(RUCT_GPU_POOL_WHOLE, data->bytes, NO_RANK);
    }
    if (snapshot->buffer != 0) {
        snapshot->data = ruct_data_of_bytes(ruct_gpu_buffer_bytes(snapshot->buffer), data->bytes);
        snapshot->data.memory = data->memory;
        if (ruct_gpu_pack_after_kernels(data, snapshot->data.base) == RUCT_OK) {
            ruct_gpu_mark_default_stream(data->memory, &snapshot->made);
            return true;
        }
        ruct_gpu_snapshot_free(snapshot);
    }
    ruct_gpu_await_default_stream(data);
    return false;
}

void ruct_gpu_snapshot_free(ruct_gpu_snapshot *snapshot)
{
    if (snapshot->buffer != 0) {
        /* Only a send that nobody wanted ends before its copy has been made. */
        if (!ruct_gpu_mark_has_passed(&snapshot->made)) {
            ruct_gpu_mark_block(&snapshot->made);
        }
        ruct_gpu_pool_give_back(snapshot->buffer, NO_RANK);
        snapshot->buffer = 0;
    }
}
