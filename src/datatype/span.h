/* A range of a view's packed bytes: what one message or one local step works on. */
#pragma once

#include "datatype/data.h"

typedef struct {
    ruct_data data;
    size_t offset;
    size_t size;
} ruct_span;

static inline ruct_span ruct_span_of(const ruct_data *data, size_t offset, size_t size)
{
    return (ruct_span){*data, offset, size};
}

static inline ruct_span ruct_span_whole(const ruct_data *data)
{
    return ruct_span_of(data, 0, data->bytes);
}

static inline ruct_data ruct_span_data(const ruct_span *span)
{
    return ruct_data_part(&span->data, span->offset, span->size);
}

/* For data without a layout only. An empty buffer may be NULL, hence the integer arithmetic. */
static inline void *ruct_span_bytes(const ruct_span *span)
{
    return (void *)((uintptr_t)span->data.base + span->offset);
}
