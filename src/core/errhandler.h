/* Error handlers. The core counts their references; src/mpi decides when to call one. */
#pragma once

#include "core/handle.h"

struct ruct_object;

/* The program's function, and the trampoline of the binding that it came through. `invoke` calls
 * `function` with the handle of `object`, which is of `kind`, in that binding's ABI and language.
 * It is entered with the library's lock, and releases it around the call. It gives the code as the
 * function has left it. */
typedef struct ruct_error_callback {
    ruct_kind kind;
    void (*function)(void);
    int (*invoke)(const struct ruct_error_callback *callback, struct ruct_object *object, int code);
} ruct_error_callback;

typedef struct {
    ruct_error_callback callback; /* All zero in the predefined handlers. */
    /* The program's handles and the objects that use it both count. The handle lasts as long as
     * the handler, because MPI_Comm_get_errhandler gives it out again. */
    size_t references;
    size_t user_references; /* Those of the references that are the program's. */
    ruct_handle handle;
} ruct_errhandler;

extern ruct_errhandler ruct_errors_are_fatal;
extern ruct_errhandler ruct_errors_abort;
extern ruct_errhandler ruct_errors_return;

/* The one that the launch asked for, which also serves before MPI_Init and after MPI_Finalize. */
ruct_errhandler *ruct_errhandler_initial(void);

/* The new handler has one reference, which is the program's. */
RUCT_MUST_USE ruct_error ruct_errhandler_create(ruct_error_callback callback,
                                                ruct_errhandler **handler);

/* Returns `handler`. */
ruct_errhandler *ruct_errhandler_retain(ruct_errhandler *handler);
void ruct_errhandler_release(ruct_errhandler *handler);

/* The same for the program's references. The release fails if the program has none left. */
void ruct_errhandler_user_retain(ruct_errhandler *handler);
RUCT_MUST_USE ruct_error ruct_errhandler_user_release(ruct_errhandler *handler);
