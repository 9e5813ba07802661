/* Allgather over several hosts: to each host's leader, among the leaders, and a Bcast on each host.
 *
 * Cost: each block enters each other host once.
 * Buffers: a piece of every block at a time is collected in scratch, where the blocks lie host by
 * host whatever the placement, and is copied from there to the output.
 */
#include "coll/engine/algorithms.h"
#include "coll/engine/hosts.h"
#include "coll/engine/phases.h"

#define PIECES_MAX (4 * RUCT_MIB) /* Of all ranks together. */

enum {
    COLLECT,
    EXCHANGE,
    SPREAD,
    PLACE,
    PHASES
};

/* The scratch holds each host's count and displacement, in bytes, and then the pieces. */
static size_t lists_size(const ruct_call *call)
{
    return 2 * (size_t)call->team->hosts->count * sizeof(int64_t);
}

static ruct_error begin(ruct_task *task)
{
    const ruct_call *call = &task->call;
    size_t ranks = (size_t)call->team->size;
    size_t piece = task->state.phases.piece = RUCT_MIN(call->bytes, PIECES_MAX / ranks);
    return ruct_phases_begin(task, PHASES * ruct_piece_count(call->bytes, piece),
                             lists_size(call) + ranks * piece);
}

static ruct_call exchange(const ruct_task *task, ruct_data all, ruct_data of_host, size_t piece)
{
    const ruct_hosts *hosts = task->call.team->hosts;
    int64_t *counts = (int64_t *)(void *)task->state.phases.scratch;
    int64_t *displacements = counts + hosts->count;
    int64_t longest = 0;
    for (int host = 0; host < hosts->count; host++) {
        displacements[host] = hosts->start[host] * (int64_t)piece;
        counts[host] = hosts->start[host + 1] * (int64_t)piece - displacements[host];
        longest = RUCT_MAX(longest, counts[host]);
    }
    return (ruct_call){.team = ruct_hosts_across(task->call.team, 0),
                       .kind = RUCT_COLL_ALLGATHERV,
                       .bytes = all.bytes,
                       .send = of_host,
                       .in_place = true,
                       .receive_blocks = {.form = RUCT_BLOCKS_LISTED,
                                          .longest = (size_t)longest,
                                          .wide = true,
                                          .buffer = all.base,
                                          .counts = counts,
                                          .displacements = displacements,
                                          .kind.type = &ruct_predefined_types[RUCT_TYPE_BYTE]}};
}

static ruct_error place(const ruct_call *call, const char *pieces, ruct_range piece)
{
    for (int i = 0; i < call->team->size; i++, pieces += piece.size) {
        ruct_span block = ruct_call_receive_block(call, call->team->hosts->ranks[i]);
        RUCT_TRY(ruct_data_write(&block.data, block.offset + piece.offset, piece.size, pieces));
    }
    return RUCT_OK;
}

static ruct_error phase(ruct_task *task, size_t index, ruct_call *part)
{
    const ruct_call *call = &task->call;
    ruct_hosts *hosts = call->team->hosts;
    ruct_team *local = &hosts->local;
    ruct_range piece = ruct_range_piece(call->bytes, task->state.phases.piece, index / PHASES);
    ruct_data all = ruct_data_of_bytes(task->state.phases.scratch + lists_size(call),
                                       (size_t)call->team->size * piece.size);
    ruct_data of_host = ruct_data_part(&all, (size_t)hosts->start[hosts->across.rank] * piece.size,
                                       (size_t)local->size * piece.size);
    switch (index % PHASES) {
    case COLLECT:
        *part = (ruct_call){.team = local,
                            .kind = RUCT_COLL_GATHER,
                            .bytes = piece.size,
                            .send = ruct_data_part(&call->send, piece.offset, piece.size),
                            .receive = of_host,
                            .receive_blocks = {.form = RUCT_BLOCKS_EQUAL, .longest = piece.size}};
        return RUCT_OK;
    case EXCHANGE:
        if (local->rank == 0) {
            *part = exchange(task, all, of_host, piece.size);
        }
        return RUCT_OK;
    case SPREAD:
        *part = ruct_phase_bcast(local, 0, all);
        return RUCT_OK;
    default:
        return place(call, all.base, piece);
    }
}

static ruct_error step(ruct_task *task)
{
    return ruct_phases_step(task, phase);
}

const ruct_algorithm ruct_allgather_by_host = {
    .name = "by-host", .begin = begin, .step = step, .abandon = ruct_phases_abandon};
