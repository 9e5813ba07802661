/* Lists of hosts, as job scripts give them. A zeroed list is empty, and its owner frees it.
 *
 * The calls add to the list. A host without a count has one slot, and the slots of a host that is
 * named again add up. Reading asks no name server, since one can take seconds to say nothing.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>

enum {
    RUCT_HOSTS_MAX = 4096,
    RUCT_HOST_NAME_MAX = 255,
    RUCT_HOSTFILE_MAX = 4 << 20,
};

typedef struct {
    char *name; /* Safe as a word of a command: it has no blank or quote, and is no option. */
    int slots;
    bool is_local; /* The plain names of this host make one entry. */
} ruct_host;

typedef struct {
    ruct_host *list;
    int count;
    int entry_count;
} ruct_hosts;

RUCT_MUST_USE ruct_error ruct_hosts_add(ruct_hosts *hosts, const char *name, int slots);
void ruct_hosts_free(ruct_hosts *hosts);

/* Looks up the names that are this host's own with a domain added, since only that can tell: seen
 * from "w", "w.1.test" may be this host or another. */
void ruct_hosts_resolve_local(ruct_hosts *hosts);

/* Its place in the list, or -1. */
int ruct_hosts_find(const ruct_hosts *hosts, const char *name);

/* "a,b:4" */
RUCT_MUST_USE ruct_error ruct_hosts_read_list(const char *list, ruct_hosts *hosts);

/* Lines of "a", "a:4" or "a slots=4", with comments from "#". */
RUCT_MUST_USE ruct_error ruct_hosts_read_file(const char *path, ruct_hosts *hosts);

/* The same from memory, which it overwrites. A NUL follows the `length` bytes. */
RUCT_MUST_USE ruct_error ruct_hosts_read_text(char *text, size_t length, const char *path,
                                              ruct_hosts *hosts);
