/* Finding a predefined type by what it holds: its size, its precision, or the parts of a pair. */
#include "mpi/common/arguments.h"

#include <float.h>

static ruct_error match_size(int typeclass, int size, MPI_Datatype *datatype)
{
    /* Each class's types are adjacent in RUCT_PREDEFINED_TYPES. */
    static const struct {
        int typeclass;
        ruct_type_id first, last;
    } classes[] = {
        {MPI_TYPECLASS_INTEGER, RUCT_TYPE_INTEGER1, RUCT_TYPE_INTEGER16},
        {MPI_TYPECLASS_REAL, RUCT_TYPE_REAL2, RUCT_TYPE_REAL16},
        {MPI_TYPECLASS_COMPLEX, RUCT_TYPE_COMPLEX4, RUCT_TYPE_COMPLEX32},
    };
    RUCT_REQUIRE_POINTER(datatype);
    for (size_t i = 0; i < RUCT_LENGTH(classes); i++) {
        if (classes[i].typeclass != typeclass) {
            continue;
        }
        for (ruct_type_id id = classes[i].first; id <= classes[i].last; id++) {
            if (ruct_predefined_types[id].size == size) {
                *datatype = ruct_type_handles[id];
                return RUCT_OK;
            }
        }
        return ruct_fail(RUCT_ERR_ARG, "size is %d, and no type of this class has that size", size);
    }
    return ruct_fail(RUCT_ERR_ARG, "typeclass is %d, which is no MPI_TYPECLASS_ constant",
                     typeclass);
}

int PMPI_Type_match_size(int typeclass, int size, MPI_Datatype *datatype)
{
    return RUCT_CALL(MPI_COMM_NULL, match_size(typeclass, size, datatype));
}

/* The smallest kinds first, as gfortran's selected_real_kind and selected_int_kind choose. */
static const struct {
    int precision, range;
    ruct_type_id real, complex;
} real_kinds[] = {
    {6, 37, RUCT_TYPE_REAL4, RUCT_TYPE_COMPLEX8},
    {15, 307, RUCT_TYPE_REAL8, RUCT_TYPE_COMPLEX16},
#if LDBL_MANT_DIG == 64
    {18, 4931, RUCT_TYPE_LONG_DOUBLE, RUCT_TYPE_C_LONG_DOUBLE_COMPLEX},
#endif
    {33, 4931, RUCT_TYPE_REAL16, RUCT_TYPE_COMPLEX32},
};

static const struct {
    int range;
    ruct_type_id integer;
} integer_kinds[] = {
    {2, RUCT_TYPE_INTEGER1},  {4, RUCT_TYPE_INTEGER2},   {9, RUCT_TYPE_INTEGER4},
    {18, RUCT_TYPE_INTEGER8}, {38, RUCT_TYPE_INTEGER16},
};

static ruct_error output_f90(ruct_combiner combiner, int p, int r, ruct_type_id kind,
                             MPI_Datatype *newtype)
{
    ruct_type *type;
    RUCT_REQUIRE_POINTER(newtype);
    RUCT_TRY(ruct_f90_type(combiner, p, r, kind, &type));
    *newtype = ruct_type_handle(type);
    return RUCT_OK;
}

/* MPI_UNDEFINED is negative, so every kind satisfies it. */
static ruct_error create_f90_real(ruct_combiner combiner, int p, int r, MPI_Datatype *newtype)
{
    if (p == MPI_UNDEFINED && r == MPI_UNDEFINED) {
        return ruct_fail(RUCT_ERR_ARG, "p and r are both MPI_UNDEFINED");
    }
    for (size_t i = 0; i < RUCT_LENGTH(real_kinds); i++) {
        if (p <= real_kinds[i].precision && r <= real_kinds[i].range) {
            bool real = combiner == RUCT_COMBINER_F90_REAL;
            return output_f90(combiner, p, r, real ? real_kinds[i].real : real_kinds[i].complex,
                              newtype);
        }
    }
    return ruct_fail(RUCT_ERR_ARG, "no kind of real has a precision of %d and a range of %d", p, r);
}

int PMPI_Type_create_f90_real(int p, int r, MPI_Datatype *newtype)
{
    return RUCT_CALL(MPI_COMM_NULL, create_f90_real(RUCT_COMBINER_F90_REAL, p, r, newtype));
}

int PMPI_Type_create_f90_complex(int p, int r, MPI_Datatype *newtype)
{
    return RUCT_CALL(MPI_COMM_NULL, create_f90_real(RUCT_COMBINER_F90_COMPLEX, p, r, newtype));
}

static ruct_error create_f90_integer(int r, MPI_Datatype *newtype)
{
    for (size_t i = 0; i < RUCT_LENGTH(integer_kinds); i++) {
        if (r <= integer_kinds[i].range) {
            return output_f90(RUCT_COMBINER_F90_INTEGER, 0, r, integer_kinds[i].integer, newtype);
        }
    }
    return ruct_fail(RUCT_ERR_ARG, "no kind of integer has a range of %d", r);
}

int PMPI_Type_create_f90_integer(int r, MPI_Datatype *newtype)
{
    return RUCT_CALL(MPI_COMM_NULL, create_f90_integer(r, newtype));
}

/* Only the named pairs exist. For any other, the standard's answer is MPI_DATATYPE_NULL. */
static ruct_error get_value_index(MPI_Datatype value_type, MPI_Datatype index_type,
                                  MPI_Datatype *pair_type)
{
    static const struct {
        ruct_type_id value, index, pair;
    } pairs[] = {
        {RUCT_TYPE_FLOAT, RUCT_TYPE_INT, RUCT_TYPE_FLOAT_INT},
        {RUCT_TYPE_DOUBLE, RUCT_TYPE_INT, RUCT_TYPE_DOUBLE_INT},
        {RUCT_TYPE_LONG_DOUBLE, RUCT_TYPE_INT, RUCT_TYPE_LONG_DOUBLE_INT},
        {RUCT_TYPE_SHORT, RUCT_TYPE_INT, RUCT_TYPE_SHORT_INT},
        {RUCT_TYPE_INT, RUCT_TYPE_INT, RUCT_TYPE_2INT},
        {RUCT_TYPE_LONG, RUCT_TYPE_INT, RUCT_TYPE_LONG_INT},
        {RUCT_TYPE_INTEGER, RUCT_TYPE_INTEGER, RUCT_TYPE_2INTEGER},
        {RUCT_TYPE_REAL, RUCT_TYPE_REAL, RUCT_TYPE_2REAL},
        {RUCT_TYPE_DOUBLE_PRECISION, RUCT_TYPE_DOUBLE_PRECISION, RUCT_TYPE_2DOUBLE_PRECISION},
    };
    ruct_type *value, *index;
    RUCT_TRY(ruct_check_type("value_type", value_type, &value));
    RUCT_TRY(ruct_check_type("index_type", index_type, &index));
    RUCT_REQUIRE_POINTER(pair_type);
    *pair_type = MPI_DATATYPE_NULL;
    for (size_t i = 0; i < RUCT_LENGTH(pairs); i++) {
        if (value == ruct_type_of_id[pairs[i].value] && index == ruct_type_of_id[pairs[i].index]) {
            *pair_type = ruct_type_handles[pairs[i].pair];
        }
    }
    return RUCT_OK;
}

int PMPI_Type_get_value_index(MPI_Datatype value_type, MPI_Datatype index_type,
                              MPI_Datatype *pair_type)
{
    return RUCT_CALL(MPI_COMM_NULL, get_value_index(value_type, index_type, pair_type));
}
