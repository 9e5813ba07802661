#include "core/types.h"

#include "core/attribute.h"

#include <string.h>

static bool needs_handle(const ruct_derived_type *derived)
{
    return derived->user_references > 0 || derived->pins > 0;
}

static void drop_handle_if_unused(ruct_derived_type *derived)
{
    if (!needs_handle(derived)) {
        ruct_attributes_drop(&derived->attributes);
        ruct_handle_remove(derived->handle);
        ruct_type_release(&derived->type);
    }
}

ruct_error ruct_derived_type_create(ruct_recipe *recipe, ruct_type **type)
{
    RUCT_TRY(ruct_type_create(recipe, sizeof(ruct_derived_type), type));
    ruct_error error = ruct_type_user_retain(*type);
    ruct_type_release(*type);
    return error;
}

ruct_error ruct_f90_type(ruct_combiner combiner, int precision, int range, ruct_type_id kind,
                         ruct_type **type)
{
    static ruct_derived_type *made;
    bool integer = combiner == RUCT_COMBINER_F90_INTEGER;
    const int64_t numbers[] = {integer ? range : precision, range};
    size_t size = (integer ? 1 : 2) * sizeof *numbers;
    for (ruct_derived_type *known = made; known != NULL; known = known->next_f90) {
        const ruct_recipe *recipe = known->type.recipe;
        if (recipe->combiner == combiner && memcmp(recipe->numbers, numbers, size) == 0) {
            *type = &known->type;
            return RUCT_OK;
        }
    }
    ruct_recipe *recipe;
    RUCT_TRY(ruct_recipe_new(combiner, false, 0, &recipe));
    memcpy(recipe->numbers, numbers, size);
    recipe->types[0] = &ruct_predefined_types[kind];
    RUCT_TRY(ruct_derived_type_create(recipe, type));
    ((ruct_derived_type *)*type)->next_f90 = made;
    made = (ruct_derived_type *)*type;
    return RUCT_OK;
}

struct ruct_attribute_table **ruct_type_attributes(ruct_type *type)
{
    static struct ruct_attribute_table *of_predefined[RUCT_TYPE_IDS];
    return type->predefined ? &of_predefined[type - ruct_predefined_types]
                            : &((ruct_derived_type *)type)->attributes;
}

ruct_error ruct_type_user_retain(ruct_type *type)
{
    if (type->predefined) {
        return RUCT_OK;
    }
    ruct_derived_type *derived = (ruct_derived_type *)type;
    if (!needs_handle(derived)) {
        RUCT_TRY(ruct_handle_add(RUCT_KIND_TYPE, type, &derived->handle));
        ruct_type_retain(type);
    }
    derived->user_references++;
    return RUCT_OK;
}

ruct_error ruct_type_user_release(ruct_type *type)
{
    if (type->predefined) {
        return ruct_fail(RUCT_ERR_TYPE, "%s is predefined, and cannot be freed",
                         ruct_type_id_name(type->made_of));
    }
    if (ruct_recipe_is_f90(type->recipe)) {
        return ruct_fail(
            RUCT_ERR_TYPE,
            "a type from an MPI_Type_create_f90_ function is predefined, and cannot be freed");
    }
    ruct_derived_type *derived = (ruct_derived_type *)type;
    if (derived->user_references == 0) {
        return ruct_fail(RUCT_ERR_TYPE, "datatype has been freed already");
    }
    derived->user_references--;
    drop_handle_if_unused(derived);
    return RUCT_OK;
}

void ruct_type_pin_handle(ruct_type *type)
{
    if (!type->predefined) {
        ((ruct_derived_type *)type)->pins++;
    }
}

void ruct_type_unpin_handle(ruct_type *type)
{
    if (!type->predefined) {
        ruct_derived_type *derived = (ruct_derived_type *)type;
        derived->pins--;
        drop_handle_if_unused(derived);
    }
}
