/* Packing and unpacking: a walk over the runs that a range of packed bytes touches.
 *
 * Only the two ends of the range need a search. Between them whole runs move, with no division.
 *
 * Runs may nest to any depth, yet the walk needs little stack and allocates nothing. It recurses
 * only into a piece of at most half the bytes in hand. A larger piece, of which there can be only
 * one, is left until last and then taken by a loop. So the recursion is as deep as the logarithm of
 * the bytes moved, and bytes do not always move in packed order.
 */
#include "datatype/data.h"
#include "datatype/batch.h"
#include "datatype/strided.h"

#include <stdlib.h>

#define HOST_BOUNCE_BYTES (8 * RUCT_KIB)
#define DEVICE_BOUNCE_BYTES RUCT_MIB

typedef struct {
    bool unpacking;
    ruct_batch *batch; /* NULL for the host's memory. */
} mover;

RUCT_INLINE void move_rows(mover how, uintptr_t address, int64_t width, int64_t count,
                           int64_t stride, char *packed)
{
    if (RUCT_UNLIKELY(how.batch != NULL)) {
        ruct_batch_add(how.batch, address, (size_t)width, (size_t)count, stride, packed);
    } else {
        ruct_strided_copy(how.unpacking, address, (uintptr_t)stride, packed, (size_t)width,
                          (size_t)count);
    }
}

/* Moves `count` whole repeats of a run, of which the first is at `address`. */
static void move_repeats(mover how, const ruct_run *run, uintptr_t address, int64_t count,
                         char *packed);

/* Moves one whole repeat of a run that has inner runs. */
RUCT_INLINE void move_list(mover how, const ruct_run *run, uintptr_t address, char *packed)
{
    for (;;) {
        const ruct_run *large = NULL;
        const ruct_run *end = run->inner + run->inner_count;
        for (const ruct_run *part = run->inner; part < end; part++) {
            uintptr_t at = address + (uintptr_t)part->offset;
            if (part->inner == NULL && part->count == 1) {
                move_rows(how, at, part->width, 1, 0, packed + part->start); /* Needs no loop. */
            } else if (part->inner == NULL) {
                move_rows(how, at, part->width, part->count, part->stride, packed + part->start);
            } else if (part->width <= run->width / 2) {
                move_repeats(how, part, at, part->count, packed + part->start);
            } else {
                large = part; /* A second repeat would not fit, so its count is 1. */
            }
        }
        if (large == NULL) {
            return;
        }
        run = large;
        address += (uintptr_t)large->offset;
        packed += large->start;
    }
}

RUCT_INLINE void move_lists(mover how, const ruct_run *run, uintptr_t address, int64_t count,
                            char *packed)
{
    for (; count > 0; count--, address += (uintptr_t)run->stride, packed += run->width) {
        move_list(how, run, address, packed);
    }
}

static void move_repeats(mover how, const ruct_run *run, uintptr_t address, int64_t count,
                         char *packed)
{
    /* A constant mover gives each direction a loop of its own, with no test of it for each row. */
    if (run->inner == NULL) {
        move_rows(how, address, run->width, count, run->stride, packed);
    } else if (how.batch != NULL) {
        if (!ruct_batch_add_repeats(how.batch, run, address, count, packed)) {
            move_lists(how, run, address, count, packed);
        }
    } else if (how.unpacking) {
        move_lists((mover){.unpacking = true}, run, address, count, packed);
    } else {
        move_lists((mover){.unpacking = false}, run, address, count, packed);
    }
}

/* `size` packed bytes of a run, from byte `skip` of the repeat at `address` on. */
typedef struct {
    const ruct_run *run;
    uintptr_t address;
    int64_t skip; /* Less than the run's width. */
    int64_t size;
    char *packed;
} range;

/* Packed bytes [skip, skip + size) of a run, in a list whose origin is at `origin`. */
static range range_of(const ruct_run *run, uintptr_t origin, int64_t skip, int64_t size,
                      char *packed)
{
    int64_t offset = ruct_run_advance(run->offset, skip / run->width, run->stride);
    return (range){run, origin + (uintptr_t)offset, skip % run->width, size, packed};
}

static void move_range(mover how, range *todo);

/* Moves a piece of a range of `total` bytes, unless it is the larger half, which goes to `rest`. */
RUCT_INLINE void move_or_defer(mover how, range piece, int64_t total, range *rest)
{
    if (piece.run->inner == NULL && piece.size <= piece.run->width - piece.skip) {
        move_rows(how, piece.address + (uintptr_t)piece.skip, piece.size, 1, piece.size,
                  piece.packed);
    } else if (piece.size > total / 2) {
        *rest = piece;
    } else {
        move_range(how, &piece);
    }
}

/* For a range that is a proper part of one repeat: splits it among the inner runs. */
static void split_by_parts(mover how, range all, range *rest)
{
    const ruct_run *part = ruct_run_find_inner(all.run, all.skip);
    int64_t skip = all.skip - part->start;
    for (int64_t done = 0; done < all.size; skip = 0, part++) {
        int64_t whole = part->count * part->width;
        int64_t taken = RUCT_MIN(all.size - done, whole - skip);
        if (taken == whole) {
            move_repeats(how, part, all.address + (uintptr_t)part->offset, part->count,
                         all.packed + done);
        } else {
            move_or_defer(how, range_of(part, all.address, skip, taken, all.packed + done),
                          all.size, rest);
        }
        done += taken;
    }
}

/* For any other range: splits it into the end of a repeat, whole repeats, and the start of one. */
static void split_by_repeats(mover how, range all, range *rest)
{
    const ruct_run *run = all.run;
    int64_t head = all.skip > 0 ? run->width - all.skip : 0;
    int64_t whole = (all.size - head) / run->width;
    int64_t tail = (all.size - head) % run->width;
    uintptr_t address = all.address;
    if (head > 0) {
        move_or_defer(how, (range){run, address, all.skip, head, all.packed}, all.size, rest);
        address += (uintptr_t)run->stride;
    }
    if (whole > 0) {
        move_repeats(how, run, address, whole, all.packed + head);
        address += (uintptr_t)ruct_run_advance(0, whole, run->stride);
    }
    if (tail > 0) {
        move_or_defer(how, (range){run, address, 0, tail, all.packed + all.size - tail}, all.size,
                      rest);
    }
}

/* Leaves `todo` empty. */
static void move_range(mover how, range *todo)
{
    while (todo->size > 0) {
        range now = *todo;
        todo->size = 0;
        if (now.size >= now.run->width || now.size > now.run->width - now.skip) {
            split_by_repeats(how, now, todo);
        } else if (now.run->inner != NULL) {
            split_by_parts(how, now, todo);
        } else {
            move_rows(how, now.address + (uintptr_t)now.skip, now.size, 1, now.size, now.packed);
        }
    }
}

RUCT_INLINE void walk(mover how, const ruct_data *data, size_t offset, size_t size, char *packed)
{
    const ruct_type *type = data->layout;
    ruct_run all = {.count = 1, .width = (int64_t)data->bytes};
    if (type != NULL) {
        int64_t items = (int64_t)ruct_divide_up(offset + size, (size_t)type->size);
        all = ruct_run_repeat(&type->item, items, type->extent);
    }
    range todo = range_of(&all, (uintptr_t)data->base, (int64_t)offset, (int64_t)size, packed);
    move_range(how, &todo);
}

ruct_error ruct_data_visit(const ruct_data *data, size_t offset, size_t size, char *packed,
                           ruct_strip_visitor *visit, void *context)
{
    ruct_batch batch = {.visit = visit, .context = context};
    if (size > 0) {
        walk((mover){.batch = &batch}, data, data->skipped + offset, size, packed);
    }
    return batch.error;
}

static ruct_error move(const ruct_data *data, size_t offset, size_t size, char *packed,
                       bool unpacking)
{
    const ruct_memory *memory = data->memory;
    const ruct_type *type = data->layout;
    if (size == 0) {
        return RUCT_OK;
    }
    if (type == NULL && memory != NULL) {
        ruct_rows rows = {.width = size, .height = 1, .pitch = size};
        return unpacking ? memory->write(memory, data->base + offset, packed, rows)
                         : memory->read(memory, packed, data->base + offset, rows);
    }
    ruct_batch batch = {.memory = memory, .writing = unpacking};
    mover how = {.unpacking = unpacking, .batch = memory != NULL ? &batch : NULL};
    walk(how, data, offset, size, packed);
    return memory != NULL ? ruct_batch_finish(&batch) : RUCT_OK;
}

ruct_error ruct_data_pack(const ruct_data *data, size_t offset, size_t size, void *packed)
{
    return move(data, data->skipped + offset, size, packed, false);
}

ruct_error ruct_data_unpack(const ruct_data *data, size_t offset, size_t size, const void *packed)
{
    return move(data, data->skipped + offset, size, (char *)packed, true);
}

static bool same_bytes(const ruct_data *a, size_t a_offset, const ruct_data *b, size_t b_offset)
{
    if (a->layout == NULL && b->layout == NULL) {
        return (uintptr_t)a->base + a_offset == (uintptr_t)b->base + b_offset;
    }
    return a->layout == b->layout && a->base == b->base &&
           a->skipped + a_offset == b->skipped + b_offset;
}

static ruct_error copy_through(const ruct_data *to, size_t to_offset, const ruct_data *from,
                               size_t from_offset, size_t size, char *bounce, size_t capacity)
{
    for (size_t done = 0; done < size; done += capacity) {
        size_t piece = RUCT_MIN(capacity, size - done);
        RUCT_TRY(ruct_data_pack(from, from_offset + done, piece, bounce));
        RUCT_TRY(ruct_data_unpack(to, to_offset + done, piece, bounce));
    }
    return RUCT_OK;
}

ruct_error ruct_data_copy(const ruct_data *to, size_t to_offset, const ruct_data *from,
                          size_t from_offset, size_t size)
{
    if (size == 0 || same_bytes(to, to_offset, from, from_offset)) {
        return RUCT_OK;
    }
    if (ruct_data_is_plain(to)) {
        return ruct_data_read(from, from_offset, size, to->base + to_offset);
    }
    if (ruct_data_is_plain(from)) {
        return ruct_data_unpack(to, to_offset, size, from->base + from_offset);
    }
    const ruct_memory *memory = to->memory;
    if (to->layout == NULL && from->layout == NULL && memory == from->memory &&
        memory->copy != NULL) {
        return memory->copy(memory, to->base + to_offset, from->base + from_offset, size);
    }
    if (size <= HOST_BOUNCE_BYTES || (to->memory == NULL && from->memory == NULL)) {
        char bounce[HOST_BOUNCE_BYTES];
        return copy_through(to, to_offset, from, from_offset, size, bounce, sizeof bounce);
    }
    size_t capacity = RUCT_MIN(size, DEVICE_BOUNCE_BYTES);
    char *bounce = malloc(capacity);
    if (bounce == NULL) {
        return ruct_fail_no_memory("copying device data");
    }
    ruct_error error = copy_through(to, to_offset, from, from_offset, size, bounce, capacity);
    free(bounce);
    return error;
}
