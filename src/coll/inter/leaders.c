/* A collective between two groups, through one leader in each. A group that sends first collects
 * its data at its leader, by a Reduce or a Gather. The leaders then exchange it, and a group that
 * receives spreads it, by a Bcast or a Scatter. A group's leader is its rank 0, but a root stands
 * alone for its group.
 *
 * Cost: that of the two collectives within the groups, and one message each way between them.
 * Order: that of a Reduce among the ranks of the sending group.
 * Buffers: a leader has scratch for what it collects, and for what it scatters. Reduce and
 * Allreduce go in pieces, which bounds that.
 */
#include "coll/engine/phases.h"
#include "coll/inter/inter.h"

#define PIECE (4 * RUCT_MIB)

enum {
    COLLECT,
    EXCHANGE,
    SPREAD,
    PHASES
};

/* It lies at the head of the scratch. Both teams borrow the whole's contexts and journal. */
typedef struct {
    ruct_team group;
    ruct_team pair; /* The two leaders, in the order of their groups. */
    ruct_member leaders[2];
    ruct_data collected; /* These three are empty where they are not needed. */
    ruct_data to_scatter;
    int64_t *lists; /* For Reduce_scatter: the size of each block, and then the offset of each. */
} stage;

static stage *stage_of(const ruct_task *task)
{
    return (stage *)(void *)task->state.phases.scratch;
}

static bool goes_in_pieces(const ruct_call *call)
{
    return call->kind == RUCT_COLL_REDUCE || call->kind == RUCT_COLL_ALLREDUCE;
}

static bool collects(const ruct_call *call)
{
    return ruct_inter_sends(call) && !ruct_inter_is_root(call);
}

static bool spreads(const ruct_call *call)
{
    return ruct_inter_receives(call) && !ruct_inter_is_root(call);
}

static bool scatters(const ruct_call *call)
{
    return spreads(call) &&
           (call->kind == RUCT_COLL_SCATTER || call->kind == RUCT_COLL_REDUCE_SCATTER ||
            call->kind == RUCT_COLL_REDUCE_SCATTER_BLOCK);
}

static int leader_of(const ruct_call *call, bool first)
{
    bool has_root =
        ruct_coll_kind_is_rooted(call->kind) && (call->root < call->team->split) == first;
    return has_root ? call->root : ruct_team_group_at(call->team, first).first;
}

static bool leads(const ruct_call *call)
{
    return call->team->rank == leader_of(call, ruct_team_is_in_first_group(call->team));
}

static void form_teams(const ruct_call *call, stage *at)
{
    const ruct_team *team = call->team;
    ruct_team_group local = ruct_team_local_group(team);
    at->group = (ruct_team){.rank = team->rank - local.first,
                            .size = local.size,
                            .members = &team->members[local.first],
                            .journal = team->journal};
    at->leaders[0] = team->members[leader_of(call, true)];
    at->leaders[1] = team->members[leader_of(call, false)];
    at->pair = (ruct_team){.rank = ruct_team_is_in_first_group(team) ? 0 : 1,
                           .size = 2,
                           .split = 1,
                           .members = at->leaders,
                           .journal = team->journal};
}

static ruct_error begin(ruct_task *task)
{
    const ruct_call *call = &task->call;
    size_t ranks = (size_t)ruct_team_local_group(call->team).size;
    size_t piece =
        goes_in_pieces(call) ? ruct_call_piece_size(call, call->bytes, PIECE) : call->bytes;
    bool reduces = call->reduction != NULL;
    size_t collected = 0, scattered = 0, lists = 0;
    if (leads(call)) {
        collected = !collects(call) ? 0 : reduces ? piece : ranks * call->send.bytes;
        scattered = !scatters(call) ? 0 : reduces ? piece : ranks * call->receive.bytes;
        lists = call->kind == RUCT_COLL_REDUCE_SCATTER ? 2 * ranks * sizeof(int64_t) : 0;
    }
    size_t head = ruct_round_up(sizeof(stage), 16);
    RUCT_TRY(ruct_phases_begin(task, PHASES * ruct_piece_count(call->bytes, piece),
                               head + lists + collected + scattered));
    task->state.phases.piece = piece;

    stage *at = stage_of(task);
    char *memory = task->state.phases.scratch + head;
    form_teams(call, at);
    at->lists = (int64_t *)(void *)memory;
    at->collected = ruct_data_of_bytes(memory + lists, collected);
    at->to_scatter = ruct_data_of_bytes(memory + lists + collected, scattered);
    return RUCT_OK;
}

static ruct_blocks equal_blocks(size_t size)
{
    return (ruct_blocks){.form = RUCT_BLOCKS_EQUAL, .longest = size};
}

static ruct_call collect(const ruct_call *call, stage *at, ruct_data input, ruct_data collected)
{
    if (call->reduction != NULL) {
        return ruct_phase_reduction(call, RUCT_COLL_REDUCE, &at->group, 0, input, collected);
    }
    return (ruct_call){.team = &at->group,
                       .kind = RUCT_COLL_GATHER,
                       .bytes = input.bytes,
                       .send = input,
                       .receive = collected,
                       .receive_blocks = equal_blocks(input.bytes)};
}

/* One way, it is a Gather from a group of one. */
static ruct_call exchange(const ruct_call *call, stage *at, ruct_data out, ruct_data in)
{
    ruct_call part = {.team = &at->pair, .kind = RUCT_COLL_ALLGATHER, .send = out, .receive = in};
    if (ruct_coll_kind_is_rooted(call->kind)) {
        part.kind = RUCT_COLL_GATHER;
        part.root = ruct_inter_receives(call) ? at->pair.rank : 1 - at->pair.rank;
    }
    return part;
}

/* Reduce_scatter's blocks follow one another, and Scatterv needs to be told where each lies. */
static ruct_blocks list_blocks(const ruct_call *call, stage *at)
{
    int64_t *sizes = at->lists;
    int64_t *offsets = sizes + at->group.size;
    for (int rank = 0; rank < at->group.size; rank++) {
        sizes[rank] = (int64_t)ruct_blocks_size(&call->send_blocks, rank);
        offsets[rank] = rank > 0 ? offsets[rank - 1] + sizes[rank - 1] : 0;
    }
    ruct_blocks blocks = call->send_blocks;
    blocks.wide = true;
    blocks.buffer = at->to_scatter.base;
    blocks.counts = sizes;
    blocks.displacements = offsets;
    blocks.kind = (ruct_block_kind){.type = &ruct_predefined_types[RUCT_TYPE_BYTE]};
    return blocks;
}

static ruct_call scatter(ruct_task *task, stage *at)
{
    const ruct_call *call = &task->call;
    ruct_call part = {.team = &at->group, .receive = call->receive};
    if (call->kind != RUCT_COLL_REDUCE_SCATTER) {
        part.kind = RUCT_COLL_SCATTER;
        part.bytes = call->receive.bytes;
        part.send = at->to_scatter;
        part.send_blocks = equal_blocks(part.bytes);
        return part;
    }
    /* Each group has its own counts, so the signature cannot hold them, but the tags can. */
    ruct_signature counts = ruct_signature_make(call->kind, 0, call->counts_hash);
    task->history = ruct_signature_chain(task->history, counts);
    part.kind = RUCT_COLL_SCATTERV;
    if (leads(call)) {
        part.send_blocks = list_blocks(call, at);
    }
    return part;
}

static ruct_error phase(ruct_task *task, size_t index, ruct_call *part)
{
    const ruct_call *call = &task->call;
    stage *at = stage_of(task);
    ruct_data input = call->kind == RUCT_COLL_BCAST ? call->receive : call->send;
    ruct_data output = call->receive;
    ruct_data collected = at->collected;
    if (goes_in_pieces(call)) {
        ruct_range piece = ruct_range_piece(call->bytes, task->state.phases.piece, index / PHASES);
        input = input.bytes > 0 ? ruct_data_part(&input, piece.offset, piece.size) : input;
        output = output.bytes > 0 ? ruct_data_part(&output, piece.offset, piece.size) : output;
        collected.bytes = RUCT_MIN(collected.bytes, piece.size);
    }
    if (index % PHASES == COLLECT && collects(call)) {
        *part = collect(call, at, input, collected);
    } else if (index % PHASES == EXCHANGE && leads(call)) {
        *part = exchange(call, at, collects(call) ? collected : input,
                         scatters(call) ? at->to_scatter : output);
    } else if (index % PHASES == SPREAD && spreads(call)) {
        *part = scatters(call) ? scatter(task, at) : ruct_phase_bcast(&at->group, 0, output);
    }
    return RUCT_OK;
}

static ruct_error step(ruct_task *task)
{
    return ruct_phases_step(task, phase);
}

const ruct_algorithm ruct_inter_leaders = {
    .name = "inter-leaders", .begin = begin, .step = step, .abandon = ruct_phases_abandon};
