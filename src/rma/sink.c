#include "rma/sink.h"

#include "rma/store.h"
#include "shm/arena.h"

#include <stdlib.h>

#define HOST_STAGE (64 * RUCT_KIB)
#define DEVICE_STAGE RUCT_MIB

static ruct_error deliver(const ruct_sink *sink, size_t offset, const char *bytes, size_t size,
                          ruct_sink_consumer *consume, void *context)
{
    if (consume != NULL) {
        return consume(context, offset, bytes, size);
    }
    if (RUCT_UNLIKELY(ruct_arena_outgrows_cache(sink->view.bytes)) &&
        ruct_data_is_plain(&sink->view)) {
        ruct_copy_streaming(sink->view.base + offset, bytes, size);
        ruct_copy_fence();
        return RUCT_OK;
    }
    return ruct_store(&sink->view, offset, size, bytes);
}

RUCT_NOINLINE static ruct_error gather(ruct_sink *sink, const char *piece, size_t size,
                                       ruct_sink_consumer *consume, void *context)
{
    size_t end = sink->arrived + size;
    ruct_error error = RUCT_OK;
    if (sink->stage == NULL) {
        size_t most = sink->view.memory != NULL ? DEVICE_STAGE : HOST_STAGE;
        sink->capacity = RUCT_MIN(most - most % sink->unit, ruct_sink_lacks(sink));
        sink->staged = 0;
        sink->stage = malloc(sink->capacity);
        error = sink->stage != NULL ? RUCT_OK : ruct_fail_no_memory("one-sided data");
    }
    while (error == RUCT_OK && sink->arrived < end) {
        size_t taken = RUCT_MIN(end - sink->arrived, sink->capacity - sink->staged);
        ruct_copy(sink->stage + sink->staged, piece, taken);
        piece += taken;
        sink->staged += taken;
        sink->arrived += taken;
        if (sink->staged == sink->capacity || ruct_sink_lacks(sink) == 0) {
            error = deliver(sink, sink->arrived - sink->staged, sink->stage, sink->staged, consume,
                            context);
            sink->staged = 0;
        }
    }
    ruct_sink_skip(sink, end - sink->arrived);
    return error;
}

ruct_error ruct_sink_take(ruct_sink *sink, const char *piece, size_t size,
                          ruct_sink_consumer *consume, void *context)
{
    bool is_usable =
        size == ruct_sink_lacks(sink) || (sink->view.memory == NULL && size % sink->unit == 0);
    if (RUCT_UNLIKELY(sink->stage != NULL || !is_usable)) {
        return gather(sink, piece, size, consume, context);
    }
    sink->arrived += size;
    return deliver(sink, sink->arrived - size, piece, size, consume, context);
}

void ruct_sink_skip(ruct_sink *sink, size_t size)
{
    sink->arrived += size;
    if (ruct_sink_lacks(sink) == 0) {
        free(sink->stage);
        sink->stage = NULL;
    }
}
