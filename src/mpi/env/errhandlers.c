/* The bindings of error handlers. */
#include "mpi/common/objects.h"
#include "mpi/env/error_codes.h"

#include <stdio.h>

static MPI_Errhandler handle_of(const ruct_errhandler *handler)
{
    return handler == &ruct_errors_are_fatal ? MPI_ERRORS_ARE_FATAL
           : handler == &ruct_errors_abort   ? MPI_ERRORS_ABORT
           : handler == &ruct_errors_return  ? MPI_ERRORS_RETURN
                                             : RUCT_ABI_WRAP(MPI_Errhandler, handler->handle);
}

#define INVOKE(Kind, handle) \
    ((MPI_##Kind##_errhandler_function *)function)(&(MPI_##Kind){handle}, &code)

static int invoke(const ruct_error_callback *callback, ruct_object *object, int code)
{
    void (*function)(void) = callback->function;
    ruct_kind kind = callback->kind;
    ruct_handle handle = object->handle;
    bool is_comm = kind == RUCT_KIND_COMM && (handle != 0 || ruct_object_is_predefined(object));
    MPI_Comm comm = is_comm ? ruct_comm_handle(ruct_comm_of(object)) : MPI_COMM_NULL;
    ruct_unlock();
    switch (kind) {
    case RUCT_KIND_WIN:
        INVOKE(Win, RUCT_ABI_WRAP(MPI_Win, handle));
        break;
    case RUCT_KIND_FILE:
        INVOKE(File, handle != 0 ? RUCT_ABI_WRAP(MPI_File, handle) : MPI_FILE_NULL);
        break;
    case RUCT_KIND_SESSION:
        INVOKE(Session, handle != 0 ? RUCT_ABI_WRAP(MPI_Session, handle) : MPI_SESSION_NULL);
        break;
    default:
        INVOKE(Comm, comm);
    }
    ruct_lock();
    return code;
}

static ruct_error create(ruct_kind kind, const char *name, void (*function)(void),
                         MPI_Errhandler *errhandler)
{
    if (function == NULL) {
        return ruct_fail(RUCT_ERR_ARG, "%s is a null pointer", name);
    }
    RUCT_REQUIRE_POINTER(errhandler);
    ruct_errhandler *handler;
    RUCT_TRY(ruct_errhandler_create((ruct_error_callback){kind, function, invoke}, &handler));
    *errhandler = handle_of(handler);
    return RUCT_OK;
}

#define CREATE(kind, function) \
    create(RUCT_KIND_##kind, #function, (void (*)(void))(function), errhandler)

int PMPI_Comm_create_errhandler(MPI_Comm_errhandler_function *comm_errhandler_fn,
                                MPI_Errhandler *errhandler)
{
    return RUCT_CALL(MPI_COMM_NULL, CREATE(COMM, comm_errhandler_fn));
}

int PMPI_Win_create_errhandler(MPI_Win_errhandler_function *win_errhandler_fn,
                               MPI_Errhandler *errhandler)
{
    return RUCT_CALL(MPI_COMM_NULL, CREATE(WIN, win_errhandler_fn));
}

int PMPI_File_create_errhandler(MPI_File_errhandler_function *file_errhandler_fn,
                                MPI_Errhandler *errhandler)
{
    return RUCT_CALL(MPI_COMM_NULL, CREATE(FILE, file_errhandler_fn));
}

int PMPI_Session_create_errhandler(MPI_Session_errhandler_function *session_errhandler_fn,
                                   MPI_Errhandler *errhandler)
{
    return RUCT_CALL_ANYTIME(CREATE(SESSION, session_errhandler_fn));
}

/* MPI_FILE_NULL has an error handler too, which new files inherit. */
static ruct_error check_object(ruct_kind kind, uintptr_t handle, ruct_object **object)
{
    switch (kind) {
    case RUCT_KIND_WIN:
        return ruct_check_win_object((MPI_Win)handle, object);
    case RUCT_KIND_FILE:
        *object = &ruct_file_null;
        return (MPI_File)handle == MPI_FILE_NULL ? RUCT_OK
                                                 : ruct_check_file_object((MPI_File)handle, object);
    case RUCT_KIND_SESSION:
        return ruct_check_session_object((MPI_Session)handle, object);
    default: {
        /* mpi4py sets the handler as soon as MPI_Comm_idup has returned. */
        ruct_comm *comm =
            ruct_handle_find(RUCT_KIND_PENDING_COMM, RUCT_ABI_UNWRAP((MPI_Comm)handle));
        RUCT_TRY(comm != NULL ? RUCT_OK : ruct_check_comm((MPI_Comm)handle, &comm));
        *object = &comm->object;
        return RUCT_OK;
    }
    }
}

static ruct_error set(ruct_kind kind, uintptr_t handle, MPI_Errhandler errhandler)
{
    ruct_object *object;
    ruct_errhandler *handler;
    RUCT_TRY(check_object(kind, handle, &object));
    RUCT_TRY(ruct_check_errhandler_for(kind, errhandler, &handler));
    ruct_object_set_errhandler(object, handler);
    return RUCT_OK;
}

int PMPI_Comm_set_errhandler(MPI_Comm comm, MPI_Errhandler errhandler)
{
    return RUCT_CALL(comm, set(RUCT_KIND_COMM, (uintptr_t)comm, errhandler));
}

int PMPI_Win_set_errhandler(MPI_Win win, MPI_Errhandler errhandler)
{
    return RUCT_WIN_CALL(win, set(RUCT_KIND_WIN, (uintptr_t)win, errhandler));
}

int PMPI_File_set_errhandler(MPI_File file, MPI_Errhandler errhandler)
{
    return RUCT_FILE_CALL(file, set(RUCT_KIND_FILE, (uintptr_t)file, errhandler));
}

int PMPI_Session_set_errhandler(MPI_Session session, MPI_Errhandler errhandler)
{
    return RUCT_SESSION_CALL(session, set(RUCT_KIND_SESSION, (uintptr_t)session, errhandler));
}

static ruct_error get(ruct_kind kind, uintptr_t handle, MPI_Errhandler *errhandler)
{
    ruct_object *object;
    RUCT_TRY(check_object(kind, handle, &object));
    RUCT_REQUIRE_POINTER(errhandler);
    ruct_errhandler_user_retain(object->errhandler);
    *errhandler = handle_of(object->errhandler);
    return RUCT_OK;
}

int PMPI_Comm_get_errhandler(MPI_Comm comm, MPI_Errhandler *errhandler)
{
    return RUCT_CALL(comm, get(RUCT_KIND_COMM, (uintptr_t)comm, errhandler));
}

int PMPI_Win_get_errhandler(MPI_Win win, MPI_Errhandler *errhandler)
{
    return RUCT_WIN_CALL(win, get(RUCT_KIND_WIN, (uintptr_t)win, errhandler));
}

int PMPI_File_get_errhandler(MPI_File file, MPI_Errhandler *errhandler)
{
    return RUCT_FILE_CALL(file, get(RUCT_KIND_FILE, (uintptr_t)file, errhandler));
}

int PMPI_Session_get_errhandler(MPI_Session session, MPI_Errhandler *errhandler)
{
    return RUCT_SESSION_CALL(session, get(RUCT_KIND_SESSION, (uintptr_t)session, errhandler));
}

static ruct_error call(ruct_kind kind, uintptr_t handle, const char *function, int code)
{
    ruct_object *object;
    RUCT_TRY(check_object(kind, handle, &object));
    const char *text = ruct_mpi_error_text(code);
    char detail[RUCT_ERROR_MESSAGE_MAX];
    snprintf(detail, sizeof detail, "%s: %s", function + strlen("P"),
             text != NULL && *text != '\0' ? text : "the program raised an error");
    ruct_mpi_call_errhandler(object, code, detail);
    return RUCT_OK;
}

int PMPI_Comm_call_errhandler(MPI_Comm comm, int errorcode)
{
    return RUCT_CALL(comm, call(RUCT_KIND_COMM, (uintptr_t)comm, __func__, errorcode));
}

int PMPI_Win_call_errhandler(MPI_Win win, int errorcode)
{
    return RUCT_WIN_CALL(win, call(RUCT_KIND_WIN, (uintptr_t)win, __func__, errorcode));
}

int PMPI_File_call_errhandler(MPI_File fh, int errorcode)
{
    return RUCT_FILE_CALL(fh, call(RUCT_KIND_FILE, (uintptr_t)fh, __func__, errorcode));
}

int PMPI_Session_call_errhandler(MPI_Session session, int errorcode)
{
    return RUCT_SESSION_CALL(session,
                             call(RUCT_KIND_SESSION, (uintptr_t)session, __func__, errorcode));
}

static ruct_error release(MPI_Errhandler *errhandler)
{
    RUCT_REQUIRE_POINTER(errhandler);
    ruct_errhandler *handler;
    RUCT_TRY(ruct_check_errhandler(*errhandler, &handler));
    RUCT_TRY(ruct_errhandler_user_release(handler));
    *errhandler = MPI_ERRHANDLER_NULL;
    return RUCT_OK;
}

int PMPI_Errhandler_free(MPI_Errhandler *errhandler)
{
    return RUCT_CALL_ANYTIME(release(errhandler));
}
