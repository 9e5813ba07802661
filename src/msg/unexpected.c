#include "msg/unexpected.h"

#include "base/log.h"
#include "bootstrap/bootstrap.h"
#include "bootstrap/deaths.h"
#include "msg/device.h"
#include "msg/receive.h"
#include "msg/send_handles.h"

#include <stdlib.h>

/* The tables: one for each kind of wildcards, and one for recalls. */
enum {
    BY_ORIGIN = RUCT_MATCH_ANY + 1,
    TABLES
};

struct ruct_unexpected {
    ruct_match_node nodes[TABLES];
    ruct_envelope envelope;
    ruct_peer *peer;
    ruct_send_handle handle; /* While its sender waits for an answer. */
    char *payload;           /* NULL while that waits at the sender. It may follow the struct. */
    union {
        TAILQ_ENTRY(ruct_unexpected) held; /* If is_held. */
        struct sink *sink;                 /* With a payload: NULL, unless some is still to come. */
        ruct_gpu_buffer buffer;            /* For RUCT_PACKET_POOLED. */
    };
    uint64_t origin;
    uint8_t kind; /* Of its envelope's packet. */
    bool is_held;
    bool is_broken; /* Its link failed before the payload was whole. */
};

/* The receive that fills a message's payload. */
typedef struct sink {
    ruct_transfer transfer;
    ruct_unexpected *message;
} sink;

size_t ruct_unexpected_count;

static struct {
    ruct_match_table tables[TABLES];
    unsigned indexes; /* A bit for each table in use but RUCT_MATCH_ANY, which always is. */
    TAILQ_HEAD(, ruct_unexpected) held;
    bool dropping;
} backlog;

static ruct_unexpected *message_of(ruct_match_node *node, size_t table)
{
    return node != NULL ? (ruct_unexpected *)(void *)(node - table) : NULL;
}

static uint64_t origin_of(const ruct_peer *peer, const ruct_packet *packet)
{
    return (uint64_t)peer->rank << 32 | packet->serial;
}

void ruct_unexpected_start(void)
{
    for (size_t i = 0; i < TABLES; i++) {
        size_t key = i == BY_ORIGIN ? offsetof(ruct_unexpected, origin)
                                    : offsetof(ruct_unexpected, envelope.tag);
        ruct_match_table_init(&backlog.tables[i], i == BY_ORIGIN ? UINT64_MAX : RUCT_TAG_MASK(i),
                              (ptrdiff_t)(key - i * sizeof(ruct_match_node)));
    }
    TAILQ_INIT(&backlog.held);
    backlog.dropping = false;
}

static void enqueue(ruct_unexpected *message)
{
    ruct_match_table_add(&backlog.tables[RUCT_MATCH_ANY], &message->nodes[RUCT_MATCH_ANY]);
    for (unsigned left = backlog.indexes; left != 0; left &= left - 1) {
        int i = __builtin_ctz(left);
        ruct_match_table_add(&backlog.tables[i], &message->nodes[i]);
    }
    ruct_unexpected_count++;
}

RUCT_COLD static void clear_tables(void)
{
    for (size_t i = 0; i < TABLES; i++) {
        ruct_match_table_clear(&backlog.tables[i]);
    }
}

static void dequeue(ruct_unexpected *message)
{
    ruct_match_table_remove(&backlog.tables[RUCT_MATCH_ANY], &message->nodes[RUCT_MATCH_ANY]);
    for (unsigned left = backlog.indexes; left != 0; left &= left - 1) {
        int i = __builtin_ctz(left);
        ruct_match_table_remove(&backlog.tables[i], &message->nodes[i]);
    }
    if (--ruct_unexpected_count == 0) {
        backlog.indexes = 0;
        /* Building an index walks every bucket. Dropping walks them too, and needs them kept. */
        if (RUCT_UNLIKELY(ruct_match_table_has_grown(&backlog.tables[RUCT_MATCH_ANY])) &&
            !backlog.dropping) {
            clear_tables();
        }
    }
}

static void add_to_index(ruct_match_node *node, void *table)
{
    ptrdiff_t i = (ruct_match_table *)table - backlog.tables;
    ruct_match_table_add(table, &message_of(node, RUCT_MATCH_ANY)->nodes[i]);
}

static bool is_indexed(size_t table)
{
    return (backlog.indexes >> table & 1) != 0;
}

static void build_index(size_t table)
{
    ruct_match_table_visit(&backlog.tables[RUCT_MATCH_ANY], add_to_index, &backlog.tables[table]);
    backlog.indexes |= 1U << table;
}

/* The oldest match, or NULL. */
static ruct_unexpected *find(ruct_tag tag, ruct_wildcards wildcards)
{
    ruct_match_table *table = &backlog.tables[wildcards];
    if (wildcards != RUCT_MATCH_ANY && !is_indexed(wildcards)) {
        ruct_unexpected *oldest = message_of(
            ruct_match_table_find(&backlog.tables[RUCT_MATCH_ANY], tag, NULL), RUCT_MATCH_ANY);
        if (oldest == NULL || ((oldest->envelope.tag ^ tag) & table->mask) == 0) {
            return oldest;
        }
        build_index(wildcards);
    }
    return message_of(ruct_match_table_find(table, tag, NULL), wildcards);
}

static ruct_unexpected *find_recalled(const ruct_peer *peer, const ruct_packet *packet)
{
    if (ruct_unexpected_count > 0 && !is_indexed(BY_ORIGIN)) {
        build_index(BY_ORIGIN);
    }
    /* Serials wrap, so the tag must agree too. */
    ruct_match_node *node = NULL;
    do {
        node = ruct_match_table_find(&backlog.tables[BY_ORIGIN], origin_of(peer, packet), node);
    } while (node != NULL && message_of(node, BY_ORIGIN)->envelope.tag != packet->tag);
    return message_of(node, BY_ORIGIN);
}

static void stop_holding(ruct_unexpected *message)
{
    if (message->is_held) {
        TAILQ_REMOVE(&backlog.held, message, held);
        message->is_held = false;
        message->sink = NULL;
    }
}

/* For a message that is in no table, and has no sink. */
static void destroy(ruct_unexpected *message)
{
    ruct_peer *peer = message->peer;
    size_t bytes = message->envelope.bytes;
    bool was_stored = message->payload != NULL;
    stop_holding(message);
    if (message->payload != (char *)(message + 1)) {
        free(message->payload);
    }
    free(message);
    if (was_stored) {
        ruct_flow_release(peer, bytes);
    }
}

void ruct_msg_drop(ruct_unexpected *message)
{
    if (message->handle != 0) {
        ruct_peer_answer(message->peer, RUCT_PACKET_DROPPED,
                         (ruct_packet){.handle = message->handle});
    } else if (message->kind == RUCT_PACKET_POOLED) {
        ruct_peer_answer(message->peer, RUCT_PACKET_FREED, (ruct_packet){.tag = message->buffer});
    } else if (message->sink != NULL) {
        ruct_receive_discard_rest(&message->sink->transfer);
        free(message->sink);
    }
    destroy(message);
}

/* For one that is still queued. If its sender has withdrawn it, the answer finds nothing. */
static void discard(ruct_unexpected *message)
{
    dequeue(message);
    ruct_msg_drop(message);
}

ruct_unexpected *ruct_msg_probe(ruct_tag tag, ruct_wildcards wildcards, bool claim,
                                ruct_envelope *envelope)
{
    ruct_unexpected *message;
    while ((message = find(tag, wildcards)) != NULL &&
           !ruct_send_handle_stands(message->peer, message->handle, claim)) {
        discard(message);
    }
    if (message != NULL) {
        *envelope = message->envelope;
        if (claim) {
            dequeue(message);
            stop_holding(message);
        }
    }
    return message;
}

ruct_unexpected *ruct_msg_probe_next(ruct_unexpected *after, ruct_tag tag, ruct_wildcards wildcards,
                                     ruct_envelope *envelope)
{
    if (wildcards != RUCT_MATCH_ANY && !is_indexed(wildcards)) {
        build_index(wildcards);
    }
    ruct_unexpected *message =
        message_of(ruct_match_table_find(&backlog.tables[wildcards], tag, &after->nodes[wildcards]),
                   wildcards);
    if (message != NULL) {
        *envelope = message->envelope;
    }
    return message;
}

void ruct_unexpected_deliver(ruct_unexpected *message, ruct_transfer *transfer)
{
    ruct_peer *peer = message->peer;
    transfer->envelope = message->envelope;
    if (RUCT_UNLIKELY(transfer->device != NULL) && !ruct_device_may_receive(peer, transfer)) {
        ruct_device_defer(transfer, message);
        return;
    }
    if (RUCT_UNLIKELY(message->kind == RUCT_PACKET_POOLED)) {
        transfer->peer = peer;
        ruct_device_take_buffer(transfer, message->buffer, message->envelope.bytes);
        ruct_device_end_receive(transfer);
    } else if (message->payload == NULL) {
        ruct_receive_pull(peer, transfer, message->kind, message->handle);
    } else if (message->is_broken) {
        transfer->cause = peer->failure;
        ruct_transfer_end(transfer, RUCT_ERR_TRANSPORT);
    } else if (message->sink != NULL) {
        ruct_receive_hand_over(&message->sink->transfer, transfer);
        ruct_transfer_write(transfer, message->payload, message->sink->transfer.moved);
        free(message->sink);
    } else {
        if (message->handle != 0) {
            ruct_peer_answer(peer, RUCT_PACKET_CLEAR, (ruct_packet){.handle = message->handle});
        }
        ruct_receive_deliver(transfer, message->envelope.tag, message->payload,
                             message->envelope.bytes);
    }
    destroy(message);
}

void ruct_unexpected_deliver_and_answer(ruct_unexpected *message, ruct_transfer *receive)
{
    ruct_peer *peer = message->peer;
    ruct_unexpected_deliver(message, receive);
    /* The sender may be waiting, and this rank may not poll again for long. */
    if (peer->answers.length > 0) {
        ruct_peer_flush(peer);
    }
}

void ruct_msg_receive_claimed(ruct_unexpected *message, const ruct_data *data,
                              ruct_transfer *transfer)
{
    ruct_transfer_begin(transfer, data);
    ruct_unexpected_deliver_and_answer(message, transfer);
}

static void on_filled(ruct_transfer *transfer)
{
    sink *filled = RUCT_CONTAINER(transfer, sink, transfer);
    filled->message->sink = NULL;
    filled->message->is_broken = transfer->error != RUCT_OK;
    free(filled);
}

static ruct_transfer *open_sink(ruct_unexpected *message)
{
    sink *made = message->sink = ruct_msg_allocate(sizeof *made, "an unexpected message");
    ruct_data data = ruct_data_of_bytes(message->payload, message->envelope.bytes);
    ruct_transfer_begin(&made->transfer, &data);
    made->transfer.envelope = message->envelope;
    made->transfer.on_end = on_filled;
    made->message = message;
    return &made->transfer;
}

static void warn_of_stale(const ruct_envelope *envelope)
{
    static bool warned;
    /* A death or a revocation leaves such messages in the best of programs. */
    if (!warned && !backlog.dropping && ruct_deaths.events == 0 &&
        !(envelope->tag & RUCT_TAG_COLLECTIVE)) {
        warned = true;
        ruct_log("rank %d on %s freed a communicator without receiving a message on it "
                 "(source %d, tag %d, %zu bytes); such messages are discarded",
                 ruct_job.rank, ruct_host_name(), ruct_tag_source(envelope->tag),
                 ruct_tag_user(envelope->tag), envelope->bytes);
    }
}

RUCT_INLINE ruct_error create(ruct_peer *peer, ruct_packet_kind kind, const ruct_packet *packet,
                              const char *payload, size_t size, ruct_unexpected **created)
{
    bool eager = kind == RUCT_PACKET_EAGER;
    ruct_unexpected *message = *created = malloc(sizeof *message + (eager ? packet->size : 0));
    if (message == NULL) {
        return ruct_fail(RUCT_ERR_NO_MEM,
                         "out of memory for a message from rank %d, with %zu others waiting to be "
                         "received; receive them sooner, or raise ulimit -v",
                         peer->rank, ruct_unexpected_count);
    }
    message->envelope = (ruct_envelope){packet->tag, packet->size};
    message->peer = peer;
    message->handle = packet->handle;
    message->payload = eager ? (char *)(message + 1) : NULL;
    message->sink = NULL;
    message->origin = origin_of(peer, packet);
    message->kind = (uint8_t)kind;
    message->is_held = message->is_broken = false;
    if (eager) {
        ruct_flow_store(peer, packet->size);
        if (size < packet->size) {
            ruct_receive_fill(peer, open_sink(message), payload, size);
        } else {
            ruct_copy(message->payload, payload, size);
        }
    } else if (kind == RUCT_PACKET_POOLED) {
        message->handle = 0;
        message->buffer = packet->handle;
    }
    return RUCT_OK;
}

ruct_error ruct_unexpected_store_for(ruct_transfer *receive, ruct_peer *peer, ruct_packet_kind kind,
                                     const ruct_packet *packet, const char *payload, size_t size)
{
    ruct_unexpected *message;
    RUCT_TRY(create(peer, kind, packet, payload, size, &message));
    ruct_unexpected_deliver(message, receive);
    return RUCT_OK;
}

ruct_error ruct_unexpected_store(ruct_peer *peer, ruct_packet_kind kind, const ruct_packet *packet,
                                 const char *payload, size_t size)
{
    ruct_unexpected *message;
    RUCT_TRY(create(peer, kind, packet, payload, size, &message));
    if (!ruct_receive_is_current(packet->tag, packet->epoch)) {
        warn_of_stale(&message->envelope);
        ruct_msg_drop(message);
        return RUCT_OK;
    }
    /* An eager message is kept even then, since its sender may yet cancel it. */
    if (backlog.dropping && message->handle != 0) {
        ruct_msg_drop(message);
        return RUCT_OK;
    }
    enqueue(message);
    if (kind == RUCT_PACKET_REQUEST_HELD && !(packet->tag & RUCT_TAG_COLLECTIVE)) {
        if (TAILQ_EMPTY(&backlog.held)) {
            ruct_flow_begin_holding();
        }
        message->is_held = true;
        TAILQ_INSERT_TAIL(&backlog.held, message, held);
        ruct_msg.needs_review = true;
    }
    return RUCT_OK;
}

static void pull_held(ruct_unexpected *message)
{
    ruct_send_handle handle = message->handle;
    stop_holding(message);
    if (!ruct_send_handle_stands(message->peer, handle, true)) {
        discard(message);
        return;
    }
    message->handle = 0;
    message->payload = ruct_msg_allocate(message->envelope.bytes + 1, "an unexpected message");
    ruct_flow_store(message->peer, message->envelope.bytes);
    ruct_flow_begin_holding();
    ruct_receive_pull(message->peer, open_sink(message), message->kind, handle);
}

bool ruct_unexpected_review_held(void)
{
    for (ruct_unexpected *message; (message = TAILQ_FIRST(&backlog.held)) != NULL;) {
        if (ruct_flow_has_room(message->envelope.bytes)) {
            pull_held(message);
        } else if (!ruct_flow_relieve()) {
            return true;
        }
    }
    return false;
}

void ruct_unexpected_save_from_pool(ruct_unexpected *message, ruct_peer *peer)
{
    size_t size = message->envelope.bytes;
    ruct_data view;
    if (message->peer != peer || message->kind != RUCT_PACKET_POOLED ||
        ruct_device_view_buffer(peer, message->buffer, size, &view) != RUCT_OK) {
        return;
    }
    char *payload = ruct_msg_allocate(size, "an unexpected message");
    if (ruct_data_read(&view, 0, size, payload) != RUCT_OK) {
        free(payload);
        return;
    }
    message->kind = RUCT_PACKET_EAGER;
    message->payload = payload;
    message->sink = NULL;
    ruct_flow_store(peer, size);
}

static void save_from_pool(ruct_match_node *node, void *peer)
{
    ruct_unexpected_save_from_pool(message_of(node, RUCT_MATCH_ANY), peer);
}

void ruct_unexpected_save_all_from_pool(ruct_peer *peer)
{
    ruct_match_table_visit(&backlog.tables[RUCT_MATCH_ANY], save_from_pool, peer);
}

void ruct_unexpected_recall(ruct_peer *peer, const ruct_packet *packet)
{
    ruct_unexpected *message = find_recalled(peer, packet);

    /* Without a handle, the recall comes from a send that waits for an answer. If it has had one,
     * it goes on, and its message must stay. */
    bool dropped = message != NULL &&
                   (packet->handle != 0 ? ruct_send_handle_stands(peer, packet->handle, true)
                                        : message->handle != 0);
    if (dropped) {
        discard(message);
    }
    if (packet->handle != 0) {
        ruct_peer_answer(peer, dropped ? RUCT_PACKET_DROPPED : RUCT_PACKET_CLEAR,
                         (ruct_packet){.handle = packet->handle});
    }
}

void ruct_msg_open_context(uint16_t context, uint32_t epoch)
{
    ruct_posted.epochs[context] = epoch;
    for (unsigned variant = 0; variant < 4 && ruct_unexpected_count > 0; variant++) {
        ruct_tag tag = ruct_tag_make(context | (variant & 1 ? RUCT_CONTEXT_SUBGROUP : 0), 0, 0) |
                       (variant & 2 ? RUCT_TAG_COLLECTIVE : 0);
        ruct_envelope envelope;
        for (ruct_unexpected *message;
             (message = ruct_msg_probe(tag, RUCT_MATCH_ANY, true, &envelope)) != NULL;) {
            warn_of_stale(&envelope);
            ruct_msg_drop(message);
        }
    }
}

static void discard_if_awaited(ruct_match_node *node, void *context)
{
    (void)context;
    ruct_unexpected *message = message_of(node, RUCT_MATCH_ANY);
    if (message->handle != 0) {
        discard(message);
    }
}

void ruct_msg_drop_unexpected(void)
{
    backlog.dropping = true;
    ruct_match_table_visit(&backlog.tables[RUCT_MATCH_ANY], discard_if_awaited, NULL);
}

void ruct_msg_keep_unexpected(void)
{
    backlog.dropping = false;
}

static void discard_any(ruct_match_node *node, void *context)
{
    (void)context;
    discard(message_of(node, RUCT_MATCH_ANY));
}

void ruct_unexpected_stop(void)
{
    backlog.dropping = true;
    ruct_match_table_visit(&backlog.tables[RUCT_MATCH_ANY], discard_any, NULL);
    clear_tables();
}
