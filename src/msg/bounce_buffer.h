/* Staging device data for packets. A copy to or from a device costs as much as moving many of them,
 * so a transfer copies up to 1 MiB of its data at a time.
 *
 * A transfer starts with a null bounce buffer, and gets one when it needs it.
 */
#pragma once

#include "datatype/data.h"

typedef struct ruct_bounce_buffer ruct_bounce_buffer;

/* A buffer is either read or written, from offset 0 on and in order. */
RUCT_MUST_USE ruct_error ruct_bounce_buffer_read(ruct_bounce_buffer **bounce, const ruct_data *data,
                                                 size_t offset, size_t size, void *fragment);
RUCT_MUST_USE ruct_error ruct_bounce_buffer_write(ruct_bounce_buffer **bounce,
                                                  const ruct_data *data, size_t offset, size_t size,
                                                  const void *fragment);

/* Writes what is still held back, and frees the buffer. */
RUCT_MUST_USE ruct_error ruct_bounce_buffer_close(ruct_bounce_buffer *bounce,
                                                  const ruct_data *data);

/* Frees it without writing what it holds. */
void ruct_bounce_buffer_discard(ruct_bounce_buffer *bounce);
