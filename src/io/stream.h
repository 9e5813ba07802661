/* A program's buffer, seen as the bytes that it takes in the file.
 *
 * They are offered in chunks. Without a conversion the whole buffer is one chunk, in whatever
 * layout and memory it has. With one, a chunk lies in a buffer of bounded size, and is encoded
 * before it is written, or decoded after it has been read.
 */
#pragma once

#include "datatype/data.h"
#include "io/datarep.h"

/* The same place in the file's form and in the packed one. */
typedef struct {
    int64_t in_file;
    int64_t packed;
} ruct_stream_place;

/* Its owner sets the first five fields, and zeroes the rest. */
typedef struct {
    bool writing;
    const void *buffer;
    ruct_type *type;
    ruct_data data;
    const ruct_datarep *datarep;

    int64_t size; /* In the file. Meeting the end of the file cuts it short. */
    int64_t done;
    ruct_stream_place chunk_start;
    ruct_stream_place chunk_end;
    ruct_type *layout; /* Of `type` in a registered representation; otherwise NULL. */
    char *converted;   /* The chunk, if it `converts`. */
    bool converts;
    bool holds_type;
} ruct_stream;

/* Call the second even if the first fails, or has not been called. */
RUCT_MUST_USE ruct_error ruct_stream_open(ruct_stream *stream);
void ruct_stream_close(ruct_stream *stream);

/* True if the next two functions may call the program, and so release the lock. */
static inline bool ruct_stream_calls_back(const ruct_stream *stream)
{
    return stream->converts && stream->datarep->kind == RUCT_DATAREP_REGISTERED;
}

/* Gives what is left of the present chunk, or else the next. The stream must not be at its end. */
RUCT_MUST_USE ruct_error ruct_stream_next(ruct_stream *stream, ruct_data *chunk);

/* Says that the first `moved` bytes of that have been written or filled in. */
RUCT_MUST_USE ruct_error ruct_stream_advance(ruct_stream *stream, int64_t moved, bool end_of_file);

static inline int64_t ruct_stream_left(const ruct_stream *stream)
{
    return stream->size - stream->done;
}

/* For the status, once the stream is at its end: the packed bytes that have moved. */
static inline size_t ruct_stream_count(const ruct_stream *stream)
{
    return (size_t)stream->chunk_end.packed;
}
