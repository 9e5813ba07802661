/* One rank's descriptor for a file. Every system call of this layer is made here.
 *
 * Interrupted and short calls are repeated. A failure has the standard's class for its errno, and
 * its message names the file. Nothing here touches the library's state, so it needs no lock.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    RUCT_FS_LOCAL, /* Known to be visible on this host alone. */
    RUCT_FS_NFS,   /* Its clients keep their caches coherent only under locks. */
    RUCT_FS_OTHER,
} ruct_file_system;

typedef struct {
    int fd; /* -1 if it is not open. */
    bool readable;
    ruct_file_system system;
    /* With the inode, it tells local files apart. It is the device plus the time of birth, since
     * hosts that were cloned from one image number their devices and inodes alike. */
    uint64_t origin;
    uint64_t inode;
    char name[96]; /* For messages: a long one loses its start, to leave room for the reason. */
} ruct_posix_file;

/* The path in a name that may start with one of ROMIO's prefixes, such as "lustre:". */
const char *ruct_posix_path(const char *name);

/* `flags` and `permissions` are open()'s. Sets `file->name` even if it fails. */
RUCT_MUST_USE ruct_error ruct_posix_open(const char *name, int flags, unsigned permissions,
                                         ruct_posix_file *file);

/* Makes an NFS client forget that it has looked for this name in vain. */
void ruct_posix_refresh_folder(const char *name);

/* The descriptor is gone even if this fails. Does nothing if the file is not open. */
RUCT_MUST_USE ruct_error ruct_posix_close(ruct_posix_file *file);

RUCT_MUST_USE ruct_error ruct_posix_delete(const char *name);

RUCT_MUST_USE ruct_error ruct_posix_write(const ruct_posix_file *file, const char *bytes,
                                          int64_t size, int64_t offset);

/* `*got` is less than `size` only at the end of the file, or after a failure. */
RUCT_MUST_USE ruct_error ruct_posix_read(const ruct_posix_file *file, char *bytes, int64_t size,
                                         int64_t offset, int64_t *got);

/* Waits for a lock on the bytes [low, high), of which there is at least one.
 *
 * One thread of a rank holds such locks at a time: they do not keep out a thread that uses the same
 * descriptor, and one that uses another would wait with the library's lock. So this first lets go
 * of that lock for as long as another thread holds one, which it can be in a conversion function.
 * The helper thread cannot, and must ask ruct_posix_holds_lock first. */
RUCT_MUST_USE ruct_error ruct_posix_lock(const ruct_posix_file *file, bool writing, int64_t low,
                                         int64_t high);

bool ruct_posix_holds_lock(void);

/* Releases such a lock. `outcome` is that of the work done under it, and is given back if it is a
 * failure. */
RUCT_MUST_USE ruct_error ruct_posix_unlock(const ruct_posix_file *file, int64_t low, int64_t high,
                                           ruct_error outcome);

RUCT_MUST_USE ruct_error ruct_posix_get_size(const ruct_posix_file *file, int64_t *size);
RUCT_MUST_USE ruct_error ruct_posix_set_size(const ruct_posix_file *file, int64_t size);
RUCT_MUST_USE ruct_error ruct_posix_preallocate(const ruct_posix_file *file, int64_t size);
RUCT_MUST_USE ruct_error ruct_posix_sync(const ruct_posix_file *file);
