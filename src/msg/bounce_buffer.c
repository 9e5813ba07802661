#include "msg/bounce_buffer.h"

#include <stdlib.h>

#define CAPACITY RUCT_MIB

struct ruct_bounce_buffer {
    size_t offset;
    size_t size;
    bool unwritten;
    char bytes[];
};

/* Without memory for a bounce buffer, fragments are copied one by one. */
static bool has_buffer(ruct_bounce_buffer **bounce, const ruct_data *data, size_t fragment)
{
    if (data->memory == NULL || fragment >= RUCT_MIN(data->bytes, CAPACITY)) {
        return false;
    }
    if (*bounce == NULL) {
        *bounce = malloc(sizeof **bounce + RUCT_MIN(data->bytes, CAPACITY));
        if (*bounce != NULL) {
            **bounce = (ruct_bounce_buffer){0};
        }
    }
    return *bounce != NULL;
}

ruct_error ruct_bounce_buffer_read(ruct_bounce_buffer **bounce, const ruct_data *data,
                                   size_t offset, size_t size, void *fragment)
{
    if (!has_buffer(bounce, data, size)) {
        return ruct_data_read(data, offset, size, fragment);
    }
    ruct_bounce_buffer *held = *bounce;
    if (offset < held->offset || offset + size > held->offset + held->size) {
        held->offset = offset;
        held->size = RUCT_MIN(data->bytes - offset, CAPACITY);
        RUCT_TRY(ruct_data_read(data, offset, held->size, held->bytes));
    }
    memcpy(fragment, held->bytes + (offset - held->offset), size);
    return RUCT_OK;
}

static ruct_error flush(ruct_bounce_buffer *bounce, const ruct_data *data)
{
    size_t size = bounce->size;
    bounce->size = 0;
    return size > 0 ? ruct_data_write(data, bounce->offset, size, bounce->bytes) : RUCT_OK;
}

ruct_error ruct_bounce_buffer_write(ruct_bounce_buffer **bounce, const ruct_data *data,
                                    size_t offset, size_t size, const void *fragment)
{
    if (!has_buffer(bounce, data, size)) {
        return ruct_data_write(data, offset, size, fragment);
    }
    ruct_bounce_buffer *held = *bounce;
    /* There is a gap if a fragment has gone past the buffer. */
    if (held->size + size > CAPACITY || offset != held->offset + held->size) {
        RUCT_TRY(flush(held, data));
        held->offset = offset;
    }
    memcpy(held->bytes + held->size, fragment, size);
    held->size += size;
    held->unwritten = true;
    return RUCT_OK;
}

ruct_error ruct_bounce_buffer_close(ruct_bounce_buffer *bounce, const ruct_data *data)
{
    ruct_error error = bounce->unwritten ? flush(bounce, data) : RUCT_OK;
    free(bounce);
    return error;
}

void ruct_bounce_buffer_discard(ruct_bounce_buffer *bounce)
{
    free(bounce);
}
