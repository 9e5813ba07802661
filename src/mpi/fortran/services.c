#include "mpi/fortran/services.h"

#include "bootstrap/bootstrap.h"
#include "gpu/memory.h"
#include "mpi/api/unsupported.h"
#include "mpi/common/attributes.h"
#include "mpi/common/objects.h"
#include "mpi/p2p/requests.h"

#define FIND(KIND, Type, number) \
    ruct_handle_find(RUCT_KIND_##KIND, RUCT_ABI_UNWRAP(RUCT_ABI_FROM_INT(Type, number)))

/* The trampolines. Fortran takes every argument by reference, and each handle as an integer. */

/* The byte order is little-endian, so the count serves a procedure that takes a plain integer. */
static void invoke_op(const ruct_user_function *user, void *in, void *inout, int count,
                      const ruct_type *type)
{
    void (*function)(void *, void *, MPI_Count *, MPI_Fint *) =
        (void (*)(void *, void *, MPI_Count *, MPI_Fint *))user->function;
    MPI_Fint datatype = RUCT_ABI_TO_INT(MPI_Datatype, ruct_type_handle(type));
    ruct_unlock();
    function(in, inout, &(MPI_Count){count}, &datatype);
    ruct_lock();
}

atomic_bool ruct_fortran_is_intels;

static void invoke_f08_op(const ruct_user_function *user, void *in, void *inout, int count,
                          const ruct_type *type)
{
    invoke_op(user, ruct_fortran_f08_buffer(&in), ruct_fortran_f08_buffer(&inout), count, type);
}

void ruct_fortran_adopt_op(MPI_Fint op, bool is_f08)
{
    ruct_lock();
    ruct_op *found = FIND(OP, MPI_Op, op);
    if (found != NULL) {
        found->user.invoke = is_f08 ? invoke_f08_op : invoke_op;
    }
    ruct_unlock();
}

/* An object that was never made has no handle. */
static MPI_Fint number_of_object(ruct_kind kind, ruct_object *object)
{
    if (object->handle != 0) {
        return RUCT_ABI_TO_INT(MPI_Comm, RUCT_ABI_WRAP(MPI_Comm, object->handle));
    }
    switch (kind) {
    case RUCT_KIND_FILE:
        return RUCT_ABI_TO_INT(MPI_File, MPI_FILE_NULL);
    case RUCT_KIND_SESSION:
        return RUCT_ABI_TO_INT(MPI_Session, MPI_SESSION_NULL);
    case RUCT_KIND_WIN:
        return RUCT_ABI_TO_INT(MPI_Win, MPI_WIN_NULL);
    default:
        return RUCT_ABI_TO_INT(MPI_Comm, ruct_object_is_predefined(object)
                                             ? ruct_comm_handle(ruct_comm_of(object))
                                             : MPI_COMM_NULL);
    }
}

static int invoke_errhandler(const ruct_error_callback *callback, ruct_object *object, int code)
{
    void (*function)(MPI_Fint *, MPI_Fint *) = (void (*)(MPI_Fint *, MPI_Fint *))callback->function;
    MPI_Fint number = number_of_object(callback->kind, object);
    ruct_unlock();
    function(&number, &code);
    ruct_lock();
    return code;
}

/* A session's handler may be made before anything is initialized. */
void ruct_fortran_adopt_errhandler(MPI_Fint errhandler)
{
    ruct_runtime_guard();
    ruct_lock();
    ruct_errhandler *found = FIND(ERRHANDLER, MPI_Errhandler, errhandler);
    if (found != NULL) {
        found->callback.invoke = invoke_errhandler;
    }
    ruct_unlock();
    ruct_runtime_unguard(MPI_SUCCESS);
}

static MPI_Fint number_of_owner(const ruct_keyval *keyval, uintptr_t handle)
{
    switch (keyval->callbacks.kind) {
    case RUCT_KIND_COMM:
        return RUCT_ABI_TO_INT(MPI_Comm, (MPI_Comm)handle);
    case RUCT_KIND_WIN:
        return RUCT_ABI_TO_INT(MPI_Win, (MPI_Win)handle);
    default:
        return RUCT_ABI_TO_INT(MPI_Datatype, (MPI_Datatype)handle);
    }
}

/* The byte order is little-endian, so MPI-1's callbacks find their plain integers at the same
 * addresses. */
typedef void copy_procedure(MPI_Fint *owner, MPI_Fint *key, MPI_Aint *extra_state, MPI_Aint *value,
                            MPI_Aint *copy, MPI_Fint *keep, MPI_Fint *ierror);
typedef void delete_procedure(MPI_Fint *owner, MPI_Fint *key, MPI_Aint *value,
                              MPI_Aint *extra_state, MPI_Fint *ierror);

static int invoke_copy(const ruct_keyval *keyval, uintptr_t handle, void **value, bool *keep)
{
    MPI_Fint owner = number_of_owner(keyval, handle), key = (MPI_Fint)keyval->handle;
    MPI_Aint state = (MPI_Aint)keyval->callbacks.extra_state, original = (MPI_Aint)*value, copy = 0;
    MPI_Fint flag = 0, code = MPI_SUCCESS;
    ruct_unlock();
    ((copy_procedure *)keyval->callbacks.copy)(&owner, &key, &state, &original, &copy, &flag,
                                               &code);
    ruct_lock();
    *value = (void *)copy;
    *keep = flag != 0;
    return code;
}

static int invoke_plain_copy(const ruct_keyval *keyval, uintptr_t handle, void **value, bool *keep)
{
    MPI_Aint original = (MPI_Aint)*value;
    int code = invoke_copy(keyval, handle, value, keep);
    MPI_Fint copy = (MPI_Fint)(MPI_Aint)*value;
    *value = (void *)(copy == (MPI_Fint)original ? original : copy);
    return code;
}

static int invoke_destroy(const ruct_keyval *keyval, uintptr_t handle, void *value)
{
    MPI_Fint owner = number_of_owner(keyval, handle), key = (MPI_Fint)keyval->handle;
    MPI_Aint state = (MPI_Aint)keyval->callbacks.extra_state, integer = (MPI_Aint)value;
    MPI_Fint code = MPI_SUCCESS;
    ruct_unlock();
    ((delete_procedure *)keyval->callbacks.destroy)(&owner, &key, &integer, &state, &code);
    ruct_lock();
    return code;
}

void ruct_fortran_adopt_keyval(int key, bool plain_integers)
{
    ruct_lock();
    ruct_keyval *found = ruct_handle_find(RUCT_KIND_KEYVAL, (ruct_handle)key);
    if (found != NULL) {
        found->callbacks.take_integers = true;
        found->callbacks.invoke_copy = plain_integers ? invoke_plain_copy : invoke_copy;
        found->callbacks.invoke_destroy = invoke_destroy;
    }
    ruct_unlock();
}

static ruct_comm *find_comm(MPI_Fint comm)
{
    return ruct_find_comm(RUCT_ABI_FROM_INT(MPI_Comm, comm));
}

/* Gives the keyval, or NULL if it or the owner is not valid. */
static const ruct_keyval *find_attribute(ruct_kind kind, MPI_Fint number, int key,
                                         ruct_attribute_owner *owner)
{
    ruct_comm *comm = kind == RUCT_KIND_COMM ? find_comm(number) : NULL;
    ruct_object *win = kind == RUCT_KIND_WIN ? FIND(WIN, MPI_Win, number) : NULL;
    ruct_type *type;
    if (comm != NULL || win != NULL) {
        *owner = (ruct_attribute_owner){.table = &(win != NULL ? win : &comm->object)->attributes};
    } else if (kind == RUCT_KIND_TYPE &&
               ruct_check_type("datatype", RUCT_ABI_FROM_INT(MPI_Datatype, number), &type) ==
                   RUCT_OK) {
        *owner = ruct_type_as_owner(type);
    } else {
        return NULL;
    }
    return ruct_handle_find(RUCT_KIND_KEYVAL, (ruct_handle)key);
}

void ruct_fortran_adopt_attribute(ruct_kind kind, MPI_Fint owner, int key)
{
    ruct_attribute_owner found;
    ruct_lock();
    const ruct_keyval *keyval = find_attribute(kind, owner, key, &found);
    if (keyval != NULL) {
        ruct_attribute_make_integer(found, keyval);
    }
    ruct_unlock();
}

int ruct_fortran_key(int key)
{
    int shifted = (int)((unsigned)key - RUCT_ABI_FORTRAN_KEYVAL_SHIFT);
    return ruct_keyval_is_predefined(shifted) ? shifted : key;
}

MPI_Aint ruct_fortran_attribute(ruct_kind kind, MPI_Fint owner, int key, const void *value)
{
    if (ruct_keyval_is_predefined(key)) {
        return key == MPI_WIN_BASE   ? (MPI_Aint)value
               : key == MPI_WIN_SIZE ? *(const MPI_Aint *)value
                                     : *(const int *)value;
    }
    ruct_attribute_owner found;
    ruct_lock();
    const ruct_keyval *keyval = find_attribute(kind, owner, key, &found);
    MPI_Aint integer = keyval != NULL ? ruct_attribute_integer(found, keyval) : 0;
    ruct_unlock();
    return integer;
}

int ruct_fortran_remote_size(MPI_Fint comm)
{
    ruct_lock();
    const ruct_comm *found = find_comm(comm);
    int size = found != NULL ? found->peer_count : 0;
    ruct_unlock();
    return size;
}

static ruct_neighborhood neighbors_in(MPI_Fint comm)
{
    ruct_neighborhood neighbors = {0};
    ruct_lock();
    const ruct_comm *found = find_comm(comm);
    if (found != NULL && found->topology != NULL) {
        neighbors = found->topology->neighbors;
    }
    ruct_unlock();
    return neighbors;
}

int ruct_fortran_indegree(MPI_Fint comm)
{
    return neighbors_in(comm).sources.count;
}

int ruct_fortran_outdegree(MPI_Fint comm)
{
    return neighbors_in(comm).destinations.count;
}

bool ruct_fortran_is_on_device(const void *address)
{
    ruct_data data = ruct_data_of_bytes(address, 1);
    ruct_lock();
    ruct_error error = ruct_gpu_locate(&data); /* It can fail only for a device's memory. */
    ruct_unlock();
    return error != RUCT_OK || data.memory != NULL;
}

void ruct_fortran_stage(MPI_Fint request, ruct_request_staging *staging)
{
    ruct_lock();
    ruct_request *found = ruct_find_request(RUCT_ABI_FROM_INT(MPI_Request, request));
    if (found != NULL) {
        ruct_request_stage(found, staging);
    } else {
        staging->copy_out(staging);
        staging->destroy(staging);
    }
    ruct_unlock();
}

int ruct_fortran_raise(const char *function, ruct_kind kind, MPI_Fint object, ruct_error error,
                       const char *cause)
{
    ruct_lock();
    error = ruct_fail(error, "%s", cause);
    MPI_Comm handle = RUCT_ABI_FROM_INT(MPI_Comm, object);
    return kind == RUCT_KIND_COMM ? ruct_mpi_raise(function, handle, error)
                                  : ruct_mpi_raise_on(function, kind, (uintptr_t)handle,
                                                      &(ruct_mpi_failure){0}, error);
}

int ruct_fortran_unsupported(const char *function, MPI_Comm comm, const void *caller)
{
    return ruct_mpi_unsupported(function, comm, caller);
}

void ruct_fortran_abort(const char *reason)
{
    ruct_lock();
    ruct_bootstrap_abort(MPI_ERR_OTHER, reason);
}
