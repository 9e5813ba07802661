#include "rma/origin.h"

#include "bootstrap/deaths.h"
#include "msg/msg.h"
#include "progress/progress.h"

#include <stdlib.h>

/* Beyond so many sends to one target, fetches from it, or bytes that it has to copy for them, an
 * origin waits, so that the memory of both is bounded. */
#define SENDS_MAX 1024
#define FETCHES_MAX 4096
#define COPIES_DUE_MAX (4 * RUCT_MIB)

/* Serials wrap, so they can be compared only while they lie less than 2^31 apart. */
#define UNASKED_MAX (UINT32_C(1) << 30)

/* A payload up to this size is copied, so that its buffer may be on the caller's stack. */
#define COPIED_MAX (2 * RUCT_SWAP_MAX)

static const ruct_data nothing;

/* Types are held and freed, never changed, through a view's pointer. */
static ruct_type *hold_type(const ruct_data *view)
{
    ruct_type *type = (ruct_type *)view->layout;
    if (type != NULL) {
        ruct_type_retain(type);
    }
    return type;
}

static void end_fetch(ruct_win_link *link, ruct_error error)
{
    ruct_rma_fetch *fetch = STAILQ_FIRST(&link->fetches);
    STAILQ_REMOVE_HEAD(&link->fetches, in_link);
    link->fetch_count--;
    link->copies_due -= fetch->is_copied ? ruct_sink_lacks(&fetch->sink) : 0;
    ruct_rma_request_end_part(fetch->request, error);
    if (fetch->sink.view.layout != NULL) {
        ruct_type_release((ruct_type *)fetch->sink.view.layout);
    }
    free(fetch->sink.stage);
    free(fetch);
}

void ruct_origin_lose(ruct_win_link *link, ruct_error error)
{
    ruct_win_link_note_failure(link, error);
    link->is_lost = true;
    while (!STAILQ_EMPTY(&link->fetches)) {
        end_fetch(link, error);
    }
}

static void return_if_idle(const ruct_win_link *link)
{
    if (link->acknowledged == link->asked && STAILQ_EMPTY(&link->fetches)) {
        ruct_active_return_soon();
    }
}

static ruct_error take_data(ruct_win_link *link, const char *piece, size_t size)
{
    ruct_rma_fetch *fetch = STAILQ_FIRST(&link->fetches);
    if (fetch == NULL || size > ruct_sink_lacks(&fetch->sink)) {
        return ruct_win_link_malformed(link);
    }
    link->copies_due -= fetch->is_copied ? size : 0;
    if (RUCT_UNLIKELY(fetch->error != RUCT_OK)) {
        ruct_sink_skip(&fetch->sink, size);
    } else if ((fetch->error = ruct_sink_take(&fetch->sink, piece, size, NULL, NULL)) != RUCT_OK) {
        ruct_win_link_note_failure(link, fetch->error);
        ruct_rma_request_end_part(fetch->request, fetch->error);
        fetch->request = NULL;
    }
    if (ruct_sink_lacks(&fetch->sink) == 0) {
        end_fetch(link, RUCT_OK);
        return_if_idle(link);
    }
    return RUCT_OK;
}

/* Notes why the target has refused something, and gives that error. */
RUCT_COLD static ruct_error note_refusal(ruct_win_link *link, const ruct_rma_header *header)
{
    ruct_error error =
        header->flags & RUCT_RMA_AFTER_DEATH
            ? ruct_deaths_blame((int)header->offset)
            : ruct_fail(RUCT_ERR_RMA_RANGE,
                        "an access of %llu bytes at address %#llx lies outside the memory that "
                        "rank %d has attached to the window",
                        (unsigned long long)header->bytes, (unsigned long long)header->offset,
                        link->rank);
    ruct_win_link_note_failure(link, error);
    return error;
}

ruct_error ruct_origin_handle(ruct_win_link *link, const ruct_rma_header *header, const char *piece,
                              size_t size)
{
    if (RUCT_UNLIKELY(link->is_lost)) {
        return RUCT_OK;
    }
    switch (header->kind) {
    case RUCT_RMA_DATA:
        return take_data(link, piece, size);
    case RUCT_RMA_DONE:
        link->acknowledged = header->serial;
        return_if_idle(link);
        return RUCT_OK;
    case RUCT_RMA_REFUSED: {
        ruct_error error = note_refusal(link, header);
        if (header->flags & RUCT_RMA_OF_FETCH) {
            if (STAILQ_EMPTY(&link->fetches)) {
                return ruct_win_link_malformed(link);
            }
            end_fetch(link, error);
        }
        return RUCT_OK;
    }
    case RUCT_RMA_GRANTED:
        link->lock_result =
            header->flags & RUCT_RMA_AFTER_DEATH ? note_refusal(link, header) : RUCT_OK;
        return RUCT_OK;
    case RUCT_RMA_HOLDERS:
        link->holders = (ruct_rma_lock_holders){(int)header->bytes, (int)header->offset};
        return header->offset >= 0 && header->offset < link->win->size
                   ? RUCT_OK
                   : ruct_win_link_malformed(link);
    case RUCT_RMA_POSTED:
        link->posts++;
        return RUCT_OK;
    default:
        return ruct_win_link_malformed(link);
    }
}

static void describe(const void *subject, ruct_wait_reason *wait_reason)
{
    const ruct_win_link *link = subject;
    wait_reason->peer = ruct_win_link_job_rank(link);
    ruct_wait_reason_add(wait_reason, " for rank %d to serve an access to %s", wait_reason->peer,
                         ruct_win_name(link->win));
}

/* Whether an access has to wait. One that has begun to waits for half the counts, not to wake for
 * each message. */
RUCT_INLINE bool is_full(const ruct_win_link *link, size_t divisor)
{
    return link->send_count >= SENDS_MAX / divisor || link->fetch_count >= FETCHES_MAX / divisor ||
           link->copies_due > COPIES_DUE_MAX || link->is_mid_fetch;
}

RUCT_NOINLINE static void wait_for_room(const ruct_win_link *link)
{
    for (ruct_wait wait = ruct_wait_begin_for(RUCT_WAIT_FOR_MESSAGE, describe, link);
         is_full(link, 2);) {
        ruct_wait_turn(&wait);
    }
}

/* What a queued access needs. It is made before anything is sent. */
typedef struct {
    ruct_rma_send *send;
    ruct_rma_send *layout;
    size_t layout_bytes;
    ruct_data payload;
} access_parts;

static ruct_error prepare(const ruct_remote_access *access, access_parts *parts)
{
    size_t size = access->payload != NULL ? access->payload->bytes : 0;
    RUCT_TRY(ruct_win_link_prepare(size <= COPIED_MAX ? size : 0, &parts->send));
    if (size > COPIED_MAX) {
        ruct_data_assign(&parts->payload, access->payload);
    } else if (size > 0) {
        RUCT_TRY(ruct_data_read(access->payload, 0, size, parts->send->copy));
        parts->payload = ruct_data_of_bytes(parts->send->copy, size);
    }
    if (access->target.layout != NULL) {
        ruct_layout *layout;
        RUCT_TRY(ruct_win_link_prepare(0, &parts->layout));
        RUCT_TRY(ruct_layout_encode(access->target.layout, &layout, &parts->layout_bytes));
        parts->layout->block = layout;
    }
    return RUCT_OK;
}

/* A flush often follows a single write. So a write asks for DONE itself if no answer is awaited,
 * which saves that flush a message, and costs a burst of writes one DONE for each round trip. */
static ruct_rma_header header_for(const ruct_win_link *link, const ruct_remote_access *access)
{
    bool asks = access->result == NULL &&
                ((link->asked == link->acknowledged && link->win->epoch != RUCT_ACCESS_START) ||
                 link->written - link->asked >= UNASKED_MAX);
    return (ruct_rma_header){.kind = (uint8_t)access->kind,
                             .flags = (asks ? RUCT_RMA_ACKNOWLEDGE : 0) |
                                      (access->target.layout != NULL ? RUCT_RMA_HAS_LAYOUT : 0),
                             .op = access->op.op,
                             .type = access->op.type,
                             .serial = link->written + 1,
                             .offset = (intptr_t)access->target.base,
                             .bytes = access->target.bytes};
}

/* Notes what the target owes for a request. `fetch` is NULL for a write. */
static void expect_answer(ruct_win_link *link, const ruct_remote_access *access,
                          const ruct_rma_header *header, ruct_rma_fetch *fetch)
{
    if (fetch == NULL) {
        link->written = header->serial;
        link->asked = header->flags & RUCT_RMA_ACKNOWLEDGE ? header->serial : link->asked;
        return;
    }
    ruct_sink_open(&fetch->sink, access->result, 1);
    hold_type(access->result);
    fetch->number = ++link->numbered;
    fetch->request = ruct_rma_request_add_part(access->request);
    fetch->error = RUCT_OK;
    fetch->is_copied = access->kind == RUCT_RMA_FETCH;
    STAILQ_INSERT_TAIL(&link->fetches, fetch, in_link);
    link->fetch_count++;
    link->copies_due += fetch->is_copied ? access->result->bytes : 0;
}

/* Takes `fetch` over, even if it fails. */
RUCT_NOINLINE static ruct_error queue(ruct_win_link *link, const ruct_remote_access *access,
                                      ruct_rma_header header, ruct_rma_fetch *fetch)
{
    access_parts parts = {0};
    ruct_error error = prepare(access, &parts);
    if (RUCT_UNLIKELY(error != RUCT_OK)) {
        free(parts.send);
        free(parts.layout);
        free(fetch);
        return error;
    }
    expect_answer(link, access, &header, fetch);
    parts.send->type = hold_type(&parts.payload);
    parts.send->request = ruct_rma_request_add_part(access->request);
    if (parts.layout != NULL) {
        ruct_data data = ruct_data_of_bytes(parts.layout->block, parts.layout_bytes);
        ruct_win_link_send(link, (ruct_rma_header){.kind = RUCT_RMA_LAYOUT, .bytes = data.bytes},
                           &data, parts.layout);
    }
    ruct_win_link_send(link, header, &parts.payload, parts.send);
    if (link->send_count > 0) {
        ruct_progress_poll();
    }
    return RUCT_OK;
}

/* Sends each later piece of a FETCH, once enough of the old data has come back. */
static void send_later_pieces(ruct_win_link *link, const ruct_remote_access *access,
                              ruct_rma_header header, size_t piece)
{
    for (size_t done = piece; done < header.bytes; done += piece) {
        size_t unsent = header.bytes - done;
        for (ruct_wait wait = ruct_wait_begin_for(RUCT_WAIT_FOR_MESSAGE, describe, link);
             link->copies_due > unsent + COPIES_DUE_MAX;) {
            ruct_wait_turn(&wait);
        }
        if (link->is_lost) {
            return;
        }
        ruct_rma_send *send;
        ruct_error error = ruct_win_link_prepare(0, &send);
        if (error != RUCT_OK) {
            /* The target would take any later access for the rest of this one. */
            ruct_origin_lose(link, error);
            return;
        }
        ruct_data part = access->payload != NULL
                             ? ruct_data_part(access->payload, done, RUCT_MIN(piece, unsent))
                             : nothing;
        send->type = hold_type(&part);
        send->request = ruct_rma_request_add_part(access->request);
        ruct_win_link_send(link, header, &part, send);
    }
}

/* In place of `queue`, for a FETCH of more than one piece. */
RUCT_NOINLINE static ruct_error queue_in_pieces(ruct_win_link *link,
                                                const ruct_remote_access *access,
                                                ruct_rma_header header, ruct_rma_fetch *fetch)
{
    size_t piece = ruct_rma_fetch_piece(ruct_rma_op_unit(access->op));
    ruct_data part = access->payload != NULL ? ruct_data_part(access->payload, 0, piece) : nothing;
    ruct_remote_access first = *access;
    first.payload = &part;
    ruct_type *type = hold_type(&part);
    link->is_mid_fetch = true;
    ruct_error error = queue(link, &first, header, fetch);
    if (error == RUCT_OK) {
        send_later_pieces(link, access, header, piece);
    }
    link->is_mid_fetch = false;
    ruct_progress_made();
    if (type != NULL) {
        ruct_type_release(type);
    }
    return error;
}

ruct_error ruct_origin_issue(ruct_win *win, int rank, const ruct_remote_access *access)
{
    ruct_win_link *link;
    RUCT_TRY(ruct_win_link_get(win, rank, &link));
    if (RUCT_UNLIKELY(is_full(link, 1))) {
        wait_for_room(link);
    }
    if (RUCT_UNLIKELY(link->is_lost)) {
        return ruct_win_link_take_failure(link);
    }
    ruct_rma_fetch *fetch = NULL;
    if (access->result != NULL && (fetch = malloc(sizeof *fetch)) == NULL) {
        return ruct_fail_no_memory("a one-sided operation");
    }
    ruct_rma_header header = header_for(link, access);
    if (access->kind == RUCT_RMA_FETCH &&
        header.bytes > ruct_rma_fetch_piece(ruct_rma_op_unit(access->op))) {
        return queue_in_pieces(link, access, header, fetch);
    }
    if (access->target.layout != NULL ||
        !ruct_win_link_send_at_once(link, header,
                                    access->payload != NULL ? access->payload : &nothing)) {
        return queue(link, access, header, fetch);
    }
    expect_answer(link, access, &header, fetch);
    return RUCT_OK;
}

/* What a flush waits for. Other threads may issue more meanwhile. */
typedef struct {
    uint64_t number;
    uint32_t serial;
} flush_goal;

static bool has_reached(const ruct_win_link *link, flush_goal goal)
{
    const ruct_rma_send *send = TAILQ_FIRST(&link->sends);
    const ruct_rma_fetch *fetch = STAILQ_FIRST(&link->fetches);
    return (send == NULL || send->number > goal.number) &&
           (fetch == NULL || fetch->number > goal.number) &&
           ((int32_t)(link->acknowledged - goal.serial) >= 0 || link->is_lost);
}

static void wait_for(const ruct_win_link *link, bool remotely)
{
    flush_goal goal = {link->numbered, remotely ? link->asked : link->acknowledged};
    for (ruct_wait wait = ruct_wait_begin_for(RUCT_WAIT_FOR_MESSAGE, describe, link);
         !has_reached(link, goal);) {
        ruct_wait_turn(&wait);
    }
}

/* Has the target acknowledge all writes so far, with this header if it needs one. */
static ruct_error ask(ruct_win_link *link, ruct_rma_header header)
{
    if (link->asked != link->written) {
        header.flags |= RUCT_RMA_ACKNOWLEDGE;
        header.serial = link->written;
    } else if (header.kind == RUCT_RMA_FLUSH) {
        return RUCT_OK;
    }
    RUCT_TRY(ruct_win_link_send_header(link, header));
    link->asked = link->written;
    return RUCT_OK;
}

static ruct_error await(ruct_win_link *link, bool remotely)
{
    wait_for(link, remotely);
    return RUCT_LIKELY(link->error == RUCT_OK) ? RUCT_OK : ruct_win_link_take_failure(link);
}

RUCT_NOINLINE RUCT_FLATTEN ruct_error ruct_origin_flush(ruct_win_link *link, bool remotely)
{
    RUCT_TRY(remotely ? ask(link, (ruct_rma_header){.kind = RUCT_RMA_FLUSH}) : RUCT_OK);
    return await(link, remotely);
}

ruct_error ruct_origin_flush_all(ruct_win *win, bool remotely)
{
    /* Links that are made during the waits go before this one. */
    ruct_win_link *first = SLIST_FIRST(&win->links);
    for (ruct_win_link *link = first; link != NULL && remotely; link = SLIST_NEXT(link, in_win)) {
        RUCT_TRY(ask(link, (ruct_rma_header){.kind = RUCT_RMA_FLUSH}));
    }
    ruct_win_link *failed = NULL;
    for (ruct_win_link *link = first; link != NULL; link = SLIST_NEXT(link, in_win)) {
        wait_for(link, remotely);
        failed = link->error != RUCT_OK ? link : failed;
    }
    if (RUCT_LIKELY(failed == NULL)) {
        return RUCT_OK;
    }
    /* One call reports one failure, and the next must not give another of the same epoch. */
    for (ruct_win_link *link = first; link != NULL; link = SLIST_NEXT(link, in_win)) {
        link->error = link == failed || link->is_lost ? link->error : RUCT_OK;
    }
    return failed->error != RUCT_OK ? ruct_win_link_take_failure(failed) : RUCT_OK;
}

ruct_error ruct_origin_send_unlock(ruct_win_link *link, ruct_rma_lock_hold hold)
{
    if (!STAILQ_EMPTY(&link->fetches)) {
        wait_for(link, false);
    }
    return ask(link, (ruct_rma_header){.kind = RUCT_RMA_UNLOCK, .op = (uint8_t)hold});
}
