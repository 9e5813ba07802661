/* Decoding a datatype: its envelope and its contents. */
#include "core/types.h"
#include "datatype/recipe.h"
#include "mpi/datatype/bound_markers.h"

#include <limits.h>

typedef struct {
    MPI_Count numbers[RUCT_SLOTS];
    MPI_Count types;
} envelope;

/* An f90 type names none, although its recipe holds one. */
static size_t types_named(const ruct_recipe *recipe)
{
    return ruct_recipe_is_f90(recipe) ? 0 : recipe->type_count;
}

static envelope envelope_of(const ruct_recipe *recipe)
{
    envelope sizes = {0};
    if (recipe != NULL) {
        for (size_t i = 0; i < recipe->number_count; i++) {
            sizes.numbers[ruct_recipe_slot(recipe, i)]++;
        }
        sizes.types = (MPI_Count)types_named(recipe);
    }
    return sizes;
}

static int combiner_of(const ruct_recipe *recipe)
{
#define COMBINER(name) MPI_COMBINER_##name,
    static const int combiners[] = {RUCT_COMBINERS(COMBINER)};
    return recipe != NULL ? combiners[recipe->combiner] : MPI_COMBINER_NAMED;
}

/* Gives NULL for a predefined type. */
static ruct_error find_recipe(MPI_Datatype datatype, bool large_call, const ruct_recipe **recipe)
{
    ruct_type *type;
    RUCT_TRY(ruct_check_part("datatype", datatype, &type));
    *recipe = type->recipe;
    if (*recipe != NULL && (*recipe)->large && !large_call) {
        return ruct_fail(RUCT_ERR_TYPE, "datatype was made by a large-count constructor, so only "
                                        "the _c form of this function can decode it");
    }
    return RUCT_OK;
}

static ruct_error get_envelope(MPI_Datatype datatype, int *num_integers, int *num_addresses,
                               int *num_datatypes, int *combiner)
{
    const ruct_recipe *recipe;
    RUCT_TRY(find_recipe(datatype, false, &recipe));
    envelope sizes = envelope_of(recipe);
    if (sizes.numbers[RUCT_SLOT_INTEGER] > INT_MAX) {
        return ruct_fail(RUCT_ERR_VALUE_TOO_LARGE, "num_integers would not fit in an int");
    }
    RUCT_TRY(ruct_output_int("num_integers", num_integers, (int)sizes.numbers[RUCT_SLOT_INTEGER]));
    RUCT_TRY(
        ruct_output_int("num_addresses", num_addresses, (int)sizes.numbers[RUCT_SLOT_ADDRESS]));
    RUCT_TRY(ruct_output_int("num_datatypes", num_datatypes, (int)sizes.types));
    return ruct_output_int("combiner", combiner, combiner_of(recipe));
}

int PMPI_Type_get_envelope(MPI_Datatype datatype, int *num_integers, int *num_addresses,
                           int *num_datatypes, int *combiner)
{
    return RUCT_CALL(MPI_COMM_NULL,
                     get_envelope(datatype, num_integers, num_addresses, num_datatypes, combiner));
}

static ruct_error get_large_envelope(MPI_Datatype datatype, MPI_Count *num_integers,
                                     MPI_Count *num_addresses, MPI_Count *num_large_counts,
                                     MPI_Count *num_datatypes, int *combiner)
{
    const ruct_recipe *recipe;
    RUCT_TRY(find_recipe(datatype, true, &recipe));
    RUCT_REQUIRE_POINTER(num_integers);
    RUCT_REQUIRE_POINTER(num_addresses);
    RUCT_REQUIRE_POINTER(num_large_counts);
    RUCT_REQUIRE_POINTER(num_datatypes);
    envelope sizes = envelope_of(recipe);
    *num_integers = sizes.numbers[RUCT_SLOT_INTEGER];
    *num_addresses = sizes.numbers[RUCT_SLOT_ADDRESS];
    *num_large_counts = sizes.numbers[RUCT_SLOT_COUNT];
    *num_datatypes = sizes.types;
    return ruct_output_int("combiner", combiner, combiner_of(recipe));
}

int PMPI_Type_get_envelope_c(MPI_Datatype datatype, MPI_Count *num_integers,
                             MPI_Count *num_addresses, MPI_Count *num_large_counts,
                             MPI_Count *num_datatypes, int *combiner)
{
    return RUCT_CALL(MPI_COMM_NULL, get_large_envelope(datatype, num_integers, num_addresses,
                                                       num_large_counts, num_datatypes, combiner));
}

static ruct_error check_capacity(const char *what, const void *array, MPI_Count room,
                                 MPI_Count needed)
{
    if (room < needed) {
        return ruct_fail(RUCT_ERR_ARG, "max_%s is %lld, but datatype has %lld", what,
                         (long long)room, (long long)needed);
    }
    if (array == NULL && needed > 0) {
        return ruct_fail(RUCT_ERR_ARG, "array_of_%s is a null pointer", what);
    }
    return RUCT_OK;
}

static ruct_error output_types(const ruct_recipe *recipe, MPI_Datatype *datatypes)
{
    for (size_t i = 0; i < types_named(recipe); i++) {
        ruct_error error = ruct_type_user_retain(recipe->types[i]);
        if (error != RUCT_OK) {
            while (i-- > 0) {
                RUCT_TRY(ruct_type_is_permanent(recipe->types[i])
                             ? RUCT_OK
                             : ruct_type_user_release(recipe->types[i]));
            }
            return error;
        }
        datatypes[i] = ruct_part_handle(recipe->types[i]);
    }
    return RUCT_OK;
}

/* A number as the program gave it, with the ABI's constants in place of the core's. */
static int64_t argument_at(const ruct_recipe *recipe, size_t index)
{
    static const int distributions[RUCT_DISTRIBUTIONS] = {MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_BLOCK,
                                                          MPI_DISTRIBUTE_CYCLIC};
    int64_t number = recipe->numbers[index];
    bool darray = recipe->combiner == RUCT_COMBINER_DARRAY;
    if ((darray || recipe->combiner == RUCT_COMBINER_SUBARRAY) &&
        index == recipe->number_count - 1) {
        return number == RUCT_ORDER_C ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    }
    if (!darray || index < RUCT_DARRAY_SCALARS) {
        return number;
    }
    bool is_distrib = (index - RUCT_DARRAY_SCALARS) / (size_t)recipe->numbers[2] == 1;
    return is_distrib                    ? distributions[number]
           : number == RUCT_DEFAULT_DARG ? MPI_DISTRIBUTE_DFLT_DARG
                                         : number;
}

static ruct_error get_contents(MPI_Datatype datatype, bool large_call, envelope room, int *integers,
                               MPI_Aint *addresses, MPI_Count *large_counts,
                               MPI_Datatype *datatypes)
{
    const ruct_recipe *recipe;
    RUCT_TRY(find_recipe(datatype, large_call, &recipe));
    if (recipe == NULL) {
        return ruct_fail(RUCT_ERR_TYPE, "datatype is predefined, so it has no contents");
    }
    static const char *const names[RUCT_SLOTS] = {"integers", "addresses", "large_counts"};
    const void *arrays[RUCT_SLOTS] = {integers, addresses, large_counts};
    envelope needed = envelope_of(recipe);
    for (ruct_slot slot = 0; slot < RUCT_SLOTS; slot++) {
        RUCT_TRY(
            check_capacity(names[slot], arrays[slot], room.numbers[slot], needed.numbers[slot]));
    }
    RUCT_TRY(check_capacity("datatypes", datatypes, room.types, needed.types));

    /* NOLINTBEGIN(clang-analyzer-core.NullDereference): an array that gets a number was checked. */
    for (size_t i = 0; i < recipe->number_count; i++) {
        int64_t number = argument_at(recipe, i);
        ruct_slot slot = ruct_recipe_slot(recipe, i);
        if (slot == RUCT_SLOT_INTEGER) {
            *integers++ = (int)number;
        } else if (slot == RUCT_SLOT_ADDRESS) {
            *addresses++ = number;
        } else {
            *large_counts++ = number;
        }
    }
    /* NOLINTEND(clang-analyzer-core.NullDereference) */
    return output_types(recipe, datatypes);
}

int PMPI_Type_get_contents(MPI_Datatype datatype, int max_integers, int max_addresses,
                           int max_datatypes, int integers[], MPI_Aint addresses[],
                           MPI_Datatype datatypes[])
{
    envelope room = {{max_integers, max_addresses, 0}, max_datatypes};
    return RUCT_CALL(MPI_COMM_NULL,
                     get_contents(datatype, false, room, integers, addresses, NULL, datatypes));
}

int PMPI_Type_get_contents_c(MPI_Datatype datatype, MPI_Count max_integers, MPI_Count max_addresses,
                             MPI_Count max_large_counts, MPI_Count max_datatypes, int integers[],
                             MPI_Aint addresses[], MPI_Count large_counts[],
                             MPI_Datatype datatypes[])
{
    envelope room = {{max_integers, max_addresses, max_large_counts}, max_datatypes};
    return RUCT_CALL(MPI_COMM_NULL, get_contents(datatype, true, room, integers, addresses,
                                                 large_counts, datatypes));
}
