/* Info objects: keys and their values, in the order in which the keys were first set.
 *
 * An info owns copies of its strings. One that is all zeros is empty, and all work without
 * MPI_Init.
 */
#pragma once

#include "core/handle.h"

typedef struct {
    char *key;
    char *value;
} ruct_info_entry;

typedef struct {
    ruct_info_entry *entries;
    int count;
    ruct_handle handle;
} ruct_info;

/* MPI_INFO_ENV. */
extern ruct_info ruct_info_environment;

/* Makes a copy of `original`, which may be NULL, with a handle of its own. */
RUCT_MUST_USE ruct_error ruct_info_create(const ruct_info *original, ruct_info **info);
void ruct_info_destroy(ruct_info *info);

/* NULL if the key is not set, or `info` is NULL. The value lasts until the info changes. */
const char *ruct_info_get(const ruct_info *info, const char *key);

RUCT_MUST_USE ruct_error ruct_info_set(ruct_info *info, const char *key, const char *value);
RUCT_MUST_USE ruct_error ruct_info_set_number(ruct_info *info, const char *key, long value);
RUCT_MUST_USE ruct_error ruct_info_delete(ruct_info *info, const char *key);
