/* Lists of hosts and their slots. A zeroed list is empty, and its owner frees it.
 *
 * The slots of a host that is named again add up. Making a list needs no DNS query, since one that
 * fails can take seconds.
 */
#pragma once

#include "base/byte_queue.h"
#include "base/error.h"

#include <stdbool.h>

enum {
    RUCT_HOSTS_MAX = 4096,
    RUCT_HOST_NAME_MAX = 255,
};

typedef struct {
    char *name; /* Safe in a command: it has no blank or quote, and does not start with "-". */
    int slots;
    int max_slots;    /* The most ranks that it may get, or 0 for no limit. */
    int port;         /* That of its sshd, or 0 for the usual one. */
    bool has_count;   /* Its slots were written out, or it was named more than once. */
    bool is_excluded; /* It gets no ranks, whatever other entries say. */
    bool is_local;    /* This host. Its own name, localhost and its addresses share one entry. */
} ruct_host;

typedef struct {
    ruct_host *list;
    int count;
    int entry_count;
    ruct_byte_queue order; /* The name in each usable entry, ended by a NUL. */
    bool is_interleaved;   /* Some host was named again after another. */
} ruct_hosts;

/* These copy the name. */
RUCT_MUST_USE ruct_error ruct_hosts_add(ruct_hosts *hosts, const char *name, int slots);
RUCT_MUST_USE ruct_error ruct_hosts_add_entry(ruct_hosts *hosts, const ruct_host *entry);
RUCT_MUST_USE ruct_error ruct_hosts_add_all(ruct_hosts *hosts, const ruct_hosts *more);
void ruct_hosts_free(ruct_hosts *hosts);

/* Gives `hosts` the order of `model`'s entries. */
RUCT_MUST_USE ruct_error ruct_hosts_copy_order(ruct_hosts *hosts, const ruct_hosts *model);

/* Steps through the entries of `list`, from a `*position` of 0, and skips those that `hosts` lacks.
 * Returns the next one's index in `hosts`, or -1 at the end. */
int ruct_hosts_next_entry(const ruct_hosts *list, size_t *position, const ruct_hosts *hosts);

/* Removes the hosts that are excluded or have no slots. */
void ruct_hosts_drop_unusable(ruct_hosts *hosts);

/* Sets `is_local` for a name that is this host's with a domain added, if it resolves to this host.
 * Only a lookup can tell: on the host "w", "w.1.test" may be this host or another. */
void ruct_hosts_resolve_local(ruct_hosts *hosts);

/* Returns the index of the host that `name` means, or -1. Failing an equal name, that is the only
 * one which differs by a domain, has a user in front, or is another name for this host. */
int ruct_hosts_find(const ruct_hosts *hosts, const char *name);
