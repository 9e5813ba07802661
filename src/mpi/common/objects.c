#include "mpi/common/objects.h"

ruct_object ruct_file_null = {.references = 1, .errhandler = &ruct_errors_return};

const char *ruct_kind_plural(ruct_kind kind)
{
    static const char *const plurals[] = {
        [RUCT_KIND_COMM] = "communicators", [RUCT_KIND_TYPE] = "datatypes",
        [RUCT_KIND_WIN] = "windows",        [RUCT_KIND_FILE] = "files",
        [RUCT_KIND_SESSION] = "sessions",
    };
    return plurals[kind];
}

ruct_errhandler *ruct_find_errhandler(MPI_Errhandler handle)
{
    return handle == MPI_ERRORS_ARE_FATAL ? &ruct_errors_are_fatal
           : handle == MPI_ERRORS_ABORT   ? &ruct_errors_abort
           : handle == MPI_ERRORS_RETURN
               ? &ruct_errors_return
               : ruct_handle_find(RUCT_KIND_ERRHANDLER, RUCT_ABI_UNWRAP(handle));
}

ruct_error ruct_check_errhandler(MPI_Errhandler handle, ruct_errhandler **handler)
{
    *handler = ruct_find_errhandler(handle);
    return RUCT_CHECK_FOUND(*handler, RUCT_ERR_ERRHANDLER, "errhandler", "error handler", handle,
                            MPI_ERRHANDLER_NULL);
}

ruct_error ruct_check_errhandler_for(ruct_kind kind, MPI_Errhandler handle,
                                     ruct_errhandler **handler)
{
    RUCT_TRY(ruct_check_errhandler(handle, handler));
    const ruct_error_callback *callback = &(*handler)->callback;
    if (callback->function != NULL && callback->kind != kind) {
        return ruct_fail(RUCT_ERR_ERRHANDLER, "errhandler was made for %s, not for %s",
                         ruct_kind_plural(callback->kind), ruct_kind_plural(kind));
    }
    return RUCT_OK;
}

/* The standard says to truncate long names, and that trailing blanks are not significant. */
ruct_error ruct_name_object(ruct_object *object, const char *name)
{
    size_t length = strnlen(name, MPI_MAX_OBJECT_NAME - 1);
    while (length > 0 && name[length - 1] == ' ') {
        length--;
    }
    return ruct_object_set_name(object, name, length);
}
