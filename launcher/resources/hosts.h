/* Lists of hosts and their slots, from --host, a hostfile or Slurm. A zeroed list is empty, and its
 * owner frees it.
 *
 * Each call adds to the list. A host without a count has one slot, and the slots of a host that is
 * named again add up. Reading a list makes no DNS query, since one that fails can take seconds.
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
    char *name; /* Safe in a command: it has no blank or quote, and does not start with "-". */
    int slots;
    bool is_local; /* This host. Its own name, localhost and its addresses share one entry. */
} ruct_host;

typedef struct {
    ruct_host *list;
    int count;
    int entry_count;
} ruct_hosts;

RUCT_MUST_USE ruct_error ruct_hosts_add(ruct_hosts *hosts, const char *name, int slots);
void ruct_hosts_free(ruct_hosts *hosts);

/* Sets `is_local` for a name that is this host's with a domain added, if it resolves to this host.
 * Only a lookup can tell: on the host "w", "w.1.test" may be this host or another. */
void ruct_hosts_resolve_local(ruct_hosts *hosts);

/* Returns the host's index, or -1. */
int ruct_hosts_find(const ruct_hosts *hosts, const char *name);

/* "a,b:4" */
RUCT_MUST_USE ruct_error ruct_hosts_read_list(const char *list, ruct_hosts *hosts);

/* Lines of "a", "a:4" or "a slots=4". A "#" starts a comment. */
RUCT_MUST_USE ruct_error ruct_hosts_read_file(const char *path, ruct_hosts *hosts);

/* The same from memory, which it overwrites. A NUL must follow the `length` bytes. */
RUCT_MUST_USE ruct_error ruct_hosts_read_text(char *text, size_t length, const char *path,
                                              ruct_hosts *hosts);
