/* The bindings of the keyvals and attributes of communicators. */
#include "mpi/comm/attributes.h"

#include "bootstrap/bootstrap.h"
#include "bootstrap/deaths.h"
#include "mpi/common/attributes.h"
#include "mpi/env/error_codes.h"

#include <limits.h>

/* The value of a predefined attribute, which every communicator has; NULL for any other key. */
static const int *predefined_value(int key)
{
    static const int tag_ub = INT_MAX;
    static const int host = MPI_PROC_NULL;
    static const int io = MPI_ANY_SOURCE;
    static const int truth[] = {0, 1};
    switch (key) {
    case MPI_TAG_UB:
        return &tag_ub;
    case MPI_HOST:
        return &host;
    case MPI_IO:
        return &io;
    case MPI_WTIME_IS_GLOBAL:
        return &truth[false];
    case MPI_APPNUM:
        return &ruct_job.appnum;
    case MPI_UNIVERSE_SIZE:
        return &ruct_job.size;
    case MPI_LASTUSEDCODE:
        return &ruct_mpi_last_used_code;
#ifdef RUCT_ABI_IS_OPENMPI
    case MPI_FT:
        return &truth[ruct_deaths.recovery];
#elif defined MPIX_FT
    case MPIX_FT:
        return &truth[ruct_deaths.recovery];
#endif
    default:
        return NULL;
    }
}

static ruct_attribute_owner owner_of(ruct_comm *comm)
{
    return (ruct_attribute_owner){&comm->object.attributes, (uintptr_t)ruct_comm_handle(comm)};
}

int PMPI_Comm_create_keyval(MPI_Comm_copy_attr_function *comm_copy_attr_fn,
                            MPI_Comm_delete_attr_function *comm_delete_attr_fn, int *comm_keyval,
                            void *extra_state)
{
    return RUCT_CALL(MPI_COMM_NULL, RUCT_CREATE_KEYVAL(COMM, comm_copy_attr_fn, comm_delete_attr_fn,
                                                       comm_keyval, extra_state));
}

int PMPI_Keyval_create(MPI_Copy_function *copy_fn, MPI_Delete_function *delete_fn, int *keyval,
                       void *extra_state)
{
    return RUCT_CALL(MPI_COMM_NULL,
                     RUCT_CREATE_KEYVAL(COMM, copy_fn, delete_fn, keyval, extra_state));
}

int PMPI_Comm_free_keyval(int *comm_keyval)
{
    return RUCT_CALL(MPI_COMM_NULL, ruct_free_keyval(RUCT_KIND_COMM, comm_keyval));
}

int PMPI_Keyval_free(int *keyval)
{
    return RUCT_CALL(MPI_COMM_NULL, ruct_free_keyval(RUCT_KIND_COMM, keyval));
}

ruct_error ruct_delete_attributes(ruct_comm *comm, ruct_mpi_failure *failure)
{
    return ruct_delete_all_attributes(owner_of(comm), failure);
}

ruct_error ruct_delete_last_attributes(ruct_mpi_failure *failure)
{
    int code = ruct_attributes_force_delete(owner_of(&ruct_comm_self));
    int next = ruct_attributes_force_delete(owner_of(&ruct_comm_world));
    for (size_t id = 0; id < RUCT_TYPE_IDS; id++) {
        code = code != MPI_SUCCESS ? code : next;
        next = ruct_attributes_force_delete(ruct_type_as_owner(ruct_type_of_id[id]));
    }
    return ruct_check_delete_callback(code != MPI_SUCCESS ? code : next, failure);
}

ruct_error ruct_copy_attributes(ruct_comm *from, ruct_comm *to, ruct_mpi_failure *failure)
{
    return ruct_copy_all_attributes(owner_of(from), owner_of(to), failure);
}

static ruct_error replace(MPI_Comm handle, int key, void *const *value, ruct_mpi_failure *failure)
{
    ruct_comm *comm;
    RUCT_TRY(ruct_check_comm(handle, &comm));
    ruct_comm_retain(comm);
    ruct_error error = ruct_replace_attribute(RUCT_KIND_COMM, owner_of(comm), key, value, failure);
    ruct_comm_release(comm);
    return error;
}

int PMPI_Comm_set_attr(MPI_Comm comm, int comm_keyval, void *attribute_val)
{
    ruct_mpi_failure failure;
    return RUCT_CALL_DETAILED(comm, &failure, replace(comm, comm_keyval, &attribute_val, &failure));
}

int PMPI_Attr_put(MPI_Comm comm, int keyval, void *attribute_val)
{
    ruct_mpi_failure failure;
    return RUCT_CALL_DETAILED(comm, &failure, replace(comm, keyval, &attribute_val, &failure));
}

int PMPI_Comm_delete_attr(MPI_Comm comm, int comm_keyval)
{
    ruct_mpi_failure failure;
    return RUCT_CALL_DETAILED(comm, &failure, replace(comm, comm_keyval, NULL, &failure));
}

int PMPI_Attr_delete(MPI_Comm comm, int keyval)
{
    ruct_mpi_failure failure;
    return RUCT_CALL_DETAILED(comm, &failure, replace(comm, keyval, NULL, &failure));
}

static ruct_error get(MPI_Comm handle, int key, void *attribute_val, int *flag)
{
    ruct_comm *comm;
    RUCT_TRY(ruct_check_comm(handle, &comm));
    const void *value = predefined_value(key);
    return ruct_get_attribute(RUCT_KIND_COMM, owner_of(comm), key, value != NULL ? &value : NULL,
                              attribute_val, flag);
}

int PMPI_Comm_get_attr(MPI_Comm comm, int comm_keyval, void *attribute_val, int *flag)
{
    return RUCT_CALL(comm, get(comm, comm_keyval, attribute_val, flag));
}

int PMPI_Attr_get(MPI_Comm comm, int keyval, void *attribute_val, int *flag)
{
    return RUCT_CALL(comm, get(comm, keyval, attribute_val, flag));
}
