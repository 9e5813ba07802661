/* The bindings of keyvals, and of the attributes of communicators. */
#include "mpi/comm/attributes.h"

#include "bootstrap/bootstrap.h"
#include "core/attribute.h"
#include "mpi/common/arguments.h"
#include "mpi/env/error_codes.h"

#include <limits.h>

#define DELETE_CALLBACK "delete callback for an attribute"

/* The value of a predefined attribute, which every communicator has; NULL for any other key. */
static const int *predefined_value(int key)
{
    static const int tag_ub = INT_MAX;
    static const int host = MPI_PROC_NULL;
    static const int io = MPI_ANY_SOURCE;
    static const int wtime_is_global = 0;
    switch (key) {
    case MPI_TAG_UB:
        return &tag_ub;
    case MPI_HOST:
        return &host;
    case MPI_IO:
        return &io;
    case MPI_WTIME_IS_GLOBAL:
        return &wtime_is_global;
    case MPI_APPNUM:
        return &ruct_job.appnum;
    case MPI_UNIVERSE_SIZE:
        return &ruct_job.size;
    case MPI_LASTUSEDCODE:
        return &ruct_mpi_last_used_code;
    default:
        return NULL;
    }
}

static ruct_error check_keyval(int key, ruct_keyval **keyval)
{
    if (predefined_value(key) != NULL) {
        return ruct_fail(RUCT_ERR_KEYVAL, "keyval is predefined, so it can only be read");
    }
    *keyval = ruct_handle_find(RUCT_KIND_KEYVAL, (ruct_handle)key);
    return RUCT_CHECK_FOUND(*keyval, RUCT_ERR_KEYVAL, "keyval", "attribute key", key,
                            MPI_KEYVAL_INVALID);
}

static int invoke_copy(const ruct_keyval *keyval, ruct_object *object, void **value, bool *keep)
{
    MPI_Comm_copy_attr_function *copy = (MPI_Comm_copy_attr_function *)keyval->callbacks.copy;
    if (copy == MPI_COMM_DUP_FN) { /* In the standard ABI it is a constant, not a function. */
        *keep = true;
        return MPI_SUCCESS;
    }
    MPI_Comm handle = ruct_comm_handle(ruct_comm_of(object));
    void *original = *value;
    int flag = 0;
    *value = NULL;
    ruct_unlock();
    int code =
        copy(handle, (int)keyval->handle, keyval->callbacks.extra_state, original, value, &flag);
    ruct_lock();
    *keep = flag != 0;
    return code;
}

static int invoke_destroy(const ruct_keyval *keyval, ruct_object *object, void *value)
{
    MPI_Comm_delete_attr_function *destroy =
        (MPI_Comm_delete_attr_function *)keyval->callbacks.destroy;
    MPI_Comm handle = ruct_comm_handle(ruct_comm_of(object));
    ruct_unlock();
    int code = destroy(handle, (int)keyval->handle, value, keyval->callbacks.extra_state);
    ruct_lock();
    return code;
}

static ruct_error create_keyval(MPI_Comm_copy_attr_function *copy,
                                MPI_Comm_delete_attr_function *destroy, int *key, void *extra_state)
{
    RUCT_TRY(ruct_check_pointer("keyval", key));
    ruct_attribute_callbacks callbacks = {
        .copy = copy == MPI_COMM_NULL_COPY_FN ? NULL : (void (*)(void))copy,
        .destroy = destroy == MPI_COMM_NULL_DELETE_FN ? NULL : (void (*)(void))destroy,
        .extra_state = extra_state,
        .invoke_copy = invoke_copy,
        .invoke_destroy = invoke_destroy,
    };
    for (;;) {
        ruct_keyval *keyval;
        RUCT_TRY(ruct_keyval_create(callbacks, &keyval));
        /* A key is the core's handle as it is, unless the ABI has a meaning for that number. */
        int number = (int)keyval->handle;
        if (number != MPI_KEYVAL_INVALID && predefined_value(number) == NULL) {
            *key = number;
            return RUCT_OK;
        }
        ruct_keyval_release(keyval);
    }
}

int PMPI_Comm_create_keyval(MPI_Comm_copy_attr_function *comm_copy_attr_fn,
                            MPI_Comm_delete_attr_function *comm_delete_attr_fn, int *comm_keyval,
                            void *extra_state)
{
    return RUCT_CALL(MPI_COMM_NULL, create_keyval(comm_copy_attr_fn, comm_delete_attr_fn,
                                                  comm_keyval, extra_state));
}

int PMPI_Keyval_create(MPI_Copy_function *copy_fn, MPI_Delete_function *delete_fn, int *keyval,
                       void *extra_state)
{
    MPI_Comm_copy_attr_function *copy = copy_fn == MPI_DUP_FN         ? MPI_COMM_DUP_FN
                                        : copy_fn == MPI_NULL_COPY_FN ? NULL
                                                                      : copy_fn;
    MPI_Comm_delete_attr_function *destroy = delete_fn == MPI_NULL_DELETE_FN ? NULL : delete_fn;
    return RUCT_CALL(MPI_COMM_NULL, create_keyval(copy, destroy, keyval, extra_state));
}

/* Libraries free a key in its delete callback, which may run more than once. So to free a key
 * again is no error while attributes keep it alive. */
static ruct_error free_keyval(int *key)
{
    RUCT_TRY(ruct_check_pointer("keyval", key));
    ruct_keyval *keyval;
    RUCT_TRY(check_keyval(*key, &keyval));
    if (!keyval->freed) {
        keyval->freed = true;
        ruct_keyval_release(keyval);
    }
    *key = MPI_KEYVAL_INVALID;
    return RUCT_OK;
}

int PMPI_Comm_free_keyval(int *comm_keyval)
{
    return RUCT_CALL(MPI_COMM_NULL, free_keyval(comm_keyval));
}

int PMPI_Keyval_free(int *keyval)
{
    return RUCT_CALL(MPI_COMM_NULL, free_keyval(keyval));
}

ruct_error ruct_delete_attributes(ruct_comm *comm, ruct_mpi_failure *failure)
{
    return ruct_mpi_check_callback(ruct_attributes_delete(&comm->object, NULL), DELETE_CALLBACK,
                                   failure);
}

ruct_error ruct_delete_last_attributes(ruct_mpi_failure *failure)
{
    int of_self = ruct_attributes_force_delete(&ruct_comm_self.object);
    int of_world = ruct_attributes_force_delete(&ruct_comm_world.object);
    return ruct_mpi_check_callback(of_self != MPI_SUCCESS ? of_self : of_world, DELETE_CALLBACK,
                                   failure);
}

ruct_error ruct_copy_attributes(ruct_comm *from, ruct_comm *to, ruct_mpi_failure *failure)
{
    int code;
    RUCT_TRY(ruct_attributes_copy(&from->object, &to->object, &code));
    return ruct_mpi_check_callback(code, "copy callback for an attribute", failure);
}

/* Deletes the attribute if it is set, and then sets it to *value unless `value` is NULL. */
static ruct_error replace(MPI_Comm handle, int key, void *const *value, ruct_mpi_failure *failure)
{
    ruct_comm *comm;
    ruct_keyval *keyval;
    RUCT_TRY(ruct_check_comm(handle, &comm));
    RUCT_TRY(check_keyval(key, &keyval));
    ruct_comm_retain(comm);
    ruct_keyval_retain(keyval);
    ruct_error error = ruct_mpi_check_callback(ruct_attributes_delete(&comm->object, keyval),
                                               DELETE_CALLBACK, failure);
    if (error == RUCT_OK && value != NULL) {
        error = ruct_attribute_add(&comm->object, keyval, *value);
    }
    ruct_keyval_release(keyval);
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
    RUCT_REQUIRE_POINTER(attribute_val);
    RUCT_REQUIRE_POINTER(flag);
    const void *value = predefined_value(key);
    if (value == NULL) {
        ruct_keyval *keyval;
        RUCT_TRY(check_keyval(key, &keyval));
        void *stored;
        if (!ruct_attribute_get(&comm->object, keyval, &stored)) {
            *flag = false;
            return RUCT_OK;
        }
        value = stored;
    }
    memcpy(attribute_val, &value, sizeof value);
    *flag = true;
    return RUCT_OK;
}

int PMPI_Comm_get_attr(MPI_Comm comm, int comm_keyval, void *attribute_val, int *flag)
{
    return RUCT_CALL(comm, get(comm, comm_keyval, attribute_val, flag));
}

int PMPI_Attr_get(MPI_Comm comm, int keyval, void *attribute_val, int *flag)
{
    return RUCT_CALL(comm, get(comm, keyval, attribute_val, flag));
}
