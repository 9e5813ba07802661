/* Shorthand for making derived types in tests. */
#pragma once

#include "datatype/recipe.h"

#include "support/unit.h"

/* A test of a layer that embeds types in a struct of its own defines this first. */
#ifndef TYPE_BYTES
#define TYPE_BYTES sizeof(ruct_type)
#endif

#define PREDEFINED(name) (&ruct_predefined_types[RUCT_TYPE_##name])

/* `length` is that of the constructor's arrays. Every block of a struct is of `part`. */
static inline ruct_recipe *make_recipe(ruct_combiner combiner, int64_t length, ruct_type *part,
                                       const int64_t *numbers)
{
    ruct_recipe *recipe = NULL;
    assert_int_equal(ruct_recipe_new(combiner, false, length, &recipe), RUCT_OK);
    memcpy(recipe->numbers, numbers, recipe->number_count * sizeof(int64_t));
    for (size_t i = 0; i < recipe->type_count; i++) {
        recipe->types[i] = part;
    }
    return recipe;
}

static inline ruct_type *make_type(ruct_recipe *recipe)
{
    ruct_type *type = NULL;
    assert_int_equal(ruct_type_create(recipe, TYPE_BYTES, &type), RUCT_OK);
    return type;
}

/* The same, but the new type takes over the caller's reference to its first part. */
static inline ruct_type *wrap_type(ruct_recipe *recipe)
{
    ruct_type *type = make_type(recipe);
    ruct_type_release(type->recipe->types[0]);
    return type;
}

#define RECIPE(combiner, length, part, ...) \
    make_recipe(RUCT_COMBINER_##combiner, length, part, (const int64_t[]){__VA_ARGS__})
#define WRAP(...) wrap_type(RECIPE(__VA_ARGS__))
