#include "ucx_transport/window.h"

#include <stdlib.h>

#define CAPACITY RUCT_MIB

struct ruct_window {
    size_t offset;
    size_t size;
    bool unwritten;
    char bytes[];
};

/* Without memory for a window, fragments are copied one by one. */
static bool has_window(ruct_window **window, const ruct_span *span, size_t fragment)
{
    if (span->data.memory == NULL || fragment >= RUCT_MIN(span->size, CAPACITY)) {
        return false;
    }
    if (*window == NULL) {
        *window = malloc(sizeof **window + RUCT_MIN(span->size, CAPACITY));
        if (*window != NULL) {
            **window = (ruct_window){0};
        }
    }
    return *window != NULL;
}

ruct_status ruct_window_read(ruct_window **window, const ruct_span *span, size_t offset,
                             size_t size, void *fragment)
{
    if (!has_window(window, span, size)) {
        return ruct_data_read(&span->data, span->offset + offset, size, fragment);
    }
    ruct_window *held = *window;
    if (offset < held->offset || offset + size > held->offset + held->size) {
        held->offset = offset;
        held->size = RUCT_MIN(span->size - offset, CAPACITY);
        RUCT_TRY(ruct_data_read(&span->data, span->offset + offset, held->size, held->bytes));
    }
    memcpy(fragment, held->bytes + (offset - held->offset), size);
    return RUCT_OK;
}

static ruct_status flush(ruct_window *window, const ruct_span *span)
{
    size_t size = window->size;
    window->size = 0;
    return ruct_data_write(&span->data, span->offset + window->offset, size, window->bytes);
}

ruct_status ruct_window_write(ruct_window **window, const ruct_span *span, size_t offset,
                              size_t size, const void *fragment)
{
    if (!has_window(window, span, size)) {
        return ruct_data_write(&span->data, span->offset + offset, size, fragment);
    }
    /* Fragments that take different routes may arrive out of order. */
    ruct_window *held = *window;
    if (offset != held->offset + held->size || held->size + size > CAPACITY) {
        RUCT_TRY(flush(held, span));
        held->offset = offset;
    }
    memcpy(held->bytes + held->size, fragment, size);
    held->size += size;
    held->unwritten = true;
    return RUCT_OK;
}

ruct_status ruct_window_close(ruct_window *window, const ruct_span *span)
{
    ruct_status status = window->unwritten ? flush(window, span) : RUCT_OK;
    free(window);
    return status;
}

void ruct_window_discard(ruct_window *window)
{
    free(window);
}
