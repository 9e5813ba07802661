/* Packets and bulk transfers. */
#include "ucx_transport/copied.h"
#include "ucx_transport/log_handler.h"
#include "ucx_transport/one_way.h"
#include "ucx_transport/transport.h"
#include "ucx_transport/worker.h"

#define PACKET_ID 0

/* Asked to complete a send early, UCX copies a payload of this size of its own accord. */
#define ALWAYS_COPIED RUCT_KIB

static ruct_ucx_packet_handler *packet_handler;

static ucs_status_t on_active_message(void *context, const void *header, size_t header_size,
                                      void *payload, size_t size, const ucp_am_recv_param_t *param)
{
    (void)context;
    if (param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) {
        ruct_ucx.options.on_fatal("a packet has come by UCX's rendezvous, which no rank asks for");
    }
    packet_handler(header, header_size, payload, size);
    return UCS_OK;
}

ruct_error ruct_ucx_listen(ruct_ucx_packet_handler *on_packet, int *fd)
{
    const ucp_am_handler_param_t handler = {
        .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                      UCP_AM_HANDLER_PARAM_FIELD_CB,
        .id = PACKET_ID,
        .flags = UCP_AM_FLAG_WHOLE_MSG,
        .cb = on_active_message,
    };
    packet_handler = on_packet;
    RUCT_TRY(ruct_ucx_check(ruct_ucp.worker_set_am_recv_handler(ruct_ucx.worker, &handler),
                            "take active messages"));
    *fd = -1;
    if (ruct_ucx_has_events()) {
        RUCT_TRY(ruct_ucx_check(ruct_ucp.worker_get_efd(ruct_ucx.worker, fd), "give a descriptor"));
    }
    return ruct_ucx_one_way_listen(on_packet, fd);
}

RUCT_COLD static ruct_error failure_of(ucs_status_t status)
{
    /* The other end may never hear of this, and would wait for ever. */
    if (status == UCS_ERR_IO_ERROR && ruct_ucx_has_refused_a_buffer()) {
        ruct_ucx.options.on_fatal("the RDMA device cannot use the pages of a message's buffer, as "
                                  "with a shared mapping of a file; copy the data through ordinary "
                                  "memory, or set UCX_TLS=tcp");
    }
    /* UCX cancels the sends of an endpoint that has failed, so that too is a failure. */
    return ruct_fail(RUCT_ERR_TRANSPORT, "%s",
                     status == UCS_ERR_CANCELED ? "the connection has ended"
                                                : ruct_ucx_cause(status));
}

static ruct_error result_of(ucs_status_t status)
{
    return RUCT_LIKELY(status == UCS_OK) ? RUCT_OK : failure_of(status);
}

static void on_sent(void *request, ucs_status_t status, void *user_data)
{
    ruct_ucx_operation *operation = user_data;
    ruct_ucp.request_free(request);
    operation->on_end(operation, result_of(status));
}

static void on_received(void *request, ucs_status_t status, const ucp_tag_recv_info_t *info,
                        void *operation)
{
    (void)info;
    on_sent(request, status, operation);
}

static ruct_error track(ucs_status_ptr_t request)
{
    return UCS_PTR_IS_PTR(request) ? RUCT_PENDING : result_of(UCS_PTR_STATUS(request));
}

static ucp_request_param_t parameters(bool on_host, ruct_ucx_operation *operation)
{
    return (ucp_request_param_t){
        .op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA |
                        (on_host ? UCP_OP_ATTR_FIELD_MEMORY_TYPE : 0),
        .cb.send = on_sent,
        .user_data = operation,
        .memory_type = UCS_MEMORY_TYPE_HOST,
    };
}

/* Gives what to pass as the send's address and count. */
static ruct_ucx_buffer have_copied(ruct_ucx_buffer buffer, ruct_ucx_operation *operation,
                                   ucp_request_param_t *param)
{
    operation->copied = buffer;
    param->op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE;
    param->datatype = ruct_ucx.copied_buffer;
    return (ruct_ucx_buffer){&operation->copied, 1, true};
}

static ruct_error require_endpoint(int peer)
{
    return RUCT_LIKELY(ruct_ucx.endpoints[peer] != NULL) ? RUCT_OK : ruct_ucx_connect(peer);
}

ruct_error ruct_ucx_send_packet(int peer, const void *header, size_t header_size,
                                const void *payload, size_t size, ruct_ucx_operation *operation)
{
    RUCT_TRY(require_endpoint(peer));
    ucp_request_param_t param = parameters(true, operation);
    if (RUCT_UNLIKELY(ruct_ucx.sender != NULL)) {
        return track(ruct_ucx_one_way_send(ruct_ucx.endpoints[peer], header, header_size, payload,
                                           size, &param));
    }
    param.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
    param.flags = UCP_AM_SEND_FLAG_EAGER;
    ruct_ucx_buffer buffer = {(void *)payload, size, true};
    /* A packet is short, and its receiver copies it anyway, so its pages are not even tried. */
    if (ruct_ucx.copies_packets) {
        param.op_attr_mask |= UCP_OP_ATTR_FLAG_FAST_CMPL;
        buffer = size > ALWAYS_COPIED ? have_copied(buffer, operation, &param) : buffer;
    }
    return track(ruct_ucp.am_send_nbx(ruct_ucx.endpoints[peer], PACKET_ID, header, header_size,
                                      buffer.address, buffer.size, &param));
}

ruct_error ruct_ucx_send_bulk(int peer, uint64_t tag, ruct_ucx_buffer buffer,
                              ruct_ucx_operation *operation)
{
    RUCT_TRY(require_endpoint(peer));
    ucp_request_param_t param = parameters(buffer.on_host, operation);
    if (ruct_ucx.has_rdma && buffer.on_host && !ruct_ucx_is_writable(buffer)) {
        buffer = have_copied(buffer, operation, &param);
    }
    return track(
        ruct_ucp.tag_send_nbx(ruct_ucx.endpoints[peer], buffer.address, buffer.size, tag, &param));
}

ruct_error ruct_ucx_receive_bulk(uint64_t tag, ruct_ucx_buffer buffer,
                                 ruct_ucx_operation *operation)
{
    ucp_request_param_t param = parameters(buffer.on_host, operation);
    param.cb.recv = on_received;
    operation->request = ruct_ucp.tag_recv_nbx(ruct_ucx.worker, buffer.address, buffer.size, tag,
                                               UINT64_MAX, &param);
    return track(operation->request);
}

void ruct_ucx_cancel_receive(ruct_ucx_operation *operation)
{
    ruct_ucp.request_cancel(ruct_ucx.worker, operation->request);
}
