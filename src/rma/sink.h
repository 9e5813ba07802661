/* The receiving end of a message that a link has cut into pieces of any size. */
#pragma once

#include "datatype/data.h"

/* Takes `size` bytes that lie `offset` bytes into the message. */
typedef ruct_error ruct_sink_consumer(void *context, size_t offset, const char *bytes, size_t size);

typedef struct {
    ruct_data view; /* Where the message goes. */
    size_t unit;    /* The consumer gets multiples of this. */
    size_t arrived;
    /* Gathers pieces that cut a unit in two, or are too short to be worth a copy to a device. It is
     * freed at the message's end; the sink's owner frees it if that never comes. */
    char *stage;
    size_t staged;
    size_t capacity;
} ruct_sink;

RUCT_INLINE void ruct_sink_open(ruct_sink *sink, const ruct_data *view, size_t unit)
{
    ruct_data_assign(&sink->view, view);
    sink->unit = unit;
    sink->arrived = 0;
    sink->stage = NULL;
}

static inline size_t ruct_sink_lacks(const ruct_sink *sink)
{
    return sink->view.bytes - sink->arrived;
}

/* `size` is at most what it lacks. If `consume` is NULL, the bytes are copied into the view. They
 * count as arrived even if it fails. */
RUCT_MUST_USE ruct_error ruct_sink_take(ruct_sink *sink, const char *piece, size_t size,
                                        ruct_sink_consumer *consume, void *context);

/* In its place, for a piece that nobody wants. */
void ruct_sink_skip(ruct_sink *sink, size_t size);
