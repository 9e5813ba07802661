/* A user's buffer, seen as the string of its packed bytes.
 *
 * Algorithms and transports address it by byte offset, so they need know neither its layout nor
 * whether it is on a GPU. A view (ruct_data) owns nothing; its type must outlive it. A view is
 * called plain if it is contiguous and in host memory.
 */
#pragma once

#include "base/copy.h"
#include "datatype/type.h"

#include <string.h>

/* Rows of `width` bytes that start `pitch` bytes apart; pitch >= width. */
typedef struct {
    size_t width;
    size_t height;
    size_t pitch;
} ruct_rows;

typedef struct {
    size_t offset;
    size_t length;
} ruct_piece;

/* Memory that the host cannot load from or store to. The host's side of a copy has no gaps, and
 * the copy is complete when the call returns. */
typedef struct ruct_memory {
    ruct_error (*read)(const struct ruct_memory *memory, void *host, const void *from,
                       ruct_rows rows);
    ruct_error (*write)(const struct ruct_memory *memory, void *to, const void *host,
                        ruct_rows rows);
    /* Writes up to 8,192 pieces, 1 MiB in all, at ascending offsets from `to`, and nothing between
     * them. If this is NULL, irregular pieces cost one `write` each. */
    ruct_error (*scatter)(const struct ruct_memory *memory, void *to, const void *host,
                          const ruct_piece *pieces, size_t count);
    /* From one place in this memory to another; may be NULL. */
    ruct_error (*copy)(const struct ruct_memory *memory, void *to, const void *from, size_t size);
} ruct_memory;

typedef struct {
    char *base; /* The first byte if `layout` is NULL, else the address that the user passed. */
    size_t bytes;
    const ruct_type *layout;   /* NULL if the bytes lie in packed form. */
    const ruct_memory *memory; /* NULL for the host's. */
    size_t skipped;            /* With a layout: the packed bytes that lie before this view's. */
} ruct_data;

static inline ruct_data ruct_data_of_bytes(const void *bytes, size_t size)
{
    return (ruct_data){.base = (char *)bytes, .bytes = size};
}

/* `buffer` may be MPI_BOTTOM, hence the integer arithmetic. The fields are set one by one: a struct
 * assignment reads them back in wide loads, which stall until every earlier store has reached the
 * cache, including the slow one of the previous collective's flag. */
static inline void ruct_data_view(ruct_data *data, const void *buffer, int64_t count,
                                  const ruct_type *type)
{
    size_t bytes = (size_t)count * (size_t)type->size;
    bool packed = RUCT_LIKELY(type->dense) || bytes == 0 || (count == 1 && type->gapless);
    data->base = (char *)((uintptr_t)buffer + (packed ? (uintptr_t)type->true_lb : 0));
    data->bytes = bytes;
    data->layout = packed ? NULL : type;
    data->memory = NULL;
    data->skipped = 0;
}

/* An assignment for a view that has just been stored, field by field for the same reason. */
RUCT_INLINE void ruct_data_assign(ruct_data *to, const ruct_data *from)
{
    to->base = from->base;
    to->bytes = from->bytes;
    to->layout = from->layout;
    to->memory = from->memory;
    to->skipped = from->skipped;
}

static inline ruct_data ruct_data_of(const void *buffer, int64_t count, const ruct_type *type)
{
    ruct_data data;
    ruct_data_view(&data, buffer, count, type);
    return data;
}

/* The view of packed bytes [offset, offset + size). */
static inline ruct_data ruct_data_part(const ruct_data *data, size_t offset, size_t size)
{
    ruct_data part = *data;
    part.bytes = size;
    if (data->layout != NULL) {
        part.skipped += offset;
    } else {
        part.base = (char *)((uintptr_t)data->base + offset);
    }
    return part;
}

/* True if base[0 .. bytes) can be used as it is. */
static inline bool ruct_data_is_plain(const ruct_data *data)
{
    return data->layout == NULL && data->memory == NULL;
}

/* The general cases of the two functions below. */
RUCT_MUST_USE RUCT_NOINLINE ruct_error ruct_data_pack(const ruct_data *data, size_t offset,
                                                      size_t size, void *packed);
RUCT_MUST_USE RUCT_NOINLINE ruct_error ruct_data_unpack(const ruct_data *data, size_t offset,
                                                        size_t size, const void *packed);

/* These copy packed bytes [offset, offset + size), which may start and end anywhere, to or from
 * the host's memory. The cost does not grow with the offset, and gaps are never written. */
RUCT_MUST_USE static inline ruct_error ruct_data_read(const ruct_data *data, size_t offset,
                                                      size_t size, void *packed)
{
    if (RUCT_UNLIKELY(!ruct_data_is_plain(data))) {
        return ruct_data_pack(data, offset, size, packed);
    }
    ruct_copy(packed, (void *)((uintptr_t)data->base + offset), size);
    return RUCT_OK;
}

RUCT_MUST_USE static inline ruct_error ruct_data_write(const ruct_data *data, size_t offset,
                                                       size_t size, const void *packed)
{
    if (RUCT_UNLIKELY(!ruct_data_is_plain(data))) {
        return ruct_data_unpack(data, offset, size, packed);
    }
    ruct_copy((void *)((uintptr_t)data->base + offset), packed, size);
    return RUCT_OK;
}

/* `count` rows of `width` bytes: `stride` apart in a view, and `pitch` apart in its packed form. */
typedef struct {
    uintptr_t address;
    int64_t stride;
    char *packed;
    size_t pitch;
    size_t width;
    size_t count;
} ruct_strip;

typedef ruct_error ruct_strip_visitor(void *context, const ruct_strip *strip);

/* For a caller that does the copying itself: cuts what ruct_data_pack would move into strips, and
 * visits them in any order, until one fails. No byte of either side is touched. */
RUCT_MUST_USE ruct_error ruct_data_visit(const ruct_data *data, size_t offset, size_t size,
                                         char *packed, ruct_strip_visitor *visit, void *context);

/* Copies between any two views, through a bounded buffer if neither is plain. Copying bytes onto
 * themselves does nothing; other overlaps are not allowed. */
RUCT_MUST_USE ruct_error ruct_data_copy(const ruct_data *to, size_t to_offset,
                                        const ruct_data *from, size_t from_offset, size_t size);
