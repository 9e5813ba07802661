/* A view: the bytes of a file that a rank sees, and a cursor that walks them.
 *
 * A position counts the bytes that the view shows, and an offset those of the file. The file type
 * is never flattened: a walk reads its layout (datatype/run.h) in place, so it needs no memory.
 */
#pragma once

#include "io/datarep.h"
#include "io/rows.h"

/* No displacement or position is beyond this, so that sums of offsets cannot overflow. */
#define RUCT_OFFSET_MAX (INT64_C(1) << 61)
#define RUCT_NO_OFFSET INT64_MAX

typedef struct {
    int64_t displacement;
    ruct_type *etype; /* These two are as the program gave them. */
    ruct_type *filetype;
    const ruct_datarep *datarep;
    ruct_type *layout;  /* The file type in that representation. */
    int64_t etype_size; /* In it too. */
    ruct_run tiles;     /* `layout`, repeated as often as offsets allow. */
    int64_t capacity;   /* The bytes in those. */
} ruct_view;

typedef struct {
    int64_t displacement;
    ruct_type *etype;
    ruct_type *filetype;
    const ruct_datarep *datarep;
} ruct_view_args;

/* `view` starts as zeros, and is to be destroyed even if this fails. It holds its types. This may
 * call the program's extent function. */
RUCT_MUST_USE ruct_error ruct_view_create(const ruct_view_args *args, bool writable,
                                          ruct_view *view);
void ruct_view_destroy(ruct_view *view);

/* The position of a number of etypes, which must not be negative. */
RUCT_MUST_USE ruct_error ruct_view_position(const ruct_view *view, int64_t etypes,
                                            int64_t *position);

/* For a position below the capacity, or any in a view that shows nothing. */
int64_t ruct_view_offset(const ruct_view *view, int64_t position);

/* The position of the first etype that starts at `offset` or later. */
int64_t ruct_view_position_after(const ruct_view *view, int64_t offset);

/* What an access touches. */
typedef struct {
    int64_t low;
    int64_t high;
    int64_t pieces;
    /* Each byte lies after the one before it. That need not hold in a file that is only read, or
     * where the filetype's extent is less than its data spans. */
    bool ascends;
    bool descends; /* Some piece starts before the one before it. */
} ruct_footprint;

/* Of at least one byte, and none beyond the capacity. It walks them all. */
ruct_footprint ruct_view_footprint(const ruct_view *view, int64_t position, int64_t size);

/* It may be copied, to look ahead. */
typedef struct {
    const ruct_view *view;
    int64_t position;
    int64_t runs; /* How many it has entered. Each is one ruct_file_rows, unless a limit cuts it. */

    /* The rest is private. */
    ruct_file_rows left; /* Of the present run; none if its count is 0. */
    int64_t taken;       /* Of the first of those rows. */
    /* Where the run lies: its list, the repeat of that which is being walked, and its origin. */
    const ruct_run *list;
    const ruct_run *run;
    int64_t repeat;
    int64_t origin;
} ruct_cursor;

static inline ruct_cursor ruct_cursor_at(const ruct_view *view, int64_t position)
{
    return (ruct_cursor){.view = view, .position = position};
}

/* The offset of the next byte, which must be within the capacity. */
int64_t ruct_cursor_offset(ruct_cursor *cursor);

/* Takes as many rows as it can at once, all before the position `end` and the offset `limit`. False
 * if there are none. Unless the bytes ascend, `limit` must be RUCT_NO_OFFSET. */
bool ruct_cursor_take_rows(ruct_cursor *cursor, int64_t end, int64_t limit, ruct_file_rows *rows);

/* Takes the bytes before `end` that follow the next one with no gap, and gives their number. */
int64_t ruct_cursor_take_piece(ruct_cursor *cursor, int64_t end, int64_t *offset);
