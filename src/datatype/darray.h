/* Which elements of a distributed array one process holds. Only this layer includes this header. */
#pragma once

#include "datatype/recipe.h"

/* Along one dimension, in elements: `blocks` whole blocks that begin `period` apart from `first`
 * on, and then a shorter one of `rest`. No product of these exceeds the dimension. */
typedef struct {
    int64_t first;
    int64_t length;
    int64_t period;
    int64_t blocks;
    int64_t rest;
    int64_t span; /* From the first element to just past the last. */
} ruct_darray_share;

RUCT_MUST_USE ruct_error ruct_darray_check(const ruct_recipe *recipe);

/* For a recipe that has passed that check. */
ruct_darray_share ruct_darray_share_of(const ruct_recipe *recipe, int64_t dimension);
