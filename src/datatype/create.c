/* Makes a type from its recipe: first its size and bounds, then its layout.
 *
 * Bounds follow the standard's type map. One that MPI_Type_create_resized, MPI_LB or MPI_UB set
 * overrides all others in every type made from it. Without such an upper bound, the extent is
 * padded to the alignment.
 */
#include "datatype/darray.h"
#include "datatype/recipe.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    int64_t low;
    int64_t high;
    bool used;
} interval;

typedef struct {
    ruct_type *type;
    interval data;    /* The bytes of its elements. */
    interval natural; /* The bounds of all parts that hold data or a mark. */
    interval lower;   /* Of those whose lower bound is marked; only `low` counts. */
    interval upper;   /* Likewise; only `high` counts. */
    bool overflowed;
} builder;

static int64_t add(builder *b, int64_t x, int64_t y)
{
    int64_t result;
    b->overflowed |= __builtin_add_overflow(x, y, &result);
    return result;
}

static int64_t multiply(builder *b, int64_t x, int64_t y)
{
    int64_t result;
    b->overflowed |= __builtin_mul_overflow(x, y, &result);
    return result;
}

static int64_t length_of(builder *b, interval range)
{
    int64_t result;
    b->overflowed |= __builtin_sub_overflow(range.high, range.low, &result);
    return result;
}

/* The origins of `count` copies, `stride` apart, of items whose origins lie in `origins`. */
static interval spread(builder *b, interval origins, int64_t count, int64_t stride)
{
    int64_t last = count > 0 ? multiply(b, count - 1, stride) : 0;
    origins.low = add(b, origins.low, RUCT_MIN(last, 0));
    origins.high = add(b, origins.high, RUCT_MAX(last, 0));
    return origins;
}

static void cover(builder *b, interval *range, interval origins, int64_t lb, int64_t extent)
{
    int64_t low = add(b, origins.low, lb);
    int64_t high = add(b, origins.high, add(b, lb, extent));
    *range = (interval){.low = range->used ? RUCT_MIN(range->low, low) : low,
                        .high = range->used ? RUCT_MAX(range->high, high) : high,
                        .used = true};
}

static void mark_bounds(builder *b, int64_t lb, int64_t extent)
{
    b->lower = b->upper = (interval){.low = lb, .high = add(b, lb, extent), .used = true};
}

/* Adds `items` of `part` to the new type's size and bounds. Returns true if they hold data and
 * nothing has overflowed. */
static bool include(builder *b, const ruct_type *part, int64_t items, interval origins)
{
    ruct_type *type = b->type;
    if (items == 0 || (part->size == 0 && !part->lb_marked && !part->ub_marked)) {
        return false;
    }
    cover(b, &b->natural, origins, part->lb, part->extent);
    if (part->lb_marked) {
        cover(b, &b->lower, origins, part->lb, part->extent);
    }
    if (part->ub_marked) {
        cover(b, &b->upper, origins, part->lb, part->extent);
    }
    if (part->size == 0) {
        return false;
    }
    cover(b, &b->data, origins, part->true_lb, part->true_extent);
    bool uniform = type->size == 0 || type->made_of == part->made_of;
    type->made_of = uniform ? part->made_of : RUCT_TYPE_MIXED;
    type->size = add(b, type->size, multiply(b, items, part->size));
    type->external_size = add(b, type->external_size, multiply(b, items, part->external_size));
    type->basic_elements = add(b, type->basic_elements, multiply(b, items, part->basic_elements));
    type->alignment = RUCT_MAX(type->alignment, part->alignment);
    return !b->overflowed;
}

static ruct_error allocate_runs(ruct_type *type, int64_t count)
{
    type->runs = malloc((size_t)RUCT_MAX(count, 1) * sizeof(ruct_run));
    return type->runs != NULL ? RUCT_OK : ruct_fail_no_memory("a datatype");
}

static ruct_error check_count(const char *what, int64_t count)
{
    if (count < 0) {
        return ruct_fail(RUCT_ERR_COUNT, "%s is %" PRId64 ", which is negative", what, count);
    }
    return RUCT_OK;
}

static ruct_error build_vector(builder *b, const ruct_type *part, int64_t count, int64_t length,
                               int64_t stride)
{
    RUCT_TRY(check_count("count", count));
    RUCT_TRY(check_count("blocklength", length));
    interval origins = spread(b, spread(b, (interval){0}, length, part->extent), count, stride);
    if (include(b, part, multiply(b, count, length), origins)) {
        RUCT_TRY(allocate_runs(b->type, 1));
        b->type->runs[0] = ruct_run_repeat(&part->item, length, part->extent);
        b->type->item = ruct_run_repeat(b->type->runs, count, stride);
    }
    return RUCT_OK;
}

/* Merges `next` into `last` if it is adjacent to it or continues its stride. */
static bool merge_run(ruct_run *last, const ruct_run *next)
{
    int64_t distance = ruct_run_advance(next->offset, -1, last->offset);
    if (next->count != 1 || next->inner != last->inner || next->inner_count != last->inner_count) {
        return false;
    }
    if (last->inner == NULL && last->count == 1 && distance == last->width) {
        last->width += next->width;
        return true;
    }
    if (next->width != last->width ||
        (last->count > 1 && distance != ruct_run_advance(0, last->count, last->stride))) {
        return false;
    }
    if (last->count++ == 1) {
        last->stride = distance;
    }
    return true;
}

/* Makes the first `count` runs the type's layout, and frees the unused rest of the array. */
static void adopt_runs(ruct_type *type, size_t count)
{
    ruct_run *kept = realloc(type->runs, RUCT_MAX(count, 1) * sizeof(ruct_run));
    if (kept != NULL) {
        type->runs = kept;
    }
    if (count == 1) {
        type->item = type->runs[0];
    } else if (count > 1) {
        type->item =
            (ruct_run){.count = 1, .width = type->size, .inner = type->runs, .inner_count = count};
    }
}

/* The indexed constructors, and struct. */
static ruct_error build_blocks(builder *b, const ruct_recipe *recipe)
{
    ruct_combiner how = recipe->combiner;
    bool one_length = how == RUCT_COMBINER_INDEXED_BLOCK || how == RUCT_COMBINER_HINDEXED_BLOCK;
    bool in_items = how == RUCT_COMBINER_INDEXED || how == RUCT_COMBINER_INDEXED_BLOCK;
    int64_t count = recipe->numbers[0];
    const int64_t *lengths = recipe->numbers + 1;
    const int64_t *displacements = lengths + (one_length ? 1 : count);
    if (one_length) {
        RUCT_TRY(check_count("blocklength", lengths[0]));
    }
    ruct_type *type = b->type;
    RUCT_TRY(allocate_runs(type, count));
    size_t used = 0;
    for (int64_t i = 0; i < count; i++) {
        const ruct_type *part = recipe->types[how == RUCT_COMBINER_STRUCT ? i : 0];
        int64_t length = lengths[one_length ? 0 : i];
        if (length < 0) {
            return ruct_fail(RUCT_ERR_COUNT,
                             "array_of_blocklengths[%" PRId64 "] is %" PRId64 ", which is negative",
                             i, length);
        }
        if (length == 0) {
            continue;
        }
        int64_t at = multiply(b, displacements[i], in_items ? part->extent : 1);
        int64_t start = type->size;
        if (include(b, part, length,
                    spread(b, (interval){.low = at, .high = at}, length, part->extent))) {
            ruct_run run = ruct_run_repeat(&part->item, length, part->extent);
            run.offset = ruct_run_advance(run.offset, 1, at);
            run.start = start;
            if (used == 0 || !merge_run(&type->runs[used - 1], &run)) {
                type->runs[used++] = run;
            }
        }
    }
    adopt_runs(type, used);
    return RUCT_OK;
}

static ruct_error check_dimension(int64_t i, int64_t size, int64_t subsize, int64_t start)
{
    if (size < 1) {
        return ruct_fail(RUCT_ERR_ARG,
                         "array_of_sizes[%" PRId64 "] is %" PRId64 ", which is not positive", i,
                         size);
    }
    if (subsize < 0 || subsize > size) {
        return ruct_fail(RUCT_ERR_ARG,
                         "array_of_subsizes[%" PRId64 "] is %" PRId64 ", outside 0 to %" PRId64, i,
                         subsize, size);
    }
    if (start < 0 || start > size - subsize) {
        return ruct_fail(RUCT_ERR_ARG,
                         "array_of_starts[%" PRId64 "] is %" PRId64 ", outside 0 to %" PRId64, i,
                         start, size - subsize);
    }
    return RUCT_OK;
}

static ruct_error build_subarray(builder *b, const ruct_type *part, const int64_t *numbers)
{
    int64_t dimensions = numbers[0];
    const int64_t *sizes = numbers + 1;
    const int64_t *subsizes = sizes + dimensions;
    const int64_t *starts = subsizes + dimensions;
    bool last_is_fastest = starts[dimensions] == RUCT_ORDER_C;
    ruct_type *type = b->type;
    RUCT_TRY(allocate_runs(type, dimensions));

    ruct_run run = part->item;
    interval origins = {0};
    int64_t items = 1;
    int64_t stride = part->extent;
    for (int64_t level = 0; level < dimensions; level++) {
        int64_t i = last_is_fastest ? dimensions - 1 - level : level;
        RUCT_TRY(check_dimension(i, sizes[i], subsizes[i], starts[i]));
        int64_t at = multiply(b, starts[i], stride);
        origins.low = add(b, origins.low, at);
        origins.high = add(b, origins.high, at);
        origins = spread(b, origins, subsizes[i], stride);
        items = multiply(b, items, subsizes[i]);
        if (multiply(b, items, part->size) > 0 && !b->overflowed) {
            type->runs[level] = run;
            run = ruct_run_repeat(&type->runs[level], subsizes[i], stride);
            run.offset = ruct_run_advance(run.offset, 1, at);
        }
        stride = multiply(b, stride, sizes[i]);
    }
    if (include(b, part, items, origins)) {
        type->item = run;
    }
    mark_bounds(b, 0, stride);
    return RUCT_OK;
}

/* The layout of a share whose elements are `element`, `stride` apart. It uses DARRAY_RUNS runs. */
#define DARRAY_RUNS 4
static ruct_run lay_out_share(ruct_darray_share share, ruct_run element, int64_t stride,
                              ruct_run *runs)
{
    ruct_run *parts = runs + 2;
    size_t used = 0;
    runs[0] = element;
    if (share.blocks > 0) {
        runs[1] = ruct_run_repeat(&runs[0], share.length, stride);
        parts[used++] = ruct_run_repeat(&runs[1], share.blocks, share.period * stride);
    }
    if (share.rest > 0) {
        ruct_run last = ruct_run_repeat(&runs[0], share.rest, stride);
        last.offset = ruct_run_advance(last.offset, share.blocks * share.period, stride);
        last.start = used > 0 ? parts[0].count * parts[0].width : 0;
        parts[used++] = last;
    }
    ruct_run run = parts[0];
    if (used == 2) {
        int64_t width = parts[1].start + parts[1].count * parts[1].width;
        run = (ruct_run){.count = 1, .width = width, .inner = parts, .inner_count = 2};
    }
    run.offset = ruct_run_advance(run.offset, share.first, stride);
    return run;
}

static ruct_error build_darray(builder *b, const ruct_type *part, const ruct_recipe *recipe)
{
    RUCT_TRY(ruct_darray_check(recipe));
    int64_t dimensions = recipe->numbers[2];
    bool last_is_fastest = recipe->numbers[recipe->number_count - 1] == RUCT_ORDER_C;
    ruct_type *type = b->type;
    RUCT_TRY(allocate_runs(type, DARRAY_RUNS * dimensions));

    ruct_run run = part->item;
    interval origins = {0};
    int64_t items = 1;
    int64_t stride = part->extent;
    for (int64_t level = 0; level < dimensions; level++) {
        int64_t i = last_is_fastest ? dimensions - 1 - level : level;
        ruct_darray_share share = ruct_darray_share_of(recipe, i);
        int64_t next_stride = multiply(b, stride, recipe->numbers[RUCT_DARRAY_SCALARS + i]);
        items = multiply(b, items, share.blocks * share.length + share.rest);
        if (items > 0) {
            int64_t at = multiply(b, share.first, stride);
            origins.low = add(b, origins.low, at);
            origins.high = add(b, origins.high, at);
            origins = spread(b, origins, share.span, stride);
        }
        if (multiply(b, items, part->size) > 0 && !b->overflowed) {
            run = lay_out_share(share, run, stride, &type->runs[DARRAY_RUNS * level]);
        }
        stride = next_stride;
    }
    if (include(b, part, items, origins)) {
        type->item = run;
    }
    mark_bounds(b, 0, stride);
    return RUCT_OK;
}

static ruct_error build(builder *b, const ruct_recipe *recipe)
{
    const int64_t *n = recipe->numbers;
    const ruct_type *part = recipe->type_count > 0 ? recipe->types[0] : NULL;
    if (part == NULL) {
        return RUCT_OK;
    }
    b->type->made_of = part->made_of;
    switch (recipe->combiner) {
    case RUCT_COMBINER_DUP:
    case RUCT_COMBINER_F90_REAL:
    case RUCT_COMBINER_F90_COMPLEX:
    case RUCT_COMBINER_F90_INTEGER:
        b->type->committed = part->committed;
        return build_vector(b, part, 1, 1, 0);
    case RUCT_COMBINER_CONTIGUOUS:
        return build_vector(b, part, n[0], 1, part->extent);
    case RUCT_COMBINER_VECTOR:
        return build_vector(b, part, n[0], n[1], n[0] > 1 ? multiply(b, n[2], part->extent) : 0);
    case RUCT_COMBINER_HVECTOR:
        return build_vector(b, part, n[0], n[1], n[2]);
    case RUCT_COMBINER_SUBARRAY:
        return build_subarray(b, part, n);
    case RUCT_COMBINER_DARRAY:
        return build_darray(b, part, recipe);
    case RUCT_COMBINER_RESIZED:
        RUCT_TRY(build_vector(b, part, 1, 1, 0));
        mark_bounds(b, n[0], n[1]);
        return RUCT_OK;
    default:
        return build_blocks(b, recipe);
    }
}

static ruct_error finish(builder *b)
{
    ruct_type *type = b->type;
    type->lb_marked = b->lower.used;
    type->ub_marked = b->upper.used;
    interval bounds = {.low = type->lb_marked ? b->lower.low : b->natural.low,
                       .high = type->ub_marked ? b->upper.high : b->natural.high};
    type->lb = bounds.low;
    type->extent = length_of(b, bounds);
    if (!type->ub_marked && type->extent % type->alignment != 0) {
        type->extent = add(b, type->extent, type->alignment - type->extent % type->alignment);
    }
    type->true_lb = b->data.low;
    type->true_extent = length_of(b, b->data);
    type->gapless = type->item.count == 1 && type->item.inner == NULL;
    type->dense = type->gapless && type->extent == type->size;
    if (type->made_of != RUCT_TYPE_MIXED) {
        type->element = ruct_predefined_types[type->made_of].element;
    }
    if (b->overflowed) {
        return ruct_fail(RUCT_ERR_VALUE_TOO_LARGE,
                         "the size or the bounds of the new type do not fit in 64 bits");
    }
    return RUCT_OK;
}

ruct_error ruct_type_create(ruct_recipe *recipe, size_t bytes, ruct_type **type)
{
    ruct_type *made = calloc(1, bytes);
    if (made == NULL) {
        free(recipe);
        return ruct_fail_no_memory("a datatype");
    }
    *made = (ruct_type){.made_of = RUCT_TYPE_MIXED,
                        .item = {.count = 1},
                        .alignment = 1,
                        .recipe = recipe,
                        .references = 1};
    for (size_t i = 0; i < recipe->type_count; i++) {
        ruct_type_retain(recipe->types[i]);
    }
    builder b = {.type = made};
    ruct_error error = build(&b, recipe);
    if (error == RUCT_OK) {
        error = finish(&b);
    }
    if (error != RUCT_OK) {
        ruct_type_destroy(made);
        return error;
    }
    *type = made;
    return RUCT_OK;
}
