#include "base/byte_queue.h"

#include <stdlib.h>
#include <string.h>

static ruct_error make_room(ruct_byte_queue *queue, size_t needed)
{
    if (queue->start > 0) {
        memmove(queue->memory, ruct_byte_queue_front(queue), queue->length);
        queue->start = 0;
    }
    /* Leaving half of it free keeps the cost of moving constant per byte. */
    if (2 * needed > queue->capacity) {
        char *memory = realloc(queue->memory, 2 * needed);
        if (memory == NULL) {
            return ruct_fail_no_memory("a queue of bytes");
        }
        queue->memory = memory;
        queue->capacity = 2 * needed;
    }
    return RUCT_OK;
}

ruct_error ruct_byte_queue_append(ruct_byte_queue *queue, const void *bytes, size_t length)
{
    if (length == 0) {
        return RUCT_OK;
    }
    if (queue->start + queue->length + length > queue->capacity) {
        RUCT_TRY(make_room(queue, queue->length + length));
    }
    memcpy(ruct_byte_queue_front(queue) + queue->length, bytes, length);
    queue->length += length;
    return RUCT_OK;
}

void ruct_byte_queue_drop(ruct_byte_queue *queue, size_t length)
{
    queue->length -= length;
    queue->start = queue->length == 0 ? 0 : queue->start + length;
}

void ruct_byte_queue_clear(ruct_byte_queue *queue)
{
    free(queue->memory);
    *queue = (ruct_byte_queue){0};
}
