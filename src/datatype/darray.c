#include "datatype/darray.h"

#include <inttypes.h>

typedef struct {
    int64_t gsize;
    int64_t distrib;
    int64_t darg;
    int64_t psize;
} axis;

static axis axis_of(const ruct_recipe *recipe, int64_t dimension)
{
    int64_t apart = recipe->numbers[2];
    const int64_t *at = recipe->numbers + RUCT_DARRAY_SCALARS + dimension;
    return (axis){at[0], at[apart], at[2 * apart], at[3 * apart]};
}

/* The shortest blocks of which one for each process covers the dimension. */
static int64_t even_length(axis a)
{
    return (a.gsize - 1) / a.psize + 1;
}

static ruct_error check_positive(const char *array, int64_t index, int64_t value)
{
    if (value < 1) {
        return ruct_fail(RUCT_ERR_ARG,
                         "array_of_%s[%" PRId64 "] is %" PRId64 ", which is not positive", array,
                         index, value);
    }
    return RUCT_OK;
}

static ruct_error check_axis(axis a, int64_t i)
{
    RUCT_TRY(check_positive("gsizes", i, a.gsize));
    RUCT_TRY(check_positive("psizes", i, a.psize));
    if (a.distrib == RUCT_DISTRIBUTE_NONE || a.darg == RUCT_DEFAULT_DARG) {
        return RUCT_OK;
    }
    RUCT_TRY(check_positive("dargs", i, a.darg));
    if (a.distrib == RUCT_DISTRIBUTE_BLOCK && a.darg < even_length(a)) {
        return ruct_fail(RUCT_ERR_ARG,
                         "array_of_dargs[%" PRId64 "] is %" PRId64 ", but %" PRId64
                         " such blocks do not cover %" PRId64 " elements",
                         i, a.darg, a.psize, a.gsize);
    }
    return RUCT_OK;
}

ruct_error ruct_darray_check(const ruct_recipe *recipe)
{
    int64_t size = recipe->numbers[0];
    int64_t rank = recipe->numbers[1];
    if (size < 1) {
        return ruct_fail(RUCT_ERR_ARG, "size is %" PRId64 ", which is not positive", size);
    }
    if (rank < 0 || rank >= size) {
        return ruct_fail(RUCT_ERR_RANK, "rank is %" PRId64 ", outside 0 to %" PRId64, rank,
                         size - 1);
    }
    int64_t grid = 1;
    for (int64_t i = 0; i < recipe->numbers[2]; i++) {
        axis a = axis_of(recipe, i);
        RUCT_TRY(check_axis(a, i));
        grid = RUCT_MIN(grid * a.psize, size + 1);
    }
    if (grid != size) {
        return ruct_fail(RUCT_ERR_ARG,
                         "the product of array_of_psizes is not size, which is %" PRId64, size);
    }
    return RUCT_OK;
}

/* The grid of processes is in C's order, whatever that of the array. */
static int64_t coordinate_of(const ruct_recipe *recipe, int64_t dimension)
{
    int64_t rank = recipe->numbers[1];
    for (int64_t i = recipe->numbers[2] - 1; i > dimension && rank > 0; i--) {
        rank /= axis_of(recipe, i).psize;
    }
    return rank % axis_of(recipe, dimension).psize;
}

/* As in the standard, each distribution is a cyclic one with its own length of block. */
ruct_darray_share ruct_darray_share_of(const ruct_recipe *recipe, int64_t dimension)
{
    axis a = axis_of(recipe, dimension);
    int64_t length = a.distrib == RUCT_DISTRIBUTE_NONE     ? a.gsize
                     : a.darg != RUCT_DEFAULT_DARG         ? a.darg
                     : a.distrib == RUCT_DISTRIBUTE_CYCLIC ? 1
                                                           : even_length(a);
    int64_t coordinate = coordinate_of(recipe, dimension);
    int64_t whole = a.gsize / length;
    ruct_darray_share share = {
        .length = length,
        .blocks = whole / a.psize + (coordinate < whole % a.psize),
        .rest = coordinate == whole % a.psize ? a.gsize % length : 0,
    };
    int64_t pieces = share.blocks + (share.rest > 0);
    if (pieces > 0) {
        share.first = coordinate * length;
        share.period = pieces > 1 ? a.psize * length : 0;
        share.span = (pieces - 1) * share.period + (share.rest > 0 ? share.rest : length);
    }
    return share;
}
