/* Reading and writing statuses. */
#include "mpi/p2p/requests.h"

#include <limits.h>

static ruct_error check_status(const MPI_Status *status)
{
    return ruct_status_is_wanted(status)
               ? RUCT_OK
               : ruct_fail(RUCT_ERR_ARG, "status is MPI_STATUS_IGNORE or a null pointer");
}

/* Gives how many of something the bytes hold, or -1 if that is no whole number. */
typedef int64_t counter(const ruct_type *type, int64_t bytes);

static int64_t items_in(const ruct_type *type, int64_t bytes)
{
    if (type->size == 0) {
        return bytes == 0 ? 0 : -1;
    }
    return bytes % type->size == 0 ? bytes / type->size : -1;
}

static ruct_error get_large(counter *count_in, const MPI_Status *status, MPI_Datatype datatype,
                            MPI_Count *count)
{
    ruct_type *type;
    RUCT_TRY(check_status(status));
    RUCT_TRY(ruct_check_type("datatype", datatype, &type));
    RUCT_REQUIRE_POINTER(count);
    int64_t found = count_in(type, (int64_t)ruct_abi_status_bytes(status));
    *count = found >= 0 ? found : MPI_UNDEFINED;
    return RUCT_OK;
}

static ruct_error get_small(counter *count_in, const MPI_Status *status, MPI_Datatype datatype,
                            int *count)
{
    MPI_Count large;
    RUCT_TRY(get_large(count_in, status, datatype, &large));
    return ruct_output_int("count", count, large <= INT_MAX ? (int)large : MPI_UNDEFINED);
}

int PMPI_Get_count(const MPI_Status *status, MPI_Datatype datatype, int *count)
{
    return RUCT_CALL(MPI_COMM_NULL, get_small(items_in, status, datatype, count));
}

int PMPI_Get_count_c(const MPI_Status *status, MPI_Datatype datatype, MPI_Count *count)
{
    return RUCT_CALL(MPI_COMM_NULL, get_large(items_in, status, datatype, count));
}

int PMPI_Get_elements(const MPI_Status *status, MPI_Datatype datatype, int *count)
{
    return RUCT_CALL(MPI_COMM_NULL, get_small(ruct_type_elements_in, status, datatype, count));
}

int PMPI_Get_elements_c(const MPI_Status *status, MPI_Datatype datatype, MPI_Count *count)
{
    return RUCT_CALL(MPI_COMM_NULL, get_large(ruct_type_elements_in, status, datatype, count));
}

int PMPI_Get_elements_x(const MPI_Status *status, MPI_Datatype datatype, MPI_Count *count)
{
    return RUCT_CALL(MPI_COMM_NULL, get_large(ruct_type_elements_in, status, datatype, count));
}

static ruct_error set_elements(MPI_Status *status, MPI_Datatype datatype, MPI_Count count)
{
    ruct_type *type;
    RUCT_TRY(check_status(status));
    RUCT_TRY(ruct_check_type("datatype", datatype, &type));
    int64_t bytes = count >= 0 ? ruct_type_bytes_of(type, count) : -1;
    if (bytes < 0) {
        return ruct_fail(RUCT_ERR_COUNT,
                         "count is %lld, and no message has that many elements of datatype",
                         (long long)count);
    }
    ruct_abi_status_set_bytes(status, (size_t)bytes);
    return RUCT_OK;
}

int PMPI_Status_set_elements(MPI_Status *status, MPI_Datatype datatype, int count)
{
    return RUCT_CALL(MPI_COMM_NULL, set_elements(status, datatype, count));
}

int PMPI_Status_set_elements_c(MPI_Status *status, MPI_Datatype datatype, MPI_Count count)
{
    return RUCT_CALL(MPI_COMM_NULL, set_elements(status, datatype, count));
}

int PMPI_Status_set_elements_x(MPI_Status *status, MPI_Datatype datatype, MPI_Count count)
{
    return RUCT_CALL(MPI_COMM_NULL, set_elements(status, datatype, count));
}

static ruct_error get_cancelled(const MPI_Status *status, int *flag)
{
    RUCT_TRY(check_status(status));
    return ruct_output_int("flag", flag, ruct_abi_status_cancelled(status));
}

int PMPI_Test_cancelled(const MPI_Status *status, int *flag)
{
    return RUCT_CALL(MPI_COMM_NULL, get_cancelled(status, flag));
}

static ruct_error set_cancelled(MPI_Status *status, int flag)
{
    RUCT_TRY(check_status(status));
    ruct_abi_status_set_cancelled(status, flag != 0);
    return RUCT_OK;
}

int PMPI_Status_set_cancelled(MPI_Status *status, int flag)
{
    return RUCT_CALL(MPI_COMM_NULL, set_cancelled(status, flag));
}

static ruct_error get_field(const MPI_Status *status, size_t offset, const char *name, int *value)
{
    RUCT_TRY(check_status(status));
    RUCT_TRY(ruct_check_pointer(name, value));
    memcpy(value, (const char *)status + offset, sizeof *value);
    return RUCT_OK;
}

static ruct_error set_field(MPI_Status *status, size_t offset, int value)
{
    RUCT_TRY(check_status(status));
    memcpy((char *)status + offset, &value, sizeof value);
    return RUCT_OK;
}

int PMPI_Status_get_source(const MPI_Status *status, int *source)
{
    return RUCT_CALL(MPI_COMM_NULL,
                     get_field(status, offsetof(MPI_Status, MPI_SOURCE), "source", source));
}

int PMPI_Status_set_source(MPI_Status *status, int source)
{
    return RUCT_CALL(MPI_COMM_NULL, set_field(status, offsetof(MPI_Status, MPI_SOURCE), source));
}

int PMPI_Status_get_tag(const MPI_Status *status, int *tag)
{
    return RUCT_CALL(MPI_COMM_NULL, get_field(status, offsetof(MPI_Status, MPI_TAG), "tag", tag));
}

int PMPI_Status_set_tag(MPI_Status *status, int tag)
{
    return RUCT_CALL(MPI_COMM_NULL, set_field(status, offsetof(MPI_Status, MPI_TAG), tag));
}

int PMPI_Status_get_error(const MPI_Status *status, int *error)
{
    return RUCT_CALL(MPI_COMM_NULL,
                     get_field(status, offsetof(MPI_Status, MPI_ERROR), "error", error));
}

int PMPI_Status_set_error(MPI_Status *status, int error)
{
    return RUCT_CALL(MPI_COMM_NULL, set_field(status, offsetof(MPI_Status, MPI_ERROR), error));
}

/* In every ABI, Fortran's array has the layout of the C struct. */
_Static_assert(sizeof(MPI_Status) == MPI_F_STATUS_SIZE * sizeof(MPI_Fint),
               "the two forms of a status differ");

static ruct_error convert(const MPI_Status *c_status, const MPI_Fint *f_status, void *to,
                          const void *from)
{
    RUCT_TRY(check_status(c_status));
    RUCT_REQUIRE_POINTER(f_status);
    memmove(to, from, sizeof *c_status);
    return RUCT_OK;
}

int PMPI_Status_c2f(const MPI_Status *c_status, MPI_Fint *f_status)
{
    return RUCT_CALL(MPI_COMM_NULL, convert(c_status, f_status, f_status, c_status));
}

int PMPI_Status_f2c(const MPI_Fint *f_status, MPI_Status *c_status)
{
    return RUCT_CALL(MPI_COMM_NULL, convert(c_status, f_status, c_status, f_status));
}
