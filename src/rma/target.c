#include "rma/target.h"

#include "bootstrap/deaths.h"
#include "rma/lock.h"

#include <stdlib.h>

static const ruct_rma_header data_header = {.kind = RUCT_RMA_DATA};

void ruct_target_forget(ruct_win_link *link)
{
    ruct_rma_lock_withdraw(link);
    ruct_received_type_free(link->received_type);
    free(link->sink.stage);
}

/* Gives the memory that a request names. False if the window has none there. The origin has checked
 * that already, unless the window is dynamic. */
static bool find_memory(const ruct_win_link *link, const ruct_rma_header *header, ruct_data *view)
{
    const ruct_win *win = link->win;
    const ruct_target *own = &win->targets[win->rank];
    const ruct_type *layout = link->received_type != NULL ? &link->received_type->type : NULL;
    *view = (ruct_data){.base = (char *)((uintptr_t)own->base + (uintptr_t)header->offset),
                        .bytes = header->bytes,
                        .layout = layout,
                        .memory = win->memory};
    ruct_bounds bounds = {.low = header->offset};
    bool fits =
        layout != NULL
            ? ruct_layout_bounds(layout, (int64_t)ruct_divide_up(view->bytes, (size_t)layout->size),
                                 header->offset, &bounds)
            : !__builtin_add_overflow(header->offset, header->bytes, &bounds.high);
    if (!fits || win->is_closed) {
        return false;
    }
    return win->flavor == RUCT_WIN_DYNAMIC
               ? ruct_regions_cover(&win->regions, (uintptr_t)bounds.low, (uintptr_t)bounds.high,
                                    view)
               : bounds.low >= 0 && bounds.high <= own->size;
}

/* With `after_death` it gives the cause for which the window has failed, if it has. */
RUCT_COLD static ruct_error refuse(ruct_win_link *link, const ruct_rma_header *header,
                                   bool after_death)
{
    ruct_rma_header refusal = {
        .kind = RUCT_RMA_REFUSED, .offset = header->offset, .bytes = header->bytes};
    int cause = after_death ? ruct_team_failure(&link->win->comm->team) : RUCT_NONE_DEAD;
    if (cause != RUCT_NONE_DEAD) {
        refusal.flags = RUCT_RMA_AFTER_DEATH;
        refusal.offset = cause;
    }
    link->is_refused = true;
    if (header->kind == RUCT_RMA_PUT || header->kind == RUCT_RMA_ACCUMULATE) {
        ruct_win_link_answer(link, refusal);
        return RUCT_OK;
    }
    refusal.flags |= RUCT_RMA_OF_FETCH;
    return ruct_win_link_send_header(link, refusal);
}

/* Sends a reply whose `size` bytes have been written to its `copy`, unless that has failed. */
static ruct_error send_copy(ruct_win_link *link, ruct_rma_send *reply, size_t size,
                            ruct_error error)
{
    ruct_data data = ruct_data_of_bytes(reply->copy, size);
    if (error != RUCT_OK || ruct_win_link_send_at_once(link, data_header, &data)) {
        free(reply);
        return error;
    }
    ruct_win_link_send(link, data_header, &data, reply);
    return RUCT_OK;
}

/* A sink's consumer. `bytes` is NULL under NO_OP. */
static ruct_error accumulate(void *context, size_t offset, const char *bytes, size_t size)
{
    ruct_win_link *link = context;
    const ruct_win *win = link->win;
    ruct_data target = ruct_data_part(&link->sink.view, offset, size);
    ruct_data given = ruct_data_of_bytes(bytes, size);
    const ruct_data *origin = bytes != NULL ? &given : NULL;
    if (link->serving.kind == RUCT_RMA_ACCUMULATE) {
        return ruct_update(win, win->rank, link->op, &target, origin, NULL);
    }
    ruct_rma_send *reply;
    RUCT_TRY(ruct_win_link_prepare(size, &reply));
    ruct_data result = ruct_data_of_bytes(reply->copy, size);
    return send_copy(link, reply, size,
                     ruct_update(win, win->rank, link->op, &target, origin, &result));
}

static ruct_error swap(ruct_win_link *link, const char *operands, size_t size)
{
    const ruct_data *target = &link->sink.view;
    if (size != 2 * target->bytes) {
        return ruct_win_link_malformed(link);
    }
    ruct_rma_send *reply;
    RUCT_TRY(ruct_win_link_prepare(target->bytes, &reply));
    return send_copy(link, reply, target->bytes,
                     ruct_update_swap(link->win, link->win->rank, target, operands, reply->copy));
}

/* The data is read as it leaves. Its origin does not end the epoch before it has had it all. */
static ruct_error get(ruct_win_link *link)
{
    if (ruct_win_link_send_at_once(link, data_header, &link->sink.view)) {
        return RUCT_OK;
    }
    ruct_rma_send *reply;
    RUCT_TRY(ruct_win_link_prepare(0, &reply));
    reply->received_type = link->received_type;
    link->received_type = NULL;
    ruct_win_link_send(link, data_header, &link->sink.view, reply);
    return RUCT_OK;
}

static void acknowledge(const ruct_win_link *link, const ruct_rma_header *header)
{
    if (header->flags & RUCT_RMA_ACKNOWLEDGE) {
        ruct_win_link_answer(link,
                             (ruct_rma_header){.kind = RUCT_RMA_DONE, .serial = header->serial});
    }
}

static ruct_error begin_access(ruct_win_link *link, const ruct_rma_header *header)
{
    bool accumulates = header->kind == RUCT_RMA_ACCUMULATE || header->kind == RUCT_RMA_FETCH;
    if (header->bytes == 0 ||
        (link->received_type != NULL) != ((header->flags & RUCT_RMA_HAS_LAYOUT) != 0) ||
        (accumulates && !ruct_rma_op_bind(header->op, header->type, &link->op))) {
        return ruct_win_link_malformed(link);
    }
    ruct_data view;
    bool found = find_memory(link, header, &view);
    ruct_sink_open(&link->sink, &view, accumulates ? ruct_rma_op_unit(link->op) : 1);
    link->serving = *header;
    link->is_refused = false;
    return found ? RUCT_OK : refuse(link, header, link->win->is_closed);
}

static ruct_error serve_access(ruct_win_link *link, const ruct_rma_header *header,
                               const char *piece, size_t size)
{
    ruct_sink *sink = &link->sink;
    if (ruct_sink_lacks(sink) == 0) {
        RUCT_TRY(begin_access(link, header));
    } else if (RUCT_UNLIKELY(link->win->is_closed) && !link->is_refused) {
        RUCT_TRY(refuse(link, header, true));
    }
    ruct_rma_kind kind = header->kind;
    bool streams = kind == RUCT_RMA_PUT || kind == RUCT_RMA_ACCUMULATE ||
                   (kind == RUCT_RMA_FETCH && header->op != RUCT_RMA_NO_OP);
    if (kind != link->serving.kind || (streams && size > ruct_sink_lacks(sink))) {
        return ruct_win_link_malformed(link);
    }
    size_t covered = streams ? size : ruct_sink_lacks(sink);
    if (!streams && kind == RUCT_RMA_FETCH) {
        covered = RUCT_MIN(covered, ruct_rma_fetch_piece(sink->unit));
    }
    ruct_error error = RUCT_OK;
    if (RUCT_UNLIKELY(link->is_refused)) {
        ruct_sink_skip(sink, covered);
    } else if (streams) {
        error = ruct_sink_take(sink, piece, size, kind == RUCT_RMA_PUT ? NULL : accumulate, link);
    } else {
        error = kind == RUCT_RMA_GET    ? get(link)
                : kind == RUCT_RMA_SWAP ? swap(link, piece, size)
                                        : accumulate(link, sink->arrived, NULL, covered);
        ruct_sink_skip(sink, covered);
    }
    /* A rank may have died with the guard. That fails the access, but must not end this rank. */
    RUCT_TRY(RUCT_UNLIKELY(error == RUCT_ERR_PEER_LOST) ? refuse(link, header, true) : error);
    if (ruct_sink_lacks(sink) == 0) {
        ruct_received_type_free(link->received_type);
        link->received_type = NULL;
        acknowledge(link, header);
    }
    return RUCT_OK;
}

static ruct_error take_layout(ruct_win_link *link, const ruct_rma_header *header, const char *piece,
                              size_t size)
{
    ruct_sink *sink = &link->sink;
    if (link->received_type == NULL && ruct_sink_lacks(sink) == 0) {
        link->received_type = calloc(1, sizeof *link->received_type);
        if (link->received_type == NULL ||
            (link->received_type->layout = malloc(header->bytes)) == NULL) {
            return ruct_fail_no_memory("the layout of a one-sided access");
        }
        ruct_data view = ruct_data_of_bytes(link->received_type->layout, header->bytes);
        ruct_sink_open(sink, &view, 1);
        link->serving = *header;
    }
    ruct_received_type *received = link->received_type;
    if (received == NULL || link->serving.kind != RUCT_RMA_LAYOUT || size == 0 ||
        size > ruct_sink_lacks(sink)) {
        return ruct_win_link_malformed(link);
    }
    RUCT_TRY(ruct_sink_take(sink, piece, size, NULL, NULL));
    return ruct_sink_lacks(sink) > 0 ||
                   ruct_layout_decode(received->layout, sink->view.bytes, &received->type)
               ? RUCT_OK
               : ruct_win_link_malformed(link);
}

static void tell_holders(const ruct_win_link *link)
{
    ruct_rma_lock_holders holders = ruct_rma_lock_find_holders(link->win, link->win->rank);
    ruct_win_link_answer(link, (ruct_rma_header){.kind = RUCT_RMA_HOLDERS,
                                                 .offset = holders.one,
                                                 .bytes = (uint64_t)holders.count});
}

ruct_error ruct_target_handle(ruct_win_link *link, const ruct_rma_header *header, const char *piece,
                              size_t size)
{
    ruct_win *win = link->win;
    switch (header->kind) {
    case RUCT_RMA_LAYOUT:
        return take_layout(link, header, piece, size);
    case RUCT_RMA_LOCK:
        return ruct_rma_lock_enqueue(link, header->op);
    case RUCT_RMA_WHO_HOLDS:
        tell_holders(link);
        return RUCT_OK;
    case RUCT_RMA_UNLOCK:
        ruct_rma_lock_give_back(win, win->rank, link->rank, header->op);
        acknowledge(link, header);
        return RUCT_OK;
    case RUCT_RMA_FLUSH:
        acknowledge(link, header);
        return RUCT_OK;
    case RUCT_RMA_COMPLETED:
        link->completions++;
        return RUCT_OK;
    default: {
        ruct_error error = serve_access(link, header, piece, size);
        return RUCT_LIKELY(error == RUCT_OK)
                   ? RUCT_OK
                   : ruct_fail(error, "cannot serve rank %d's access to %s: %s",
                               ruct_win_link_job_rank(link), ruct_win_name(win),
                               ruct_error_message());
    }
    }
}
