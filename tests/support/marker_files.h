/* Ranks that must stay outside MPI signal each other with files in the working folder. */
#pragma once

#include "support/scenario.h"

#include <stdbool.h>
#include <unistd.h>

static inline void create(const char *name)
{
    FILE *file = fopen(name, "w");
    EXPECT(file != NULL && fclose(file) == 0);
}

static inline bool exists(const char *name)
{
    return access(name, F_OK) == 0;
}

static inline void await_file(const char *name)
{
    while (!exists(name)) {
        nap(5);
    }
}
