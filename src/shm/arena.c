#include "shm/arena.h"

#include "base/kernel_file.h"
#include "base/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* Room for 65,536 sleepers, and a whole number of pages on every architecture. */
#define HEADER_SIZE (64 * RUCT_KIB)

/* Each window is mapped with this much of what follows it. Under RUCT_CHECK=0 a rank whose count
 * is larger than a peer's reads past the end of that peer's payload, which must not fault. No
 * payload is wide then. */
#define OVERRUN RUCT_SHM_PAYLOAD_MAX

_Static_assert(sizeof(ruct_shm_control) <= RUCT_SHM_CONTROL_STRIDE, "control blocks overlap");
_Static_assert(RUCT_SHM_WINDOWS <= 256, "a location has one byte for its window");
_Static_assert(RUCT_SHM_STAGING_BUFFERS <= 1 << RUCT_SHM_AREA_WINDOWS, "a row has no window");

ruct_shm_arena ruct_arena;

static size_t item_count(unsigned area)
{
    return area == RUCT_SHM_CONTROL_AREA ? RUCT_SHM_CONTEXTS
           : area == RUCT_SHM_PAIR_AREA  ? RUCT_SHM_PAIR_CONTEXTS
           : area == RUCT_SHM_WIDE_AREA  ? 2 * RUCT_SHM_WIDE_TEAMS
                                         : RUCT_SHM_STAGING_BUFFERS;
}

static size_t area_offset(unsigned area, int size)
{
    size_t offset = HEADER_SIZE;
    for (unsigned before = 0; before < area; before++) {
        offset += (size_t)size * item_count(before) * ruct_arena_item_size(before);
    }
    return offset;
}

static size_t slab_size(unsigned area)
{
    return RUCT_MAX(ruct_arena_item_size(area), ruct_arena.page);
}

/* The part of a slab that is contiguous. */
static size_t stripe_size(unsigned area)
{
    return area == RUCT_SHM_STRIPED_AREA ? RUCT_SHM_STRIPE : slab_size(area);
}

static size_t row_size(unsigned area)
{
    return (size_t)ruct_arena.size * slab_size(area);
}

static size_t first_row(unsigned window)
{
    return ((size_t)1 << window % RUCT_SHM_AREA_WINDOWS) & ~(size_t)1;
}

static size_t window_length(unsigned window)
{
    return RUCT_MAX(first_row(window), (size_t)2) * row_size(window / RUCT_SHM_AREA_WINDOWS);
}

static size_t channels_offset(int size)
{
    return area_offset(RUCT_SHM_AREAS, size) + OVERRUN;
}

ruct_error ruct_arena_create(int size, size_t channels_size, int *fd)
{
    size_t length = channels_offset(size) + channels_size;

    /* Exceeding this limit would raise SIGXFSZ, though the file is nearly all holes. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < length) {
        return ruct_fail(RUCT_ERR_SYSTEM, "ulimit -f forbids a sparse file of %zu GiB",
                         length >> 30);
    }
    *fd = ruct_descriptor_lift(memfd_create("ructmpi", MFD_CLOEXEC));
    if (*fd < 0) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot make a memfd");
    }
    if (ftruncate(*fd, (off_t)length) != 0) {
        ruct_error error = ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot size a memfd");
        close(*fd);
        return error;
    }
    return RUCT_OK;
}

/* 0 if it cannot tell. It allocates nothing, as malloc is likely to fail when it runs. */
static long count_mappings(void)
{
    int fd = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return 0;
    }
    long lines = 0;
    char text[1024];
    for (ssize_t length; (length = read(fd, text, sizeof text)) > 0;) {
        for (ssize_t i = 0; i < length; i++) {
            lines += text[i] == '\n';
        }
    }
    close(fd);
    return lines;
}

/* mmap gives ENOMEM for either of two limits. */
static void record_map_failure(size_t length)
{
    int cause = errno;
    size_t kib = length / RUCT_KIB;
    long most = ruct_kernel_file_number("/proc/sys/vm", "max_map_count");
    struct rlimit limit;
    if (cause == ENOMEM && most > 0 && count_mappings() >= most) {
        (void)ruct_fail(RUCT_ERR_NO_MEM,
                        "cannot map %zu KiB of shared memory: this process has the %ld mappings "
                        "that vm.max_map_count allows",
                        kib, most);
    } else if (cause == ENOMEM && getrlimit(RLIMIT_AS, &limit) == 0 &&
               limit.rlim_cur != RLIM_INFINITY) {
        (void)ruct_fail(RUCT_ERR_NO_MEM, "cannot map %zu KiB of shared memory under ulimit -v %zu",
                        kib, (size_t)limit.rlim_cur / RUCT_KIB);
    } else {
        errno = cause;
        (void)ruct_fail_errno(RUCT_ERR_NO_MEM, "cannot map %zu KiB of shared memory", kib);
    }
}

void *ruct_arena_map_range(size_t offset, size_t length)
{
    void *address =
        mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, ruct_arena.fd, (off_t)offset);
    if (address == MAP_FAILED) {
        record_map_failure(length);
        return NULL;
    }
    /* A core dump would fill every hole. */
    madvise(address, length, MADV_DONTDUMP);
    return address;
}

size_t ruct_arena_channels_offset(void)
{
    return channels_offset(ruct_arena.size);
}

void *ruct_arena_map_channels(size_t offset, size_t length)
{
    return ruct_arena_map_range(ruct_arena_channels_offset() + offset, length);
}

ruct_error ruct_arena_map(int fd, int rank, int size)
{
    ruct_arena = (ruct_shm_arena){
        .rank = rank, .size = size, .fd = fd, .page = (size_t)sysconf(_SC_PAGESIZE)};
    struct rlimit limit;
    ruct_arena.address_space_is_limited =
        getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
    ruct_arena.header = ruct_arena_map_range(0, HEADER_SIZE);
    if (ruct_arena.header == NULL) {
        close(fd);
        ruct_arena = (ruct_shm_arena){0};
        return RUCT_ERR_NO_MEM;
    }
    /* MPI_COMM_WORLD needs these. If they fail now, the host can still do without an arena. */
    if (ruct_arena_reach(ruct_arena_locate(RUCT_SHM_CONTROL_AREA, rank, 0)) == NULL ||
        (size == 2 && ruct_arena_reach(ruct_arena_locate(RUCT_SHM_PAIR_AREA, rank, 0)) == NULL)) {
        ruct_arena_unmap();
        return RUCT_ERR_NO_MEM;
    }
    return RUCT_OK;
}

static void unmap_window(unsigned window)
{
    munmap(ruct_arena.windows[window], window_length(window) + OVERRUN);
    ruct_arena.windows[window] = NULL;
}

void ruct_arena_unmap(void)
{
    if (ruct_arena.header == NULL) {
        return;
    }
    for (unsigned window = 0; window < RUCT_SHM_WINDOWS; window++) {
        if (ruct_arena.windows[window] != NULL) {
            unmap_window(window);
        }
    }
    munmap(ruct_arena.header, HEADER_SIZE);
    close(ruct_arena.fd);
    ruct_arena = (ruct_shm_arena){0};
}

size_t ruct_arena_items_per_slab(unsigned area)
{
    return slab_size(area) >> __builtin_ctzll(ruct_arena_item_size(area));
}

ruct_shm_location ruct_arena_locate(unsigned area, int rank, size_t item)
{
    size_t slab = slab_size(area);
    size_t bytes = item * ruct_arena_item_size(area);
    size_t row = bytes >> __builtin_ctzll(slab);
    unsigned window = area * RUCT_SHM_AREA_WINDOWS + 63 - (unsigned)__builtin_clzll(row | 1);
    size_t offset = (row - first_row(window)) * row_size(area) + (size_t)rank * stripe_size(area) +
                    (bytes & (slab - 1));
    return offset << 8 | window;
}

static size_t row_offset(unsigned area, size_t row)
{
    return area_offset(area, ruct_arena.size) + row * row_size(area);
}

void *ruct_arena_reach(ruct_shm_location location)
{
    unsigned window = (uint8_t)location;
    if (ruct_arena.windows[window] == NULL) {
        ruct_arena.windows[window] =
            ruct_arena_map_range(row_offset(window / RUCT_SHM_AREA_WINDOWS, first_row(window)),
                                 window_length(window) + OVERRUN);
    }
    return ruct_arena_find(location);
}

void ruct_arena_discard_slab(unsigned area, size_t row)
{
    size_t stripe = stripe_size(area);
    size_t start = row_offset(area, row);
    for (size_t at = (size_t)ruct_arena.rank * stripe; at < row_size(area);
         at += (size_t)ruct_arena.size * stripe) {
        /* If this fails, the memory only stays in use. */
        (void)!fallocate(ruct_arena.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                         (off_t)(start + at), (off_t)stripe);
    }
}

bool ruct_arena_is_surplus(ruct_shm_location location)
{
    unsigned window = (uint8_t)location;
    return window / RUCT_SHM_AREA_WINDOWS >= RUCT_SHM_STAGING_AREA &&
           first_row(window) >= ruct_arena_kept_rows(window / RUCT_SHM_AREA_WINDOWS);
}

bool ruct_arena_unmap_surplus(bool (*is_used)(const char *window, size_t length))
{
    bool any_stays = false;
    for (unsigned window = 0; window < RUCT_SHM_WINDOWS; window++) {
        if (ruct_arena.windows[window] == NULL || !ruct_arena_is_surplus(window)) {
            continue;
        }
        if (is_used(ruct_arena.windows[window], window_length(window))) {
            any_stays = true;
        } else {
            unmap_window(window);
        }
    }
    return any_stays;
}
