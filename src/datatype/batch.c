#include "datatype/batch.h"

#include <stdlib.h>

#define MAX_ENTRIES ((size_t)8192)
#define STAGE_BYTES RUCT_MIB

/* Rows this many, or this large together, are worth a copy of their own. */
#define DIRECT_ROWS 1024
#define DIRECT_BYTES (64 * RUCT_KIB)

/* Reading a gap of this size costs about as much as starting another copy. */
#define MAX_GAP (64 * RUCT_KIB)

/* A scatter costs about as much as this many copies. */
#define FEW_COPIES 3

typedef struct {
    uintptr_t address;
    size_t length;
    char *packed;
} entry;

struct ruct_batch_space {
    size_t count;
    size_t bytes; /* The sum of the entries' lengths; at most STAGE_BYTES. */
    bool unsorted;
    entry entries[MAX_ENTRIES];
    ruct_piece pieces[MAX_ENTRIES];
    char stage[STAGE_BYTES];
};

static int by_address(const void *left, const void *right)
{
    uintptr_t a = ((const entry *)left)->address;
    uintptr_t b = ((const entry *)right)->address;
    return (a > b) - (a < b);
}

/* The longest series of equal, evenly spaced entries at the start of a sorted list. */
static ruct_rows leading_rows(const entry *entries, size_t count)
{
    size_t width = entries[0].length;
    size_t pitch = count > 1 ? entries[1].address - entries[0].address : 0;
    size_t height = 1;
    while (pitch >= width && height < count && entries[height].length == width &&
           entries[height].address - entries[height - 1].address == pitch) {
        height++;
    }
    return (ruct_rows){.width = width, .height = height, .pitch = height > 1 ? pitch : width};
}

/* Reads the entries' own bytes and no others. */
static ruct_error read_exactly(const ruct_batch *batch, const entry *entries, size_t count)
{
    char *stage = batch->space->stage;
    for (size_t i = 0; i < count;) {
        ruct_rows rows = leading_rows(entries + i, count - i);
        RUCT_TRY(batch->memory->read(batch->memory, stage, (void *)entries[i].address, rows));
        for (size_t row = 0; row < rows.height; row++, i++) {
            memcpy(entries[i].packed, stage + row * rows.width, rows.width);
        }
    }
    return RUCT_OK;
}

/* How many entries at the start of a sorted list lie close together, and the bytes they span. */
static size_t leading_span(const entry *entries, size_t count, size_t *span)
{
    size_t taken = 1;
    *span = entries[0].length;
    for (; taken < count; taken++) {
        size_t at = entries[taken].address - entries[0].address;
        if (at > *span + MAX_GAP || at + entries[taken].length > STAGE_BYTES) {
            break;
        }
        *span = RUCT_MAX(*span, at + entries[taken].length);
    }
    return taken;
}

/* Takes whichever covers more entries: regular rows, or a span with its gaps. */
static ruct_error read_entries(const ruct_batch *batch)
{
    ruct_batch_space *space = batch->space;
    size_t taken;
    for (size_t done = 0; done < space->count; done += taken) {
        const entry *first = space->entries + done;
        size_t span;
        size_t regular = leading_rows(first, space->count - done).height;
        taken = leading_span(first, space->count - done, &span);
        /* A memory may refuse a span whose gaps lie between allocations. */
        if (taken > regular &&
            batch->memory->read(batch->memory, space->stage, (void *)first->address,
                                (ruct_rows){span, 1, span}) == RUCT_OK) {
            for (size_t i = 0; i < taken; i++) {
                memcpy(first[i].packed, space->stage + (first[i].address - first->address),
                       first[i].length);
            }
        } else {
            taken = RUCT_MAX(taken, regular);
            RUCT_TRY(read_exactly(batch, first, taken));
        }
    }
    return RUCT_OK;
}

/* Copies the entries' bytes to the staging buffer in order of address, and merges adjacent
 * entries. */
static void stage_entries(ruct_batch_space *space)
{
    char *stage = space->stage;
    size_t kept = 0;
    for (size_t i = 0; i < space->count; i++) {
        entry next = space->entries[i];
        memcpy(stage, next.packed, next.length);
        next.packed = stage;
        stage += next.length;
        entry *last = &space->entries[kept > 0 ? kept - 1 : 0];
        if (kept > 0 && last->address + last->length == next.address) {
            last->length += next.length;
        } else {
            space->entries[kept++] = next;
        }
    }
    space->count = kept;
}

/* The gaps may belong to another receive, so they cannot be read and written back. */
static ruct_error write_entries(const ruct_batch *batch)
{
    const ruct_memory *memory = batch->memory;
    ruct_batch_space *space = batch->space;
    const entry *entries = space->entries;
    stage_entries(space);

    size_t copies = 0;
    for (size_t i = 0; i < space->count && copies <= FEW_COPIES; copies++) {
        i += leading_rows(entries + i, space->count - i).height;
    }
    if (copies > FEW_COPIES && memory->scatter != NULL) {
        for (size_t i = 0; i < space->count; i++) {
            space->pieces[i] =
                (ruct_piece){entries[i].address - entries[0].address, entries[i].length};
        }
        return memory->scatter(memory, (void *)entries[0].address, space->stage, space->pieces,
                               space->count);
    }
    for (size_t i = 0; i < space->count;) {
        ruct_rows rows = leading_rows(entries + i, space->count - i);
        RUCT_TRY(memory->write(memory, (void *)entries[i].address, entries[i].packed, rows));
        i += rows.height;
    }
    return RUCT_OK;
}

static ruct_error flush(const ruct_batch *batch)
{
    ruct_batch_space *space = batch->space;
    if (space->unsorted) {
        qsort(space->entries, space->count, sizeof(entry), by_address);
    }
    ruct_error error = batch->writing ? write_entries(batch) : read_entries(batch);
    space->count = space->bytes = 0;
    space->unsorted = false;
    return error;
}

static ruct_error defer(ruct_batch *batch, entry next)
{
    if (batch->space == NULL) {
        batch->space = malloc(sizeof *batch->space);
        if (batch->space == NULL) {
            return ruct_fail_no_memory("staging scattered device data");
        }
        batch->space->count = batch->space->bytes = 0;
        batch->space->unsorted = false;
    }
    ruct_batch_space *space = batch->space;
    if (space->count == MAX_ENTRIES || space->bytes + next.length > STAGE_BYTES) {
        RUCT_TRY(flush(batch));
    }
    space->unsorted |= space->count > 0 && next.address < space->entries[space->count - 1].address;
    space->entries[space->count++] = next;
    space->bytes += next.length;
    return RUCT_OK;
}

static ruct_error move_now(const ruct_batch *batch, uintptr_t address, ruct_rows rows, char *packed)
{
    const ruct_memory *memory = batch->memory;
    return batch->writing ? memory->write(memory, (void *)address, packed, rows)
                          : memory->read(memory, packed, (void *)address, rows);
}

static void visit(ruct_batch *batch, ruct_strip strip)
{
    if (batch->error == RUCT_OK) {
        batch->error = batch->visit(batch->context, &strip);
    }
}

bool ruct_batch_add_repeats(ruct_batch *batch, const ruct_run *run, uintptr_t address,
                            int64_t count, char *packed)
{
    if (batch->visit == NULL) {
        return false;
    }
    const ruct_run *end = run->inner + run->inner_count;
    int64_t rows = 0;
    for (const ruct_run *part = run->inner; part < end; part++) {
        rows += part->count;
        if (part->inner != NULL || rows >= count * (int64_t)run->inner_count) {
            return false;
        }
    }
    for (const ruct_run *part = run->inner; part < end; part++) {
        for (int64_t row = 0; row < part->count; row++) {
            visit(batch, (ruct_strip){
                             .address = address + (uintptr_t)ruct_run_advance(part->offset, row,
                                                                              part->stride),
                             .stride = run->stride,
                             .packed = packed + part->start + row * part->width,
                             .pitch = (size_t)run->width,
                             .width = (size_t)part->width,
                             .count = (size_t)count,
                         });
        }
    }
    return true;
}

void ruct_batch_add(ruct_batch *batch, uintptr_t address, size_t width, size_t count,
                    int64_t stride, char *packed)
{
    if (batch->visit != NULL) {
        visit(batch, (ruct_strip){address, stride, packed, width, width, count});
        return;
    }
    if (batch->error == RUCT_OK && stride >= (int64_t)width &&
        (count >= DIRECT_ROWS || count * width >= DIRECT_BYTES)) {
        batch->error = move_now(batch, address, (ruct_rows){width, count, (size_t)stride}, packed);
        return;
    }
    for (; count > 0 && batch->error == RUCT_OK; count--) {
        batch->error = width >= DIRECT_BYTES
                           ? move_now(batch, address, (ruct_rows){width, 1, width}, packed)
                           : defer(batch, (entry){address, width, packed});
        address += (uintptr_t)stride;
        packed += width;
    }
}

ruct_error ruct_batch_finish(ruct_batch *batch)
{
    if (batch->space != NULL && batch->error == RUCT_OK) {
        batch->error = flush(batch);
    }
    free(batch->space);
    batch->space = NULL;
    return batch->error;
}
