#include "coll/engine/stale_messages.h"

#include "base/log.h"
#include "bootstrap/bootstrap.h"
#include "progress/progress.h"
#include "ucx_transport/transport.h"

void ruct_stale_messages_discard(uint16_t context)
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
        ruct_ucx_drop(message);
    }
}
