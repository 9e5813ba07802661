/* The bindings of the keyvals and attributes of datatypes. */
#include "mpi/common/attributes.h"

int PMPI_Type_create_keyval(MPI_Type_copy_attr_function *type_copy_attr_fn,
                            MPI_Type_delete_attr_function *type_delete_attr_fn, int *type_keyval,
                            void *extra_state)
{
    return RUCT_CALL(MPI_COMM_NULL, RUCT_CREATE_KEYVAL(TYPE, type_copy_attr_fn, type_delete_attr_fn,
                                                       type_keyval, extra_state));
}

int PMPI_Type_free_keyval(int *type_keyval)
{
    return RUCT_CALL(MPI_COMM_NULL, ruct_free_keyval(RUCT_KIND_TYPE, type_keyval));
}

static ruct_error replace(MPI_Datatype datatype, int key, void *const *value,
                          ruct_mpi_failure *failure)
{
    ruct_type *type;
    RUCT_TRY(ruct_check_type("datatype", datatype, &type));
    ruct_type_pin_handle(type);
    ruct_error error =
        ruct_replace_attribute(RUCT_KIND_TYPE, ruct_type_as_owner(type), key, value, failure);
    ruct_type_unpin_handle(type);
    return error;
}

int PMPI_Type_set_attr(MPI_Datatype datatype, int type_keyval, void *attribute_val)
{
    ruct_mpi_failure failure;
    return RUCT_CALL_DETAILED(MPI_COMM_NULL, &failure,
                              replace(datatype, type_keyval, &attribute_val, &failure));
}

int PMPI_Type_delete_attr(MPI_Datatype datatype, int type_keyval)
{
    ruct_mpi_failure failure;
    return RUCT_CALL_DETAILED(MPI_COMM_NULL, &failure,
                              replace(datatype, type_keyval, NULL, &failure));
}

static ruct_error get(MPI_Datatype datatype, int key, void *attribute_val, int *flag)
{
    ruct_type *type;
    RUCT_TRY(ruct_check_type("datatype", datatype, &type));
    return ruct_get_attribute(RUCT_KIND_TYPE, ruct_type_as_owner(type), key, NULL, attribute_val,
                              flag);
}

int PMPI_Type_get_attr(MPI_Datatype datatype, int type_keyval, void *attribute_val, int *flag)
{
    return RUCT_CALL(MPI_COMM_NULL, get(datatype, type_keyval, attribute_val, flag));
}
