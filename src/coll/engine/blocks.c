#include "coll/engine/blocks.h"

#include "diag/signature.h"

size_t ruct_blocks_total(const ruct_blocks *blocks, int first, int end)
{
    if (blocks->form == RUCT_BLOCKS_EQUAL) {
        return (size_t)(end - first) * blocks->longest;
    }
    size_t total = 0;
    for (int i = first; i < end; i++) {
        total += ruct_blocks_size(blocks, i);
    }
    return total;
}

int ruct_blocks_digest(const ruct_blocks *blocks, int count)
{
    uint64_t hash = 0;
    for (int i = 0; i < count; i++) {
        hash = ruct_signature_chain(hash, (ruct_signature){.shape = ruct_blocks_size(blocks, i)});
    }
    return (int)(hash >> 48);
}

static size_t list_size(const ruct_blocks *blocks)
{
    return (size_t)blocks->count * (blocks->wide ? sizeof(int64_t) : sizeof(int));
}

size_t ruct_blocks_lists_size(const ruct_blocks *blocks)
{
    return blocks->form == RUCT_BLOCKS_LISTED ? 2 * list_size(blocks) : 0;
}

void ruct_blocks_copy_lists(ruct_blocks *blocks, char *room)
{
    if (blocks->form != RUCT_BLOCKS_LISTED) {
        return;
    }
    size_t size = list_size(blocks);
    blocks->counts = memcpy(room, blocks->counts, size);
    if (blocks->displacements != NULL) {
        blocks->displacements = memcpy(room + size, blocks->displacements, size);
    }
}

/* The buffer may be MPI_BOTTOM, hence the integer arithmetic. */
const void *ruct_blocks_address(const ruct_blocks *blocks, int index)
{
    uintptr_t unit = blocks->kinds != NULL ? 1 : (uintptr_t)blocks->kind.type->extent;
    uintptr_t displacement = (uintptr_t)ruct_blocks_entry(blocks, blocks->displacements, index);
    return (const void *)((uintptr_t)blocks->buffer + displacement * unit);
}

ruct_data ruct_blocks_view(const ruct_blocks *blocks, int index)
{
    const ruct_block_kind *kind = ruct_blocks_kind(blocks, index);
    ruct_data view = ruct_data_of(ruct_blocks_address(blocks, index),
                                  ruct_blocks_entry(blocks, blocks->counts, index), kind->type);
    view.memory = kind->memory;
    return view;
}
