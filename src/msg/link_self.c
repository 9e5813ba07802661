/* The link from a rank to itself: a packet is handled as it is sent. */
#include "msg/payload.h"

#define STAGED_MAX (32 * RUCT_KIB)

static bool put(ruct_peer *peer, ruct_packet_kind kind, const ruct_packet *packet,
                ruct_transfer *source)
{
    static char staged[STAGED_MAX];
    const char *payload = NULL;
    size_t size = 0;
    if (source != NULL) {
        size = source->length - source->moved;
        payload = ruct_transfer_cursor(source);
        if (!ruct_data_is_plain(&source->data)) {
            size = RUCT_MIN(size, sizeof staged);
            ruct_transfer_read(source, size, staged);
            payload = staged;
        }
        source->moved += size;
    }
    ruct_msg_require(ruct_peer_handle(peer, kind, packet, payload, size));
    return true;
}

const ruct_link ruct_link_self = {.put = put};
