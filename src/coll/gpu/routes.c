/* The routes of gpu-direct (rounds.h), for p ranks and a vector or block of n bytes.
 *
 * Cost: in bytes that the busiest GPU sends or receives,
 *
 *     whole vectors, in one hop     Allreduce, Reduce and Bcast    (p - 1) n
 *     slices, in two hops           Allreduce                      2n (p - 1) / p
 *                                   Reduce and Bcast               n
 *     blocks, in one hop            all the others                 (p - 1) n
 *
 * Order: a serial loop over the ranks.
 * Buffers: in place, a piece of the input has been read, in an earlier round or by the same move,
 * when that part of the output is written.
 */
#include "coll/gpu/rounds.h"

/* A hand-over by the host takes about as long as NVLink needs for this much. */
#define ONE_HOP_MAX (1536 * RUCT_KIB)

static ruct_rank_mask only(int rank)
{
    return (ruct_rank_mask)1 << rank;
}

static ruct_rank_mask everyone(const ruct_call *call)
{
    return UINT64_MAX >> (RUCT_DIRECT_RANKS_MAX - call->team->size);
}

static bool includes(ruct_rank_mask ranks, int rank)
{
    return (ranks & only(rank)) != 0;
}

/* The ranks whose data goes into the result. */
static ruct_rank_mask givers(const ruct_call *call)
{
    bool from_root = call->kind == RUCT_COLL_BCAST || call->kind == RUCT_COLL_SCATTER ||
                     call->kind == RUCT_COLL_SCATTERV;
    return from_root ? only(call->root) : everyone(call);
}

/* The ranks that get a result. */
static ruct_rank_mask takers(const ruct_call *call)
{
    if (call->kind == RUCT_COLL_REDUCE || call->kind == RUCT_COLL_GATHER ||
        call->kind == RUCT_COLL_GATHERV) {
        return only(call->root);
    }
    return everyone(call) & ~(call->kind == RUCT_COLL_BCAST ? only(call->root) : 0);
}

static ruct_span input_vector(const ruct_call *call)
{
    return ruct_span_whole(call->kind == RUCT_COLL_BCAST ? &call->receive : &call->send);
}

static ruct_span piece_of(const ruct_direct *direct, ruct_span span, size_t piece)
{
    return ruct_span_piece(span, direct->cell, piece);
}

/* Copies a piece of the program's buffer to other ranks. */
static void give(ruct_direct *direct, ruct_span input, ruct_rank_mask to)
{
    ruct_rank_mask self = only(direct->task->call.team->rank);
    ruct_direct_add(direct, (ruct_direct_move){self, &input, to, NULL, input.size});
}

/* Copies what a rank has given into a piece of the program's buffer. */
static void take(ruct_direct *direct, int from, ruct_span output)
{
    ruct_rank_mask self = only(direct->task->call.team->rank);
    ruct_direct_add(direct, (ruct_direct_move){only(from), NULL, self, &output, output.size});
}

/* Every giver gives every taker its whole vector. */
static void move_vectors(ruct_direct *direct, unsigned hop, size_t piece)
{
    const ruct_call *call = &direct->task->call;
    int rank = call->team->rank;
    ruct_span input = piece_of(direct, input_vector(call), piece);
    ruct_span output = piece_of(direct, ruct_span_whole(&call->receive), piece);
    if (hop == 0 && includes(givers(call), rank)) {
        give(direct, input, takers(call) & ~only(rank));
    } else if (hop == 1 && includes(takers(call), rank)) {
        ruct_direct_add(direct,
                        (ruct_direct_move){givers(call), &input, only(rank), &output, output.size});
    }
}

/* The ranks that have a slice. A root has none, as the whole vector passes its link already. */
static ruct_rank_mask owners(const ruct_call *call)
{
    return everyone(call) & ~(call->kind == RUCT_COLL_ALLREDUCE ? 0 : only(call->root));
}

static ruct_span slice_of(const ruct_direct *direct, ruct_span vector, int owner, size_t piece)
{
    int index = __builtin_popcountll(owners(&direct->task->call) & (only(owner) - 1));
    return piece_of(direct, ruct_span_piece(vector, direct->route.longest, (size_t)index), piece);
}

/* Each owner collects its slice from the givers, reduces it, and gives it to the takers. */
static void move_slices(ruct_direct *direct, unsigned hop, size_t piece)
{
    const ruct_call *call = &direct->task->call;
    int rank = call->team->rank;
    ruct_span inputs = input_vector(call);
    ruct_span outputs = ruct_span_whole(&call->receive);
    for (int owner = 0; owner < call->team->size; owner++) {
        if (!includes(owners(call), owner)) {
            continue;
        }
        ruct_span input = slice_of(direct, inputs, owner, piece);
        ruct_span output = slice_of(direct, outputs, owner, piece);
        if (hop == 0 && owner != rank && includes(givers(call), rank)) {
            give(direct, input, only(owner));
        } else if (hop == 1 && owner == rank) {
            ruct_direct_add(direct, (ruct_direct_move){givers(call), &input, takers(call), &output,
                                                       input.size});
        } else if (hop == 2 && owner != rank && includes(takers(call), rank)) {
            take(direct, owner, output);
        }
    }
}

/* In place, the output may overlap a part of this rank's own block, which therefore goes through a
 * cell like the others. */
static void reduce_blocks(ruct_direct *direct, unsigned hop, size_t piece)
{
    const ruct_call *call = &direct->task->call;
    int rank = call->team->rank;
    ruct_span block = ruct_span_of(&call->send, 0, 0);
    for (int taker = 0; taker < call->team->size; taker++, block.offset += block.size) {
        block.size = ruct_blocks_size(&call->send_blocks, taker);
        ruct_span input = piece_of(direct, block, piece);
        if (hop == 0 && (taker != rank || call->in_place)) {
            give(direct, input, only(taker));
        } else if (hop == 1 && taker == rank) {
            ruct_span output = piece_of(direct, ruct_span_whole(&call->receive), piece);
            ruct_direct_add(direct,
                            (ruct_direct_move){everyone(call), call->in_place ? NULL : &input,
                                               only(rank), &output, output.size});
        }
    }
}

static void give_blocks(ruct_direct *direct, size_t piece)
{
    const ruct_call *call = &direct->task->call;
    int rank = call->team->rank;
    ruct_rank_mask left = takers(call) & ~(call->in_place ? only(rank) : 0);
    while (left != 0) {
        /* A block that is the same for all is read once. */
        int taker = __builtin_ctzll(left);
        ruct_rank_mask to = call->send_blocks.form == RUCT_BLOCKS_ONE ? left : only(taker);
        ruct_span input = piece_of(direct, ruct_call_send_block(call, taker), piece);
        ruct_span output = piece_of(direct, ruct_call_receive_block(call, rank), piece);
        ruct_direct_add(direct, (ruct_direct_move){only(rank), &input, to, &output, input.size});
        left &= ~to;
    }
}

/* Every giver gives every taker a block. */
static void copy_blocks(ruct_direct *direct, unsigned hop, size_t piece)
{
    const ruct_call *call = &direct->task->call;
    int rank = call->team->rank;
    if (hop == 0 && includes(givers(call), rank)) {
        give_blocks(direct, piece);
    } else if (hop == 1 && includes(takers(call), rank)) {
        for (int giver = 0; giver < call->team->size; giver++) {
            if (giver != rank && includes(givers(call), giver)) {
                take(direct, giver, piece_of(direct, ruct_call_receive_block(call, giver), piece));
            }
        }
    }
}

static ruct_route route_for_vector(const ruct_call *call)
{
    size_t peers = (size_t)call->team->size - 1;
    if (peers == 1 || call->bytes <= ONE_HOP_MAX / peers) {
        return (ruct_route){.make_moves = move_vectors, .hops = 1, .longest = call->bytes};
    }
    size_t slice = ruct_divide_up(call->bytes, (size_t)__builtin_popcountll(owners(call)));
    return (ruct_route){.make_moves = move_slices,
                        .hops = 2,
                        .longest = ruct_round_up(slice, RUCT_DIRECT_CELL_UNIT),
                        .separates_hops = call->kind == RUCT_COLL_ALLREDUCE};
}

bool ruct_direct_has_private_sizes(const ruct_call *call)
{
    return call->kind == RUCT_COLL_GATHERV || call->kind == RUCT_COLL_SCATTERV ||
           call->kind == RUCT_COLL_ALLTOALLV || call->kind == RUCT_COLL_ALLTOALLW;
}

/* Hashed twice: after one round, two wrong sizes could well cancel in a sum. */
static uint64_t hash_of_block(int giver, int taker, size_t size)
{
    uint64_t pair = (uint64_t)giver * RUCT_DIRECT_RANKS_MAX + (uint64_t)taker;
    return ruct_signature_chain(ruct_signature_chain(pair, (ruct_signature){.shape = size}),
                                (ruct_signature){0});
}

ruct_direct_blocks ruct_direct_blocks_of(const ruct_call *call)
{
    ruct_direct_blocks blocks = {0};
    if (!ruct_direct_has_private_sizes(call)) {
        return blocks;
    }
    int rank = call->team->rank;
    for (int peer = 0; peer < call->team->size; peer++) {
        if (peer == rank && call->in_place) {
            continue;
        }
        if (includes(givers(call), rank) && includes(takers(call), peer)) {
            size_t size = ruct_call_send_block(call, peer).size;
            blocks.longest = RUCT_MAX(blocks.longest, size);
            blocks.balance += hash_of_block(rank, peer, size);
        }
        if (includes(givers(call), peer) && includes(takers(call), rank)) {
            blocks.balance -= hash_of_block(peer, rank, ruct_call_receive_block(call, peer).size);
        }
    }
    return blocks;
}

bool ruct_direct_has_route(const ruct_call *call)
{
    switch (call->kind) {
    case RUCT_COLL_ALLREDUCE:
    case RUCT_COLL_REDUCE:
    case RUCT_COLL_REDUCE_SCATTER:
    case RUCT_COLL_REDUCE_SCATTER_BLOCK:
    case RUCT_COLL_BCAST:
    case RUCT_COLL_GATHER:
    case RUCT_COLL_SCATTER:
    case RUCT_COLL_ALLGATHER:
    case RUCT_COLL_ALLGATHERV:
    case RUCT_COLL_ALLTOALL:
        return call->bytes > 0;
    default:
        return ruct_direct_has_private_sizes(call);
    }
}

ruct_route ruct_direct_route(const ruct_call *call, size_t longest_block)
{
    switch (call->kind) {
    case RUCT_COLL_ALLREDUCE:
    case RUCT_COLL_REDUCE:
    case RUCT_COLL_BCAST:
        return route_for_vector(call);
    case RUCT_COLL_REDUCE_SCATTER:
    case RUCT_COLL_REDUCE_SCATTER_BLOCK:
        return (ruct_route){.make_moves = reduce_blocks,
                            .hops = 1,
                            .longest = call->send_blocks.longest,
                            .has_own_cell = true};
    case RUCT_COLL_ALLGATHERV:
        return (ruct_route){
            .make_moves = copy_blocks, .hops = 1, .longest = call->receive_blocks.longest};
    default:
        return (ruct_route){.make_moves = copy_blocks,
                            .hops = 1,
                            .longest =
                                ruct_direct_has_private_sizes(call) ? longest_block : call->bytes};
    }
}
