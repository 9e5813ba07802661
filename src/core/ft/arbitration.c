#include "core/ft/arbitration.h"

#include "bootstrap/bootstrap.h"
#include "bootstrap/tracker_client.h"
#include "core/ft/agreement.h"
#include "core/ft/revocation.h"
#include "msg/active.h"
#include "msg/msg.h"
#include "progress/progress.h"
#include "tracker/arbiter.h"

#include <stdlib.h>
#include <string.h>

typedef union {
    struct {
        uint16_t channel; /* RUCT_ACTIVE_CONTROL. */
        uint16_t kind;
        uint32_t length;
    } frame;
    char bytes[RUCT_ACTIVE_HEADER];
} message_header;

typedef struct {
    ruct_active_send send;
    char payload[];
} outgoing;

/* A frame that has arrived in part. A rank sends one at a time. */
typedef struct incoming {
    struct incoming *next;
    int sender;
    size_t expected;
    size_t length; /* So far. */
    char payload[];
} incoming;

static ruct_arbiter own_arbiter;
static incoming *partial_frames;
static size_t unsent;

static ruct_error handle_frame(const ruct_frame *frame)
{
    switch (frame->kind) {
    case RUCT_FRAME_AGREED:
        return ruct_comm_on_verdict(frame);
    case RUCT_FRAME_REVOKED:
        return ruct_revocation_on_news(frame);
    default:
        return ruct_arbiter_on_frame(&own_arbiter, frame);
    }
}

static void end_job_if(bool failed)
{
    if (failed) {
        ruct_bootstrap_abort(EXIT_FAILURE, ruct_error_message());
    }
}

static void on_sent(ruct_transfer *transfer)
{
    unsent--;
    ruct_progress_pending--;
    end_job_if(ruct_msg_result(transfer) != RUCT_OK);
    free(RUCT_CONTAINER(transfer, outgoing, send.transfer));
}

static ruct_error send_message(int rank, int kind, const void *payload, size_t length)
{
    if (rank == ruct_job.rank) {
        return handle_frame(&(ruct_frame){kind, rank, 0, payload, length});
    }
    outgoing *out = malloc(sizeof *out + length);
    if (out == NULL) {
        return ruct_fail_no_memory("an agreement or a revocation");
    }
    message_header header = {.bytes = {0}};
    header.frame.channel = RUCT_ACTIVE_CONTROL;
    header.frame.kind = (uint16_t)kind;
    header.frame.length = (uint32_t)length;
    ruct_data data = ruct_data_of_bytes(memcpy(out->payload, payload, length), length);
    unsent++;
    ruct_progress_pending++;
    ruct_active_start(rank, &header, &data, on_sent, &out->send);
    return RUCT_OK;
}

static ruct_error on_piece(int sender, const void *header_bytes, const char *piece, size_t size)
{
    message_header header;
    memcpy(&header, header_bytes, sizeof header);
    incoming **place = &partial_frames;
    while (*place != NULL && (*place)->sender != sender) {
        place = &(*place)->next;
    }
    if (*place == NULL) {
        *place = calloc(1, sizeof **place + header.frame.length);
        if (*place == NULL) {
            return ruct_fail_no_memory("an agreement or a revocation");
        }
        (*place)->sender = sender;
        (*place)->expected = header.frame.length;
    }
    incoming *in = *place;
    if (header.frame.length != in->expected || size > in->expected - in->length) {
        return ruct_fail(RUCT_ERR_MALFORMED_FRAME,
                         "malformed frame: rank %d sent a piece that does not fit it", sender);
    }
    memcpy(in->payload + in->length, piece, size);
    in->length += size;
    if (in->length < in->expected) {
        return RUCT_OK;
    }
    *place = in->next;
    ruct_error error =
        handle_frame(&(ruct_frame){header.frame.kind, sender, 0, in->payload, in->length});
    free(in);
    return error;
}

static ruct_voter_state is_present(void *context, int rank)
{
    (void)context, (void)rank;
    return RUCT_VOTER_PRESENT;
}

/* The other ranks would wait for ever for a frame that cannot be sent. */
static void send_for_arbiter(void *context, const ruct_frame *frame)
{
    (void)context;
    end_job_if(send_message(frame->rank, frame->kind, frame->payload, frame->length) != RUCT_OK);
}

void ruct_arbitration_start(void)
{
    if (ruct_tracker_client_is_open()) {
        ruct_tracker_client_listen(handle_frame);
    } else {
        own_arbiter = (ruct_arbiter){.hooks = {is_present, send_for_arbiter, NULL},
                                     .job_size = ruct_job.size};
        ruct_active_set_control_handler(on_piece);
    }
}

ruct_error ruct_arbitration_send(int host, int kind, const void *payload, size_t length)
{
    return ruct_tracker_client_is_open()
               ? ruct_tracker_client_send(&(ruct_frame){kind, ruct_job.rank, 0, payload, length})
               : send_message(host, kind, payload, length);
}

bool ruct_arbitration_is_sending(void)
{
    return unsent > 0;
}
