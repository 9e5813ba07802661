#include "core/errhandler.h"

#include "base/settings.h"

#include <stdlib.h>

ruct_errhandler ruct_errors_are_fatal;
ruct_errhandler ruct_errors_abort;
ruct_errhandler ruct_errors_return;

ruct_errhandler *ruct_errhandler_initial(void)
{
    ruct_errhandler_choice choice = ruct_settings_initial_errhandler(NULL);
    return choice == RUCT_ERRORS_RETURN  ? &ruct_errors_return
           : choice == RUCT_ERRORS_ABORT ? &ruct_errors_abort
                                         : &ruct_errors_are_fatal;
}

ruct_error ruct_errhandler_create(ruct_error_callback callback, ruct_errhandler **handler)
{
    ruct_errhandler *made = malloc(sizeof *made);
    if (made == NULL) {
        return ruct_fail_no_memory("an error handler");
    }
    *made = (ruct_errhandler){.callback = callback, .references = 1, .user_references = 1};
    ruct_error error = ruct_handle_add(RUCT_KIND_ERRHANDLER, made, &made->handle);
    if (error != RUCT_OK) {
        free(made);
        return error;
    }
    *handler = made;
    return RUCT_OK;
}

ruct_errhandler *ruct_errhandler_retain(ruct_errhandler *handler)
{
    handler->references++;
    return handler;
}

void ruct_errhandler_release(ruct_errhandler *handler)
{
    if (handler->callback.function != NULL && --handler->references == 0) {
        ruct_handle_remove(handler->handle);
        free(handler);
    }
}

void ruct_errhandler_user_retain(ruct_errhandler *handler)
{
    ruct_errhandler_retain(handler)->user_references++;
}

ruct_error ruct_errhandler_user_release(ruct_errhandler *handler)
{
    if (handler->callback.function != NULL && handler->user_references == 0) {
        return ruct_fail(RUCT_ERR_ERRHANDLER, "errhandler has been freed already");
    }
    handler->user_references--;
    ruct_errhandler_release(handler);
    return RUCT_OK;
}
