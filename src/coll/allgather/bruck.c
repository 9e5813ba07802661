/* Allgather and Allgatherv by Bruck's method, for short blocks.
 *
 * Before the step at distance d a rank has the d blocks from its own on, wrapping around the last
 * rank, and gets the next d from the rank d ahead. Allgather and Allgatherv each have a plan, as
 * they keep those blocks in different places.
 *
 * Cost: ceil(log2 p) steps, in which a rank receives each block but its own once.
 * Buffers: the input is read once, at the start. Allgather needs no scratch, as equal blocks travel
 * between their final places; a run that wraps goes as two messages. Allgatherv collects blocks of
 * any sizes in scratch as long as the output, this rank's first and without gaps, so that a step is
 * always one message. It writes the output last.
 */
#include "coll/engine/algorithms.h"
#include "coll/engine/executor.h"

typedef struct {
    int distance;
    int count; /* Of the blocks that go each way. */
    int to;
    int from;
} bruck_step;

/* Gives false beyond the last. */
static bool find_step(const ruct_team *team, size_t index, bruck_step *step)
{
    if (index >= ruct_log2_up(team->size)) {
        return false;
    }
    int distance = 1 << index;
    *step = (bruck_step){.distance = distance,
                         .count = RUCT_MIN(distance, team->size - distance),
                         .to = (team->rank - distance + team->size) % team->size,
                         .from = (team->rank + distance) % team->size};
    return true;
}

/* The part of `count` blocks from `first` on that lies before the buffer's end, or the part that
 * wraps. Gives false if it has no blocks. */
static bool find_part(const ruct_call *call, int first, int count, bool wrapped, ruct_span *part)
{
    int straight = RUCT_MIN(count, call->team->size - first);
    int blocks = wrapped ? count - straight : straight;
    *part = ruct_span_of(&call->receive, wrapped ? 0 : (size_t)first * call->bytes,
                         (size_t)blocks * call->bytes);
    return blocks > 0;
}

static bool in_output_round(const ruct_call *call, const ruct_plan_position *at, ruct_round *round)
{
    if (at->round == 0) {
        ruct_round_copy_own_block(round, call);
        return true;
    }
    bruck_step step;
    if (!find_step(call->team, (at->round - 1) / 2, &step)) {
        return false;
    }
    bool wrapped = at->round % 2 == 0;
    ruct_span part;
    if (find_part(call, call->team->rank, step.count, wrapped, &part)) {
        ruct_round_send(round, step.to, part);
    }
    if (find_part(call, step.from, step.count, wrapped, &part)) {
        ruct_round_receive(round, step.from, part);
    }
    return true;
}

static ruct_plan_shape in_scratch_shape(const ruct_call *call)
{
    return (ruct_plan_shape){.lanes = 1, .scratch = call->bytes};
}

/* The bytes of `count` blocks from this rank's on, wrapping around the last rank. */
static size_t bytes_ahead(const ruct_call *call, int count)
{
    int rank = call->team->rank;
    int straight = RUCT_MIN(count, call->team->size - rank);
    return ruct_blocks_total(&call->receive_blocks, rank, rank + straight) +
           ruct_blocks_total(&call->receive_blocks, 0, count - straight);
}

static bool in_scratch_round(const ruct_call *call, const ruct_plan_position *at, ruct_round *round)
{
    const ruct_team *team = call->team;
    if (at->round == 0) {
        ruct_round_copy(round, ruct_span_of(&at->scratch, 0, call->send.bytes),
                        ruct_span_whole(&call->send));
        return true;
    }
    bruck_step step;
    if (find_step(team, at->round - 1, &step)) {
        size_t held = bytes_ahead(call, step.distance);
        size_t arriving = bytes_ahead(call, step.distance + step.count) - held;
        ruct_round_send(round, step.to,
                        ruct_span_of(&at->scratch, 0, bytes_ahead(call, step.count)));
        ruct_round_receive(round, step.from, ruct_span_of(&at->scratch, held, arriving));
        return true;
    }
    ruct_plan_cursor *placed = &round->cursors[0];
    if (placed->block == team->size) {
        return false;
    }
    ruct_span block = ruct_call_receive_block(call, (team->rank + placed->block++) % team->size);
    ruct_round_copy(round, block, ruct_span_of(&at->scratch, placed->offset, block.size));
    placed->offset += block.size;
    return true;
}

static const ruct_plan in_output = {ruct_plan_one_lane, in_output_round};
static const ruct_plan in_scratch = {in_scratch_shape, in_scratch_round};

const ruct_algorithm ruct_allgather_bruck = RUCT_PLANNED("bruck", in_output);
const ruct_algorithm ruct_allgatherv_bruck = RUCT_PLANNED("bruck", in_scratch);
