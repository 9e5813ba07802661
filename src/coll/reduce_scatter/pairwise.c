/* Reduce_scatter with a message for each pair of ranks, for long vectors.
 *
 * Cost: p - 1 rounds for each segment of the longest block. A rank sends every block but its own
 * once, the least possible.
 * Order: rank r receives from r - 1 down to 0, and then from p - 1 down to r + 1. Each of the two
 * groups is reduced by itself, with the newest input on the left, and the two results are combined
 * last, so the op need not commute.
 * Buffers: three segments of scratch a lane. With MPI_IN_PLACE, segment k of the output overlaps no
 * later segment of any input block. If blocks are unequal it may overlap earlier ones, which must
 * have been sent by then, so there is only one lane.
 */
#include "coll/engine/algorithms.h"
#include "coll/engine/executor.h"

#define SEGMENT (256 * RUCT_KIB)

enum {
    ARRIVED,
    LOWER,  /* This rank's input, and those from below. */
    HIGHER, /* Those from above. */
    BUFFERS
};

static ruct_plan_shape shape(const ruct_call *call)
{
    size_t longest = call->send_blocks.longest;
    if (call->send_blocks.form == RUCT_BLOCKS_EQUAL) {
        return ruct_plan_in_segments(call, longest, SEGMENT, BUFFERS);
    }
    size_t segment = ruct_plan_segment_for_fixed_lanes(call, BUFFERS);
    ruct_plan_shape shape = ruct_plan_in_segments(call, longest, segment, BUFFERS);
    shape.lanes = 1;
    return shape;
}

static ruct_span input_segment(const ruct_call *call, const ruct_plan_position *at,
                               ruct_plan_cursor block, size_t index)
{
    size_t size = ruct_blocks_size(&call->send_blocks, block.block);
    return ruct_span_piece(ruct_span_of(&call->send, block.offset, size), at->shape.segment, index);
}

static ruct_plan_cursor next_block(const ruct_call *call, ruct_plan_cursor cursor)
{
    size_t end = cursor.offset + ruct_blocks_size(&call->send_blocks, cursor.block);
    return cursor.block + 1 < call->team->size ? (ruct_plan_cursor){cursor.block + 1, end}
                                               : (ruct_plan_cursor){0, 0};
}

static void take_in(const ruct_call *call, const ruct_plan_position *at, ruct_span own,
                    ruct_segment segment, ruct_round *round)
{
    int rank = call->team->rank;
    int size = call->team->size;
    int from = (rank - 1 - segment.turn + size) % size;
    ruct_span arrived = ruct_plan_buffer(at, ARRIVED, own.size);
    ruct_span lower = ruct_plan_buffer(at, LOWER, own.size);
    ruct_span higher = ruct_plan_buffer(at, HIGHER, own.size);
    ruct_span result =
        ruct_span_piece(ruct_span_whole(&call->receive), at->shape.segment, segment.index);

    if (from == rank && rank == size - 1) {
        ruct_round_copy(round, result, lower);
    } else if (from == rank) {
        ruct_round_reduce(round, result, rank == 0 ? own : lower, higher);
    } else if (from < rank) {
        ruct_round_receive(round, from, arrived);
        ruct_round_reduce(round, lower, arrived, from == rank - 1 ? own : lower);
    } else if (from == size - 1) {
        ruct_round_receive(round, from, higher);
    } else {
        ruct_round_receive(round, from, arrived);
        ruct_round_reduce(round, higher, arrived, higher);
    }
}

static bool plan_round(const ruct_call *call, const ruct_plan_position *at, ruct_round *round)
{
    int rank = call->team->rank;
    ruct_plan_cursor *own = &round->cursors[0];
    ruct_plan_cursor *target = &round->cursors[1];
    ruct_segment segment;
    if (!ruct_plan_find_segment(at, call->send_blocks.longest, call->team->size, round, &segment)) {
        return false;
    }
    if (at->round == 0) {
        *target = *own = (ruct_plan_cursor){rank, ruct_blocks_total(&call->send_blocks, 0, rank)};
    }
    *target = next_block(call, *target);
    ruct_span leaving = input_segment(call, at, *target, segment.index);
    if (target->block != rank && leaving.size > 0) {
        ruct_round_send(round, target->block, leaving);
    }
    ruct_span staying = input_segment(call, at, *own, segment.index);
    if (staying.size > 0) {
        take_in(call, at, staying, segment, round);
    }
    return true;
}

static const ruct_plan plan = {shape, plan_round};

const ruct_algorithm ruct_reduce_scatter_pairwise = RUCT_PLANNED("pairwise", plan);
