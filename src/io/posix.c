#include "io/posix.h"

#include "base/clock.h"
#include "progress/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <linux/magic.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define ZEROS_BYTES RUCT_MIB

/* Repeats a call that a signal has interrupted. */
#define RETRY(result, call) \
    do {                    \
        (result) = (call);  \
    } while ((result) < 0 && errno == EINTR)

static ruct_error class_of_errno(void)
{
    switch (errno) {
    case ENOENT:
        return RUCT_ERR_NO_SUCH_FILE;
    case EEXIST:
        return RUCT_ERR_FILE_EXISTS;
    case EACCES:
    case EPERM:
        return RUCT_ERR_ACCESS;
    case EROFS:
        return RUCT_ERR_READ_ONLY;
    case ENOSPC:
        return RUCT_ERR_NO_SPACE;
    case EDQUOT:
        return RUCT_ERR_QUOTA;
    case ENAMETOOLONG:
    case ENOTDIR:
    case EISDIR:
    case ELOOP:
        return RUCT_ERR_BAD_FILE;
    case EBUSY:
    case ETXTBSY:
        return RUCT_ERR_FILE_IN_USE;
    case ENOMEM:
        return RUCT_ERR_NO_MEM;
    default:
        return RUCT_ERR_IO;
    }
}

static ruct_error fail(const char *verb, const ruct_posix_file *file)
{
    return ruct_fail_errno(class_of_errno(), "cannot %s \"%s\"", verb, file->name);
}

static ruct_error fail_at(const char *verb, const ruct_posix_file *file, int64_t offset)
{
    return ruct_fail_errno(class_of_errno(), "cannot %s \"%s\" at byte %" PRId64, verb, file->name,
                           offset);
}

static bool has_prefix(const char *name, const char *prefix)
{
    return strncasecmp(name, prefix, strlen(prefix)) == 0;
}

/* Any other colon is a part of the name, as in a time of day. */
const char *ruct_posix_path(const char *name)
{
    static const char *const prefixes[] = {
        "ufs:", "nfs:",   "lustre:", "gpfs:", "beegfs:", "panfs:",
        "xfs:", "pvfs2:", "daos:",   "ime:",  "quobyte:"};
    for (size_t i = 0; i < RUCT_LENGTH(prefixes); i++) {
        if (has_prefix(name, prefixes[i])) {
            return name + strlen(prefixes[i]);
        }
    }
    return name;
}

static void set_name(ruct_posix_file *file, const char *name)
{
    size_t length = strlen(name);
    bool fits = length < sizeof file->name;
    const char *shown = fits ? name : name + length - (sizeof file->name - sizeof "...");
    while (!fits && (*shown & 0xc0) == 0x80) { /* Not in the middle of a UTF-8 character. */
        shown++;
    }
    snprintf(file->name, sizeof file->name, "%s%s", fits ? "" : "...", shown);
}

static ruct_file_system system_of(const char *name, const struct statfs *volume)
{
    if (has_prefix(name, "nfs:")) {
        return RUCT_FS_NFS;
    }
    switch ((uint32_t)volume->f_type) {
    case NFS_SUPER_MAGIC:
        /* As in ROMIO, this prefix is the way to use a mount that has no locks. */
        return has_prefix(name, "ufs:") ? RUCT_FS_OTHER : RUCT_FS_NFS;
    case EXT4_SUPER_MAGIC:
    case XFS_SUPER_MAGIC:
    case BTRFS_SUPER_MAGIC:
    case TMPFS_MAGIC:
    case OVERLAYFS_SUPER_MAGIC:
        return RUCT_FS_LOCAL;
    default:
        return RUCT_FS_OTHER;
    }
}

/* In nanoseconds; 0 where the file system does not keep it. */
static uint64_t time_of_birth(int fd)
{
    struct statx status;
    if (statx(fd, "", AT_EMPTY_PATH, STATX_BTIME, &status) != 0 ||
        !(status.stx_mask & STATX_BTIME)) {
        return 0;
    }
    return (uint64_t)status.stx_btime.tv_sec * RUCT_SECOND + status.stx_btime.tv_nsec;
}

static ruct_error examine(const char *name, ruct_posix_file *file)
{
    struct stat status;
    struct statfs volume;
    int result;
    RETRY(result, fstat(file->fd, &status));
    if (result == 0) {
        RETRY(result, fstatfs(file->fd, &volume));
    }
    if (result != 0) {
        return fail("examine", file);
    }
    if (S_ISDIR(status.st_mode)) {
        errno = EISDIR;
        return fail("open", file);
    }
    file->system = system_of(name, &volume);
    file->origin = status.st_dev + (file->system == RUCT_FS_LOCAL ? time_of_birth(file->fd) : 0);
    file->inode = status.st_ino;
    return RUCT_OK;
}

ruct_error ruct_posix_open(const char *name, int flags, unsigned permissions, ruct_posix_file *file)
{
    *file = (ruct_posix_file){.readable = (flags & O_ACCMODE) != O_WRONLY};
    set_name(file, name);
    RETRY(file->fd, open(ruct_posix_path(name), flags | O_CLOEXEC, permissions));
    if (file->fd < 0) {
        return fail("open", file);
    }
    ruct_error error = examine(name, file);
    if (error != RUCT_OK) {
        close(file->fd);
        file->fd = -1;
    }
    return error;
}

void ruct_posix_refresh_folder(const char *name)
{
    char *path = strdup(ruct_posix_path(name));
    int fd = path != NULL ? open(dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (fd >= 0) {
        close(fd);
    }
    free(path);
}

/* Linux releases the descriptor whatever happens, so the call cannot be repeated. Even EINTR is
 * reported, since it may have cut short the flush of a network file system. */
ruct_error ruct_posix_close(ruct_posix_file *file)
{
    int fd = file->fd;
    file->fd = -1;
    return fd < 0 || close(fd) == 0 ? RUCT_OK : fail("close", file);
}

ruct_error ruct_posix_delete(const char *name)
{
    ruct_posix_file file;
    set_name(&file, name);
    int result;
    RETRY(result, unlink(ruct_posix_path(name)));
    return result == 0 ? RUCT_OK : fail("delete", &file);
}

ruct_error ruct_posix_write(const ruct_posix_file *file, const char *bytes, int64_t size,
                            int64_t offset)
{
    for (int64_t done = 0; done < size;) {
        ssize_t moved;
        RETRY(moved, pwrite(file->fd, bytes + done, (size_t)(size - done), offset + done));
        if (moved <= 0) {
            errno = moved == 0 ? ENOSPC : errno; /* It would take nothing for ever. */
            return fail_at("write", file, offset + done);
        }
        done += moved;
    }
    return RUCT_OK;
}

ruct_error ruct_posix_read(const ruct_posix_file *file, char *bytes, int64_t size, int64_t offset,
                           int64_t *got)
{
    for (*got = 0; *got < size;) {
        ssize_t moved;
        RETRY(moved, pread(file->fd, bytes + *got, (size_t)(size - *got), offset + *got));
        if (moved <= 0) {
            return moved == 0 ? RUCT_OK : fail_at("read", file, offset + *got);
        }
        *got += moved;
    }
    return RUCT_OK;
}

/* These locks belong to the descriptor. Those of a process would all be lost if the program closed
 * another descriptor for the same file. */
static bool set_lock(const ruct_posix_file *file, short type, int64_t low, int64_t high)
{
    struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_start = low, .l_len = high - low};
    int result;
    RETRY(result, fcntl(file->fd, F_OFD_SETLKW, &lock));
    return result == 0;
}

static int locks_held;
static _Thread_local int own_locks;

bool ruct_posix_holds_lock(void)
{
    return locks_held > 0;
}

ruct_error ruct_posix_lock(const ruct_posix_file *file, bool writing, int64_t low, int64_t high)
{
    while (locks_held > own_locks) {
        ruct_unlock();
        sched_yield();
        ruct_lock();
    }
    if (set_lock(file, writing ? F_WRLCK : F_RDLCK, low, high)) {
        locks_held++;
        own_locks++;
        return RUCT_OK;
    }
    ruct_error error = fail("lock", file);
    return ruct_fail(error, "%s (%s)", ruct_error_message(),
                     file->system == RUCT_FS_NFS
                         ? "NFS needs locks; check the mount's lock service"
                         : "atomic mode needs locks; on Lustre, mount with -o flock");
}

ruct_error ruct_posix_unlock(const ruct_posix_file *file, int64_t low, int64_t high,
                             ruct_error outcome)
{
    locks_held--;
    own_locks--;
    return set_lock(file, F_UNLCK, low, high) || outcome != RUCT_OK ? outcome
                                                                    : fail("unlock", file);
}

ruct_error ruct_posix_get_size(const ruct_posix_file *file, int64_t *size)
{
    /* Taking any lock makes an NFS client ask the server again. */
    bool locks = file->system == RUCT_FS_NFS;
    RUCT_TRY(locks ? ruct_posix_lock(file, !file->readable, 0, 1) : RUCT_OK);
    struct stat status;
    int result;
    RETRY(result, fstat(file->fd, &status));
    *size = result == 0 ? status.st_size : 0;
    ruct_error error = result == 0 ? RUCT_OK : fail("examine", file);
    return locks ? ruct_posix_unlock(file, 0, 1, error) : error;
}

ruct_error ruct_posix_set_size(const ruct_posix_file *file, int64_t size)
{
    int result;
    RETRY(result, ftruncate(file->fd, size));
    return result == 0 ? RUCT_OK : fail("resize", file);
}

static ruct_error extend_with_zeros(const ruct_posix_file *file, int64_t size)
{
    int64_t end;
    RUCT_TRY(ruct_posix_get_size(file, &end));
    char *zeros = calloc(1, ZEROS_BYTES);
    ruct_error error = zeros != NULL ? RUCT_OK : ruct_fail_no_memory("extending a file");
    for (; end < size && error == RUCT_OK; end += (int64_t)ZEROS_BYTES) {
        error = ruct_posix_write(file, zeros, RUCT_MIN((int64_t)ZEROS_BYTES, size - end), end);
    }
    free(zeros);
    return error == RUCT_OK ? ruct_posix_sync(file) : error;
}

ruct_error ruct_posix_preallocate(const ruct_posix_file *file, int64_t size)
{
    int result = 0;
    if (size > 0) {
        RETRY(result, fallocate(file->fd, 0, 0, size));
    }
    if (result != 0 && (errno == EOPNOTSUPP || errno == ENOSYS)) {
        return extend_with_zeros(file, size);
    }
    return result == 0 ? RUCT_OK : fail("preallocate", file);
}

ruct_error ruct_posix_sync(const ruct_posix_file *file)
{
    int result;
    RETRY(result, fsync(file->fd));
    /* EINVAL comes from such as /dev/null, which has nothing to flush. */
    return result == 0 || errno == EINVAL ? RUCT_OK : fail("sync", file);
}
