/* Attributes of communicators. A callback may call MPI, so any list may change across one. */
#include "mpi/comm/attributes.h"

#include "bootstrap/bootstrap.h"
#include "mpi/arguments.h"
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
        return &ruct_last_used_code;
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

static ruct_error create_keyval(MPI_Comm_copy_attr_function *copy,
                                MPI_Comm_delete_attr_function *destroy, int *key, void *extra_state)
{
    RUCT_TRY(ruct_check_pointer("keyval", key));
    for (;;) {
        ruct_keyval *keyval;
        RUCT_TRY(
            ruct_keyval_create(copy == MPI_COMM_NULL_COPY_FN ? NULL : (void (*)(void))copy,
                               destroy == MPI_COMM_NULL_DELETE_FN ? NULL : (void (*)(void))destroy,
                               extra_state, &keyval));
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

/* Gives the callback's code. The attribute can be read during the callback, and stays if it fails.
 */
static int delete_one(ruct_comm *comm, ruct_attribute *attribute)
{
    const ruct_keyval *keyval = attribute->keyval;
    int code = MPI_SUCCESS;
    if (keyval->destroy != NULL) {
        MPI_Comm_delete_attr_function *destroy = (MPI_Comm_delete_attr_function *)keyval->destroy;
        attribute->dying = true;
        ruct_unlock();
        code = destroy(ruct_comm_handle(comm), (int)keyval->handle, attribute->value,
                       keyval->extra_state);
        ruct_lock();
        attribute->dying = false;
    }
    if (code == MPI_SUCCESS) {
        ruct_attribute_remove(&comm->attributes, attribute);
    }
    return code;
}

/* The latest attribute that nobody is deleting, of this key unless it is NULL. */
static ruct_attribute *next_to_delete(const ruct_comm *comm, const ruct_keyval *keyval)
{
    ruct_attribute *attribute = comm->attributes;
    while (attribute != NULL &&
           (attribute->dying || (keyval != NULL && attribute->keyval != keyval))) {
        attribute = attribute->next;
    }
    return attribute;
}

static ruct_error delete_until_failure(ruct_comm *comm, const ruct_keyval *keyval)
{
    for (ruct_attribute *attribute; (attribute = next_to_delete(comm, keyval)) != NULL;) {
        int code = delete_one(comm, attribute);
        if (code != MPI_SUCCESS) {
            return ruct_mpi_pass_on(code, DELETE_CALLBACK);
        }
    }
    return RUCT_OK;
}

/* Gives the code of the first callback that fails. */
static int delete_regardless(ruct_comm *comm)
{
    int first_code = MPI_SUCCESS;
    for (ruct_attribute *attribute; (attribute = next_to_delete(comm, NULL)) != NULL;) {
        int code = delete_one(comm, attribute);
        if (code != MPI_SUCCESS) {
            ruct_attribute_remove(&comm->attributes, attribute);
            first_code = first_code != MPI_SUCCESS ? first_code : code;
        }
    }
    return first_code;
}

ruct_error ruct_delete_attributes(ruct_comm *comm)
{
    return delete_until_failure(comm, NULL);
}

ruct_error ruct_delete_last_attributes(void)
{
    int of_self = delete_regardless(&ruct_comm_self);
    int of_world = delete_regardless(&ruct_comm_world);
    int code = of_self != MPI_SUCCESS ? of_self : of_world;
    return code == MPI_SUCCESS ? RUCT_OK : ruct_mpi_pass_on(code, DELETE_CALLBACK);
}

/* Gives the callback's code. `copied` says whether `value` is to be set. */
static int call_copy(ruct_comm *comm, const ruct_keyval *keyval, void **value, bool *copied)
{
    MPI_Comm_copy_attr_function *copy = (MPI_Comm_copy_attr_function *)keyval->copy;
    const ruct_attribute *attribute = ruct_attribute_find(comm->attributes, keyval);
    *copied = attribute != NULL && !attribute->dying;
    if (!*copied) {
        return MPI_SUCCESS;
    }
    void *original = attribute->value;
    if (copy == MPI_COMM_DUP_FN) {
        *value = original;
        return MPI_SUCCESS;
    }
    int flag = 0;
    ruct_unlock();
    int code = copy(ruct_comm_handle(comm), (int)keyval->handle, keyval->extra_state, original,
                    value, &flag);
    ruct_lock();
    *copied = code == MPI_SUCCESS && flag;
    return code;
}

ruct_error ruct_copy_attributes(ruct_comm *from, ruct_comm *to)
{
    /* The keys to copy, the earliest first, in a list that no callback can reach. */
    ruct_attribute *keys = NULL;
    ruct_error error = RUCT_OK;
    for (ruct_attribute *a = from->attributes; a != NULL && error == RUCT_OK; a = a->next) {
        if (a->keyval->copy != NULL && !a->dying) {
            error = ruct_attribute_add(&keys, a->keyval, NULL);
        }
    }
    int code = MPI_SUCCESS;
    for (ruct_attribute *a = keys; a != NULL && error == RUCT_OK && code == MPI_SUCCESS;
         a = a->next) {
        bool copied;
        code = call_copy(from, a->keyval, &a->value, &copied);
        if (copied) {
            error = ruct_attribute_add(&to->attributes, a->keyval, a->value);
        }
    }
    ruct_attributes_drop(&keys);
    if (error == RUCT_OK && code == MPI_SUCCESS) {
        return RUCT_OK;
    }
    /* The cause is recorded last, since these callbacks may meet errors of their own. */
    delete_regardless(to);
    return code != MPI_SUCCESS ? ruct_mpi_pass_on(code, "copy callback for an attribute")
                               : ruct_fail_no_memory("an attribute");
}

/* Deletes the attribute if it is set, and then sets it to *value unless `value` is NULL. */
static ruct_error replace(MPI_Comm handle, int key, void *const *value)
{
    ruct_comm *comm;
    ruct_keyval *keyval;
    RUCT_TRY(ruct_check_comm(handle, &comm));
    RUCT_TRY(check_keyval(key, &keyval));
    ruct_comm_retain(comm);
    ruct_keyval_retain(keyval);
    ruct_error error = delete_until_failure(comm, keyval);
    if (error == RUCT_OK && value != NULL) {
        error = ruct_attribute_add(&comm->attributes, keyval, *value);
    }
    ruct_keyval_release(keyval);
    ruct_comm_release(comm);
    return error;
}

int PMPI_Comm_set_attr(MPI_Comm comm, int comm_keyval, void *attribute_val)
{
    return RUCT_CALL(comm, replace(comm, comm_keyval, &attribute_val));
}

int PMPI_Attr_put(MPI_Comm comm, int keyval, void *attribute_val)
{
    return RUCT_CALL(comm, replace(comm, keyval, &attribute_val));
}

int PMPI_Comm_delete_attr(MPI_Comm comm, int comm_keyval)
{
    return RUCT_CALL(comm, replace(comm, comm_keyval, NULL));
}

int PMPI_Attr_delete(MPI_Comm comm, int keyval)
{
    return RUCT_CALL(comm, replace(comm, keyval, NULL));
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
        const ruct_attribute *attribute = ruct_attribute_find(comm->attributes, keyval);
        if (attribute == NULL) {
            *flag = false;
            return RUCT_OK;
        }
        value = attribute->value;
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
