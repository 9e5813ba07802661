#include "io/stream.h"

#include "core/types.h"
#include "datatype/external32.h"

#include <stdlib.h>

#define CHUNK_BYTES ((int64_t)RUCT_MIB)

static void (*conversion_function(const ruct_stream *stream))(void)
{
    return stream->writing ? stream->datarep->callbacks.write : stream->datarep->callbacks.read;
}

ruct_error ruct_stream_open(ruct_stream *stream)
{
    const ruct_datarep *datarep = stream->datarep;
    ruct_type *type = stream->type;
    ruct_type_retain(type);
    ruct_type_pin_handle(type); /* A conversion function is given it. */
    stream->holds_type = true;
    stream->size = (int64_t)stream->data.bytes;
    if (datarep->kind == RUCT_DATAREP_NATIVE || stream->size == 0) {
        return RUCT_OK;
    }
    bool registered = datarep->kind == RUCT_DATAREP_REGISTERED;
    RUCT_TRY(registered ? ruct_datarep_layout(datarep, type, &stream->layout) : RUCT_OK);
    if (registered && conversion_function(stream) == NULL) {
        return stream->layout->size == type->size
                   ? RUCT_OK
                   : ruct_fail(RUCT_ERR_CONVERSION,
                               "\"%s\" changes the size of datatype, but has no function to "
                               "convert it",
                               datarep->name);
    }
    int64_t item = registered ? stream->layout->size : type->external_size;
    if (__builtin_mul_overflow(stream->size / type->size, item, &stream->size)) {
        return ruct_fail(RUCT_ERR_COUNT, "the data is too large for any file");
    }
    stream->converts = true;
    return RUCT_OK;
}

void ruct_stream_close(ruct_stream *stream)
{
    free(stream->converted);
    if (stream->layout != NULL) {
        ruct_type_release(stream->layout);
    }
    if (stream->holds_type) {
        ruct_type_unpin_handle(stream->type);
        ruct_type_release(stream->type);
    }
}

/* The last boundary between predefined types at or before `in_file`. The layout was made by the
 * same constructors as the type, so one walk descends both. */
static ruct_stream_place boundary(const ruct_stream *stream, int64_t in_file)
{
    const ruct_type *type = stream->type;
    const ruct_type *layout = stream->layout;
    if (layout == NULL) {
        ruct_external32_place place = ruct_external32_boundary(type, (size_t)in_file);
        return (ruct_stream_place){(int64_t)place.external, (int64_t)place.packed};
    }
    int64_t packed = 0;
    for (int64_t rest = in_file;;) {
        packed += rest / layout->size * type->size;
        rest %= layout->size;
        if (type->predefined || rest == 0) {
            return (ruct_stream_place){in_file - rest, packed};
        }
        const ruct_recipe *recipe = type->recipe;
        ruct_type *const *parts = layout->recipe->types;
        size_t block = 0;
        for (; recipe->combiner == RUCT_COMBINER_STRUCT; block++) {
            int64_t length = recipe->numbers[1 + block];
            if (rest < length * parts[block]->size) {
                break;
            }
            rest -= length * parts[block]->size;
            packed += length * recipe->types[block]->size;
        }
        type = recipe->types[block];
        layout = parts[block];
    }
}

/* Converts the present chunk, in the stream's direction. */
static ruct_error convert(const ruct_stream *stream)
{
    const ruct_datarep *datarep = stream->datarep;
    size_t offset = (size_t)stream->chunk_start.in_file;
    size_t size = (size_t)stream->chunk_end.in_file - offset;
    if (size == 0) {
        return RUCT_OK;
    }
    if (datarep->kind == RUCT_DATAREP_EXTERNAL32) {
        const ruct_data *data = &stream->data;
        return stream->writing
                   ? ruct_external32_encode(data, stream->type, offset, size, stream->converted)
                   : ruct_external32_decode(data, stream->type, offset, size, stream->converted);
    }
    int64_t first = ruct_type_elements_in(stream->type, stream->chunk_start.packed);
    int64_t end = ruct_type_elements_in(stream->type, stream->chunk_end.packed);
    ruct_conversion conversion = {(void *)stream->buffer, stream->type, end - first, first,
                                  stream->converted};
    int code = datarep->callbacks.convert(conversion_function(stream), &conversion,
                                          datarep->callbacks.state);
    return code == 0 ? RUCT_OK
                     : ruct_fail(RUCT_ERR_CONVERSION, "the %s function of \"%s\" returned %d",
                                 stream->writing ? "write" : "read", datarep->name, code);
}

ruct_error ruct_stream_next(ruct_stream *stream, ruct_data *chunk)
{
    if (!stream->converts) {
        *chunk =
            ruct_data_part(&stream->data, (size_t)stream->done, (size_t)ruct_stream_left(stream));
        return RUCT_OK;
    }
    /* Not before now, since many requests may be waiting for their turn. */
    if (stream->converted == NULL) {
        stream->converted = malloc((size_t)RUCT_MIN(stream->size, CHUNK_BYTES));
        RUCT_TRY(stream->converted != NULL ? RUCT_OK : ruct_fail_no_memory("converting data"));
    }
    if (stream->done == stream->chunk_end.in_file) {
        stream->chunk_start = stream->chunk_end;
        stream->chunk_end = boundary(stream, RUCT_MIN(stream->done + CHUNK_BYTES, stream->size));
        RUCT_TRY(stream->writing ? convert(stream) : RUCT_OK);
    }
    *chunk = ruct_data_of_bytes(stream->converted + (stream->done - stream->chunk_start.in_file),
                                (size_t)(stream->chunk_end.in_file - stream->done));
    return RUCT_OK;
}

ruct_error ruct_stream_advance(ruct_stream *stream, int64_t moved, bool end_of_file)
{
    stream->done += moved;
    if (end_of_file) {
        stream->size = stream->done;
    }
    if (!stream->converts) {
        stream->chunk_end = (ruct_stream_place){stream->done, stream->done};
        return RUCT_OK;
    }
    if (end_of_file) {
        stream->chunk_end = boundary(stream, stream->done);
    }
    return !stream->writing && stream->done >= stream->chunk_end.in_file ? convert(stream)
                                                                         : RUCT_OK;
}
