#include "core/info.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

ruct_info ruct_info_environment;

ruct_error ruct_info_create(const ruct_info *original, ruct_info **info)
{
    ruct_info *made = calloc(1, sizeof *made);
    if (made == NULL) {
        return ruct_fail_no_memory("an info object");
    }
    ruct_error error = ruct_handle_add(RUCT_KIND_INFO, made, &made->handle);
    if (error != RUCT_OK) {
        free(made);
        return error;
    }
    for (int i = 0; original != NULL && i < original->count; i++) {
        error = ruct_info_set(made, original->entries[i].key, original->entries[i].value);
        if (error != RUCT_OK) {
            ruct_info_destroy(made);
            return error;
        }
    }
    *info = made;
    return RUCT_OK;
}

void ruct_info_destroy(ruct_info *info)
{
    for (int i = 0; i < info->count; i++) {
        free(info->entries[i].key);
        free(info->entries[i].value);
    }
    ruct_handle_remove(info->handle);
    free(info->entries);
    free(info);
}

static ruct_info_entry *find(const ruct_info *info, const char *key)
{
    for (int i = 0; i < info->count; i++) {
        if (strcmp(info->entries[i].key, key) == 0) {
            return &info->entries[i];
        }
    }
    return NULL;
}

const char *ruct_info_get(const ruct_info *info, const char *key)
{
    const ruct_info_entry *entry = info != NULL ? find(info, key) : NULL;
    return entry != NULL ? entry->value : NULL;
}

/* Gives the new entry, which has no value yet, or NULL. */
static ruct_info_entry *append(ruct_info *info, const char *key)
{
    ruct_info_entry *entries = realloc(info->entries, ((size_t)info->count + 1) * sizeof *entries);
    if (entries == NULL) {
        return NULL;
    }
    info->entries = entries;
    entries[info->count] = (ruct_info_entry){.key = strdup(key)};
    return entries[info->count].key != NULL ? &entries[info->count++] : NULL;
}

ruct_error ruct_info_set(ruct_info *info, const char *key, const char *value)
{
    char *copy = strdup(value);
    ruct_info_entry *entry = find(info, key);
    if (copy == NULL || (entry == NULL && (entry = append(info, key)) == NULL)) {
        free(copy);
        return ruct_fail_no_memory("an info object");
    }
    free(entry->value);
    entry->value = copy;
    return RUCT_OK;
}

ruct_error ruct_info_set_number(ruct_info *info, const char *key, long value)
{
    char text[24];
    snprintf(text, sizeof text, "%ld", value);
    return ruct_info_set(info, key, text);
}

ruct_error ruct_info_delete(ruct_info *info, const char *key)
{
    ruct_info_entry *entry = find(info, key);
    if (entry == NULL) {
        return ruct_fail(RUCT_ERR_INFO_NOKEY, "info has no key \"%s\"", key);
    }
    free(entry->key);
    free(entry->value);
    info->count--;
    memmove(entry, entry + 1, (size_t)(&info->entries[info->count] - entry) * sizeof *entry);
    return RUCT_OK;
}
