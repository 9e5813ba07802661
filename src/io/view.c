#include "io/view.h"

#include <inttypes.h>

/* The standard asks this of an etype and of a filetype, each taken alone. */
static ruct_error check_order(const char *name, const ruct_type *layout, bool writable)
{
    if (layout->size == 0) {
        return RUCT_OK;
    }
    if (layout->true_lb < 0 || layout->extent < 0) {
        return ruct_fail(RUCT_ERR_IO, "%s has a negative displacement or extent", name);
    }
    if (layout->true_lb + layout->true_extent > RUCT_OFFSET_MAX || layout->size > RUCT_OFFSET_MAX) {
        return ruct_fail(RUCT_ERR_IO, "%s reaches beyond any file", name);
    }
    ruct_footprint one = ruct_view_footprint(&(ruct_view){.tiles = layout->item}, 0, layout->size);
    if (one.descends) {
        return ruct_fail(RUCT_ERR_IO, "the displacements in %s decrease; sort its blocks", name);
    }
    if (!one.ascends && writable) {
        return ruct_fail(RUCT_ERR_IO, "blocks of %s overlap, which needs MPI_MODE_RDONLY", name);
    }
    return RUCT_OK;
}

static ruct_error check_layouts(const ruct_type *etype, const ruct_type *filetype, bool writable)
{
    if (etype->size == 0) {
        return ruct_fail(RUCT_ERR_TYPE, "etype holds no data");
    }
    RUCT_TRY(check_order("etype", etype, writable));
    RUCT_TRY(check_order("filetype", filetype, writable));
    if (filetype->size % etype->size != 0) {
        return ruct_fail(RUCT_ERR_TYPE,
                         "filetype is not made of etypes: it holds %" PRId64
                         " bytes, and etype %" PRId64,
                         filetype->size, etype->size);
    }
    return RUCT_OK;
}

ruct_error ruct_view_create(const ruct_view_args *args, bool writable, ruct_view *view)
{
    if (args->displacement < 0 || args->displacement > RUCT_OFFSET_MAX) {
        return ruct_fail(RUCT_ERR_ARG, "disp is %" PRId64 ", which is %s", args->displacement,
                         args->displacement < 0 ? "negative" : "beyond any file");
    }
    *view = (ruct_view){.displacement = args->displacement,
                        .etype = args->etype,
                        .filetype = args->filetype,
                        .datarep = args->datarep};
    ruct_type_retain(view->etype);
    ruct_type_retain(view->filetype);
    ruct_type *etype;
    RUCT_TRY(ruct_datarep_layout(view->datarep, view->filetype, &view->layout));
    RUCT_TRY(ruct_datarep_layout(view->datarep, view->etype, &etype));
    const ruct_type *layout = view->layout;
    ruct_error error = check_layouts(etype, layout, writable);
    view->etype_size = etype->size;
    ruct_type_release(etype);
    if (error == RUCT_OK && layout->size > 0) {
        int64_t count = RUCT_MAX(RUCT_OFFSET_MAX / RUCT_MAX(layout->extent, layout->size), 1);
        view->tiles = ruct_run_repeat(&layout->item, count, layout->extent);
        view->capacity = count * layout->size;
    }
    return error;
}

void ruct_view_destroy(ruct_view *view)
{
    ruct_type *held[] = {view->etype, view->filetype, view->layout};
    for (size_t i = 0; i < RUCT_LENGTH(held) && held[i] != NULL; i++) {
        ruct_type_release(held[i]);
    }
}

ruct_error ruct_view_position(const ruct_view *view, int64_t etypes, int64_t *position)
{
    if (etypes < 0 || __builtin_mul_overflow(etypes, view->etype_size, position) ||
        *position > RUCT_OFFSET_MAX) {
        return ruct_fail(RUCT_ERR_ARG, "the offset is %" PRId64 ", which is %s", etypes,
                         etypes < 0 ? "negative" : "beyond any file");
    }
    return RUCT_OK;
}

int64_t ruct_view_offset(const ruct_view *view, int64_t position)
{
    ruct_cursor cursor = ruct_cursor_at(view, position);
    return view->capacity > 0 ? ruct_cursor_offset(&cursor) : view->displacement;
}

int64_t ruct_view_position_after(const ruct_view *view, int64_t offset)
{
    int64_t low = 0;
    for (int64_t high = view->capacity / view->etype_size; low < high;) {
        int64_t middle = low + (high - low) / 2;
        if (ruct_view_offset(view, middle * view->etype_size) < offset) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low * view->etype_size;
}

ruct_footprint ruct_view_footprint(const ruct_view *view, int64_t position, int64_t size)
{
    ruct_footprint footprint = {.low = INT64_MAX, .high = INT64_MIN, .ascends = true};
    ruct_cursor cursor = ruct_cursor_at(view, position);
    int64_t last = 0;
    for (ruct_file_rows rows;
         ruct_cursor_take_rows(&cursor, position + size, RUCT_NO_OFFSET, &rows);) {
        footprint.descends |= rows.offset < last || (rows.count > 1 && rows.stride < 0);
        last = ruct_rows_end(&rows) - rows.width;
        footprint.ascends &=
            rows.offset >= footprint.high && (rows.count == 1 || rows.stride >= rows.width);
        footprint.low = RUCT_MIN(footprint.low, RUCT_MIN(rows.offset, last));
        footprint.high = RUCT_MAX(footprint.high, RUCT_MAX(rows.offset, last) + rows.width);
        footprint.pieces += rows.count;
    }
    return footprint;
}

/* For a run with no inner runs, in a list that starts at the cursor's origin. */
static void enter(ruct_cursor *cursor, const ruct_run *run, int64_t row)
{
    int64_t first = ruct_run_advance(cursor->origin, 1, run->offset);
    cursor->run = run;
    cursor->left = (ruct_file_rows){ruct_run_advance(first, row, run->stride), run->width,
                                    run->count - row, run->stride};
    cursor->runs++;
}

/* Finds the position from the top. A cursor thus needs no stack, however deep the type. */
static void descend(ruct_cursor *cursor)
{
    const ruct_run *run = &cursor->view->tiles;
    int64_t byte = cursor->position;
    cursor->origin = cursor->view->displacement;
    while (run->inner != NULL) {
        cursor->list = run;
        cursor->repeat = byte / run->width;
        cursor->origin = ruct_run_advance(ruct_run_advance(cursor->origin, 1, run->offset),
                                          cursor->repeat, run->stride);
        byte %= run->width;
        run = ruct_run_find_inner(run, byte);
        byte -= run->start;
    }
    enter(cursor, run, byte / run->width);
    cursor->taken = byte % run->width;
}

/* The next run is usually a neighbour in the same list, which needs no search. */
static void enter_next_run(ruct_cursor *cursor)
{
    const ruct_run *list = cursor->list;
    const ruct_run *next = list != NULL ? cursor->run + 1 : NULL;
    if (list != NULL && next == list->inner + list->inner_count) {
        next = ++cursor->repeat < list->count ? list->inner : NULL;
        cursor->origin = ruct_run_advance(cursor->origin, 1, list->stride);
    }
    if (next != NULL && next->inner == NULL) {
        enter(cursor, next, 0);
    } else {
        descend(cursor);
    }
}

int64_t ruct_cursor_offset(ruct_cursor *cursor)
{
    if (cursor->left.count == 0) {
        enter_next_run(cursor);
    }
    return cursor->left.offset + cursor->taken;
}

static void pass_rows(ruct_cursor *cursor, int64_t count)
{
    cursor->left.offset = ruct_run_advance(cursor->left.offset, count, cursor->left.stride);
    cursor->left.count -= count;
    cursor->taken = 0;
}

/* Takes up to `most` bytes of the present row. */
static int64_t take_from_row(ruct_cursor *cursor, int64_t most)
{
    int64_t size = RUCT_MIN(cursor->left.width - cursor->taken, most);
    cursor->position += size;
    cursor->taken += size;
    if (cursor->taken == cursor->left.width) {
        pass_rows(cursor, 1);
    }
    return size;
}

bool ruct_cursor_take_rows(ruct_cursor *cursor, int64_t end, int64_t limit, ruct_file_rows *rows)
{
    if (cursor->position >= end || ruct_cursor_offset(cursor) >= limit) {
        return false;
    }
    const ruct_file_rows *left = &cursor->left;
    int64_t offset = left->offset + cursor->taken;
    int64_t bytes = end - cursor->position;
    int64_t most = limit == RUCT_NO_OFFSET ? bytes : RUCT_MIN(bytes, limit - offset);
    if (left->count == 1 || cursor->taken > 0 || left->width > most) {
        *rows = (ruct_file_rows){offset, take_from_row(cursor, most), 1, 0};
        return true;
    }
    int64_t count = RUCT_MIN(left->count, bytes / left->width);
    if (count > 1 && limit != RUCT_NO_OFFSET) {
        count = RUCT_MIN(count, (limit - offset - left->width) / left->stride + 1);
    }
    *rows = (ruct_file_rows){offset, left->width, count, left->stride};
    cursor->position += ruct_rows_bytes(rows);
    pass_rows(cursor, count);
    return true;
}

int64_t ruct_cursor_take_piece(ruct_cursor *cursor, int64_t end, int64_t *offset)
{
    int64_t size = 0;
    *offset = ruct_cursor_offset(cursor);
    while (cursor->position < end && ruct_cursor_offset(cursor) == *offset + size) {
        size += take_from_row(cursor, end - cursor->position);
    }
    return size;
}
