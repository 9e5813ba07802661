/* Committing and freeing datatypes, their sizes, bounds and names, and address arithmetic. */
#include "core/types.h"
#include "mpi/common/attributes.h"
#include "mpi/datatype/bound_markers.h"

#include <limits.h>

static ruct_error commit(const MPI_Datatype *datatype)
{
    ruct_type *type;
    RUCT_REQUIRE_POINTER(datatype);
    RUCT_TRY(ruct_check_type("datatype", *datatype, &type));
    /* The constructor did all the work. */
    type->committed = true;
    return RUCT_OK;
}

int PMPI_Type_commit(MPI_Datatype *datatype)
{
    return RUCT_CALL(MPI_COMM_NULL, commit(datatype));
}

static ruct_error release(MPI_Datatype *datatype, ruct_mpi_failure *failure)
{
    ruct_type *type;
    RUCT_REQUIRE_POINTER(datatype);
    RUCT_TRY(ruct_check_type("datatype", *datatype, &type));
    if (!ruct_type_is_permanent(type) && ((ruct_derived_type *)type)->user_references == 1) {
        RUCT_TRY(ruct_delete_all_attributes(ruct_type_as_owner(type), failure));
    }
    RUCT_TRY(ruct_type_user_release(type));
    *datatype = MPI_DATATYPE_NULL;
    return RUCT_OK;
}

int PMPI_Type_free(MPI_Datatype *datatype)
{
    ruct_mpi_failure failure;
    return RUCT_CALL_DETAILED(MPI_COMM_NULL, &failure, release(datatype, &failure));
}

static ruct_error size_as_int(MPI_Datatype datatype, int *size)
{
    ruct_type *type;
    RUCT_TRY(ruct_check_part("datatype", datatype, &type));
    return ruct_output_int("size", size, type->size <= INT_MAX ? (int)type->size : MPI_UNDEFINED);
}

int PMPI_Type_size(MPI_Datatype datatype, int *size)
{
    return RUCT_CALL(MPI_COMM_NULL, size_as_int(datatype, size));
}

/* `result` is an MPI_Aint or an MPI_Count. */
static ruct_error output_wide(const char *name, void *result, int64_t value)
{
    _Static_assert(sizeof(MPI_Aint) == sizeof value && sizeof(MPI_Count) == sizeof value, "LP64");
    RUCT_TRY(ruct_check_pointer(name, result));
    memcpy(result, &value, sizeof value);
    return RUCT_OK;
}

static ruct_error size_as_count(MPI_Datatype datatype, MPI_Count *size)
{
    ruct_type *type;
    RUCT_TRY(ruct_check_part("datatype", datatype, &type));
    return output_wide("size", size, type->size);
}

int PMPI_Type_size_c(MPI_Datatype datatype, MPI_Count *size)
{
    return RUCT_CALL(MPI_COMM_NULL, size_as_count(datatype, size));
}

int PMPI_Type_size_x(MPI_Datatype datatype, MPI_Count *size)
{
    return RUCT_CALL(MPI_COMM_NULL, size_as_count(datatype, size));
}

static ruct_error get_extent(MPI_Datatype datatype, void *lb, void *extent)
{
    ruct_type *type;
    RUCT_TRY(ruct_check_part("datatype", datatype, &type));
    RUCT_TRY(output_wide("lb", lb, type->lb));
    return output_wide("extent", extent, type->extent);
}

int PMPI_Type_get_extent(MPI_Datatype datatype, MPI_Aint *lb, MPI_Aint *extent)
{
    return RUCT_CALL(MPI_COMM_NULL, get_extent(datatype, lb, extent));
}

int PMPI_Type_get_extent_c(MPI_Datatype datatype, MPI_Count *lb, MPI_Count *extent)
{
    return RUCT_CALL(MPI_COMM_NULL, get_extent(datatype, lb, extent));
}

int PMPI_Type_get_extent_x(MPI_Datatype datatype, MPI_Count *lb, MPI_Count *extent)
{
    return RUCT_CALL(MPI_COMM_NULL, get_extent(datatype, lb, extent));
}

static ruct_error get_true_extent(MPI_Datatype datatype, void *true_lb, void *true_extent)
{
    ruct_type *type;
    RUCT_TRY(ruct_check_part("datatype", datatype, &type));
    RUCT_TRY(output_wide("true_lb", true_lb, type->true_lb));
    return output_wide("true_extent", true_extent, type->true_extent);
}

int PMPI_Type_get_true_extent(MPI_Datatype datatype, MPI_Aint *true_lb, MPI_Aint *true_extent)
{
    return RUCT_CALL(MPI_COMM_NULL, get_true_extent(datatype, true_lb, true_extent));
}

int PMPI_Type_get_true_extent_c(MPI_Datatype datatype, MPI_Count *true_lb, MPI_Count *true_extent)
{
    return RUCT_CALL(MPI_COMM_NULL, get_true_extent(datatype, true_lb, true_extent));
}

int PMPI_Type_get_true_extent_x(MPI_Datatype datatype, MPI_Count *true_lb, MPI_Count *true_extent)
{
    return RUCT_CALL(MPI_COMM_NULL, get_true_extent(datatype, true_lb, true_extent));
}

static ruct_error get_name(MPI_Datatype datatype, char *type_name, int *resultlen)
{
    RUCT_REQUIRE_POINTER(type_name);
    const char *name = "MPI_DATATYPE_NULL";
    if (datatype != MPI_DATATYPE_NULL) {
        ruct_type *type;
        RUCT_TRY(ruct_check_part("datatype", datatype, &type));
        name = ruct_type_name(type);
    }
    return ruct_output_int("resultlen", resultlen,
                           ruct_output_string(type_name, MPI_MAX_OBJECT_NAME, name));
}

int PMPI_Type_get_name(MPI_Datatype datatype, char *type_name, int *resultlen)
{
    return RUCT_CALL(MPI_COMM_NULL, get_name(datatype, type_name, resultlen));
}

static ruct_error set_name(MPI_Datatype datatype, const char *type_name)
{
    ruct_type *type;
    RUCT_TRY(ruct_check_type("datatype", datatype, &type));
    RUCT_REQUIRE_POINTER(type_name);
    size_t length = strnlen(type_name, MPI_MAX_OBJECT_NAME - 1);
    while (length > 0 && type_name[length - 1] == ' ') {
        length--;
    }
    return ruct_type_set_name(type, type_name, length);
}

int PMPI_Type_set_name(MPI_Datatype datatype, const char *type_name)
{
    return RUCT_CALL(MPI_COMM_NULL, set_name(datatype, type_name));
}

int PMPI_Get_address(const void *location, MPI_Aint *address)
{
    return RUCT_CALL_ANYTIME(output_wide("address", address, (intptr_t)location));
}

MPI_Aint PMPI_Aint_add(MPI_Aint base, MPI_Aint disp)
{
    return (MPI_Aint)((uintptr_t)base + (uintptr_t)disp);
}

MPI_Aint PMPI_Aint_diff(MPI_Aint addr1, MPI_Aint addr2)
{
    return (MPI_Aint)((uintptr_t)addr1 - (uintptr_t)addr2);
}

int PMPI_Type_toint(MPI_Datatype datatype)
{
    return RUCT_ABI_TO_INT(MPI_Datatype, datatype);
}

MPI_Datatype PMPI_Type_fromint(int datatype)
{
    return RUCT_ABI_FROM_INT(MPI_Datatype, datatype);
}

MPI_Fint PMPI_Type_c2f(MPI_Datatype datatype)
{
    return RUCT_ABI_TO_INT(MPI_Datatype, datatype);
}

MPI_Datatype PMPI_Type_f2c(MPI_Fint datatype)
{
    return RUCT_ABI_FROM_INT(MPI_Datatype, datatype);
}
