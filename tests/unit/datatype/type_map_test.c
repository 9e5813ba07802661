/* Random nested types against a type map that lists every basic element. */
#include "fake_memory.h"
#include "make_type.h"

#include "support/random.h"

#include <stdlib.h>

#define MAX_BLOCKS 4
#define MAX_SPAN 65536

typedef struct {
    int64_t at;
    int64_t size;
} entry;

typedef struct {
    ruct_type *type;
    entry *entries;
    size_t count;
    int64_t lb, ub, alignment;
    bool marked; /* The bounds are markers. */
} model;

static random_source source = {2};

static int64_t between(int64_t low, int64_t high)
{
    return low + (int64_t)random_below(&source, (uint64_t)(high - low + 1));
}

/* Seldom zero, or most nested types would be empty. */
static int64_t any_count(void)
{
    return between(0, 11) == 0 ? 0 : between(1, 3);
}

static void append(model *map, entry next)
{
    if (map->count % 64 == 0) {
        entry *larger = realloc(map->entries, (map->count + 64) * sizeof(entry));
        if (larger == NULL) {
            abort();
        }
        map->entries = larger;
    }
    map->entries[map->count++] = next;
}

static model any_predefined(void)
{
    static const struct {
        ruct_type_id id;
        int64_t extent, alignment;
        entry parts[2];
    } choices[] = {
        {RUCT_TYPE_CHAR, 1, 1, {{0, 1}}},
        {RUCT_TYPE_SHORT, 2, 2, {{0, 2}}},
        {RUCT_TYPE_INT, 4, 4, {{0, 4}}},
        {RUCT_TYPE_DOUBLE, 8, 8, {{0, 8}}},
        {RUCT_TYPE_C_DOUBLE_COMPLEX, 16, 8, {{0, 16}}},
        {RUCT_TYPE_DOUBLE_INT, 16, 8, {{0, 8}, {8, 4}}},
        {RUCT_TYPE_SHORT_INT, 8, 4, {{0, 2}, {4, 4}}},
        {RUCT_TYPE_2DOUBLE_PRECISION, 16, 8, {{0, 8}, {8, 8}}},
    };
    size_t pick = random_below(&source, RUCT_LENGTH(choices));
    model map = {.type = &ruct_predefined_types[choices[pick].id],
                 .ub = choices[pick].extent,
                 .alignment = choices[pick].alignment};
    for (int i = 0; i < 2 && choices[pick].parts[i].size > 0; i++) {
        append(&map, choices[pick].parts[i]);
    }
    return map;
}

static void place(model *map, const model *part, int64_t at, int64_t length)
{
    for (; length > 0; length--, at += part->ub - part->lb) {
        bool first = part->marked ? !map->marked : !map->marked && map->count == 0;
        if (part->marked || (!map->marked && part->count > 0)) {
            map->lb = first ? at + part->lb : RUCT_MIN(map->lb, at + part->lb);
            map->ub = first ? at + part->ub : RUCT_MAX(map->ub, at + part->ub);
        }
        map->marked |= part->marked;
        for (size_t i = 0; i < part->count; i++) {
            append(map, (entry){at + part->entries[i].at, part->entries[i].size});
            map->alignment = RUCT_MAX(map->alignment, part->alignment);
        }
    }
}

static void mark(model *map, int64_t lb, int64_t extent)
{
    map->lb = lb;
    map->ub = lb + extent;
    map->marked = true;
}

static void discard(model *map)
{
    ruct_type_release(map->type);
    free(map->entries);
}

static ruct_recipe *any_subarray(model *map, const model *part)
{
    int64_t dimensions = between(1, 3), cells = 1;
    int64_t numbers[11] = {dimensions};
    int64_t *sizes = numbers + 1, *subsizes = sizes + dimensions, *starts = subsizes + dimensions;
    int64_t order = starts[dimensions] = between(0, 1);
    for (int64_t i = 0; i < dimensions; i++) {
        subsizes[i] = any_count();
        starts[i] = between(0, 1);
        sizes[i] = RUCT_MAX(1, starts[i] + subsizes[i]) + (between(0, 2) == 0);
        cells *= sizes[i];
    }
    for (int64_t cell = 0; cell < cells; cell++) {
        bool inside = true;
        for (int64_t level = 0, rest = cell; level < dimensions; level++) {
            int64_t i = order == RUCT_ORDER_C ? dimensions - 1 - level : level;
            inside &= rest % sizes[i] >= starts[i] && rest % sizes[i] < starts[i] + subsizes[i];
            rest /= sizes[i];
        }
        place(map, part, cell * (part->ub - part->lb), inside);
    }
    mark(map, 0, cells * (part->ub - part->lb));
    return make_recipe(RUCT_COMBINER_SUBARRAY, dimensions, part->type, numbers);
}

static ruct_recipe *any_blocks(model *map, ruct_combiner how, const model *parts)
{
    bool one_length = how == RUCT_COMBINER_INDEXED_BLOCK || how == RUCT_COMBINER_HINDEXED_BLOCK;
    bool in_items = how == RUCT_COMBINER_INDEXED || how == RUCT_COMBINER_INDEXED_BLOCK;
    int64_t count = any_count() + between(0, 1);
    int64_t numbers[1 + 2 * MAX_BLOCKS] = {count, any_count()};
    int64_t *lengths = numbers + 1, *displacements = lengths + (one_length ? 1 : count);
    int64_t next = 0;
    for (int64_t i = 0; i < count; i++) {
        const model *part = &parts[how == RUCT_COMBINER_STRUCT ? i : 0];
        int64_t extent = part->ub - part->lb;
        int64_t length = one_length ? lengths[0] : (lengths[i] = any_count());
        /* Blocks often touch, so that they merge. */
        displacements[i] = between(0, 1) ? next : between(-6, 6) * (in_items ? 1 : between(1, 9));
        next = displacements[i] + length * (in_items ? 1 : extent);
        place(map, part, displacements[i] * (in_items ? extent : 1), length);
    }
    ruct_recipe *recipe = make_recipe(how, count, parts[0].type, numbers);
    for (size_t i = 0; i < recipe->type_count; i++) {
        recipe->types[i] = parts[i].type;
    }
    return recipe;
}

static ruct_recipe *any_recipe(model *map, ruct_combiner how, const model *part)
{
    int64_t count = any_count(), length = any_count(), stride = between(-4, 4);
    int64_t extent = part->ub - part->lb;
    switch (how) {
    case RUCT_COMBINER_DUP:
        place(map, part, 0, 1);
        return RECIPE(DUP, 0, part->type, 0);
    case RUCT_COMBINER_CONTIGUOUS:
        place(map, part, 0, count);
        return RECIPE(CONTIGUOUS, 0, part->type, count);
    case RUCT_COMBINER_VECTOR:
    case RUCT_COMBINER_HVECTOR:
        stride *= how == RUCT_COMBINER_VECTOR ? 1 : between(1, 16);
        for (int64_t i = 0; i < count; i++) {
            place(map, part, i * stride * (how == RUCT_COMBINER_VECTOR ? extent : 1), length);
        }
        return make_recipe(how, 0, part->type, (int64_t[]){count, length, stride});
    case RUCT_COMBINER_RESIZED:
        place(map, part, 0, 1);
        mark(map, stride, between(0, 1) ? part->type->size : between(-20, 40));
        return RECIPE(RESIZED, 0, part->type, map->lb, map->ub - map->lb);
    case RUCT_COMBINER_SUBARRAY:
        return any_subarray(map, part);
    default:
        return any_blocks(map, how, part);
    }
}

static model any_type(int depth)
{
    if (depth == 0) {
        return any_predefined();
    }
    ruct_combiner how = (ruct_combiner)between(RUCT_COMBINER_DUP, RUCT_COMBINER_RESIZED);
    int part_count = how == RUCT_COMBINER_STRUCT ? MAX_BLOCKS : 1;
    model parts[MAX_BLOCKS];
    for (int i = 0; i < part_count; i++) {
        parts[i] = any_type(i == 0 ? depth - 1 : (int)between(0, depth - 1));
    }
    model map = {.alignment = 1};
    map.type = make_type(any_recipe(&map, how, parts));
    while (!map.marked && (map.ub - map.lb) % map.alignment != 0) {
        map.ub++;
    }
    for (int i = 0; i < part_count; i++) {
        discard(&parts[i]);
    }
    return map;
}

typedef struct {
    int64_t size, low, high;
    bool gapless;
} summary;

static summary summarise(const model *map)
{
    summary all = {.gapless = true};
    for (size_t i = 0; i < map->count; i++) {
        entry next = map->entries[i];
        all.gapless &= next.at == map->entries[0].at + all.size;
        all.low = i == 0 ? next.at : RUCT_MIN(all.low, next.at);
        all.high = i == 0 ? next.at + next.size : RUCT_MAX(all.high, next.at + next.size);
        all.size += next.size;
    }
    return all;
}

static void sizes_bounds_and_contiguity_are_those_of_the_type_map(UNUSED_STATE)
{
    for (int round = 0; round < 20000; round++) {
        model map = any_type(round % 5);
        summary all = summarise(&map);
        assert_int_equal(map.type->size, all.size);
        assert_int_equal(map.type->lb, map.lb);
        assert_int_equal(map.type->extent, map.ub - map.lb);
        assert_int_equal(map.type->true_lb, all.low);
        assert_int_equal(map.type->true_extent, all.high - all.low);
        assert_int_equal(map.type->gapless, all.gapless);
        assert_int_equal(map.type->dense, all.gapless && map.ub - map.lb == all.size);
        discard(&map);
    }
}

static void any_prefix_holds_the_elements_that_the_type_map_lists(UNUSED_STATE)
{
    for (int round = 0; round < 2000; round++) {
        model map = any_type(round % 4);
        int64_t bytes = 0;
        for (size_t i = 0; i < 2 * map.count; i++) {
            int64_t size = map.entries[i % map.count].size;
            assert_int_equal(ruct_type_elements_in(map.type, bytes), i);
            assert_int_equal(ruct_type_bytes_of(map.type, (int64_t)i), bytes);
            assert_true(size == 1 || ruct_type_elements_in(map.type, bytes + size - 1) == -1);
            bytes += size;
        }
        discard(&map);
    }
}

/* `where` has the place in a buffer of each packed byte. */
static void check_range(const ruct_data *data, char *buffer, size_t span, const size_t *where,
                        bool overlaps)
{
    static char packed[MAX_SPAN + 1], expected[MAX_SPAN];
    bool whole = between(0, 3) == 0;
    size_t offset = whole ? 0 : random_below(&source, data->bytes + 1);
    size_t size = whole ? data->bytes : random_below(&source, data->bytes - offset + 1);
    packed[size] = 'g';
    assert_int_equal(ruct_data_read(data, offset, size, packed), RUCT_OK);
    assert_int_equal(packed[size], 'g');
    memcpy(expected, buffer, span);
    for (size_t i = 0; i < size; i++) {
        if (packed[i] != buffer[where[offset + i]]) {
            fail_msg("packed byte %zu is wrong", offset + i);
        }
        expected[where[offset + i]] = packed[i] = (char)~packed[i];
    }
    if (!overlaps) {
        assert_int_equal(ruct_data_write(data, offset, size, packed), RUCT_OK);
        assert_true(memcmp(buffer, expected, span) == 0);
    }
}

static void check_moves(const model *map, int64_t count, const model *items, summary all)
{
    static const ruct_memory *const memories[] = {NULL, &fake_rows_only, &fake_scattering};
    static size_t where[MAX_SPAN];
    size_t span = (size_t)(all.high - all.low), bytes = 0;
    char *buffer = calloc(span + 1, 1);
    assert_non_null(buffer);
    bool overlaps = false;
    for (size_t i = 0; i < items->count; i++) {
        for (int64_t byte = 0; byte < items->entries[i].size; byte++) {
            where[bytes] = (size_t)(items->entries[i].at - all.low + byte);
            overlaps |= buffer[where[bytes]] != 0;
            buffer[where[bytes++]] = 1;
        }
    }
    for (size_t i = 0; i < span; i++) {
        buffer[i] = (char)random_next(&source);
    }
    ruct_data data =
        ruct_data_of((void *)((uintptr_t)buffer - (uintptr_t)all.low), count, map->type);
    assert_int_equal(data.bytes, bytes);
    for (size_t round = 0; round < 6; round++) {
        data.memory = memories[round % RUCT_LENGTH(memories)];
        check_range(&data, buffer, span, where, overlaps);
    }
    free(buffer);
}

static void any_range_moves_the_bytes_of_the_type_map_and_no_others(UNUSED_STATE)
{
    int checked = 0;
    for (int round = 0; round < 3000; round++) {
        model map = any_type(round % 5);
        model items = {0};
        int64_t count = any_count();
        place(&items, &map, 0, count);
        summary all = summarise(&items);
        if (all.size <= MAX_SPAN && all.high - all.low <= MAX_SPAN) {
            check_moves(&map, count, &items, all);
            checked++;
        }
        free(items.entries);
        discard(&map);
    }
    assert_true(checked > 2500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_bounds_and_contiguity_are_those_of_the_type_map),
        cmocka_unit_test(any_prefix_holds_the_elements_that_the_type_map_lists),
        cmocka_unit_test(any_range_moves_the_bytes_of_the_type_map_and_no_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
