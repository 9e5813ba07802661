/* shm/team.c and shm/doorbell.c are included whole, so that each rank can be given its own statics.
 */
#include "world.h"

#include "base/socket.h"
#include "explorer.h"
#include "shm/team.h"

#include <stdlib.h>
#include <string.h>

enum {
    RANKS = EXPLORER_RANKS_MAX,
    BLOCKS = RANKS * RUCT_SHM_CONTEXTS,
};

static struct {
    ruct_shm_control control[RANKS * RUCT_SHM_CONTEXTS];
    alignas(RUCT_SHM_ALIGN) char header[sizeof(ruct_shm_header) + sizeof(uint64_t)];
    atomic_int datagrams[RANKS];
    alignas(16) char heap[8192]; /* A run that is dropped frees nothing. */
    size_t heap_used;
} shared;

static alignas(RUCT_SHM_ALIGN) char staging[BLOCKS][RUCT_SHM_BLOCK];
static ruct_shm_pair_buffers pair_buffers[RANKS * RUCT_SHM_PAIR_CONTEXTS];
static char *mapped[BLOCKS];
static bool sleeps;

static void *allocate(size_t size)
{
    shared.heap_used += ruct_round_up(size, 16);
    if (shared.heap_used > sizeof shared.heap) {
        explorer_fail("out of heap");
    }
    return shared.heap + shared.heap_used - ruct_round_up(size, 16);
}

static void clear(void *address, int value, size_t size)
{
    explorer_write(address, size);
    memset(address, value, size);
}

static ssize_t take_datagram(void)
{
    atomic_int *own = &shared.datagrams[ruct_arena.rank];
    if (atomic_load_explicit(own, memory_order_relaxed) == 0) {
        explorer_wait();
    }
    return (ssize_t)atomic_fetch_sub_explicit(own, 1, memory_order_relaxed);
}

/* In place of an address's length, the rank that it names. */
socklen_t ruct_socket_address(const char *name, struct sockaddr_un *address)
{
    (void)address;
    return (socklen_t)(name[strlen(name) - 1] - '0');
}

#define calloc(count, size) allocate(size)
#define free(pointer) (void)(pointer)
#define memset clear
#define recv(fd, byte, size, flags) ((void)(byte), take_datagram())
#define sendto(fd, byte, size, flags, address, rank) \
    atomic_fetch_add_explicit(&shared.datagrams[rank], 1, memory_order_relaxed)
#include "shm/doorbell.c" /* NOLINT(bugprone-suspicious-include) */
#include "shm/team.c"     /* NOLINT(bugprone-suspicious-include) */
#undef memset

static struct {
    block_holder holders[RUCT_SHM_CONTEXTS];
    unsigned block_count;
    unsigned contexts_used;
} statics[RANKS];

ruct_shm_arena ruct_arena;

static void load_statics(int rank)
{
    memcpy(holders, statics[rank].holders, sizeof holders);
    block_count = statics[rank].block_count;
    contexts_used = statics[rank].contexts_used;
    ruct_arena.rank = rank;
}

void explorer_on_switch(int rank)
{
    memcpy(statics[ruct_arena.rank].holders, holders, sizeof holders);
    statics[ruct_arena.rank].block_count = block_count;
    statics[ruct_arena.rank].contexts_used = contexts_used;
    load_statics(rank);
}

void explorer_on_reset(void)
{
    memset(&shared, 0, sizeof shared);
    memset(statics, 0, sizeof statics);
    memset(pair_buffers, 0, sizeof pair_buffers);
    for (size_t i = 0; i < BLOCKS; i++) {
        if (mapped[i] != NULL) {
            memset(mapped[i], 0, RUCT_SHM_BLOCK);
        }
        mapped[i] = NULL;
    }
    ruct_arena = (ruct_shm_arena){.header = (void *)shared.header,
                                  .control = shared.control,
                                  .pair_buffers = pair_buffers,
                                  .size = RANKS,
                                  .blocks = mapped,
                                  .block_capacity = BLOCKS};
    ruct_arena.header->caches = (ruct_caches){.own = 1024 * RUCT_KIB, .share = SIZE_MAX};
    explorer_idle_word = sleeps ? NULL : (const void *)ruct_arena.header->sleepers;
    load_statics(0);
}

char *ruct_arena_map_block(size_t index)
{
    return mapped[index] = staging[index];
}

void world_set_sleeping(bool sleeping)
{
    sleeps = sleeping;
}

/* As the wait loop does: arm, look once more, sleep. But no time-out makes up for a lost wake-up.
 */
void world_wait(bool *armed)
{
    if (!sleeps) {
        explorer_wait();
    }
    if (*armed) {
        poller.on_readable();
    } else {
        poller.arm();
    }
    *armed = !*armed;
}

static void add(void *out, const void *left, const void *right, size_t count, void *context)
{
    (void)context;
    explorer_read(left, count * sizeof(uint32_t));
    explorer_read(right, count * sizeof(uint32_t));
    explorer_write(out, count * sizeof(uint32_t));
    for (size_t i = 0; i < count; i++) {
        ((uint32_t *)out)[i] = ((const uint32_t *)left)[i] + ((const uint32_t *)right)[i];
    }
}

const ruct_reduction world_sum = {.kernel = add, .element_size = 4, .op = RUCT_OP_SUM};

void ruct_copy_long(void *to, const void *from, size_t size)
{
    explorer_read(from, size);
    explorer_write(to, size);
    memcpy(to, from, size);
}

void ruct_copy_outward(ruct_copy_policy *copy_policy, void *to, const void *from, size_t size)
{
    (void)copy_policy;
    ruct_copy_long(to, from, size);
}

void ruct_copy_relay(char *out, char *staged, const char *in, size_t size, bool streaming)
{
    (void)streaming;
    ruct_copy_long(out, staged, size);
    ruct_copy_long(staged, in, size);
}

unsigned ruct_progress_events;

bool ruct_progress_is_oversubscribed(void)
{
    return false;
}

void ruct_lock_wake_sleepers(void)
{
}
