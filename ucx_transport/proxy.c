#include "ucx_transport/proxy.h"

#include "base/clock.h"
#include "bootstrap/deaths.h"
#include "progress/progress.h"
#include "ucx_transport/bounce_buffer.h"
#include "ucx_transport/worker.h"

#include <stdlib.h>
#include <sys/queue.h>

/* A broken connection most likely means a death, of which the launcher is about to tell. So the
 * failure is held back for this long. */
#define HOLD (10 * RUCT_SECOND)

typedef struct stand_in {
    ruct_transfer proxy;
    ruct_transfer *transfer; /* NULL once it has been abandoned. */
    int peer;
    bool collective;
    int64_t held_until; /* 0 unless the proxy has failed. */
    char *copy;         /* Of an abandoned send's data. */
    TAILQ_ENTRY(stand_in) link;
} stand_in;

static TAILQ_HEAD(, stand_in) stand_ins = TAILQ_HEAD_INITIALIZER(stand_ins);
static size_t held_count;

static void dismiss(stand_in *s)
{
    held_count -= s->held_until != 0;
    TAILQ_REMOVE(&stand_ins, s, link);
    free(s->copy);
    free(s);
}

static void end(ruct_transfer *transfer, ruct_error error)
{
    transfer->request = NULL;
    transfer->error = error;
    ruct_progress_made();
    if (transfer->on_end != NULL) {
        transfer->on_end(transfer);
    }
}

static void pass_on(stand_in *s)
{
    ruct_transfer *transfer = s->transfer;
    ruct_error error = s->proxy.error;
    transfer->cancelled = s->proxy.cancelled;
    transfer->envelope = s->proxy.envelope;
    transfer->cause = s->proxy.cause;
    dismiss(s);
    end(transfer, error);
}

static void on_proxy_end(ruct_transfer *proxy)
{
    stand_in *s = RUCT_CONTAINER(proxy, stand_in, proxy);
    /* UCX cancels the sends of an endpoint that has failed. */
    if (proxy->cancelled && s->peer != RUCT_PROXY_NO_PEER) {
        proxy->error = RUCT_ERR_TRANSPORT;
        proxy->cause = "the connection has ended";
    }
    if (s->transfer == NULL) {
        dismiss(s);
    } else if (proxy->error == RUCT_ERR_TRANSPORT) {
        s->held_until = ruct_clock_now() + HOLD;
        held_count++;
    } else {
        pass_on(s);
    }
}

ruct_transfer *ruct_proxy_open(ruct_transfer *transfer, int peer, ruct_tag tag)
{
    bool collective = (tag & RUCT_TAG_COLLECTIVE) != 0;
    if (peer != RUCT_PROXY_NO_PEER && !collective && ruct_deaths_include(peer)) {
        ruct_ucx_refuse(transfer, peer);
        return NULL;
    }
    stand_in *s = malloc(sizeof *s);
    if (s == NULL) {
        transfer->error = ruct_fail_no_memory("a message");
        return NULL;
    }
    *s = (stand_in){.transfer = transfer, .peer = peer, .collective = collective};
    TAILQ_INSERT_TAIL(&stand_ins, s, link);
    transfer->request = &s->proxy;
    return &s->proxy;
}

void ruct_proxy_follow(ruct_transfer *proxy)
{
    if (proxy->error == RUCT_PENDING) {
        proxy->on_end = on_proxy_end;
    } else {
        on_proxy_end(proxy);
    }
}

/* A live receiver may not have heard of the death, and would take any other bytes for the data. */
static void go_on_from_a_copy(stand_in *s)
{
    const ruct_span *span = &s->proxy.span;
    s->copy = malloc(RUCT_MAX(span->size, (size_t)1));
    ruct_error error = s->copy != NULL
                           ? ruct_data_read(&span->data, span->offset, span->size, s->copy)
                           : ruct_fail_no_memory("an abandoned message");
    if (error != RUCT_OK) {
        ruct_ucx.on_fatal(ruct_error_message());
    }
    ruct_data data = ruct_data_of_bytes(s->copy, span->size);
    s->proxy.span = ruct_span_whole(&data);
}

static void detach(stand_in *s)
{
    ruct_transfer *proxy = &s->proxy;
    s->transfer = NULL;
    if (proxy->error != RUCT_PENDING) {
        dismiss(s);
        return;
    }
    ruct_bounce_buffer_discard(proxy->bounce);
    proxy->bounce = NULL;
    if (s->peer != RUCT_PROXY_NO_PEER && !ruct_deaths_include(s->peer)) {
        go_on_from_a_copy(s);
        return;
    }
    proxy->copy_error = RUCT_ERR_PEER_LOST;
    if (s->peer == RUCT_PROXY_NO_PEER) {
        ruct_ucp.request_cancel(ruct_ucx.worker, proxy->request);
    }
}

void ruct_ucx_refuse(ruct_transfer *transfer, int dead)
{
    *transfer = (ruct_transfer){.error = RUCT_ERR_PEER_LOST, .dead = dead};
}

void ruct_ucx_abandon(ruct_transfer *transfer, int dead)
{
    if (transfer->error == RUCT_PENDING) {
        detach(RUCT_CONTAINER(transfer->request, stand_in, proxy));
        transfer->dead = dead;
        end(transfer, RUCT_ERR_PEER_LOST);
    }
}

void ruct_ucx_review(void)
{
    static int deaths_seen;
    if (deaths_seen == ruct_deaths.count && held_count == 0) {
        return;
    }
    deaths_seen = ruct_deaths.count;
    int64_t now = ruct_clock_now();
    for (stand_in *s = TAILQ_FIRST(&stand_ins), *next; s != NULL; s = next) {
        next = TAILQ_NEXT(s, link);
        if (s->transfer == NULL) {
            continue;
        }
        if (s->peer != RUCT_PROXY_NO_PEER && ruct_deaths_include(s->peer)) {
            if (!s->collective) {
                ruct_ucx_abandon(s->transfer, s->peer);
            }
        } else if (s->held_until != 0 && now >= s->held_until) {
            pass_on(s);
        }
    }
}
