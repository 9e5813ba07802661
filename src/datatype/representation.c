/* The layout that a type has where its predefined types have other sizes, as in a file. */
#include "datatype/recipe.h"

#include <stdlib.h>

static ruct_error make_layout(ruct_type *type, const int64_t *sizes, int depth, ruct_type **layout)
{
    ruct_recipe *recipe;
    if (ruct_type_is_marker(type)) {
        *layout = type;
        return RUCT_OK;
    }
    if (type->predefined) {
        RUCT_TRY(ruct_recipe_new(RUCT_COMBINER_CONTIGUOUS, true, 0, &recipe));
        recipe->numbers[0] = sizes[type->made_of];
        recipe->types[0] = &ruct_predefined_types[RUCT_TYPE_BYTE];
        return ruct_type_create(recipe, sizeof(ruct_type), layout);
    }
    if (depth == RUCT_LAYOUT_DEPTH_MAX) {
        return ruct_fail(RUCT_ERR_TYPE,
                         "a type in a file that is not \"native\" may nest at most %d deep",
                         RUCT_LAYOUT_DEPTH_MAX);
    }
    size_t count = type->recipe->type_count;
    ruct_type **parts = calloc(count + 1, sizeof(ruct_type *));
    if (parts == NULL) {
        return ruct_fail_no_memory("a datatype");
    }
    ruct_error error = RUCT_OK;
    for (size_t i = 0; i < count && error == RUCT_OK; i++) {
        if (i > 0 && type->recipe->types[i] == type->recipe->types[i - 1]) {
            parts[i] = parts[i - 1];
            ruct_type_retain(parts[i]);
        } else {
            error = make_layout(type->recipe->types[i], sizes, depth + 1, &parts[i]);
        }
    }
    if (error == RUCT_OK) {
        error = ruct_recipe_copy(type->recipe, parts, &recipe);
    }
    if (error == RUCT_OK) {
        error = ruct_type_create(recipe, sizeof(ruct_type), layout);
    }
    for (size_t i = 0; i < count && parts[i] != NULL; i++) {
        ruct_type_release(parts[i]);
    }
    free(parts);
    return error;
}

ruct_error ruct_type_with_sizes(ruct_type *type, const int64_t sizes[RUCT_TYPE_IDS],
                                ruct_type **layout)
{
    return make_layout(type, sizes, 0, layout);
}
