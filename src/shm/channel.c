/* The channels' part of the arena's file:
 *
 *     each rank's mailbox | each rank's pool | the two rings of each pair
 *
 * Pools and rings are mapped one by one, so a rank's page tables cover only what it uses.
 */
#include "shm/channel.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* A polled channel that has been idle for so many polls gives way to one that is not. */
#define POLLS_PER_REVIEW 4096

struct ruct_channel_table ruct_channels;

static struct {
    ruct_channel **by_rank;
    char *mailboxes;
    int swept;            /* The rank whose ring was last swept. */
    unsigned reviewed_at; /* In polls. */
} host;

static size_t whole_pages(size_t size)
{
    return ruct_round_up(size, (size_t)getpagesize());
}

static size_t mailbox_size(int ranks)
{
    return ruct_round_up(ruct_divide_up((size_t)ranks, 8), RUCT_SHM_ALIGN);
}

static size_t pool_offset(int ranks, int rank)
{
    return whole_pages((size_t)ranks * mailbox_size(ranks)) +
           (size_t)rank * whole_pages(sizeof(ruct_pool));
}

static size_t rings_offset(int ranks, int low, int high)
{
    size_t pair = (size_t)high * (size_t)(high - 1) / 2 + (size_t)low;
    return pool_offset(ranks, ranks) + pair * whole_pages(2 * sizeof(ruct_ring));
}

size_t ruct_channels_size(int ranks)
{
    return rings_offset(ranks, 0, ranks);
}

static _Atomic uint64_t *mailbox_of(int rank)
{
    return (void *)(host.mailboxes + (size_t)rank * mailbox_size(ruct_arena.size));
}

static ruct_error map_pool(int rank, ruct_pool **pool)
{
    *pool = ruct_arena_map_channels(pool_offset(ruct_arena.size, rank), sizeof **pool);
    return *pool != NULL ? RUCT_OK : RUCT_ERR_NO_MEM;
}

ruct_error ruct_channels_start(void)
{
    host.by_rank = calloc((size_t)ruct_arena.size, sizeof(ruct_channel *));
    if (host.by_rank == NULL) {
        return ruct_fail_no_memory("the host's channels");
    }
    host.mailboxes = ruct_arena_map_channels(0, pool_offset(ruct_arena.size, 0));
    if (host.mailboxes == NULL) {
        return RUCT_ERR_NO_MEM;
    }
    ruct_channels.mailbox = mailbox_of(ruct_arena.rank);
    ruct_channels.mailbox_words = ruct_divide_up((size_t)ruct_arena.size, 64);
    return map_pool(ruct_arena.rank, &ruct_channels.pool);
}

static void unmap(void *address, size_t size)
{
    if (address != NULL) {
        munmap(address, size);
    }
}

void ruct_channels_stop(void)
{
    for (int rank = 0; host.by_rank != NULL && rank < ruct_arena.size; rank++) {
        ruct_channel *channel = host.by_rank[rank];
        if (channel != NULL) {
            unmap(RUCT_MIN(channel->in.ring, channel->out.ring), 2 * sizeof(ruct_ring));
            unmap(channel->pool, sizeof(ruct_pool));
            free(channel);
        }
    }
    unmap(ruct_channels.pool, sizeof(ruct_pool));
    unmap(host.mailboxes, pool_offset(ruct_arena.size, 0));
    free(host.by_rank);
    host.by_rank = NULL;
    host.mailboxes = NULL;
    ruct_channels = (struct ruct_channel_table){0};
    ruct_pool_reset();
}

ruct_error ruct_channel_open(int rank, ruct_channel **channel)
{
    *channel = host.by_rank[rank];
    if (*channel != NULL) {
        return RUCT_OK;
    }
    int own = ruct_arena.rank;
    ruct_channel *made = calloc(1, sizeof *made);
    if (made == NULL) {
        return ruct_fail_no_memory("a channel");
    }
    ruct_ring *rings = ruct_arena_map_channels(
        rings_offset(ruct_arena.size, RUCT_MIN(own, rank), RUCT_MAX(own, rank)), 2 * sizeof *rings);
    if (rings == NULL) {
        free(made);
        return RUCT_ERR_NO_MEM;
    }
    made->out.ring = &rings[own > rank];
    made->in.ring = &rings[own < rank];
    made->loans.writer = &made->out;
    made->rank = rank;
    *channel = host.by_rank[rank] = made;
    return RUCT_OK;
}

ruct_error ruct_channel_map_pool(ruct_channel *channel)
{
    return map_pool(channel->rank, &channel->pool);
}

static void set_bit(_Atomic uint64_t *mailbox, int rank)
{
    /* Release, to pair with the acquire in read_mailbox: who sees the bit sees the record. */
    atomic_fetch_or_explicit(&mailbox[rank / 64], UINT64_C(1) << rank % 64, memory_order_release);
}

void ruct_channel_post_mail(const ruct_channel *channel)
{
    set_bit(mailbox_of(channel->rank), ruct_arena.rank);
}

void ruct_channel_wake_writer(const ruct_channel *channel)
{
    atomic_store_explicit(&channel->in.ring->writer_sleeps, false, memory_order_relaxed);
    ruct_doorbell_ring((size_t)channel->rank / 64, UINT64_C(1) << channel->rank % 64);
}

static bool is_polled(const ruct_channel *channel)
{
    return atomic_load_explicit(&channel->in.ring->polled, memory_order_relaxed);
}

/* Leaves this rank a reminder of records that their writer has not announced, or has only once. */
static bool remind_if_unread(const ruct_channel *channel)
{
    bool unread = channel != NULL && ruct_ring_has_record(&channel->in);
    if (unread && !is_polled(channel)) {
        set_bit(ruct_channels.mailbox, channel->rank);
    }
    return unread;
}

static void stop_polling_the_idle(void)
{
    host.reviewed_at = ruct_channels.polls;
    for (unsigned i = ruct_channels.polled_count; i-- > 0;) {
        ruct_channel *channel = ruct_channels.polled[i];
        if (channel->reviewed_tail == channel->in.tail) {
            atomic_store_explicit(&channel->in.ring->polled, false, memory_order_relaxed);
            ruct_channels.polled[i] = ruct_channels.polled[--ruct_channels.polled_count];
            remind_if_unread(channel);
        }
        channel->reviewed_tail = channel->in.tail;
    }
}

static void poll_if_possible(ruct_channel *channel)
{
    if (ruct_channels.polled_count == RUCT_CHANNELS_POLLED &&
        ruct_channels.polls - host.reviewed_at >= POLLS_PER_REVIEW) {
        stop_polling_the_idle();
    }
    if (ruct_channels.polled_count < RUCT_CHANNELS_POLLED && !is_polled(channel)) {
        ruct_channels.polled[ruct_channels.polled_count++] = channel;
        atomic_store_explicit(&channel->in.ring->polled, true, memory_order_relaxed);
    }
}

static ruct_error read_mailbox(size_t word, ruct_channel_reader *read)
{
    uint64_t bits = atomic_exchange_explicit(&ruct_channels.mailbox[word], 0, memory_order_acquire);
    for (; bits != 0; bits &= bits - 1) {
        ruct_channel *channel;
        RUCT_TRY(ruct_channel_open((int)word * 64 + __builtin_ctzll(bits), &channel));
        poll_if_possible(channel);
        read(channel);
        remind_if_unread(channel);
    }
    return RUCT_OK;
}

ruct_error ruct_channels_poll_others(ruct_channel_reader *read)
{
    /* The sweep: one ring each time. */
    host.swept = (host.swept + 1) % ruct_arena.size;
    remind_if_unread(host.by_rank[host.swept]);

    for (size_t word = 0; word < ruct_channels.mailbox_words; word++) {
        if (atomic_load_explicit(&ruct_channels.mailbox[word], memory_order_relaxed) != 0) {
            RUCT_TRY(read_mailbox(word, read));
        }
    }
    return RUCT_OK;
}

bool ruct_channels_arm(void)
{
    ruct_doorbell_arm();
    bool unread = false;
    for (int rank = 0; rank < ruct_arena.size; rank++) {
        unread |= remind_if_unread(host.by_rank[rank]);
    }
    for (size_t word = 0; word < ruct_channels.mailbox_words; word++) {
        unread |= atomic_load_explicit(&ruct_channels.mailbox[word], memory_order_relaxed) != 0;
    }
    return !unread;
}

bool ruct_channel_arm_for_room(ruct_channel *channel)
{
    atomic_store_explicit(&channel->out.ring->writer_sleeps, true, memory_order_relaxed);
    atomic_thread_fence(memory_order_seq_cst); /* The look at the tail comes after that. */
    uint32_t known = channel->out.tail;
    ruct_ring_refresh(&channel->out);
    return channel->out.tail == known;
}
