#include "coll/engine/plan.h"

#include <stdlib.h>

/* Two tiles fit in L2, and one is long enough to need few calls to a GPU's driver. */
#define TILE (128 * RUCT_KIB)

/* Enough for a segment to arrive while one is reduced and others leave. */
#define SEGMENT_LANES ((size_t)4)

/* A nonblocking call moves on only when the program next tests it, and then by one round a lane. So
 * it keeps as much under way as this much scratch allows. */
#define NONBLOCKING_SCRATCH (6 * RUCT_MIB)

void ruct_round_copy_own_block(ruct_round *round, const ruct_call *call)
{
    if (!call->in_place) {
        ruct_span from = ruct_call_send_block(call, call->team->rank);
        ruct_span to = ruct_call_receive_block(call, call->team->rank);
        to.size = RUCT_MIN(to.size, from.size);
        ruct_round_copy(round, to, from);
    }
}

ruct_plan_shape ruct_plan_one_lane(const ruct_call *call)
{
    (void)call;
    return (ruct_plan_shape){.lanes = 1};
}

ruct_plan_shape ruct_plan_lanes_for_peers(const ruct_call *call)
{
    return (ruct_plan_shape){.lanes = (unsigned)RUCT_MIN(call->team->size, RUCT_PEER_LANES)};
}

unsigned ruct_plan_lanes_for_segments(const ruct_call *call, size_t segments, size_t scratch)
{
    if (segments <= SEGMENT_LANES || !call->nonblocking) {
        return (unsigned)RUCT_MIN(segments, SEGMENT_LANES);
    }
    size_t lanes = RUCT_LANES_MAX;
    while (lanes > SEGMENT_LANES && RUCT_MIN(lanes, segments) * scratch > NONBLOCKING_SCRATCH) {
        lanes /= 2;
    }
    return (unsigned)RUCT_MIN(lanes, segments);
}

size_t ruct_plan_segment_for_fixed_lanes(const ruct_call *call, size_t buffers)
{
    size_t usual = RUCT_FIXED_LANES_SEGMENT;
    return call->nonblocking ? RUCT_MAX(usual, NONBLOCKING_SCRATCH / buffers) : usual;
}

ruct_plan_shape ruct_plan_in_segments(const ruct_call *call, size_t total, size_t limit,
                                      size_t buffers)
{
    size_t segment = ruct_call_piece_size(call, total, limit);
    size_t segments = ruct_piece_count(total, segment);
    size_t scratch = buffers * segment;
    return (ruct_plan_shape){ruct_plan_lanes_for_segments(call, segments, scratch), scratch,
                             segment};
}

bool ruct_plan_find_segment(const ruct_plan_position *at, size_t total, int turns,
                            ruct_round *round, ruct_segment *segment)
{
    segment->index = at->lane + at->round / (size_t)turns * at->shape.lanes;
    segment->range = ruct_range_piece(total, at->shape.segment, segment->index);
    segment->turn = (int)(at->round % (size_t)turns);
    round->stream = (unsigned)(segment->index % RUCT_LANES_MAX);
    return segment->index < ruct_piece_count(total, at->shape.segment);
}

/* Gives the bytes where they lie if they are plain, and otherwise packs them into `tile`. */
static ruct_error view(const ruct_span *span, size_t offset, size_t size, char *tile,
                       const char **bytes)
{
    if (ruct_data_is_plain(&span->data)) {
        *bytes = (const char *)ruct_span_bytes(span) + offset;
        return RUCT_OK;
    }
    *bytes = tile;
    return ruct_data_read(&span->data, span->offset + offset, size, tile);
}

static ruct_error reduce_tiles(const ruct_reduction *reduction, const ruct_round *round,
                               char *tiles, size_t tile)
{
    for (size_t offset = 0; offset < round->out.size; offset += tile) {
        size_t size = RUCT_MIN(tile, round->out.size - offset);
        const char *left;
        const char *right;
        RUCT_TRY(view(&round->left, offset, size, tiles, &left));
        RUCT_TRY(view(&round->right, offset, size, tiles + tile, &right));
        ruct_reduce(reduction, tiles, left, right, size / reduction->element_size);
        RUCT_TRY(ruct_data_write(&round->out.data, round->out.offset + offset, size, tiles));
    }
    return RUCT_OK;
}

static ruct_error reduce(const ruct_call *call, const ruct_round *round)
{
    const ruct_reduction *reduction = call->reduction;
    if (ruct_data_is_plain(&round->out.data) && ruct_data_is_plain(&round->left.data) &&
        ruct_data_is_plain(&round->right.data)) {
        ruct_reduce(reduction, ruct_span_bytes(&round->out), ruct_span_bytes(&round->left),
                    ruct_span_bytes(&round->right), round->out.size / reduction->element_size);
        return RUCT_OK;
    }
    size_t tile = ruct_call_whole_elements(call, RUCT_MIN(round->out.size, TILE));
    char *tiles = malloc(2 * tile);
    if (tiles == NULL) {
        return ruct_fail_no_memory("a reduction");
    }
    ruct_error error = reduce_tiles(reduction, round, tiles, tile);
    free(tiles);
    return error;
}

ruct_error ruct_round_finish(const ruct_call *call, const ruct_round *round)
{
    if (round->then == RUCT_THEN_NOTHING || round->out.size == 0) {
        return RUCT_OK;
    }
    if (round->then == RUCT_THEN_REDUCE) {
        return reduce(call, round);
    }
    return ruct_data_copy(&round->out.data, round->out.offset, &round->left.data,
                          round->left.offset, round->out.size);
}
