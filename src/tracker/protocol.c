#include "tracker/protocol.h"

#include <arpa/inet.h>
#include <string.h>

typedef struct {
    char magic[2];
    uint8_t version;
    uint8_t kind;
    uint32_t rank;
    uint32_t number;
    uint32_t length;
} wire_header;

_Static_assert(sizeof(wire_header) == RUCT_FRAME_HEADER, "the header has no padding");

/* A FAULT's number is an index into this list, so new entries go at the end. */
static const ruct_error faults[] = {
    RUCT_ERR_OTHER,           RUCT_ERR_ALREADY_REGISTERED,
    RUCT_ERR_WORLD_SIZE,      RUCT_ERR_NOT_REGISTERED,
    RUCT_ERR_VERSION,         RUCT_ERR_TOKEN,
    RUCT_ERR_MALFORMED_FRAME, RUCT_ERR_NO_SUCH_KEY,
    RUCT_ERR_PEER_LOST,       RUCT_ERR_START_TIMEOUT,
};

ruct_error ruct_frame_encode(const ruct_frame *frame, ruct_byte_queue *out)
{
    if (frame->length > RUCT_FRAME_PAYLOAD_MAX) {
        return ruct_fail(RUCT_ERR_MALFORMED_FRAME, "%zu bytes do not fit in a frame",
                         frame->length);
    }
    wire_header header = {.magic = {'R', 'U'},
                          .version = RUCT_PROTOCOL_VERSION,
                          .kind = (uint8_t)frame->kind,
                          .rank = htonl((uint32_t)frame->rank),
                          .number = htonl((uint32_t)frame->number),
                          .length = htonl((uint32_t)frame->length)};
    RUCT_TRY(ruct_byte_queue_append(out, &header, sizeof header));
    ruct_error error = ruct_byte_queue_append(out, frame->payload, frame->length);
    if (error != RUCT_OK) {
        out->length -= sizeof header;
    }
    return error;
}

ruct_error ruct_frame_decode(ruct_byte_queue *in, size_t payload_max, ruct_frame *frame)
{
    wire_header header;
    if (in->length < sizeof header) {
        return RUCT_PENDING;
    }
    memcpy(&header, ruct_byte_queue_front(in), sizeof header);
    if (header.magic[0] != 'R' || header.magic[1] != 'U') {
        return ruct_fail(RUCT_ERR_MALFORMED_FRAME,
                         "malformed frame: these bytes are not the tracker's protocol");
    }
    if (header.version != RUCT_PROTOCOL_VERSION) {
        return ruct_fail(RUCT_ERR_VERSION,
                         "version %d of the tracker's protocol met version %d; use ructrun and "
                         "libructmpi from one installation",
                         header.version, RUCT_PROTOCOL_VERSION);
    }
    size_t length = ntohl(header.length);
    if (length > payload_max) {
        return ruct_fail(RUCT_ERR_MALFORMED_FRAME,
                         "malformed frame: it claims %zu bytes, and the limit is %zu", length,
                         payload_max);
    }
    if (in->length < sizeof header + length) {
        return RUCT_PENDING;
    }
    *frame = (ruct_frame){.kind = header.kind,
                          .rank = (int32_t)ntohl(header.rank),
                          .number = (int32_t)ntohl(header.number),
                          .payload = ruct_byte_queue_front(in) + sizeof header,
                          .length = length};
    ruct_byte_queue_drop(in, sizeof header + length);
    return RUCT_OK;
}

size_t ruct_frame_missing(const ruct_byte_queue *in)
{
    wire_header header = {0};
    if (in->length >= sizeof header) {
        memcpy(&header, ruct_byte_queue_front(in), sizeof header);
    }
    return sizeof header + ntohl(header.length) - in->length;
}

ruct_frame ruct_frame_from_fault(ruct_error error)
{
    ruct_frame frame = {.kind = RUCT_FRAME_FAULT,
                        .rank = RUCT_EVERY_RANK,
                        .payload = ruct_error_message(),
                        .length = strlen(ruct_error_message())};
    for (size_t i = 0; i < RUCT_LENGTH(faults); i++) {
        if (faults[i] == error) {
            frame.number = (int32_t)i;
        }
    }
    return frame;
}

ruct_error ruct_frame_to_fault(const ruct_frame *frame)
{
    size_t which = (uint32_t)frame->number;
    return ruct_fail(faults[which < RUCT_LENGTH(faults) ? which : 0], "%.*s", (int)frame->length,
                     frame->payload);
}
