/* Converting between the packed form and external32: a walk over a type's signature.
 *
 * The signature of every constructor but struct repeats that of its old type, so only structs of
 * several types need a step each. They may nest to any depth, so the walk's stack is on the heap.
 */
#include "datatype/external32.h"

#include "datatype/recipe.h"

#include <endian.h>
#include <float.h>
#include <inttypes.h>
#include <stdlib.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "swap_16 reverses all sixteen bytes");

/* The external bytes that are converted at a time, if the packed ones need a copy. */
#define PIECE_BYTES (128 * RUCT_KIB)

/* Numbers */

/* Where the next number lies in the two forms. */
typedef struct {
    bool encoding;
    char *packed;
    char *external;
} cursor;

#define SWAP_EACH(bits)                                          \
    for (size_t i = 0; i < bytes; i += sizeof(uint##bits##_t)) { \
        uint##bits##_t number;                                   \
        memcpy(&number, from + i, sizeof number);                \
        number = htobe##bits(number);                            \
        memcpy(to + i, &number, sizeof number);                  \
    }

static void swap_16(void *to, const void *from)
{
    uint64_t halves[2];
    memcpy(halves, from, sizeof halves);
    const uint64_t swapped[2] = {htobe64(halves[1]), htobe64(halves[0])};
    memcpy(to, swapped, sizeof swapped);
}

static void swap(cursor *at, size_t width, size_t count)
{
    char *to = at->encoding ? at->external : at->packed;
    const char *from = at->encoding ? at->packed : at->external;
    size_t bytes = width * count;
    if (width == 1) {
        memcpy(to, from, bytes);
    } else if (width == 2) {
        SWAP_EACH(16)
    } else if (width == 4) {
        SWAP_EACH(32)
    } else if (width == 8) {
        SWAP_EACH(64)
    } else {
        for (size_t i = 0; i < bytes; i += width) {
            swap_16(to + i, from + i);
        }
    }
    at->packed += bytes;
    at->external += bytes;
}

/* In external32 a long double is IEEE's binary128, which x86's is not. */
static void convert_long_doubles(cursor *at, size_t count)
{
#if LDBL_MANT_DIG == 64
    enum {
        SIGNIFICANT_BYTES = 10
    };
    for (size_t i = 0; i < count; i++, at->packed += 16, at->external += 16) {
        long double native;
        __float128 quad;
        if (at->encoding) {
            memcpy(&native, at->packed, sizeof native);
            quad = native;
            swap_16(at->external, &quad);
        } else {
            swap_16(&quad, at->external);
            native = (long double)quad;
            memset(at->packed, 0, sizeof native);
            memcpy(at->packed, &native, SIGNIFICANT_BYTES);
        }
    }
#else
    swap(at, 16, count);
#endif
}

/* For the integers that have half their size in external32. To drop the high half of one that needs
 * it would write a wrong number in silence. */
static ruct_error convert_narrowed(cursor *at, ruct_type_id id, size_t count)
{
    size_t width = (size_t)ruct_predefined_types[id].external_size;
    uint64_t sign = id == RUCT_TYPE_LONG ? UINT64_C(1) << 31 : 0;
    for (size_t i = 0; i < count; i++, at->packed += 2 * width, at->external += width) {
        uint64_t value = 0;
        if (at->encoding) {
            memcpy(&value, at->packed, 2 * width);
            if ((value + sign) >> (8 * width) != 0) {
                return ruct_fail(RUCT_ERR_CONVERSION,
                                 "the %s 0x%" PRIx64
                                 " does not fit in the %zu bytes that external32 "
                                 "gives it; use a type of fixed size, such as MPI_INT64_T",
                                 ruct_type_id_name(id), value, width);
            }
            value = htobe64(value << (64 - 8 * width));
            memcpy(at->external, &value, width);
        } else {
            memcpy(&value, at->external, width);
            value = ((be64toh(value) >> (64 - 8 * width)) ^ sign) - sign;
            memcpy(at->packed, &value, 2 * width);
        }
    }
    return RUCT_OK;
}

/* Converts `count` items of a predefined type. */
static ruct_error convert_items(cursor *at, ruct_type_id id, size_t count)
{
    const ruct_type *type = &ruct_predefined_types[id];
    ruct_type_id value;
    switch (id) {
    case RUCT_TYPE_LONG:
    case RUCT_TYPE_UNSIGNED_LONG:
    case RUCT_TYPE_WCHAR:
        return convert_narrowed(at, id, count);
    case RUCT_TYPE_LONG_DOUBLE:
    case RUCT_TYPE_C_LONG_DOUBLE_COMPLEX:
    case RUCT_TYPE_CXX_LONG_DOUBLE_COMPLEX:
        convert_long_doubles(at, count * (size_t)type->size / sizeof(long double));
        return RUCT_OK;
    case RUCT_TYPE_SHORT_INT:
        value = RUCT_TYPE_SHORT;
        break;
    case RUCT_TYPE_LONG_INT:
        value = RUCT_TYPE_LONG;
        break;
    case RUCT_TYPE_DOUBLE_INT:
        value = RUCT_TYPE_DOUBLE;
        break;
    case RUCT_TYPE_LONG_DOUBLE_INT:
        value = RUCT_TYPE_LONG_DOUBLE;
        break;
    default:
        /* Every other type is one number or two of the same size, which is its alignment. */
        swap(at, (size_t)type->alignment, count * (size_t)(type->size / type->alignment));
        return RUCT_OK;
    }
    for (size_t i = 0; i < count; i++) {
        RUCT_TRY(convert_items(at, value, 1));
        swap(at, sizeof(int), 1);
    }
    return RUCT_OK;
}

/* Signatures */

/* For a type with data: the struct whose signature it repeats, or a type that is not mixed. */
static const ruct_type *unit_of(const ruct_type *type)
{
    while (type->made_of == RUCT_TYPE_MIXED && type->recipe->combiner != RUCT_COMBINER_STRUCT) {
        type = type->recipe->types[0];
    }
    return type->made_of == RUCT_TYPE_MIXED ? type : &ruct_predefined_types[type->made_of];
}

static size_t block_bytes(const ruct_recipe *recipe, size_t block)
{
    return (size_t)(recipe->numbers[1 + block] * recipe->types[block]->external_size);
}

ruct_external32_place ruct_external32_boundary(const ruct_type *type, size_t external)
{
    if (type->size == 0) {
        return (ruct_external32_place){0};
    }
    size_t packed = 0;
    size_t rest = external;
    for (;;) {
        type = unit_of(type);
        packed += rest / (size_t)type->external_size * (size_t)type->size;
        rest %= (size_t)type->external_size;
        if (type->predefined || rest == 0) {
            return (ruct_external32_place){packed, external - rest};
        }
        const ruct_recipe *recipe = type->recipe;
        size_t block = 0;
        for (; rest >= block_bytes(recipe, block); block++) {
            rest -= block_bytes(recipe, block);
            packed += (size_t)(recipe->numbers[1 + block] * recipe->types[block]->size);
        }
        type = recipe->types[block];
    }
}

/* External bytes [skip, skip + left) of a series of structs, counted from the start of `block`. */
typedef struct {
    const ruct_recipe *recipe;
    size_t block;
    size_t skip;
    size_t left;
} frame;

typedef struct {
    cursor at;
    frame *frames;
    size_t depth;
    size_t capacity;
} walk;

/* Converts external bytes [skip, skip + size) of a series of `type`, or pushes them for later. */
static ruct_error enter(walk *w, const ruct_type *type, size_t skip, size_t size)
{
    type = unit_of(type);
    if (type->predefined) {
        return convert_items(&w->at, type->made_of, size / (size_t)type->external_size);
    }
    if (w->depth == w->capacity) {
        size_t capacity = RUCT_MAX(2 * w->capacity, 8);
        frame *frames = realloc(w->frames, capacity * sizeof *frames);
        if (frames == NULL) {
            return ruct_fail_no_memory("converting a datatype");
        }
        w->frames = frames;
        w->capacity = capacity;
    }
    w->frames[w->depth++] = (frame){type->recipe, 0, skip % (size_t)type->external_size, size};
    return RUCT_OK;
}

static ruct_error step(walk *w)
{
    frame *top = &w->frames[w->depth - 1];
    const ruct_type *part = top->recipe->types[top->block];
    size_t bytes = block_bytes(top->recipe, top->block);
    size_t skip = RUCT_MIN(top->skip, bytes);
    size_t size = RUCT_MIN(top->left, bytes - skip);
    top->skip -= skip;
    top->left -= size;
    top->block = top->block + 1 < top->recipe->type_count ? top->block + 1 : 0;
    w->depth -= top->left == 0;
    return size > 0 ? enter(w, part, skip, size) : RUCT_OK;
}

static ruct_error convert_range(cursor at, const ruct_type *type, size_t offset, size_t size)
{
    walk w = {.at = at};
    ruct_error error = enter(&w, type, offset, size);
    while (error == RUCT_OK && w.depth > 0) {
        error = step(&w);
    }
    free(w.frames);
    return error;
}

/* Views */

/* `at.packed` is a bounce buffer. */
static ruct_error convert_pieces(cursor at, const ruct_data *data, const ruct_type *type,
                                 size_t offset, size_t end)
{
    ruct_external32_place from = ruct_external32_boundary(type, offset);
    while (offset < end) {
        ruct_external32_place to =
            ruct_external32_boundary(type, RUCT_MIN(offset + PIECE_BYTES, end));
        if (at.encoding) {
            RUCT_TRY(ruct_data_read(data, from.packed, to.packed - from.packed, at.packed));
        }
        RUCT_TRY(convert_range(at, type, offset, to.external - offset));
        if (!at.encoding) {
            RUCT_TRY(ruct_data_write(data, from.packed, to.packed - from.packed, at.packed));
        }
        at.external += to.external - offset;
        offset = to.external;
        from = to;
    }
    return RUCT_OK;
}

static ruct_error convert(cursor at, const ruct_data *data, const ruct_type *type, size_t offset,
                          size_t size)
{
    if (size == 0) {
        return RUCT_OK;
    }
    ruct_external32_place start = ruct_external32_boundary(type, offset);
    if (start.external != offset ||
        ruct_external32_boundary(type, offset + size).external != offset + size) {
        return ruct_fail(RUCT_ERR_INTERN, "a piece of external32 data splits an element");
    }
    if (ruct_data_is_plain(data)) {
        at.packed = data->base + start.packed;
        return convert_range(at, type, offset, size);
    }
    /* No element is more than twice as long in packed form. */
    at.packed = malloc(2 * RUCT_MIN(size, PIECE_BYTES));
    if (at.packed == NULL) {
        return ruct_fail_no_memory("converting a datatype");
    }
    ruct_error error = convert_pieces(at, data, type, offset, offset + size);
    free(at.packed);
    return error;
}

ruct_error ruct_external32_encode(const ruct_data *data, const ruct_type *type, size_t offset,
                                  size_t size, void *external)
{
    return convert((cursor){.encoding = true, .external = external}, data, type, offset, size);
}

ruct_error ruct_external32_decode(const ruct_data *data, const ruct_type *type, size_t offset,
                                  size_t size, const void *external)
{
    return convert((cursor){.external = (char *)external}, data, type, offset, size);
}

ruct_error ruct_external32_layout(ruct_type *type, ruct_type **layout)
{
    int64_t sizes[RUCT_TYPE_IDS];
    for (size_t id = 0; id < RUCT_TYPE_IDS; id++) {
        sizes[id] = ruct_predefined_types[id].external_size;
    }
    return ruct_type_with_sizes(type, sizes, layout);
}
