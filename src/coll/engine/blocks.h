/* How a collective's buffer is divided among the ranks.
 *
 * Counts and displacements are read in whichever width the program passed. A blocking call reads
 * them where the program keeps them. A request has copies: the standard forbids a program to free
 * them early, but other MPIs let it.
 */
#pragma once

#include "datatype/span.h"

typedef enum {
    RUCT_BLOCKS_ONE,    /* Not divided: every rank's block is the whole buffer. */
    RUCT_BLOCKS_EQUAL,  /* One after another, in rank order. */
    RUCT_BLOCKS_LISTED, /* By counts and displacements. */
} ruct_blocks_form;

/* A listed block's datatype, and the memory that it lies in (NULL for the host's). */
typedef struct {
    ruct_type *type;
    const ruct_memory *memory;
} ruct_block_kind;

typedef struct {
    ruct_blocks_form form;
    size_t longest; /* In bytes; not for RUCT_BLOCKS_ONE. */

    /* The rest is for RUCT_BLOCKS_LISTED. */
    bool wide; /* The entries have 64 bits, and otherwise are ints. */
    int count; /* Of entries in each list. */
    const void *buffer;
    const void *counts;
    const void *displacements; /* NULL for Reduce_scatter, whose blocks follow one another. */
    ruct_block_kind kind;
    ruct_block_kind *kinds; /* For Alltoallw: one for each block, and displacements are bytes. */
} ruct_blocks;

static inline int64_t ruct_blocks_entry(const ruct_blocks *blocks, const void *list, int index)
{
    if (!blocks->wide) {
        return ((const int *)list)[index];
    }
    int64_t entry; /* The program's type may be either long or long long. */
    memcpy(&entry, (const char *)list + (size_t)index * sizeof entry, sizeof entry);
    return entry;
}

static inline const ruct_block_kind *ruct_blocks_kind(const ruct_blocks *blocks, int index)
{
    return blocks->kinds != NULL ? &blocks->kinds[index] : &blocks->kind;
}

/* In bytes; not for RUCT_BLOCKS_ONE. */
static inline size_t ruct_blocks_size(const ruct_blocks *blocks, int index)
{
    if (blocks->form == RUCT_BLOCKS_EQUAL) {
        return blocks->longest;
    }
    return (size_t)ruct_blocks_entry(blocks, blocks->counts, index) *
           (size_t)ruct_blocks_kind(blocks, index)->type->size;
}

/* The bytes of blocks [first, end), in a time that grows with their number if they are listed. */
size_t ruct_blocks_total(const ruct_blocks *blocks, int first, int end);

/* A 16-bit hash of the sizes of the first `count` blocks. */
int ruct_blocks_digest(const ruct_blocks *blocks, int count);

/* The room that copies of the lists need, a multiple of 8 bytes; 0 unless the blocks are listed. */
size_t ruct_blocks_lists_size(const ruct_blocks *blocks);

/* Copies the lists into that much room, and has the blocks use the copies. */
void ruct_blocks_copy_lists(ruct_blocks *blocks, char *room);

/* For listed blocks with displacements. */
const void *ruct_blocks_address(const ruct_blocks *blocks, int index);
ruct_data ruct_blocks_view(const ruct_blocks *blocks, int index);

/* `whole` is the buffer's view, which listed blocks do not use. */
static inline ruct_span ruct_blocks_at(const ruct_blocks *blocks, const ruct_data *whole, int index)
{
    if (blocks->form == RUCT_BLOCKS_EQUAL) {
        return ruct_span_of(whole, (size_t)index * blocks->longest, blocks->longest);
    }
    ruct_data view = blocks->form == RUCT_BLOCKS_ONE ? *whole : ruct_blocks_view(blocks, index);
    return ruct_span_whole(&view);
}
