#include "shm/arena.h"

#include "base/socket.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* Room for 65,536 sleepers, and a whole number of pages on every architecture. */
#define HEADER_SIZE (64 * RUCT_KIB)

ruct_shm_arena ruct_arena;

static size_t pair_buffers_offset(int size)
{
    return HEADER_SIZE + (size_t)size * RUCT_SHM_CONTEXTS * sizeof(ruct_shm_control);
}

static size_t fixed_size(int size)
{
    return pair_buffers_offset(size) +
           (size_t)size * RUCT_SHM_PAIR_CONTEXTS * sizeof(ruct_shm_pair_buffers);
}

static size_t channels_offset(int size)
{
    /* A rank never holds more blocks than contexts. */
    return fixed_size(size) + (size_t)size * RUCT_SHM_CONTEXTS * RUCT_SHM_BLOCK;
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

static void *map(int fd, size_t offset, size_t length)
{
    void *address = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)offset);
    if (address == MAP_FAILED) {
        (void)ruct_fail_errno(RUCT_ERR_NO_MEM, "cannot map %zu MiB of shared memory (ulimit -v?)",
                              length / RUCT_MIB);
        return NULL;
    }
    /* A core dump would fill every hole. */
    madvise(address, length, MADV_DONTDUMP);
    return address;
}

void *ruct_arena_map_channels(size_t offset, size_t length)
{
    return map(ruct_arena.fd, channels_offset(ruct_arena.size) + offset, length);
}

ruct_error ruct_arena_map(int fd, int rank, int size)
{
    char *base = map(fd, 0, fixed_size(size));
    if (base == NULL) {
        close(fd);
        return RUCT_ERR_NO_MEM;
    }
    ruct_arena = (ruct_shm_arena){.header = (void *)base,
                                  .control = (void *)(base + HEADER_SIZE),
                                  .pair_buffers = (void *)(base + pair_buffers_offset(size)),
                                  .rank = rank,
                                  .size = size,
                                  .fd = fd};
    return RUCT_OK;
}

void ruct_arena_unmap(void)
{
    if (ruct_arena.header == NULL) {
        return;
    }
    for (size_t i = 0; i < ruct_arena.block_capacity; i++) {
        if (ruct_arena.blocks[i] != NULL) {
            munmap(ruct_arena.blocks[i], RUCT_SHM_BLOCK);
        }
    }
    free(ruct_arena.blocks);
    munmap(ruct_arena.header, fixed_size(ruct_arena.size));
    close(ruct_arena.fd);
    ruct_arena = (ruct_shm_arena){0};
}

char *ruct_arena_map_block(size_t index)
{
    if (index >= ruct_arena.block_capacity) {
        size_t capacity = 2 * index + (size_t)ruct_arena.size;
        char **blocks = realloc(ruct_arena.blocks, capacity * sizeof *blocks);
        if (blocks == NULL) {
            (void)ruct_fail_no_memory("staging blocks");
            return NULL;
        }
        memset(blocks + ruct_arena.block_capacity, 0,
               (capacity - ruct_arena.block_capacity) * sizeof *blocks);
        ruct_arena.blocks = blocks;
        ruct_arena.block_capacity = capacity;
    }
    size_t offset = fixed_size(ruct_arena.size) + index * RUCT_SHM_BLOCK;
    return ruct_arena.blocks[index] = map(ruct_arena.fd, offset, RUCT_SHM_BLOCK);
}
