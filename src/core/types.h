/* The handles of derived datatypes.
 *
 * A type has a handle, which holds one reference to it, while the program holds it, or while a
 * reduction may pass it to the function of a user-defined op. As a part of another type, or in a
 * send, it lives without one.
 */
#pragma once

#include "core/handle.h"
#include "datatype/recipe.h"

/* Every derived type that a program sees is allocated as one of these. */
typedef struct ruct_derived_type {
    ruct_type type; /* First, since src/datatype frees the block through it. */
    ruct_handle handle;
    size_t user_references; /* How many times the program may free it. */
    size_t pins;
    struct ruct_attribute_table *attributes; /* They last as long as the handle. */
    struct ruct_derived_type *next_f90;
} ruct_derived_type;

/* Makes a type whose only reference is the program's. Takes the recipe even if it fails. */
RUCT_MUST_USE ruct_error ruct_derived_type_create(ruct_recipe *recipe, ruct_type **type);

static inline ruct_handle ruct_derived_type_handle(const ruct_type *type)
{
    return ((const ruct_derived_type *)type)->handle;
}

/* Gives the type that stands for the predefined `kind`, for an f90 constructor. The same arguments
 * always give the same type. An integer has no `precision`. */
RUCT_MUST_USE ruct_error ruct_f90_type(ruct_combiner combiner, int precision, int range,
                                       ruct_type_id kind, ruct_type **type);

/* The program cannot free such a type. */
static inline bool ruct_type_is_permanent(const ruct_type *type)
{
    return type->predefined || ruct_recipe_is_f90(type->recipe);
}

/* Where any type, predefined or not, keeps its attributes. */
struct ruct_attribute_table **ruct_type_attributes(ruct_type *type);

/* Gives the program one more reference, and the type a handle if it has none. */
RUCT_MUST_USE ruct_error ruct_type_user_retain(ruct_type *type);

/* MPI_Type_free. This may destroy the type. */
RUCT_MUST_USE ruct_error ruct_type_user_release(ruct_type *type);

/* Between these two calls the type keeps the handle that it has, even if the program frees it. */
void ruct_type_pin_handle(ruct_type *type);
void ruct_type_unpin_handle(ruct_type *type);
