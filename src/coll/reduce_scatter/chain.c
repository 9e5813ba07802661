/* Reduce_scatter for RUCT_REPRODUCIBLE: an Allreduce of one piece of the vector at a time, of which
 * each rank keeps what lies in its block.
 *
 * Cost: that of an Allreduce of the whole vector.
 * Order: the Allreduce's, which under that setting is a serial loop over the ranks.
 * Buffers: a piece of scratch. In place, the output never overtakes the input that has been read.
 */
#include "coll/engine/algorithms.h"
#include "coll/engine/phases.h"

#define PIECE (2 * RUCT_MIB)

static ruct_error begin(ruct_task *task)
{
    const ruct_call *call = &task->call;
    size_t piece = task->state.phases.piece = ruct_call_piece_size(call, call->send.bytes, PIECE);
    return ruct_phases_begin(task, 2 * ruct_piece_count(call->send.bytes, piece), piece);
}

static ruct_error phase(ruct_task *task, size_t index, ruct_call *part)
{
    const ruct_call *call = &task->call;
    ruct_range piece = ruct_range_piece(call->send.bytes, task->state.phases.piece, index / 2);
    char *sum = task->state.phases.scratch;
    if (index % 2 == 0) {
        *part = ruct_phase_reduction(call, RUCT_COLL_ALLREDUCE, call->team, 0,
                                     ruct_data_part(&call->send, piece.offset, piece.size),
                                     ruct_data_of_bytes(sum, piece.size));
        return RUCT_OK;
    }
    size_t block = ruct_blocks_total(&call->send_blocks, 0, call->team->rank);
    size_t from = RUCT_MAX(block, piece.offset);
    size_t to = RUCT_MIN(block + call->receive.bytes, piece.offset + piece.size);
    return from < to ? ruct_data_write(&call->receive, from - block, to - from,
                                       sum + (from - piece.offset))
                     : RUCT_OK;
}

static ruct_error step(ruct_task *task)
{
    return ruct_phases_step(task, phase);
}

const ruct_algorithm ruct_reduce_scatter_chain = {
    .name = "chain", .begin = begin, .step = step, .abandon = ruct_phases_abandon};
