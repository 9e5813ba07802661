#include "core/bsend.h"

#include "bootstrap/bootstrap.h"
#include "gpu/snapshot.h"
#include "progress/helper.h"
#include "progress/progress.h"

#include <stdlib.h>
#include <sys/queue.h>

/* A copy, or a flush that waits for the copies before it. */
typedef struct entry {
    TAILQ_ENTRY(entry) link;
    void (*on_flushed)(struct entry *flush); /* NULL for a copy. */
} entry;

typedef struct ruct_bsend_buffer {
    bool attached; /* If not, it goes with its last copy. */
    void *address;
    size_t size;
    size_t used;
    TAILQ_HEAD(entry_queue, entry) entries; /* The oldest first, which is always a copy. */
} buffer;

typedef struct {
    entry entry;
    buffer *buffer;  /* An empty message needs none. */
    ruct_comm *comm; /* Held, so that a revocation still reaches the message. */
    ruct_transfer transfer;
    size_t size;
    ruct_gpu_snapshot snapshot;
    char bytes[]; /* Unless that has them. */
} copy;

size_t ruct_bsend_copies;

static buffer **buffer_of(ruct_object *owner)
{
    static buffer *of_process;
    return owner != NULL ? &owner->bsend_buffer : &of_process;
}

ruct_error ruct_bsend_attach(ruct_object *owner, void *address, size_t size)
{
    if (*buffer_of(owner) != NULL) {
        return ruct_fail(RUCT_ERR_BUFFER, "a buffer is attached already; %s",
                         owner != NULL ? "detach it first" : "call MPI_Buffer_detach");
    }
    buffer *made = malloc(sizeof *made);
    if (made == NULL) {
        return ruct_fail_no_memory("a buffer's record");
    }
    *made = (buffer){.attached = true, .address = address, .size = size};
    TAILQ_INIT(&made->entries);
    *buffer_of(owner) = made;
    return RUCT_OK;
}

static void free_if_unused(buffer *held)
{
    if (!held->attached && TAILQ_EMPTY(&held->entries)) {
        free(held);
    }
}

void ruct_bsend_disown(ruct_object *owner)
{
    buffer *held = *buffer_of(owner);
    if (held != NULL) {
        *buffer_of(owner) = NULL;
        held->attached = false;
        free_if_unused(held);
    }
}

/* Flushes */

static void begin_flush(buffer *held, entry *flush)
{
    if (held == NULL || TAILQ_EMPTY(&held->entries)) {
        flush->on_flushed(flush);
    } else {
        TAILQ_INSERT_TAIL(&held->entries, flush, link);
    }
}

/* An abandoned send goes on from a copy of its own, so a receiver that lives can still have it. */
static void stop_waiting_for_copies(void *subject, int cause)
{
    entry *flush = subject;
    for (entry *one = TAILQ_PREV(flush, entry_queue, link), *earlier; one != NULL; one = earlier) {
        earlier = TAILQ_PREV(one, entry_queue, link);
        if (one->on_flushed == NULL) {
            ruct_msg_abandon(&RUCT_CONTAINER(one, copy, entry)->transfer, cause);
        }
    }
}

static void describe(const void *subject, ruct_wait_reason *wait_reason)
{
    const entry *flush = subject;
    if (flush->on_flushed != NULL) {
        ruct_stall_prospect.give_up = stop_waiting_for_copies;
        ruct_stall_prospect.subject = (entry *)flush;
        ruct_stall_prospect.is_harmless_to_end = true;
    }
    ruct_wait_reason_add(wait_reason, " for buffered messages to be received");
}

static void end_blocking_flush(entry *flush)
{
    flush->on_flushed = NULL;
}

static void await_flush(const entry *flush)
{
    for (ruct_wait wait = ruct_wait_begin_for(RUCT_WAIT_FOR_MESSAGE, describe, flush);
         flush->on_flushed != NULL;) {
        ruct_wait_turn(&wait);
    }
}

void ruct_bsend_flush(ruct_object *owner)
{
    entry flush = {.on_flushed = end_blocking_flush};
    begin_flush(*buffer_of(owner), &flush);
    await_flush(&flush);
}

void ruct_bsend_detach(ruct_object *owner, void **address, size_t *size)
{
    const buffer *held = *buffer_of(owner);
    *address = held != NULL ? held->address : NULL;
    *size = held != NULL ? held->size : 0;
    entry flush = {.on_flushed = end_blocking_flush};
    begin_flush(*buffer_of(owner), &flush);
    /* Before the wait, in which another thread may free the owner. */
    ruct_bsend_disown(owner);
    await_flush(&flush);
}

typedef struct {
    ruct_request request;
    entry entry;
} flush_request;

static void end_flush_request(entry *flush)
{
    ruct_request_end(&RUCT_CONTAINER(flush, flush_request, entry)->request, RUCT_OK);
}

static void describe_request(const ruct_request *request, ruct_wait_reason *wait_reason)
{
    describe(&((const flush_request *)request)->entry, wait_reason);
}

ruct_error ruct_bsend_request_flush(ruct_object *owner, ruct_request **request)
{
    static const ruct_request_kind flushing = {.describe = describe_request};
    RUCT_TRY(ruct_request_create(&flushing, sizeof(flush_request), &ruct_comm_self, request));
    entry *flush = &RUCT_CONTAINER(*request, flush_request, request)->entry;
    flush->on_flushed = end_flush_request;
    ruct_request_activate(*request);
    begin_flush(*buffer_of(owner), flush);
    ruct_request_poll_after_start();
    return RUCT_OK;
}

/* Sends */

static buffer *buffer_for(ruct_comm *comm)
{
    if (comm->object.bsend_buffer != NULL) {
        return comm->object.bsend_buffer;
    }
    const ruct_object *session = ruct_handle_find(RUCT_KIND_SESSION, comm->session);
    return session != NULL && session->bsend_buffer != NULL ? session->bsend_buffer
                                                            : *buffer_of(NULL);
}

/* Earlier copies may lack only a poll to be gone. A poll lets other threads in, so the buffer is
 * looked up after each. */
static ruct_error make_room(ruct_comm *comm, size_t size, buffer **found)
{
    for (bool moving = true;;) {
        buffer *held = *found = buffer_for(comm);
        if (held == NULL) {
            return size == 0 ? RUCT_OK
                             : ruct_fail(RUCT_ERR_BUFFER,
                                         "no buffer is attached; call MPI_Buffer_attach");
        }
        if (size <= held->size - held->used) {
            return RUCT_OK;
        }
        if (!moving) {
            return ruct_fail(RUCT_ERR_BUFFER,
                             "the message has %zu bytes, but the attached buffer has %zu of %zu "
                             "free; attach a larger one, or MPI_BUFFER_AUTOMATIC",
                             size, held->size - held->used, held->size);
        }
        unsigned events = ruct_progress_events;
        ruct_progress_poll();
        moving = events != ruct_progress_events;
    }
}

static void give_back(buffer *held, copy *sent)
{
    held->used -= sent->size;
    TAILQ_REMOVE(&held->entries, &sent->entry, link);
    for (entry *first;
         (first = TAILQ_FIRST(&held->entries)) != NULL && first->on_flushed != NULL;) {
        TAILQ_REMOVE(&held->entries, first, link);
        first->on_flushed(first);
    }
    free_if_unused(held);
}

static void on_sent(ruct_transfer *transfer)
{
    /* The program hears of a survivable death from its next call that involves the rank. */
    if (ruct_msg_result(transfer) != RUCT_OK && transfer->error != RUCT_ERR_PEER_LOST &&
        transfer->error != RUCT_ERR_REVOKED) {
        ruct_error_record(0, "a buffered send failed: %s", ruct_error_message());
        ruct_bootstrap_abort(EXIT_FAILURE, ruct_error_message());
    }
    copy *sent = RUCT_CONTAINER(transfer, copy, transfer);
    if (sent->buffer != NULL) {
        give_back(sent->buffer, sent);
    }
    ruct_bsend_copies--;
    ruct_progress_pending--;
    ruct_gpu_snapshot_free(&sent->snapshot);
    ruct_comm_release(sent->comm);
    free(sent);
}

ruct_error ruct_bsend(const ruct_p2p_args *message, ruct_transfer *stand_in)
{
    size_t size = message->data.bytes;
    /* Without this, a program that only ever sends would pile up an unlimited buffer. */
    if (ruct_bsend_copies > 0) {
        ruct_progress_poll();
    }
    buffer *held;
    RUCT_TRY(make_room(message->route.comm, size, &held));
    ruct_gpu_snapshot snapshot;
    bool on_device = ruct_gpu_snapshot_take(&message->data, &snapshot);
    copy *made = malloc(sizeof *made + (on_device ? 0 : size));
    if (made == NULL) {
        ruct_gpu_snapshot_free(&snapshot);
        return ruct_fail(RUCT_ERR_NO_MEM, "out of memory for a copy of %zu bytes", size);
    }
    made->snapshot = snapshot;
    ruct_error error = on_device ? RUCT_OK : ruct_data_read(&message->data, 0, size, made->bytes);
    if (error == RUCT_OK) {
        ruct_data data = on_device ? snapshot.data : ruct_data_of_bytes(made->bytes, size);
        ruct_p2p_start_send(&message->route, &data, false, &made->transfer);
        ruct_msg_stand_in_for(&made->transfer, stand_in);
        if (made->transfer.error == RUCT_PENDING) {
            made->transfer.on_end = on_sent;
            made->size = size;
            made->buffer = held;
            made->comm = message->route.comm;
            ruct_comm_retain(made->comm);
            if (held != NULL) {
                held->used += size;
                made->entry.on_flushed = NULL;
                TAILQ_INSERT_TAIL(&held->entries, &made->entry, link);
            }
            ruct_bsend_copies++;
            ruct_progress_pending++;
            if (on_device) {
                ruct_msg_end_after_kernels(stand_in, &data);
            }
            ruct_helper_engage();
            return RUCT_OK;
        }
        error = ruct_msg_result(&made->transfer);
    }
    ruct_gpu_snapshot_free(&made->snapshot);
    free(made);
    return error;
}
