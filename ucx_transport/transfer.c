#include "bootstrap/bootstrap.h"
#include "bootstrap/deaths.h"
#include "progress/progress.h"
#include "ucx_transport/bounce_buffer.h"
#include "ucx_transport/proxy.h"
#include "ucx_transport/transport.h"
#include "ucx_transport/worker.h"

#include <stdlib.h>

/* Data that is not plain goes through UCX's generic datatype, one fragment at a time. So does
 * that of a proxy, and of a long message within the host. Once `copy_status` is a failure, the span
 * is left alone. */

static void *start_packing(void *context, const void *transfer, size_t count)
{
    (void)context, (void)count;
    return (void *)transfer;
}

static void *start_unpacking(void *context, void *transfer, size_t count)
{
    return start_packing(context, transfer, count);
}

static size_t packed_size(void *state)
{
    return ((ruct_transfer *)state)->span.size;
}

/* The thread that polls may not be the one that asks for the result, so the cause is kept here. */
static void keep_first_failure(ruct_transfer *transfer, ruct_error error)
{
    static char latest_cause[RUCT_ERROR_MESSAGE_MAX];
    if (RUCT_UNLIKELY(error != RUCT_OK) && transfer->copy_error == RUCT_OK) {
        snprintf(latest_cause, sizeof latest_cause, "%s", ruct_error_message());
        transfer->cause = latest_cause;
        transfer->copy_error = error;
    }
}

static size_t pack(void *state, size_t offset, void *fragment, size_t capacity)
{
    ruct_transfer *transfer = state;
    const ruct_span *span = &transfer->span;
    size_t size = RUCT_MIN(capacity, span->size - offset);
    if (transfer->copy_policy != NULL) {
        ruct_copy_outward(transfer->copy_policy, fragment, ruct_span_bytes(span) + offset, size);
    } else if (transfer->copy_error == RUCT_OK &&
               ruct_bounce_buffer_read(&transfer->bounce, span, offset, size, fragment) !=
                   RUCT_OK) {
        /* A send cannot be withdrawn, so its receiver would take whatever the fragment holds. */
        ruct_ucx.on_fatal(ruct_error_message());
    }
    return size;
}

static ucs_status_t unpack(void *state, size_t offset, const void *fragment, size_t size)
{
    ruct_transfer *transfer = state;
    const ruct_span *span = &transfer->span;
    if (transfer->copy_error == RUCT_OK) {
        keep_first_failure(
            transfer, ruct_bounce_buffer_write(&transfer->bounce, span, offset, size, fragment));
    }
    return UCS_OK;
}

static void finish_packing(void *state)
{
    (void)state;
}

const ucp_generic_dt_ops_t ruct_ucx_packing = {start_packing, start_unpacking, packed_size,
                                               pack,          unpack,          finish_packing};

/* What UCX takes in place of a span. */
typedef struct {
    void *buffer;
    size_t count;
    ucp_request_param_t param;
} operands;

RUCT_INLINE void use_packing(ruct_transfer *transfer, operands *out)
{
    out->param.op_attr_mask &= ~(uint32_t)UCP_OP_ATTR_FIELD_MEMORY_TYPE;
    out->param.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE;
    out->param.datatype = ruct_ucx.packed;
    out->buffer = transfer;
    out->count = 1;
}

RUCT_INLINE void begin(ruct_transfer *transfer, const ruct_span *span, operands *out)
{
    transfer->error = RUCT_PENDING;
    transfer->cancelled = false;
    transfer->on_end = NULL;
    transfer->request = NULL;
    transfer->span = *span;
    transfer->copy_error = RUCT_OK;
    transfer->cause = NULL;
    transfer->bounce = NULL;
    transfer->copy_policy = NULL;

    out->param.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA;
    out->param.user_data = transfer;
    if (RUCT_LIKELY(ruct_data_is_plain(&span->data))) {
        out->param.op_attr_mask |= UCP_OP_ATTR_FIELD_MEMORY_TYPE;
        out->param.memory_type = UCS_MEMORY_TYPE_HOST;
        out->buffer = ruct_span_bytes(span);
        out->count = span->size;
    } else if (span->data.layout == NULL && ruct_ucx.knows_cuda) {
        out->buffer = ruct_span_bytes(span); /* UCX tells managed memory from the device's own. */
        out->count = span->size;
    } else {
        use_packing(transfer, out);
    }
}

static void end(ruct_transfer *transfer, ucs_status_t status)
{
    if (RUCT_UNLIKELY(transfer->bounce != NULL)) {
        keep_first_failure(transfer, ruct_bounce_buffer_close(transfer->bounce, &transfer->span));
    }
    transfer->request = NULL;
    transfer->cancelled = status == UCS_ERR_CANCELED;
    if (RUCT_LIKELY(status == UCS_OK) || transfer->cancelled) {
        transfer->error = transfer->copy_error;
    } else if (status == UCS_ERR_MESSAGE_TRUNCATED) {
        transfer->error = RUCT_ERR_TRUNCATE;
    } else {
        transfer->error = RUCT_ERR_TRANSPORT;
        transfer->cause = ruct_ucx_cause(status);
    }
    ruct_progress_made();
    if (transfer->on_end != NULL) {
        transfer->on_end(transfer);
    }
}

static void on_sent(void *request, ucs_status_t status, void *transfer)
{
    ruct_ucp.request_free(request);
    end(transfer, status);
}

static void on_received(void *request, ucs_status_t status, const ucp_tag_recv_info_t *info,
                        void *user_data)
{
    ruct_transfer *transfer = user_data;
    if (status != UCS_ERR_CANCELED) {
        transfer->envelope = (ruct_envelope){info->sender_tag, info->length};
    }
    on_sent(request, status, transfer);
}

/* The callback may already have run, inside the call that gave `request`. */
static void track(ruct_transfer *transfer, ucs_status_ptr_t request)
{
    if (transfer->error != RUCT_PENDING) {
        return;
    }
    if (UCS_PTR_IS_PTR(request)) {
        transfer->request = request;
    } else {
        end(transfer, UCS_PTR_STATUS(request));
    }
}

typedef __typeof__(ucp_tag_send_nbx) send_function;

/* A short message that UCX can copy at once leaves nothing to abandon. */
static bool sends_at_once(int peer, ruct_tag tag, const ruct_span *span)
{
    static const ucp_request_param_t now = {
        .op_attr_mask = UCP_OP_ATTR_FIELD_MEMORY_TYPE | UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL,
        .memory_type = UCS_MEMORY_TYPE_HOST,
    };
    return ruct_ucx.endpoints[peer] != NULL && ruct_data_is_plain(&span->data) &&
           ruct_ucp.tag_send_nbx(ruct_ucx.endpoints[peer], ruct_span_bytes(span), span->size, tag,
                                 &now) == NULL;
}

static void send_by_proxy(send_function *send, int peer, ruct_tag tag, ruct_transfer *transfer)
{
    ruct_deaths_listen();
    if (send == ruct_ucp.tag_send_nbx && !ruct_deaths_include(peer) &&
        sends_at_once(peer, tag, &transfer->span)) {
        end(transfer, UCS_OK);
        return;
    }
    ruct_transfer *proxy = ruct_proxy_open(transfer, peer, tag);
    if (proxy == NULL) {
        return;
    }
    operands o;
    begin(proxy, &transfer->span, &o);
    use_packing(proxy, &o);
    o.param.cb.send = on_sent;
    if (ruct_deaths_include(peer) ||
        (ruct_ucx.endpoints[peer] == NULL && ruct_ucx_connect(peer) != RUCT_OK)) {
        proxy->error = RUCT_ERR_TRANSPORT;
        proxy->cause = "UCX cannot reach its receiver";
    } else {
        track(proxy, send(ruct_ucx.endpoints[peer], o.buffer, o.count, tag, &o.param));
    }
    ruct_proxy_follow(proxy);
}

/* True if UCX can only copy a message into memory that `peer` reads. We then do that for it. */
static bool is_copied_to(int peer)
{
    return ruct_ucx.copies_on_host && peer != ruct_job.rank &&
           ruct_job.host_of[peer] == ruct_job.host_of[ruct_job.rank];
}

RUCT_INLINE void send_with(send_function *send, int peer, ruct_tag tag, const ruct_span *span,
                           ruct_transfer *transfer)
{
    operands o;
    begin(transfer, span, &o);
    if (RUCT_UNLIKELY(ruct_ucx.direct[peer] == NULL)) {
        if (ruct_deaths.survivable) {
            send_by_proxy(send, peer, tag, transfer);
            return;
        }
        ruct_error error = ruct_ucx_connect(peer);
        if (error != RUCT_OK) {
            transfer->error = error;
            return;
        }
    }
    if (span->size >= RUCT_COPY_OUTWARD_MIN && is_copied_to(peer) &&
        ruct_data_is_plain(&span->data)) {
        transfer->copy_policy = &ruct_ucx.copy_policies[peer];
        use_packing(transfer, &o);
    }
    o.param.cb.send = on_sent;
    track(transfer, send(ruct_ucx.direct[peer], o.buffer, o.count, tag, &o.param));
}

void ruct_ucx_send(int peer, ruct_tag tag, const ruct_span *span, ruct_transfer *transfer)
{
    send_with(ruct_ucp.tag_send_nbx, peer, tag, span, transfer);
}

void ruct_ucx_send_synchronous(int peer, ruct_tag tag, const ruct_span *span,
                               ruct_transfer *transfer)
{
    send_with(ruct_ucp.tag_send_sync_nbx, peer, tag, span, transfer);
}

/* Older UCX gives no envelope for a receive that ends at once, so always ask for the callback. */
RUCT_INLINE void begin_receive(ruct_transfer *transfer, const ruct_span *span, operands *out)
{
    begin(transfer, span, out);
    out->param.op_attr_mask |= UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
    out->param.cb.recv = on_received;
}

/* Takes the claimed message if there is one, and else one that matches. */
RUCT_INLINE void post_receive(ruct_ucx_message *claimed, ruct_tag tag, ruct_tag mask,
                              const operands *o, ruct_transfer *transfer)
{
    track(transfer,
          claimed != NULL
              ? ruct_ucp.tag_msg_recv_nbx(ruct_ucx.worker, o->buffer, o->count,
                                          (ucp_tag_message_h)claimed, &o->param)
              : ruct_ucp.tag_recv_nbx(ruct_ucx.worker, o->buffer, o->count, tag, mask, &o->param));
}

static void receive_by_proxy(ruct_ucx_message *claimed, ruct_tag tag, ruct_tag mask,
                             ruct_transfer *transfer)
{
    ruct_transfer *proxy = ruct_proxy_open(transfer, RUCT_PROXY_NO_PEER, tag);
    if (proxy != NULL) {
        operands o;
        begin_receive(proxy, &transfer->span, &o);
        use_packing(proxy, &o);
        post_receive(claimed, tag, mask, &o, proxy);
        ruct_proxy_follow(proxy);
    }
}

RUCT_INLINE void receive(ruct_ucx_message *claimed, ruct_tag tag, ruct_tag mask,
                         const ruct_span *span, ruct_transfer *transfer)
{
    operands o;
    begin_receive(transfer, span, &o);
    if (RUCT_UNLIKELY(ruct_deaths.survivable)) {
        receive_by_proxy(claimed, tag, mask, transfer);
    } else {
        post_receive(claimed, tag, mask, &o, transfer);
    }
}

void ruct_ucx_receive(ruct_tag tag, ruct_tag mask, const ruct_span *span, ruct_transfer *transfer)
{
    receive(NULL, tag, mask, span, transfer);
}

void ruct_ucx_receive_claimed(ruct_ucx_message *message, const ruct_span *span,
                              ruct_transfer *transfer)
{
    receive(message, 0, 0, span, transfer);
}

ruct_ucx_message *ruct_ucx_probe(ruct_tag tag, ruct_tag mask, bool claim, ruct_envelope *envelope)
{
    ucp_tag_recv_info_t info;
    ucp_tag_message_h message = ruct_ucp.tag_probe_nb(ruct_ucx.worker, tag, mask, claim, &info);
    if (message != NULL) {
        *envelope = (ruct_envelope){info.sender_tag, info.length};
    }
    return (ruct_ucx_message *)message;
}

void ruct_ucx_cancel(ruct_transfer *transfer)
{
    if (ruct_deaths.survivable && transfer->request != NULL) {
        transfer = transfer->request; /* Its proxy. */
    }
    if (transfer->request != NULL) {
        ruct_ucp.request_cancel(ruct_ucx.worker, transfer->request);
    }
}

ruct_error ruct_ucx_result(const ruct_transfer *transfer)
{
    if (RUCT_LIKELY(transfer->error == RUCT_OK)) {
        return RUCT_OK;
    }
    /* A collective's tag would mean nothing to the user. */
    if (transfer->error == RUCT_ERR_TRUNCATE && (transfer->envelope.tag & RUCT_TAG_COLLECTIVE)) {
        return ruct_fail(RUCT_ERR_TRUNCATE, "rank %d sent %zu bytes to a buffer of %zu",
                         ruct_tag_source(transfer->envelope.tag), transfer->envelope.bytes,
                         transfer->span.size);
    }
    if (transfer->error == RUCT_ERR_TRUNCATE) {
        return ruct_fail(RUCT_ERR_TRUNCATE, "rank %d sent %zu bytes with tag %d to a buffer of %zu",
                         ruct_tag_source(transfer->envelope.tag), transfer->envelope.bytes,
                         ruct_tag_user(transfer->envelope.tag), transfer->span.size);
    }
    if (transfer->error == RUCT_ERR_PEER_LOST && ruct_deaths.survivable) {
        return ruct_deaths_check(transfer->dead);
    }
    if (transfer->error == RUCT_ERR_TRANSPORT) {
        ruct_deaths_await_news();
    }
    if (transfer->cause != NULL) {
        RUCT_TRY(transfer->error == RUCT_ERR_TRANSPORT ? ruct_bootstrap_await_news() : RUCT_OK);
        return ruct_fail(transfer->error, "a message was not moved: %s", transfer->cause);
    }
    return transfer->error; /* Failing to connect has recorded why. */
}
