#include "ucx_transport/one_way.h"

#include "bootstrap/deaths.h"
#include "progress/progress.h"

#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

static ruct_ucx_packet_handler *packet_handler;
static ucp_context_h sender_context;
static int both_descriptors = -1;

ruct_error ruct_ucx_one_way_start(void)
{
    return ruct_deaths.survivable && ruct_ucx_find_network() != RUCT_UCX_RDMA
               ? ruct_ucx_open(ruct_ucx.options.with_cuda, &sender_context, &ruct_ucx.sender)
               : RUCT_OK;
}

void ruct_ucx_one_way_stop(void)
{
    if (ruct_ucx.sender != NULL) {
        ruct_ucp.worker_destroy(ruct_ucx.sender);
        ruct_ucp.cleanup(sender_context);
    }
    if (both_descriptors >= 0) {
        close(both_descriptors);
        both_descriptors = -1;
    }
}

_Static_assert(sizeof(ucp_dt_iov_t) == sizeof(ruct_ucx_piece), "UCX reads the pieces as its own");

ucs_status_ptr_t ruct_ucx_one_way_send(ucp_ep_h endpoint, const void *header, size_t header_size,
                                       const void *payload, size_t size, ucp_request_param_t *param)
{
    ruct_ucx_operation *operation = param->user_data;
    ruct_ucx_piece *pieces = operation->pieces;
    pieces[0] = (ruct_ucx_piece){header, header_size};
    pieces[1] = (ruct_ucx_piece){payload, size};
    param->op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE;
    param->datatype = ucp_dt_make_iov();
    return ruct_ucp.tag_send_nbx(endpoint, pieces, size > 0 ? 2 : 1, header_size, param);
}

static void on_received(void *request, ucs_status_t status, const ucp_tag_recv_info_t *info,
                        void *packet)
{
    if (status == UCS_OK) {
        size_t header_size = RUCT_MIN(info->sender_tag, info->length);
        packet_handler(packet, header_size, (char *)packet + header_size,
                       info->length - header_size);
    }
    free(packet);
    ruct_ucp.request_free(request);
}

static bool watch(int fd)
{
    return epoll_ctl(both_descriptors, EPOLL_CTL_ADD, fd,
                     &(struct epoll_event){.events = EPOLLIN}) == 0;
}

ruct_error ruct_ucx_one_way_listen(ruct_ucx_packet_handler *handler, int *fd)
{
    packet_handler = handler;
    if (ruct_ucx.sender == NULL || *fd < 0) {
        return RUCT_OK;
    }
    int second;
    RUCT_TRY(
        ruct_ucx_check(ruct_ucp.worker_get_efd(ruct_ucx.sender, &second), "give a descriptor"));
    both_descriptors = epoll_create1(EPOLL_CLOEXEC);
    if (both_descriptors < 0 || !watch(*fd) || !watch(second)) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot watch UCX's descriptors");
    }
    *fd = both_descriptors;
    return RUCT_OK;
}

void ruct_ucx_one_way_poll(void)
{
    if (ruct_ucx.sender != NULL && ruct_ucp.worker_progress(ruct_ucx.sender) > 0) {
        ruct_progress_made();
    }
    ucp_tag_recv_info_t info;
    for (ucp_tag_message_h message;
         (message = ruct_ucp.tag_probe_nb(ruct_ucx.worker, 0, 0, 1, &info)) != NULL;) {
        char *packet = malloc(info.length + 1);
        const ucp_request_param_t param = {
            .op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA |
                            UCP_OP_ATTR_FIELD_MEMORY_TYPE | UCP_OP_ATTR_FLAG_NO_IMM_CMPL,
            .cb.recv = on_received,
            .user_data = packet,
            .memory_type = UCS_MEMORY_TYPE_HOST,
        };
        if (packet == NULL || UCS_PTR_IS_ERR(ruct_ucp.tag_msg_recv_nbx(
                                  ruct_ucx.worker, packet, info.length, message, &param))) {
            ruct_ucx.options.on_fatal("out of memory for a packet; check ulimit -v");
        }
    }
}
