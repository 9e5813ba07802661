/* Changes to this process's environment, for the program that it is about to execute. */
#pragma once

#include "base/error.h"

RUCT_MUST_USE ruct_error ruct_env_set(const char *name, const char *value);

typedef enum {
    RUCT_ENV_FIRST,
    RUCT_ENV_LAST,
} ruct_env_position;

/* These two are for colon-separated lists, such as LD_LIBRARY_PATH. */
RUCT_MUST_USE ruct_error ruct_env_list_add(const char *variable, ruct_env_position where,
                                           const char *item);

/* Removes the items that end with `suffix`, and unsets the variable if none is left. Empty items
 * stay, since they mean the working folder. */
RUCT_MUST_USE ruct_error ruct_env_list_remove(const char *variable, const char *suffix);
