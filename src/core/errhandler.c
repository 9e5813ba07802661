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

ruct_error ruct_errhandler_create(void (*function)(void), ruct_errhandler **handler)
{
    ruct_errhandler *made = malloc(sizeof *made);
    if (made == NULL) {
        return ruct_fail_no_memory("an error handler");
    }
    *made = (ruct_errhandler){.function = function, .references = 1, .handed_out = 1};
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
    if (handler->function != NULL && --handler->references == 0) {
        ruct_handle_remove(handler->handle);
        free(handler);
    }
}

void ruct_errhandler_hand_out(ruct_errhandler *handler)
{
    ruct_errhandler_retain(handler)->handed_out++;
}

ruct_error ruct_errhandler_take_back(ruct_errhandler *handler)
{
    if (handler->function != NULL && handler->handed_out == 0) {
        return ruct_fail(RUCT_ERR_ERRHANDLER, "errhandler has been freed already");
    }
    handler->handed_out--;
    ruct_errhandler_release(handler);
    return RUCT_OK;
}
