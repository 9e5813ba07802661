#include "shm/staging.h"

enum {
    WORDS = RUCT_SHM_STAGING_BUFFERS / 64 + 1, /* With a bit that is never taken. */
};

typedef struct {
    size_t first_open_word;
    size_t end; /* No buffer from here on has memory. */
    struct {
        uint64_t taken;
        uint64_t backed; /* Taken since its memory was last given back. */
    } words[WORDS];
} class_state;

static class_state classes[RUCT_SHM_CLASSES];

static uint64_t bit_of(size_t index)
{
    return UINT64_C(1) << index % 64;
}

static size_t lowest_free(class_state *c)
{
    while (c->words[c->first_open_word].taken == UINT64_MAX) {
        c->first_open_word++;
    }
    return c->first_open_word * 64 + (size_t)__builtin_ctzll(~c->words[c->first_open_word].taken);
}

bool ruct_staging_has_spare(unsigned size_class)
{
    class_state *c = &classes[size_class];
    size_t index = lowest_free(c);
    return (c->words[index / 64].backed & bit_of(index)) != 0;
}

ruct_staging_buffer ruct_staging_take(unsigned size_class)
{
    unsigned area = RUCT_SHM_STAGING_AREA + size_class;
    class_state *c = &classes[size_class];
    size_t index = lowest_free(c);
    c->words[index / 64].taken |= bit_of(index);
    c->words[index / 64].backed |= bit_of(index);
    c->end = RUCT_MAX(c->end, index + 1);
    size_t size = area == RUCT_SHM_STRIPED_AREA ? RUCT_SHM_STRIPE : ruct_arena_item_size(area);
    return (ruct_staging_buffer){.location = ruct_arena_locate(area, ruct_arena.rank, index),
                                 .size = (uint32_t)size,
                                 .size_class = (uint16_t)size_class,
                                 .index = (uint16_t)index};
}

void ruct_staging_free(ruct_staging_buffer *buffer)
{
    if (buffer->size > 0) {
        class_state *c = &classes[buffer->size_class];
        c->words[buffer->index / 64].taken &= ~bit_of(buffer->index);
        c->first_open_word = RUCT_MIN(c->first_open_word, (size_t)buffer->index / 64);
        *buffer = (ruct_staging_buffer){0};
    }
}

/* False if a buffer of the slab is taken. */
static bool trim_slab(class_state *c, unsigned area, size_t row, size_t per_slab)
{
    bool backed = false;
    for (size_t i = row * per_slab; i < (row + 1) * per_slab; i++) {
        if ((c->words[i / 64].taken & bit_of(i)) != 0) {
            return false;
        }
        backed |= (c->words[i / 64].backed & bit_of(i)) != 0;
    }
    for (size_t i = row * per_slab; i < (row + 1) * per_slab; i++) {
        c->words[i / 64].backed &= ~bit_of(i);
    }
    if (backed) {
        ruct_arena_discard_slab(area, row);
    }
    return true;
}

bool ruct_staging_trim(void)
{
    bool any_taken = false;
    for (unsigned number = 0; number < RUCT_SHM_CLASSES; number++) {
        class_state *c = &classes[number];
        unsigned area = RUCT_SHM_STAGING_AREA + number;
        size_t per_slab = ruct_arena_items_per_slab(area);
        size_t kept = ruct_arena_kept_rows(area);
        size_t end = RUCT_MIN(c->end, kept * per_slab);
        for (size_t row = kept; row * per_slab < c->end; row++) {
            if (!trim_slab(c, area, row, per_slab)) {
                end = (row + 1) * per_slab;
                any_taken = true;
            }
        }
        c->end = end;
    }
    return any_taken;
}
