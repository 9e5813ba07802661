/* The sources of the shm team, its staging buffers, the channels, their pool and the doorbell are
 * included whole, so that each rank can be given its own statics. The arena is a mock with one
 * window and one item in a slab. */
#include "world.h"

#include "base/socket.h"
#include "explorer.h"
#include "shm/team.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    RANKS = EXPLORER_RANKS_MAX,
    ROWS = RUCT_SHM_STAGING_BUFFERS,
};

static struct {
    alignas(RUCT_SHM_ALIGN) char channels[10240];
    alignas(RUCT_SHM_ALIGN) char header[sizeof(ruct_shm_header) + sizeof(uint64_t)];
    atomic_int datagrams[RANKS];
    atomic_int death;
    alignas(16) char heap[8192]; /* A run that is dropped frees nothing. */
    size_t heap_used;
} shared;

static alignas(RUCT_SHM_ALIGN) char items[RUCT_SHM_AREAS][ROWS][RANKS * RUCT_SHM_WIDE_PAYLOAD_MAX];
static bool located[RUCT_SHM_AREAS][ROWS]; /* And cleared, in this run. */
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

/* No poller runs: the scenarios sweep where they choose. */
void ruct_progress_add(const ruct_poller *poller)
{
    (void)poller;
}

void ruct_progress_remove(const ruct_poller *poller)
{
    (void)poller;
}

#define calloc(count, size) allocate((count) * (size))
#define getpagesize() RUCT_SHM_ALIGN
#define free(pointer) (void)(pointer)
#define memset clear
#define recv(fd, byte, size, flags) ((void)(byte), take_datagram())
#define sendto(fd, byte, size, flags, address, rank) \
    atomic_fetch_add_explicit(&shared.datagrams[rank], 1, memory_order_relaxed)
#include "shm/channel.c"  /* NOLINT(bugprone-suspicious-include) */
#include "shm/doorbell.c" /* NOLINT(bugprone-suspicious-include) */
#include "shm/pool.c"     /* NOLINT(bugprone-suspicious-include) */
#include "shm/staging.c"  /* NOLINT(bugprone-suspicious-include) */
#include "shm/team.c"     /* NOLINT(bugprone-suspicious-include) */
#undef memset

#define STATICS(X) X(teams) X(classes) X(ruct_channels) X(host) X(pool)
#define DECLARE(name) char saved_##name[sizeof(name)];
#define SAVE(name) memcpy(statics[rank].saved_##name, &(name), sizeof(name));
#define RESTORE(name) memcpy(&(name), statics[rank].saved_##name, sizeof(name));
#define ZERO(name) memset(&(name), 0, sizeof(name));

static struct {
    STATICS(DECLARE)
} statics[RANKS];

ruct_shm_arena ruct_arena;

static void save_statics(int rank)
{
    STATICS(SAVE)
}

void explorer_on_switch(int rank)
{
    if (rank != ruct_arena.rank) {
        save_statics(ruct_arena.rank);
        STATICS(RESTORE)
        ruct_arena.rank = rank;
    }
}

void explorer_on_reset(void)
{
    memset(&shared, 0, sizeof shared);
    memset(located, 0, sizeof located);
    STATICS(ZERO)
    TAILQ_INIT(&teams.holders);
    for (int rank = 0; rank < RANKS; rank++) {
        save_statics(rank);
    }
    ruct_arena = (ruct_shm_arena){
        .header = (void *)shared.header, .size = RANKS, .windows = {(char *)items}};
    ruct_arena.header->caches = (ruct_caches){.own = 1024 * RUCT_KIB, .share = SIZE_MAX};
    explorer_idle_word = sleeps ? NULL : (const void *)ruct_arena.header->sleepers;
}

size_t ruct_arena_items_per_slab(unsigned area)
{
    (void)area;
    return 1;
}

ruct_shm_location ruct_arena_locate(unsigned area, int rank, size_t item)
{
    char *row = items[area][item];
    size_t size = ruct_arena_item_size(area);
    if (!located[area][item]) {
        memset(row, 0, RANKS * size);
        located[area][item] = true;
    }
    char *start = row + (size_t)rank * (area == RUCT_SHM_STRIPED_AREA ? RUCT_SHM_STRIPE : size);
    return ((uintptr_t)start - (uintptr_t)items) << 8;
}

void *ruct_arena_reach(ruct_shm_location location)
{
    return ruct_arena_find(location);
}

/* Of a striped buffer, only the first stripe. */
void ruct_arena_discard_slab(unsigned area, size_t row)
{
    clear(ruct_arena_find(ruct_arena_locate(area, ruct_arena.rank, row)), 0,
          area == RUCT_SHM_STRIPED_AREA ? RUCT_SHM_STRIPE : ruct_arena_item_size(area));
}

bool ruct_arena_is_surplus(ruct_shm_location location)
{
    (void)location;
    return false;
}

bool ruct_arena_unmap_surplus(bool (*is_used)(const char *window, size_t length))
{
    (void)is_used;
    return false;
}

void *ruct_arena_map_channels(size_t offset, size_t length)
{
    if (offset + length > sizeof shared.channels) {
        explorer_fail("too large an arena");
    }
    return shared.channels + offset;
}

/* Relaxed, since nothing in a process's death orders its last stores. */
void world_tell_of_death(int note)
{
    atomic_store_explicit(&shared.death, note + 1, memory_order_relaxed);
}

int world_hear_of_death(void)
{
    return (int)atomic_load_explicit(&shared.death, memory_order_relaxed) - 1;
}

void world_sleep(void)
{
    poller.on_readable();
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
        world_sleep();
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
