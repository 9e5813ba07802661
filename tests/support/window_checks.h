/* What the programs of window cases share. */
#pragma once

#include "support/any_window.h"
#include "support/marker_files.h"

static inline const char *marker(const any_window *w, const char *what, int who)
{
    static char name[64];
    snprintf(name, sizeof name, "%s.%d.%d", what, w->flavour, who);
    return name;
}

static inline bool is_error(int code, int wanted, const char *words)
{
    char text[MPI_MAX_ERROR_STRING];
    int found, length;
    MPI_Error_class(code, &found);
    MPI_Error_string(code, text, &length);
    if (found != wanted || strstr(text, words) == NULL) {
        fprintf(stderr, "got: %s\n", text);
        return false;
    }
    return true;
}

#define REFUSED(call, name, words) EXPECT(is_error((call), MPI_ERR_##name, (words)))
