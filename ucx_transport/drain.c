/* Leaving no message behind. UCX complains of any that is unmatched when its worker ends, and the
 * sender of a large one would wait for ever. */
#include "bootstrap/bootstrap.h"
#include "bootstrap/deaths.h"
#include "progress/progress.h"
#include "ucx_transport/transport.h"
#include "ucx_transport/worker.h"

#include <stdlib.h>

/* No receive asks for it: no team has so many members. */
#define LAST_MESSAGE_TAG RUCT_TAG_ALL_BITS

static void forget(void *request, ucs_status_t status, const ucp_tag_recv_info_t *info, void *data)
{
    (void)status, (void)info, (void)data;
    ruct_ucp.request_free(request);
}

/* A receive with no room: UCX tells the sender that it is done, and moves no more data. */
void ruct_ucx_drop(ruct_ucx_message *message)
{
    const ucp_request_param_t param = {
        .op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FLAG_NO_IMM_CMPL,
        .cb.recv = forget,
    };
    ruct_ucp.tag_msg_recv_nbx(ruct_ucx.worker, NULL, 0, (ucp_tag_message_h)message, &param);
    ruct_progress_made();
}

static void drop_arrivals(void)
{
    ruct_envelope envelope;
    for (ruct_ucx_message *message; (message = ruct_ucx_probe(0, 0, true, &envelope)) != NULL;) {
        ruct_ucx_drop(message);
    }
}

const ruct_poller ruct_ucx_dropper = {.poll = drop_arrivals, .fd = -1};

void ruct_ucx_drop_unexpected(void)
{
    ruct_progress_add(&ruct_ucx_dropper);
}

/* Messages to one rank are matched in order, so the end of one more, synchronous, is the proof. */
ruct_error ruct_ucx_confirm_delivery(void)
{
    size_t peers = 0;
    for (int peer = 0; peer < ruct_job.size; peer++) {
        peers += ruct_ucx.endpoints[peer] != NULL;
    }
    ruct_transfer *last = calloc(peers + 1, sizeof *last);
    if (last == NULL) {
        return ruct_fail_no_memory("the last messages");
    }
    for (int peer = 0, sent = 0; peer < ruct_job.size; peer++) {
        if (ruct_ucx.endpoints[peer] != NULL) {
            ruct_ucx_send_synchronous(peer, LAST_MESSAGE_TAG, &(ruct_span){0}, &last[sent++]);
        }
    }
    ruct_error error = RUCT_OK;
    ruct_wait wait = ruct_wait_begin(RUCT_WAIT_FOR_MESSAGE);
    for (size_t i = 0; i < peers; i++) {
        while (last[i].error == RUCT_PENDING && ruct_deaths.count == 0) {
            ruct_wait_turn(&wait);
        }
        if (ruct_deaths.count > 0) {
            ruct_ucx_abandon(&last[i], ruct_deaths.first);
        } else if (error == RUCT_OK) {
            error = ruct_ucx_result(&last[i]);
        }
    }
    free(last);
    return error;
}
