/* A channel is this rank's end of the two rings between it and another rank of its host. The rings
 * are mapped when the pair first talks, so a rank pays only for the peers that it has.
 *
 * A reader polls the rings of a few busy peers directly. Every other writer sets its bit in the
 * reader's mailbox after each record. Ranks here are numbered within the host.
 */
#pragma once

#include "shm/doorbell.h"
#include "shm/shuttle.h"

#define RUCT_CHANNELS_POLLED 16

typedef struct {
    ruct_ring_writer out;
    ruct_ring_reader in;
    ruct_pool_loans loans;
    ruct_shuttles shuttles;
    ruct_pool *pool; /* The peer's; NULL until ruct_channel_map_pool. */
    int rank;
    uint32_t reviewed_tail; /* `in.tail` when the polled channels were last reviewed. */
    void *owner;            /* The user's. */
} ruct_channel;

extern struct ruct_channel_table {
    ruct_channel *polled[RUCT_CHANNELS_POLLED];
    unsigned polled_count;
    unsigned polls;
    _Atomic uint64_t *mailbox; /* This rank's: a bit for each writer. */
    size_t mailbox_words;
    ruct_pool *pool; /* This rank's. */
} ruct_channels;

/* What the channels of `ranks` need of the arena's file, nearly all of it holes. */
size_t ruct_channels_size(int ranks);

/* The arena must be mapped. */
RUCT_MUST_USE ruct_error ruct_channels_start(void);
void ruct_channels_stop(void);

/* Maps the channel at the first call. It lasts until ruct_channels_stop. */
RUCT_MUST_USE ruct_error ruct_channel_open(int rank, ruct_channel **channel);
RUCT_MUST_USE RUCT_NOINLINE ruct_error ruct_channel_map_pool(ruct_channel *channel);

/* A buffer for the next record, which must then be published: a shuttle, or else as ruct_pool_take.
 */
static inline unsigned ruct_channel_take_buffer(ruct_channel *channel, unsigned limit)
{
    unsigned buffer = ruct_shuttle_take(&channel->shuttles);
    return buffer != RUCT_RING_NO_BUFFER ? buffer : ruct_pool_take(&channel->loans, limit);
}

static inline char *ruct_channel_buffer_out(const ruct_channel *channel, unsigned buffer)
{
    return ruct_buffer_at(ruct_channels.pool, channel->pool, buffer);
}

/* The peer's pool must be mapped. */
static inline const char *ruct_channel_buffer_in(const ruct_channel *channel, unsigned buffer)
{
    return ruct_buffer_at(channel->pool, ruct_channels.pool, buffer);
}

RUCT_COLD void ruct_channel_post_mail(const ruct_channel *channel);

/* Publishes the record that is in the outbox of `out`, and sees to it that the peer looks. */
RUCT_INLINE void ruct_channel_publish(ruct_channel *channel, unsigned kind, unsigned buffer,
                                      size_t length)
{
    ruct_ring_publish(&channel->out, (ruct_ring_header){kind, buffer, length, channel->in.tail});
    /* No fence orders this load after that store. A record that slips through just as the reader
     * stops polling is found by its sweep. */
    if (RUCT_UNLIKELY(!atomic_load_explicit(&channel->out.ring->polled, memory_order_relaxed))) {
        ruct_channel_post_mail(channel);
    }
    ruct_doorbell_ring((size_t)channel->rank / 64, UINT64_C(1) << (unsigned)channel->rank % 64);
    if (buffer < RUCT_POOL_BUFFERS) {
        ruct_pool_lend(&channel->loans, buffer);
    }
}

/* Lets go of the record that ruct_ring_peek gave. */
RUCT_INLINE void ruct_channel_consume(ruct_channel *channel, ruct_ring_header header)
{
    ruct_ring_acknowledge(&channel->out, header.ack);
    ruct_ring_consume(&channel->in, header);
    ruct_shuttle_keep(&channel->shuttles, header);
}

RUCT_COLD void ruct_channel_wake_writer(const ruct_channel *channel);

/* After consuming records. */
static inline void ruct_channel_made_room(const ruct_channel *channel)
{
    if (RUCT_UNLIKELY(
            atomic_load_explicit(&channel->in.ring->writer_sleeps, memory_order_relaxed))) {
        ruct_channel_wake_writer(channel);
    }
}

/* Reads some of a channel's records. It is called again while any is left. */
typedef void ruct_channel_reader(ruct_channel *channel);

RUCT_MUST_USE ruct_error ruct_channels_poll_others(ruct_channel_reader *read);

/* Calls `read` for the channels that have records. It fails if a new one cannot be mapped. */
RUCT_MUST_USE RUCT_INLINE ruct_error ruct_channels_poll(ruct_channel_reader *read)
{
    for (unsigned i = 0; i < ruct_channels.polled_count; i++) {
        if (ruct_ring_has_record(&ruct_channels.polled[i]->in)) {
            read(ruct_channels.polled[i]);
        }
    }
    bool due = (uint8_t)++ruct_channels.polls == 0;
    for (size_t word = 0; word < ruct_channels.mailbox_words; word++) {
        /* Relaxed, as the bits are read again before they are acted on. */
        due |= atomic_load_explicit(&ruct_channels.mailbox[word], memory_order_relaxed) != 0;
    }
    return RUCT_UNLIKELY(due) ? ruct_channels_poll_others(read) : RUCT_OK;
}

/* Before a sleep: asks writers to ring the doorbell. False if a record has come already. */
bool ruct_channels_arm(void);

/* The same for a writer that waits for room. False if the reader has made some meanwhile. */
bool ruct_channel_arm_for_room(ruct_channel *channel);
