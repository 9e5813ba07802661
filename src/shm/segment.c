#include "shm/segment.h"

#include "base/free_memory.h"
#include "base/kernel_file.h"
#include "shm/arena.h"
#include "shm/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

/* To ask the kernel would take longer than making a smaller segment. */
#define CHECKED_FROM RUCT_MIB

/* A signal undoes the whole of a call to fallocate, so a longer one might never end under a timer.
 */
#define COMMIT_STEP RUCT_MIB

/* Of vm.overcommit_memory. */
enum {
    NOT_READ = -2,
    OVERCOMMIT_NEVER = 2,
};

static size_t whole_pages(size_t size)
{
    return ruct_round_up(size, (size_t)getpagesize());
}

/* What the host's segments will still take, once all their pages have been touched. */
static size_t promised_bytes(void)
{
    struct stat status;
    if (ruct_arena.header == NULL || fstat(ruct_arena.fd, &status) != 0) {
        return 0;
    }
    size_t live =
        atomic_load_explicit(&ruct_arena.header->segment_bytes_live, memory_order_relaxed);
    return live - RUCT_MIN(live, (size_t)status.st_blocks * S_BLKSIZE);
}

static ruct_error check_free_memory(size_t length)
{
    ruct_free_memory found = ruct_free_memory_find("/proc", "/sys/fs/cgroup");
    size_t promised = promised_bytes();
    size_t left = found.bytes - RUCT_MIN(promised, found.bytes);
    if (length > left) {
        return ruct_fail(RUCT_ERR_NO_MEM, "%zu MiB are needed, but %s has only %zu MiB free",
                         ruct_divide_up(length, RUCT_MIB), found.limit, left / RUCT_MIB);
    }
    return RUCT_OK;
}

/* This also makes the file longer, and unlike ftruncate never shorter. */
static ruct_error allocate_pages(uint64_t start, uint64_t end)
{
    while (start < end) {
        size_t step = RUCT_MIN(end - start, COMMIT_STEP);
        if (fallocate(ruct_arena.fd, 0, (off_t)start, (off_t)step) == 0) {
            start += step;
        } else if (errno != EINTR) {
            return ruct_fail_errno(RUCT_ERR_NO_MEM, "cannot allocate shared memory");
        }
    }
    return RUCT_OK;
}

ruct_shm_segment ruct_shm_segment_describe(size_t length, bool shared)
{
    return (ruct_shm_segment){.kind = !shared                     ? RUCT_SEGMENT_PRIVATE
                                      : ruct_arena.header != NULL ? RUCT_SEGMENT_IN_ARENA
                                                                  : RUCT_SEGMENT_SYSTEM_V,
                              .length = whole_pages(length)};
}

static ruct_error reserve_in_arena(ruct_shm_segment *segment)
{
    ruct_shm_header *header = ruct_arena.header;
    segment->key = whole_pages(ruct_arena_channels_offset() + ruct_channels_size(ruct_arena.size)) +
                   atomic_fetch_add_explicit(&header->segment_bytes_made, segment->length,
                                             memory_order_relaxed);
    uint64_t end = segment->key + segment->length;
    /* Exceeding this limit would raise SIGXFSZ. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < end) {
        return ruct_fail(RUCT_ERR_NO_MEM, "ulimit -f forbids %zu more KiB of shared memory",
                         segment->length / RUCT_KIB);
    }
    RUCT_TRY(allocate_pages(end - 1, end));
    atomic_fetch_add_explicit(&header->segment_bytes_live, segment->length, memory_order_relaxed);
    segment->is_counted = true;
    return RUCT_OK;
}

static ruct_error attach(ruct_shm_segment *segment)
{
    /* In another IPC namespace, the id would name something else. */
    struct shmid_ds status;
    if (shmctl((int)segment->key, IPC_STAT, &status) != 0 || status.shm_segsz != segment->length) {
        return ruct_fail(RUCT_ERR_RMA_SHARED, "the ranks do not share System V's memory");
    }
    void *base = shmat((int)segment->key, NULL, 0);
    if ((intptr_t)base == -1) {
        return ruct_fail_errno(RUCT_ERR_NO_MEM, "cannot attach System V's shared memory");
    }
    segment->base = base;
    return RUCT_OK;
}

/* It is removed at once, so that it vanishes with its last user. Linux lets others attach still. */
static ruct_error create_system_v(ruct_shm_segment *segment)
{
    int id = shmget(IPC_PRIVATE, segment->length, S_IRUSR | S_IWUSR);
    if (id < 0) {
        return ruct_fail_errno(RUCT_ERR_NO_MEM, "cannot get %zu KiB of System V's shared memory",
                               segment->length / RUCT_KIB);
    }
    segment->key = (uint64_t)id;
    ruct_error error = attach(segment);
    shmctl(id, IPC_RMID, NULL);
    return error;
}

ruct_error ruct_shm_segment_create(ruct_shm_segment *segment)
{
    RUCT_TRY(segment->length >= CHECKED_FROM ? check_free_memory(segment->length) : RUCT_OK);
    return segment->kind == RUCT_SEGMENT_IN_ARENA   ? reserve_in_arena(segment)
           : segment->kind == RUCT_SEGMENT_SYSTEM_V ? create_system_v(segment)
                                                    : RUCT_OK;
}

ruct_error ruct_shm_segment_map(ruct_shm_segment *segment, uint64_t key)
{
    segment->key = key;
    if (segment->kind == RUCT_SEGMENT_SYSTEM_V) {
        return segment->base != NULL ? RUCT_OK : attach(segment);
    }
    if (segment->kind == RUCT_SEGMENT_IN_ARENA) {
        segment->base = ruct_arena_map_range(key, segment->length);
        return segment->base != NULL ? RUCT_OK : RUCT_ERR_NO_MEM;
    }
    void *base =
        mmap(NULL, segment->length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (base == MAP_FAILED) {
        return ruct_fail_errno(RUCT_ERR_NO_MEM, "cannot map %zu KiB", segment->length / RUCT_KIB);
    }
    segment->base = base;
    return RUCT_OK;
}

/* The other kinds are charged for when they are made. */
ruct_error ruct_shm_segment_commit(const ruct_shm_segment *segment, size_t start, size_t length)
{
    static long overcommit = NOT_READ;
    if (segment->kind != RUCT_SEGMENT_IN_ARENA) {
        return RUCT_OK;
    }
    if (overcommit == NOT_READ) {
        overcommit = ruct_kernel_file_number("/proc/sys/vm", "overcommit_memory");
    }
    return overcommit == OVERCOMMIT_NEVER
               ? allocate_pages(segment->key + start, segment->key + start + length)
               : RUCT_OK;
}

void ruct_shm_segment_unmap(ruct_shm_segment *segment)
{
    if (segment->is_counted) {
        segment->is_counted = false;
        atomic_fetch_sub_explicit(&ruct_arena.header->segment_bytes_live, segment->length,
                                  memory_order_relaxed);
    }
    if (segment->base == NULL) {
        return;
    }
    if (segment->kind == RUCT_SEGMENT_SYSTEM_V) {
        shmdt(segment->base);
    } else {
        munmap(segment->base, segment->length);
    }
    segment->base = NULL;
    /* Every rank does this, since one that is late may have touched a page again. If it fails, the
     * memory only stays in use. */
    if (segment->kind == RUCT_SEGMENT_IN_ARENA) {
        (void)!fallocate(ruct_arena.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                         (off_t)segment->key, (off_t)segment->length);
    }
}
