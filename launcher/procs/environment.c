#include "launcher/procs/environment.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

ruct_error ruct_env_set(const char *name, const char *value)
{
    return setenv(name, value, 1) == 0 ? RUCT_OK
                                       : ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot set %s", name);
}

ruct_error ruct_env_list_remove(const char *variable, const char *suffix)
{
    const char *old = getenv(variable);
    if (old == NULL || strstr(old, suffix) == NULL) {
        return RUCT_OK;
    }
    char *list = malloc(strlen(old) + 2);
    if (list == NULL) {
        return ruct_fail_no_memory("a variable");
    }
    char *end = list;
    size_t tail = strlen(suffix);
    do {
        size_t length = strcspn(old, ":");
        if (length < tail || memcmp(old + length - tail, suffix, tail) != 0) {
            end = stpcpy(mempcpy(end, old, length), ":");
        }
        old += length;
    } while (*old++ != '\0');
    ruct_error error = RUCT_OK;
    if (end == list) {
        unsetenv(variable);
    } else {
        end[-1] = '\0';
        error = ruct_env_set(variable, list);
    }
    free(list);
    return error;
}

ruct_error ruct_env_list_add(const char *variable, ruct_env_position where, const char *item)
{
    const char *old = getenv(variable);
    old = old != NULL ? old : "";
    char *list;
    if (asprintf(&list, "%s%s%s", where == RUCT_ENV_FIRST ? item : old, *old != '\0' ? ":" : "",
                 where == RUCT_ENV_FIRST ? old : item) < 0) {
        return ruct_fail_no_memory("a variable");
    }
    ruct_error error = ruct_env_set(variable, list);
    free(list);
    return error;
}
