#include "rma/link.h"

#include "bootstrap/deaths.h"
#include "msg/msg.h"
#include "progress/progress.h"
#include "rma/origin.h"
#include "rma/target.h"

#include <stdlib.h>

ruct_error ruct_win_link_create(ruct_win *win, int rank, ruct_win_link **link)
{
    ruct_win_link *made = calloc(1, sizeof *made);
    if (made == NULL) {
        return ruct_fail_no_memory("a window's target");
    }
    made->win = win;
    made->rank = rank;
    TAILQ_INIT(&made->sends);
    STAILQ_INIT(&made->fetches);
    SLIST_INSERT_HEAD(&win->links, made, in_win);
    *link = win->targets[rank].link = made;
    return RUCT_OK;
}

void ruct_received_type_free(ruct_received_type *type)
{
    if (RUCT_UNLIKELY(type != NULL)) {
        free(type->layout);
        free(type);
    }
}

void ruct_win_links_destroy(ruct_win *win)
{
    for (ruct_win_link *link; (link = SLIST_FIRST(&win->links)) != NULL;) {
        SLIST_REMOVE_HEAD(&win->links, in_win);
        ruct_target_forget(link);
        free(link->cause);
        free(link);
    }
}

static bool is_sending(const ruct_win *win)
{
    for (const ruct_win_link *link = SLIST_FIRST(&win->links); link != NULL;
         link = SLIST_NEXT(link, in_win)) {
        if (link->send_count > 0) {
            return true;
        }
    }
    return false;
}

void ruct_win_links_drain(ruct_win *win)
{
    for (ruct_wait wait = ruct_wait_begin(RUCT_WAIT_FOR_MESSAGE); is_sending(win);) {
        ruct_wait_turn(&wait);
    }
}

void ruct_win_link_note_failure(ruct_win_link *link, ruct_error error)
{
    if (link->error == RUCT_OK) {
        link->error = error;
        free(link->cause);
        link->cause = strdup(ruct_error_message());
    }
}

ruct_error ruct_win_link_take_failure(ruct_win_link *link)
{
    ruct_error error = link->error;
    link->error = link->is_lost ? error : RUCT_OK;
    return ruct_fail(error, "%s", link->cause != NULL ? link->cause : ruct_error_name(error));
}

ruct_error ruct_win_link_malformed(const ruct_win_link *link)
{
    return ruct_fail(RUCT_ERR_TRANSPORT, "rank %d has sent a malformed message for %s",
                     ruct_win_link_job_rank(link), ruct_win_name(link->win));
}

ruct_error ruct_win_link_prepare(size_t copied, ruct_rma_send **send)
{
    ruct_rma_send *made = malloc(sizeof *made + copied);
    if (made == NULL) {
        return ruct_fail_no_memory("a one-sided operation");
    }
    made->request = NULL;
    made->type = NULL;
    made->received_type = NULL;
    made->block = NULL;
    *send = made;
    return RUCT_OK;
}

static void on_sent(ruct_transfer *transfer)
{
    ruct_rma_send *send = RUCT_CONTAINER(transfer, ruct_rma_send, active.transfer);
    ruct_win_link *link = send->link;
    TAILQ_REMOVE(&link->sends, send, in_link);
    link->send_count--;
    ruct_error error = ruct_msg_result(transfer);
    if (RUCT_UNLIKELY(error != RUCT_OK)) {
        ruct_origin_lose(link, error);
    }
    ruct_rma_request_end_part(send->request, error);
    if (send->type != NULL) {
        ruct_type_release(send->type);
    }
    ruct_received_type_free(send->received_type);
    free(send->block);
    free(send);
}

/* Gives the job's rank. */
static int address(const ruct_win_link *link, ruct_rma_header *header)
{
    const ruct_member *member = ruct_win_member(link->win, link->rank);
    header->context = member->context;
    header->source = (uint16_t)link->win->rank;
    header->epoch = member->epoch;
    return member->job_rank;
}

void ruct_win_link_send(ruct_win_link *link, ruct_rma_header header, const ruct_data *data,
                        ruct_rma_send *send)
{
    send->link = link;
    send->number = ++link->numbered;
    TAILQ_INSERT_TAIL(&link->sends, send, in_link);
    link->send_count++;
    int peer = address(link, &header);
    ruct_active_start(peer, &header, data, on_sent, &send->active);
}

bool ruct_win_link_send_at_once(const ruct_win_link *link, ruct_rma_header header,
                                const ruct_data *data)
{
    int peer = address(link, &header);
    return ruct_active_send_at_once(peer, &header, data);
}

ruct_error ruct_win_link_send_header(ruct_win_link *link, ruct_rma_header header)
{
    if (ruct_win_link_send_at_once(link, header, &(ruct_data){0})) {
        return RUCT_OK;
    }
    ruct_rma_send *send;
    RUCT_TRY(ruct_win_link_prepare(0, &send));
    ruct_win_link_send(link, header, &(ruct_data){0}, send);
    return RUCT_OK;
}

void ruct_win_link_answer(const ruct_win_link *link, ruct_rma_header header)
{
    int peer = address(link, &header);
    ruct_active_answer(peer, &header);
}

static ruct_error handle(int peer, const void *bytes, const char *piece, size_t size)
{
    ruct_rma_header header;
    memcpy(&header, bytes, sizeof header);
    ruct_win *win = ruct_win_of_context(header.context);
    /* What needs no answer, such as an UNLOCK, may come after the window has been freed. */
    if (win == NULL || ruct_win_member(win, win->rank)->epoch != header.epoch) {
        return RUCT_OK;
    }
    if (header.source >= win->size || ruct_win_member(win, header.source)->job_rank != peer) {
        return ruct_fail(RUCT_ERR_TRANSPORT, "rank %d has sent to %s under another's rank", peer,
                         ruct_win_name(win));
    }
    ruct_win_link *link;
    RUCT_TRY(ruct_win_link_get(win, header.source, &link));
    return header.kind < RUCT_RMA_DATA ? ruct_target_handle(link, &header, piece, size)
                                       : ruct_origin_handle(link, &header, piece, size);
}

/* Ends what waits for an answer from a rank that has died. Sends to it end by themselves. */
static void review_deaths(void)
{
    static int deaths_seen;
    if (deaths_seen == ruct_deaths.count) {
        return;
    }
    deaths_seen = ruct_deaths.count;
    for (unsigned context = 0; context < RUCT_CONTEXTS; context++) {
        ruct_win *win = ruct_win_of_context(context);
        for (ruct_win_link *link = win != NULL ? SLIST_FIRST(&win->links) : NULL; link != NULL;
             link = SLIST_NEXT(link, in_win)) {
            if (ruct_deaths_include(ruct_win_link_job_rank(link))) {
                ruct_origin_lose(link, ruct_deaths_blame(ruct_win_link_job_rank(link)));
            }
        }
    }
    ruct_progress_made();
}

void ruct_win_links_start(void)
{
    static const ruct_poller poller = {.poll = review_deaths, .fd = -1};
    static bool started;
    if (!started && ruct_deaths.survivable) {
        ruct_progress_add(&poller);
    }
    started = true;
    ruct_active_set_handler(handle);
}
