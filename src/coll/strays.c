#include "coll/strays.h"

#include "base/log.h"
#include "bootstrap/bootstrap.h"
#include "progress/progress.h"
#include "ucx_transport/transport.h"

#include <stdlib.h>

static void forget(ruct_transfer *transfer)
{
    free(transfer);
}

/* It is received, into no room, so that its sender can finish. */
static void discard(ruct_ucx_message *message)
{
    ruct_transfer *transfer = malloc(sizeof *transfer);
    if (transfer == NULL) {
        return; /* It has been claimed, so it matches nothing all the same. */
    }
    ruct_ucx_receive_claimed(message, &(ruct_span){0}, transfer);
    if (transfer->status == RUCT_PENDING) {
        transfer->on_end = forget;
    } else {
        forget(transfer);
    }
}

void ruct_strays_discard(uint16_t context)
{
    static bool warned;
    ruct_tag any = ruct_tag_make(context, 0, 0);
    ruct_tag mask = ~(RUCT_TAG_SOURCE_BITS | RUCT_TAG_USER_BITS);
    ruct_envelope envelope;
    ruct_progress_poll();
    for (ruct_ucx_message *message; (message = ruct_ucx_probe(any, mask, true, &envelope));) {
        if (!warned) {
            warned = true;
            ruct_log("rank %d on %s freed a communicator without receiving a message on it "
                     "(source %d, tag %d, %zu bytes); such messages are discarded",
                     ruct_job.rank, ruct_host_name(), ruct_tag_source(envelope.tag),
                     ruct_tag_user(envelope.tag), envelope.bytes);
        }
        discard(message);
    }
}
