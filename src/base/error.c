#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[RUCT_ERROR_MESSAGE_MAX];

/* A resource limit gives a bare errno, which users do not connect with its cure. */
static const char *cure_for(int error)
{
    return error == EMFILE ? " (raise ulimit -n)" : "";
}

void ruct_error_record(int with_errno, const char *format, ...)
{
    int error = errno;
    char text[RUCT_ERROR_MESSAGE_MAX];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    if (with_errno) {
        char words[128];
        size_t used = strlen(text);
        snprintf(text + used, sizeof text - used, ": %s%s", strerror_r(error, words, sizeof words),
                 cure_for(error));
    }
    memcpy(message, text, sizeof message);
    errno = error;
}

const char *ruct_error_message(void)
{
    return message;
}

const char *ruct_error_name(ruct_error error)
{
#define NAME(name, mpi_class) "RUCT_ERR_" #name,
    static const char *const names[] = {"RUCT_OK", "RUCT_PENDING", RUCT_ERRORS(NAME)};
#undef NAME
    return (size_t)error < RUCT_LENGTH(names) ? names[error] : "an unknown status";
}
