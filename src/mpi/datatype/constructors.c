/* The constructors of derived datatypes. Each copies its arguments into a recipe. */
#include "core/types.h"
#include "datatype/recipe.h"
#include "mpi/common/attributes.h"
#include "mpi/datatype/bound_markers.h"

#include <stdlib.h>

/* An array argument: of int, or of MPI_Aint or MPI_Count, which are 64 bits wide. */
typedef struct {
    const char *name;
    const void *values;
    size_t width;
} list;

#define LIST(name, values) ((list){(name), (values), sizeof *(values)})
#define LENGTHS(values) LIST("array_of_blocklengths", values)
#define DISPLACEMENTS(values) LIST("array_of_displacements", values)

/* A constructor's arguments, in the order of its recipe's numbers. */
typedef struct {
    ruct_combiner combiner;
    bool large;
    int64_t scalars[3];
    list lists[4]; /* The first scalar is their length, but for a darray the last. */
    int order;     /* Of a subarray or a darray. */
    const MPI_Datatype *types;
} constructor_call;

static int64_t number_at(list array, int64_t index)
{
    if (array.width == sizeof(int)) {
        return ((const int *)array.values)[index];
    }
    int64_t number;
    memcpy(&number, (const char *)array.values + (size_t)index * sizeof number, sizeof number);
    return number;
}

static bool is_array(const constructor_call *call)
{
    return call->combiner == RUCT_COMBINER_SUBARRAY || call->combiner == RUCT_COMBINER_DARRAY;
}

/* Replaces the ABI's constants with the core's. */
static ruct_error translate_distributions(ruct_recipe *recipe, int64_t dimensions)
{
    int64_t *distribs = recipe->numbers + RUCT_DARRAY_SCALARS + dimensions;
    int64_t *dargs = distribs + dimensions;
    for (int64_t i = 0; i < dimensions; i++) {
        if (distribs[i] == MPI_DISTRIBUTE_NONE) {
            distribs[i] = RUCT_DISTRIBUTE_NONE;
        } else if (distribs[i] == MPI_DISTRIBUTE_BLOCK) {
            distribs[i] = RUCT_DISTRIBUTE_BLOCK;
        } else if (distribs[i] == MPI_DISTRIBUTE_CYCLIC) {
            distribs[i] = RUCT_DISTRIBUTE_CYCLIC;
        } else {
            return ruct_fail(RUCT_ERR_ARG,
                             "array_of_distribs[%d] is %d, which is no MPI_DISTRIBUTE_ constant",
                             (int)i, (int)distribs[i]);
        }
        dargs[i] = dargs[i] == MPI_DISTRIBUTE_DFLT_DARG ? RUCT_DEFAULT_DARG : dargs[i];
    }
    return RUCT_OK;
}

static ruct_error fill_numbers(ruct_recipe *recipe, const constructor_call *call, int64_t length)
{
    size_t lists = 0;
    while (lists < RUCT_LENGTH(call->lists) && call->lists[lists].name != NULL) {
        lists++;
    }
    size_t end = recipe->number_count;
    if (is_array(call)) {
        recipe->numbers[--end] = call->order == MPI_ORDER_C ? RUCT_ORDER_C : RUCT_ORDER_FORTRAN;
    }
    size_t next = end - lists * (size_t)length;
    memcpy(recipe->numbers, call->scalars, next * sizeof(int64_t));
    for (size_t i = 0; i < lists && length > 0; i++) {
        RUCT_TRY(ruct_check_pointer(call->lists[i].name, call->lists[i].values));
        for (int64_t j = 0; j < length; j++) {
            recipe->numbers[next++] = number_at(call->lists[i], j);
        }
    }
    return call->combiner == RUCT_COMBINER_DARRAY ? translate_distributions(recipe, length)
                                                  : RUCT_OK;
}

static ruct_error fill_types(ruct_recipe *recipe, const constructor_call *call)
{
    if (call->combiner != RUCT_COMBINER_STRUCT) {
        return ruct_check_type("oldtype", call->types[0], &recipe->types[0]);
    }
    for (size_t i = 0; i < recipe->type_count; i++) {
        RUCT_TRY(ruct_check_pointer("array_of_types", call->types));
        if (ruct_check_part("of array_of_types", call->types[i], &recipe->types[i]) != RUCT_OK) {
            return ruct_fail(RUCT_ERR_TYPE, "entry %zu %s", i, ruct_error_message());
        }
    }
    return RUCT_OK;
}

static ruct_error create(const constructor_call *call, MPI_Datatype *newtype)
{
    RUCT_REQUIRE_POINTER(newtype);
    int64_t length = call->lists[0].name != NULL
                         ? call->scalars[call->combiner == RUCT_COMBINER_DARRAY ? 2 : 0]
                         : 0;
    if (is_array(call)) {
        if (length < 1) {
            return ruct_fail(RUCT_ERR_ARG, "ndims is %d, which is not positive", (int)length);
        }
        if (call->order != MPI_ORDER_C && call->order != MPI_ORDER_FORTRAN) {
            return ruct_fail(RUCT_ERR_ARG, "order is neither MPI_ORDER_C nor MPI_ORDER_FORTRAN");
        }
    }
    ruct_recipe *recipe;
    RUCT_TRY(ruct_recipe_new(call->combiner, call->large, length, &recipe));
    ruct_error error = fill_numbers(recipe, call, length);
    if (error == RUCT_OK) {
        error = fill_types(recipe, call);
    }
    if (error != RUCT_OK) {
        free(recipe);
        return error;
    }
    ruct_type *type;
    RUCT_TRY(ruct_derived_type_create(recipe, &type));
    *newtype = ruct_type_handle(type);
    return RUCT_OK;
}

#define CREATE(how, ...)     \
    RUCT_CALL(MPI_COMM_NULL, \
              create(&(constructor_call){.combiner = RUCT_COMBINER_##how, __VA_ARGS__}, newtype))

int PMPI_Type_contiguous(int count, MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    return CREATE(CONTIGUOUS, .scalars = {count}, .types = &oldtype);
}

int PMPI_Type_contiguous_c(MPI_Count count, MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    return CREATE(CONTIGUOUS, .large = true, .scalars = {count}, .types = &oldtype);
}

int PMPI_Type_vector(int count, int blocklength, int stride, MPI_Datatype oldtype,
                     MPI_Datatype *newtype)
{
    return CREATE(VECTOR, .scalars = {count, blocklength, stride}, .types = &oldtype);
}

int PMPI_Type_vector_c(MPI_Count count, MPI_Count blocklength, MPI_Count stride,
                       MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    return CREATE(VECTOR, .large = true, .scalars = {count, blocklength, stride},
                  .types = &oldtype);
}

int PMPI_Type_create_hvector(int count, int blocklength, MPI_Aint stride, MPI_Datatype oldtype,
                             MPI_Datatype *newtype)
{
    return CREATE(HVECTOR, .scalars = {count, blocklength, stride}, .types = &oldtype);
}

int PMPI_Type_create_hvector_c(MPI_Count count, MPI_Count blocklength, MPI_Count stride,
                               MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    return CREATE(HVECTOR, .large = true, .scalars = {count, blocklength, stride},
                  .types = &oldtype);
}

int PMPI_Type_indexed(int count, const int blocklengths[], const int displacements[],
                      MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    return CREATE(INDEXED, .scalars = {count},
                  .lists = {LENGTHS(blocklengths), DISPLACEMENTS(displacements)},
                  .types = &oldtype);
}

int PMPI_Type_indexed_c(MPI_Count count, const MPI_Count blocklengths[],
                        const MPI_Count displacements[], MPI_Datatype oldtype,
                        MPI_Datatype *newtype)
{
    return CREATE(INDEXED, .large = true, .scalars = {count},
                  .lists = {LENGTHS(blocklengths), DISPLACEMENTS(displacements)},
                  .types = &oldtype);
}

int PMPI_Type_create_hindexed(int count, const int blocklengths[], const MPI_Aint displacements[],
                              MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    return CREATE(HINDEXED, .scalars = {count},
                  .lists = {LENGTHS(blocklengths), DISPLACEMENTS(displacements)},
                  .types = &oldtype);
}

int PMPI_Type_create_hindexed_c(MPI_Count count, const MPI_Count blocklengths[],
                                const MPI_Count displacements[], MPI_Datatype oldtype,
                                MPI_Datatype *newtype)
{
    return CREATE(HINDEXED, .large = true, .scalars = {count},
                  .lists = {LENGTHS(blocklengths), DISPLACEMENTS(displacements)},
                  .types = &oldtype);
}

int PMPI_Type_create_indexed_block(int count, int blocklength, const int displacements[],
                                   MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    return CREATE(INDEXED_BLOCK, .scalars = {count, blocklength},
                  .lists = {DISPLACEMENTS(displacements)}, .types = &oldtype);
}

int PMPI_Type_create_indexed_block_c(MPI_Count count, MPI_Count blocklength,
                                     const MPI_Count displacements[], MPI_Datatype oldtype,
                                     MPI_Datatype *newtype)
{
    return CREATE(INDEXED_BLOCK, .large = true, .scalars = {count, blocklength},
                  .lists = {DISPLACEMENTS(displacements)}, .types = &oldtype);
}

int PMPI_Type_create_hindexed_block(int count, int blocklength, const MPI_Aint displacements[],
                                    MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    return CREATE(HINDEXED_BLOCK, .scalars = {count, blocklength},
                  .lists = {DISPLACEMENTS(displacements)}, .types = &oldtype);
}

int PMPI_Type_create_hindexed_block_c(MPI_Count count, MPI_Count blocklength,
                                      const MPI_Count displacements[], MPI_Datatype oldtype,
                                      MPI_Datatype *newtype)
{
    return CREATE(HINDEXED_BLOCK, .large = true, .scalars = {count, blocklength},
                  .lists = {DISPLACEMENTS(displacements)}, .types = &oldtype);
}

int PMPI_Type_create_struct(int count, const int blocklengths[], const MPI_Aint displacements[],
                            const MPI_Datatype types[], MPI_Datatype *newtype)
{
    return CREATE(STRUCT, .scalars = {count},
                  .lists = {LENGTHS(blocklengths), DISPLACEMENTS(displacements)}, .types = types);
}

int PMPI_Type_create_struct_c(MPI_Count count, const MPI_Count blocklengths[],
                              const MPI_Count displacements[], const MPI_Datatype types[],
                              MPI_Datatype *newtype)
{
    return CREATE(STRUCT, .large = true, .scalars = {count},
                  .lists = {LENGTHS(blocklengths), DISPLACEMENTS(displacements)}, .types = types);
}

int PMPI_Type_create_subarray(int ndims, const int sizes[], const int subsizes[],
                              const int starts[], int order, MPI_Datatype oldtype,
                              MPI_Datatype *newtype)
{
    return CREATE(SUBARRAY, .scalars = {ndims},
                  .lists = {LIST("array_of_sizes", sizes), LIST("array_of_subsizes", subsizes),
                            LIST("array_of_starts", starts)},
                  .order = order, .types = &oldtype);
}

int PMPI_Type_create_subarray_c(int ndims, const MPI_Count sizes[], const MPI_Count subsizes[],
                                const MPI_Count starts[], int order, MPI_Datatype oldtype,
                                MPI_Datatype *newtype)
{
    return CREATE(SUBARRAY, .large = true, .scalars = {ndims},
                  .lists = {LIST("array_of_sizes", sizes), LIST("array_of_subsizes", subsizes),
                            LIST("array_of_starts", starts)},
                  .order = order, .types = &oldtype);
}

#define DARRAY_LISTS(gsizes, distribs, dargs, psizes)                         \
    {                                                                         \
        LIST("array_of_gsizes", gsizes), LIST("array_of_distribs", distribs), \
            LIST("array_of_dargs", dargs), LIST("array_of_psizes", psizes)    \
    }

int PMPI_Type_create_darray(int size, int rank, int ndims, const int gsizes[], const int distribs[],
                            const int dargs[], const int psizes[], int order, MPI_Datatype oldtype,
                            MPI_Datatype *newtype)
{
    return CREATE(DARRAY, .scalars = {size, rank, ndims},
                  .lists = DARRAY_LISTS(gsizes, distribs, dargs, psizes), .order = order,
                  .types = &oldtype);
}

int PMPI_Type_create_darray_c(int size, int rank, int ndims, const MPI_Count gsizes[],
                              const int distribs[], const int dargs[], const int psizes[],
                              int order, MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    return CREATE(DARRAY, .large = true, .scalars = {size, rank, ndims},
                  .lists = DARRAY_LISTS(gsizes, distribs, dargs, psizes), .order = order,
                  .types = &oldtype);
}

int PMPI_Type_create_resized(MPI_Datatype oldtype, MPI_Aint lb, MPI_Aint extent,
                             MPI_Datatype *newtype)
{
    return CREATE(RESIZED, .scalars = {lb, extent}, .types = &oldtype);
}

int PMPI_Type_create_resized_c(MPI_Datatype oldtype, MPI_Count lb, MPI_Count extent,
                               MPI_Datatype *newtype)
{
    return CREATE(RESIZED, .large = true, .scalars = {lb, extent}, .types = &oldtype);
}

static ruct_error duplicate(MPI_Datatype oldtype, MPI_Datatype *newtype, ruct_mpi_failure *failure)
{
    RUCT_TRY(
        create(&(constructor_call){.combiner = RUCT_COMBINER_DUP, .types = &oldtype}, newtype));
    ruct_type *old, *made;
    RUCT_TRY(ruct_check_type("oldtype", oldtype, &old));
    RUCT_TRY(ruct_check_type("newtype", *newtype, &made));
    ruct_type_pin_handle(old);
    ruct_error error =
        ruct_copy_all_attributes(ruct_type_as_owner(old), ruct_type_as_owner(made), failure);
    ruct_type_unpin_handle(old);
    if (error != RUCT_OK) {
        *newtype = MPI_DATATYPE_NULL;
        RUCT_TRY(ruct_type_user_release(made));
    }
    return error;
}

int PMPI_Type_dup(MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    ruct_mpi_failure failure;
    return RUCT_CALL_DETAILED(MPI_COMM_NULL, &failure, duplicate(oldtype, newtype, &failure));
}
