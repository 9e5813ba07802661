#include "mpi/common/attributes.h"

#include "mpi/common/objects.h"

bool ruct_keyval_is_predefined(int key)
{
    static const int keys[] = {
        MPI_TAG_UB,
        MPI_HOST,
        MPI_IO,
        MPI_WTIME_IS_GLOBAL,
        MPI_APPNUM,
        MPI_UNIVERSE_SIZE,
        MPI_LASTUSEDCODE,
        MPI_WIN_BASE,
        MPI_WIN_SIZE,
        MPI_WIN_DISP_UNIT,
        MPI_WIN_CREATE_FLAVOR,
        MPI_WIN_MODEL,
    };
    for (size_t i = 0; i < RUCT_LENGTH(keys); i++) {
        if (keys[i] == key) {
            return true;
        }
    }
    return false;
}

static ruct_error check_keyval(ruct_kind kind, int key, ruct_keyval **keyval)
{
    *keyval = ruct_handle_find(RUCT_KIND_KEYVAL, (ruct_handle)key);
    if (*keyval == NULL && ruct_keyval_is_predefined(key)) {
        return ruct_fail(RUCT_ERR_KEYVAL, "keyval is predefined, so it can only be read, and only "
                                          "on its own kind of object");
    }
    RUCT_TRY(RUCT_CHECK_FOUND(*keyval, RUCT_ERR_KEYVAL, "keyval", "attribute key", key,
                              MPI_KEYVAL_INVALID));
    if ((*keyval)->callbacks.kind != kind) {
        return ruct_fail(RUCT_ERR_KEYVAL, "keyval was made for %s, not for %s",
                         ruct_kind_plural((*keyval)->callbacks.kind), ruct_kind_plural(kind));
    }
    return RUCT_OK;
}

/* Calls a keyval's `callback` as the function of its kind of object. */
#define INVOKE(keyval, callback, role, handle, ...)                                           \
    ((keyval)->callbacks.kind == RUCT_KIND_COMM                                               \
         ? ((MPI_Comm_##role *)(keyval)->callbacks.callback)((MPI_Comm)(handle), __VA_ARGS__) \
     : (keyval)->callbacks.kind == RUCT_KIND_WIN                                              \
         ? ((MPI_Win_##role *)(keyval)->callbacks.callback)((MPI_Win)(handle), __VA_ARGS__)   \
         : ((MPI_Type_##role *)(keyval)->callbacks.callback)((MPI_Datatype)(handle), __VA_ARGS__))

static int invoke_copy(const ruct_keyval *keyval, uintptr_t handle, void **value, bool *keep)
{
    /* In the standard ABI this is a constant, not a function, and the same for every kind. */
    if (keyval->callbacks.copy == (void (*)(void))MPI_COMM_DUP_FN) {
        *keep = true;
        return MPI_SUCCESS;
    }
    void *original = *value;
    int flag = 0;
    *value = NULL;
    ruct_unlock();
    int code = INVOKE(keyval, copy, copy_attr_function, handle, (int)keyval->handle,
                      keyval->callbacks.extra_state, original, value, &flag);
    ruct_lock();
    *keep = flag != 0;
    return code;
}

static int invoke_destroy(const ruct_keyval *keyval, uintptr_t handle, void *value)
{
    ruct_unlock();
    int code = INVOKE(keyval, destroy, delete_attr_function, handle, (int)keyval->handle, value,
                      keyval->callbacks.extra_state);
    ruct_lock();
    return code;
}

ruct_error ruct_create_keyval(ruct_kind kind, void (*copy)(void), void (*destroy)(void), int *key,
                              void *extra_state)
{
    RUCT_TRY(ruct_check_pointer("keyval", key));
    ruct_attribute_callbacks callbacks = {
        .kind = kind,
        .copy = copy == (void (*)(void))MPI_COMM_NULL_COPY_FN ? NULL : copy,
        .destroy = destroy == (void (*)(void))MPI_COMM_NULL_DELETE_FN ? NULL : destroy,
        .extra_state = extra_state,
        .invoke_copy = invoke_copy,
        .invoke_destroy = invoke_destroy,
    };
    for (;;) {
        ruct_keyval *keyval;
        RUCT_TRY(ruct_keyval_create(callbacks, &keyval));
        /* A key is the core's handle as it is, unless the ABI has a meaning for that number. */
        int number = (int)keyval->handle;
        if (number != MPI_KEYVAL_INVALID && !ruct_keyval_is_predefined(number) &&
            !ruct_keyval_is_predefined(number - RUCT_ABI_FORTRAN_KEYVAL_SHIFT)) {
            *key = number;
            return RUCT_OK;
        }
        ruct_keyval_release(keyval);
    }
}

/* Libraries free a key in its delete callback, which may run more than once. So to free a key
 * again is no error while attributes keep it alive. */
ruct_error ruct_free_keyval(ruct_kind kind, int *key)
{
    RUCT_TRY(ruct_check_pointer("keyval", key));
    ruct_keyval *keyval;
    RUCT_TRY(check_keyval(kind, *key, &keyval));
    if (!keyval->freed) {
        keyval->freed = true;
        ruct_keyval_release(keyval);
    }
    *key = MPI_KEYVAL_INVALID;
    return RUCT_OK;
}

ruct_error ruct_get_attribute(ruct_kind kind, ruct_attribute_owner owner, int key,
                              const void *const *predefined, void *attribute_val, int *flag)
{
    RUCT_REQUIRE_POINTER(attribute_val);
    RUCT_REQUIRE_POINTER(flag);
    if (predefined != NULL) {
        memcpy(attribute_val, (const void *)predefined, sizeof *predefined);
        *flag = true;
        return RUCT_OK;
    }
    ruct_keyval *keyval;
    RUCT_TRY(check_keyval(kind, key, &keyval));
    void *value;
    *flag = ruct_attribute_get(owner, keyval, &value);
    if (*flag) {
        memcpy(attribute_val, (const void *)&value, sizeof value);
    }
    return RUCT_OK;
}

ruct_error ruct_replace_attribute(ruct_kind kind, ruct_attribute_owner owner, int key,
                                  void *const *value, ruct_mpi_failure *failure)
{
    ruct_keyval *keyval;
    RUCT_TRY(check_keyval(kind, key, &keyval));
    ruct_keyval_retain(keyval);
    ruct_error error = ruct_check_delete_callback(ruct_attributes_delete(owner, keyval), failure);
    if (error == RUCT_OK && value != NULL) {
        error = ruct_attribute_add(owner, keyval, *value);
    }
    ruct_keyval_release(keyval);
    return error;
}

ruct_error ruct_copy_all_attributes(ruct_attribute_owner from, ruct_attribute_owner to,
                                    ruct_mpi_failure *failure)
{
    int code;
    RUCT_TRY(ruct_attributes_copy(from, to, &code));
    return ruct_mpi_check_callback(code, "copy callback for an attribute", failure);
}
