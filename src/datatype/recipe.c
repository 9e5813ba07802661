#include "datatype/recipe.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* More than any memory holds, and few enough that no size computed from it overflows. */
#define MAX_LENGTH (INT64_MAX / 128)

static size_t numbers_of(ruct_combiner combiner, size_t length)
{
    switch (combiner) {
    case RUCT_COMBINER_DUP:
        return 0;
    case RUCT_COMBINER_CONTIGUOUS:
    case RUCT_COMBINER_F90_INTEGER:
        return 1;
    case RUCT_COMBINER_RESIZED:
    case RUCT_COMBINER_F90_REAL:
    case RUCT_COMBINER_F90_COMPLEX:
        return 2;
    case RUCT_COMBINER_VECTOR:
    case RUCT_COMBINER_HVECTOR:
        return 3;
    case RUCT_COMBINER_INDEXED_BLOCK:
    case RUCT_COMBINER_HINDEXED_BLOCK:
        return 2 + length;
    case RUCT_COMBINER_SUBARRAY:
        return 2 + 3 * length;
    case RUCT_COMBINER_DARRAY:
        return RUCT_DARRAY_SCALARS + 4 * length + 1;
    default:
        return 1 + 2 * length;
    }
}

ruct_error ruct_recipe_new(ruct_combiner combiner, bool large, int64_t length, ruct_recipe **recipe)
{
    if (length < 0) {
        return ruct_fail(RUCT_ERR_COUNT, "count is %" PRId64 ", which is negative", length);
    }
    size_t numbers = numbers_of(combiner, (size_t)length);
    size_t types = combiner == RUCT_COMBINER_STRUCT ? (size_t)length : 1;
    ruct_recipe *made = NULL;
    if (length <= MAX_LENGTH) {
        made = malloc(sizeof *made + numbers * sizeof(int64_t) + types * sizeof(ruct_type *));
    }
    if (made == NULL) {
        return ruct_fail_no_memory("a datatype");
    }
    made->combiner = combiner;
    made->large = large;
    made->number_count = numbers;
    made->type_count = types;
    made->types = (void *)(made->numbers + numbers);
    *recipe = made;
    return RUCT_OK;
}

ruct_error ruct_recipe_copy(const ruct_recipe *recipe, ruct_type *const *types, ruct_recipe **copy)
{
    size_t head = sizeof *recipe + recipe->number_count * sizeof(int64_t);
    size_t tail = recipe->type_count * sizeof(ruct_type *);
    ruct_recipe *made = malloc(head + tail);
    if (made == NULL) {
        return ruct_fail_no_memory("a datatype");
    }
    memcpy(made, recipe, head);
    made->types = memcpy(made->numbers + made->number_count, types, tail);
    *copy = made;
    return RUCT_OK;
}

/* In a plain constructor, the MPI_Aint arguments are the last ones. */
static size_t addresses_of(const ruct_recipe *recipe)
{
    switch (recipe->combiner) {
    case RUCT_COMBINER_HVECTOR:
        return 1;
    case RUCT_COMBINER_RESIZED:
        return 2;
    case RUCT_COMBINER_HINDEXED:
    case RUCT_COMBINER_HINDEXED_BLOCK:
    case RUCT_COMBINER_STRUCT:
        return (size_t)recipe->numbers[0];
    default:
        return 0;
    }
}

ruct_slot ruct_recipe_slot(const ruct_recipe *recipe, size_t index)
{
    if (!recipe->large) {
        return index + addresses_of(recipe) >= recipe->number_count ? RUCT_SLOT_ADDRESS
                                                                    : RUCT_SLOT_INTEGER;
    }
    if (recipe->combiner == RUCT_COMBINER_DARRAY) {
        bool is_gsize = index >= RUCT_DARRAY_SCALARS &&
                        index < RUCT_DARRAY_SCALARS + (size_t)recipe->numbers[2];
        return is_gsize ? RUCT_SLOT_COUNT : RUCT_SLOT_INTEGER;
    }
    bool outermost = index == 0 || index == recipe->number_count - 1;
    return recipe->combiner == RUCT_COMBINER_SUBARRAY && outermost ? RUCT_SLOT_INTEGER
                                                                   : RUCT_SLOT_COUNT;
}
