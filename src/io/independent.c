#include "io/independent.h"

#include "progress/lock.h"

/* A step ends after about so many bytes or pieces, since it may hold the library's lock. */
#define SLICE_BYTES ((int64_t)(16 * RUCT_MIB))
#define SLICE_PIECES 4096

/* Data that is not plain goes through the first of these buffers. Both fit in a core's cache. */
#define BOUNCE_BYTES ((int64_t)RUCT_MIB)
#define SIEVE_BYTES ((int64_t)(256 * RUCT_KIB))

/* About what can be copied in the time of a system call. */
#define SIEVE_GAP_MAX ((int64_t)(4 * RUCT_KIB))
#define SIEVE_PIECE_MAX ((int64_t)(8 * RUCT_KIB))

/* Bytes in the host's memory, for the view's positions from the cursor's up to `end`. */
typedef struct {
    const ruct_posix_file *posix;
    ruct_cursor *cursor;
    int64_t end;
    char *next;
    char *sieve; /* NULL if gaps are not to be read. */
    bool end_of_file;
} slice;

static ruct_error write_piece(slice *s)
{
    int64_t offset;
    int64_t size = ruct_cursor_take_piece(s->cursor, s->end, &offset);
    s->next += size;
    return ruct_posix_write(s->posix, s->next - size, size, offset);
}

static ruct_error read_piece(slice *s)
{
    int64_t offset;
    int64_t got;
    int64_t size = ruct_cursor_take_piece(s->cursor, s->end, &offset);
    RUCT_TRY(ruct_posix_read(s->posix, s->next, size, offset, &got));
    s->next += got;
    s->end_of_file = got < size;
    return RUCT_OK;
}

/* The end of the short, close pieces that come next; `low` if there are none. */
static int64_t end_of_cluster(const slice *s, int64_t low)
{
    ruct_cursor ahead = *s->cursor;
    int64_t high = low;
    for (ruct_file_rows rows; ruct_cursor_take_rows(&ahead, s->end, low + SIEVE_BYTES, &rows) &&
                              rows.offset - high <= SIEVE_GAP_MAX &&
                              rows.width <= SIEVE_PIECE_MAX &&
                              (rows.count == 1 || rows.stride - rows.width <= SIEVE_GAP_MAX);) {
        high = ruct_rows_end(&rows);
    }
    return high;
}

static ruct_error read_cluster(slice *s)
{
    int64_t low = ruct_cursor_offset(s->cursor);
    int64_t high = end_of_cluster(s, low);
    if (high == low) {
        return read_piece(s);
    }
    int64_t got;
    RUCT_TRY(ruct_posix_read(s->posix, s->sieve, high - low, low, &got));
    ruct_file_image image = {s->sieve, low, low + got};
    for (ruct_file_rows rows; ruct_cursor_take_rows(s->cursor, s->end, image.high, &rows);) {
        s->next += ruct_image_gather(&image, &rows, s->next);
    }
    s->end_of_file = image.high < high;
    return RUCT_OK;
}

static ruct_error transfer(slice *s, bool writing, bool may_unlock)
{
    ruct_error error = RUCT_OK;
    if (may_unlock) {
        ruct_unlock();
    }
    while (s->cursor->position < s->end && !s->end_of_file && error == RUCT_OK) {
        error = writing ? write_piece(s) : s->sieve != NULL ? read_cluster(s) : read_piece(s);
    }
    if (may_unlock) {
        ruct_lock();
    }
    return error;
}

static ruct_error move_slice(ruct_access *access, bool may_unlock)
{
    ruct_stream *stream = &access->stream;
    ruct_data chunk;
    RUCT_TRY(ruct_stream_next(stream, &chunk));
    bool bounces = !ruct_data_is_plain(&chunk);
    bool sieves = !stream->writing && access->footprint.pieces > 1 && access->footprint.ascends &&
                  access->file->hints.sieve_reads != RUCT_HINT_DISABLE;
    if ((bounces || sieves) && access->workspace.bytes == NULL) {
        RUCT_TRY(ruct_workspace_take(BOUNCE_BYTES + SIEVE_BYTES, &access->workspace));
    }
    int64_t size = RUCT_MIN((int64_t)chunk.bytes, bounces ? BOUNCE_BYTES : SLICE_BYTES);
    if (access->mean_piece < size / SLICE_PIECES) {
        size = access->mean_piece * SLICE_PIECES;
    }
    char *bytes = bounces ? access->workspace.bytes : chunk.base;
    slice s = {.posix = &access->file->posix,
               .cursor = &access->cursor,
               .end = access->cursor.position + size,
               .next = bytes,
               .sieve = sieves ? access->workspace.bytes + BOUNCE_BYTES : NULL};

    if (bounces && stream->writing) {
        RUCT_TRY(ruct_data_pack(&chunk, 0, (size_t)size, bytes));
    }
    RUCT_TRY(transfer(&s, stream->writing, may_unlock));
    if (bounces && !stream->writing) {
        RUCT_TRY(ruct_data_unpack(&chunk, 0, (size_t)(s.next - bytes), bytes));
    }
    return ruct_stream_advance(stream, s.next - bytes, s.end_of_file);
}

/* A file lock is never held across a wait for another rank, so ranks cannot deadlock on it. */
ruct_error ruct_independent_step(ruct_access *access)
{
    const ruct_posix_file *posix = &access->file->posix;
    if (!access->file->atomic && posix->system != RUCT_FS_NFS) {
        return move_slice(access, access->may_unlock);
    }
    const ruct_footprint *footprint = &access->footprint;
    RUCT_TRY(ruct_posix_lock(posix, access->stream.writing, footprint->low, footprint->high));
    ruct_error error = RUCT_OK;
    while (error == RUCT_OK && ruct_stream_left(&access->stream) > 0) {
        error = move_slice(access, false);
    }
    return ruct_posix_unlock(posix, footprint->low, footprint->high, error);
}
