/* Packing and unpacking on the device, with no wait: between a view of device memory and packed
 * bytes that its context's kernels can reach. Not even the description of the layout is put in the
 * host's memory for the device to read, since it travels in the kernels' arguments.
 *
 * Callers hold the library's lock, and need no current context.
 */
#pragma once

#include "gpu/context.h"

/* False if the context cannot run our kernels. The functions below need it to have given true. */
bool ruct_gpu_pack_prepare(ruct_gpu_context *context);

/* These queue the copy of packed bytes [offset, offset + size), at most a bank's worth, in a stream
 * that waits for none of the program's. `*done` gets its mark. After a failure nothing is left
 * running. */
RUCT_MUST_USE ruct_error ruct_gpu_pack(const ruct_data *data, size_t offset, size_t size,
                                       char *packed, ruct_gpu_mark **done);
RUCT_MUST_USE ruct_error ruct_gpu_unpack(const ruct_data *data, size_t offset, size_t size,
                                         const char *packed, ruct_gpu_mark **done);

/* Packs all of the data in the default stream, so after the program's kernels and before any later
 * mark of them. With RUCT_GPU_SYNC=0 it returns when the copy has ended. */
RUCT_MUST_USE ruct_error ruct_gpu_pack_after_kernels(const ruct_data *data, char *packed);

/* Only queues the copy, in any stream of the data's context. That context must be current, and have
 * the kernels loaded. */
RUCT_MUST_USE ruct_error ruct_gpu_pack_in_stream(const ruct_data *data, size_t offset, size_t size,
                                                 char *packed, bool unpacking,
                                                 ruct_cu_stream stream);
