/* Derived types, and the record of the call that made each.
 *
 * A recipe holds a constructor's arguments. The type that is made from it keeps it, and with it
 * the types that it names, for MPI_Type_get_contents and because its layout points into theirs.
 */
#pragma once

#include "datatype/type.h"

/* X(name): the constructors, as MPI_COMBINER_<name>, each with the numbers of its recipe. */
#define RUCT_COMBINERS(X)                                                                          \
    X(DUP)            /* none */                                                                   \
    X(CONTIGUOUS)     /* count */                                                                  \
    X(VECTOR)         /* count, length, stride */                                                  \
    X(HVECTOR)        /* the same, the stride in bytes */                                          \
    X(INDEXED)        /* count, lengths[], displacements[] */                                      \
    X(HINDEXED)       /* the same, the displacements in bytes */                                   \
    X(STRUCT)         /* the same, with a type for each block */                                   \
    X(INDEXED_BLOCK)  /* count, length, displacements[] */                                         \
    X(HINDEXED_BLOCK) /* the same, the displacements in bytes */                                   \
    X(SUBARRAY)       /* dimensions, sizes[], subsizes[], starts[], order */                       \
    X(RESIZED)        /* lower bound, extent */                                                    \
    X(DARRAY)         /* size, rank, dimensions, gsizes[], distribs[], dargs[], psizes[], order */ \
    X(F90_REAL)    /* precision, range; its one type is the predefined one that it stands for */   \
    X(F90_COMPLEX) /* the same */                                                                  \
    X(F90_INTEGER) /* the same without the precision */

typedef enum {
#define RUCT_COMBINER_VALUE(name) RUCT_COMBINER_##name,
    RUCT_COMBINERS(RUCT_COMBINER_VALUE)
#undef RUCT_COMBINER_VALUE
} ruct_combiner;

enum {
    RUCT_ORDER_C,
    RUCT_ORDER_FORTRAN
};

enum {
    RUCT_DISTRIBUTE_NONE,
    RUCT_DISTRIBUTE_BLOCK,
    RUCT_DISTRIBUTE_CYCLIC,
    RUCT_DISTRIBUTIONS
};

/* A darg that leaves the length of a block to us. No int has this value. */
#define RUCT_DEFAULT_DARG INT64_MIN

/* Where the arrays of a darray's recipe begin. */
#define RUCT_DARRAY_SCALARS 3

typedef struct ruct_recipe {
    ruct_combiner combiner;
    bool large; /* It came from a large-count constructor. */
    size_t number_count;
    size_t type_count;
    ruct_type **types;
    int64_t numbers[];
} ruct_recipe;

/* The standard counts the type of such a recipe as predefined. */
static inline bool ruct_recipe_is_f90(const ruct_recipe *recipe)
{
    return recipe->combiner >= RUCT_COMBINER_F90_REAL;
}

/* The array in which MPI_Type_get_contents returns a number. */
typedef enum {
    RUCT_SLOT_INTEGER,
    RUCT_SLOT_ADDRESS,
    RUCT_SLOT_COUNT,
    RUCT_SLOTS
} ruct_slot;

/* Allocates a recipe for the caller to fill in, and to free() unless it goes to ruct_type_create.
 * `length` is that of the constructor's arrays, and 0 if it has none. */
RUCT_MUST_USE ruct_error ruct_recipe_new(ruct_combiner combiner, bool large, int64_t length,
                                         ruct_recipe **recipe);

/* The same constructor and numbers, with other types. */
RUCT_MUST_USE ruct_error ruct_recipe_copy(const ruct_recipe *recipe, ruct_type *const *types,
                                          ruct_recipe **copy);

ruct_slot ruct_recipe_slot(const ruct_recipe *recipe, size_t index);

/* Checks a recipe and gives its type, with one reference, in time and memory proportional to the
 * recipe's size. Takes the recipe even if it fails. The type begins a zeroed block of `bytes`,
 * at least sizeof(ruct_type), whose rest is the caller's and is freed with it. */
RUCT_MUST_USE ruct_error ruct_type_create(ruct_recipe *recipe, size_t bytes, ruct_type **type);

#define RUCT_LAYOUT_DEPTH_MAX 1000 /* How deep a type may nest for the function below. */

/* Applies the constructors of `type` to unaligned bytes, sizes[id] of them for each predefined
 * type. The result has one reference and no handle. */
RUCT_MUST_USE ruct_error ruct_type_with_sizes(ruct_type *type, const int64_t sizes[RUCT_TYPE_IDS],
                                              ruct_type **layout);
