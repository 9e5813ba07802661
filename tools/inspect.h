/* `ructinfo PROGRAM`: what a binary and its libraries ask of MPI. */
#pragma once

#include "base/error.h"

#include <stddef.h>

/* Prints the report. `supported` holds the functions' full names. */
RUCT_MUST_USE ruct_error ruct_inspect(const char *command, const char *const *supported,
                                      size_t count);
