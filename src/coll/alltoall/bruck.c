/* Alltoall by Bruck's method, for short blocks on many ranks.
 *
 * Cost: ceil(log2 p) messages of at most pn / 2 bytes, for blocks of n. Slot i starts with the
 * block for the rank i ahead, and moves d ranks on for each bit d that is set in i.
 * Buffers: scratch of 2pn bytes: the slots, a message to send and one received. All input is read
 * before any output is written, so it works in place.
 */
#include "coll/engine/algorithms.h"
#include "coll/engine/executor.h"

static ruct_plan_shape shape(const ruct_call *call)
{
    return (ruct_plan_shape){.lanes = 1, .scratch = 2 * (size_t)call->team->size * call->bytes};
}

static ruct_span blocks(const ruct_call *call, const ruct_data *data, int first, int count)
{
    return ruct_span_of(data, (size_t)first * call->bytes, (size_t)count * call->bytes);
}

/* The slots that have a bit set lie in runs: the bit's value long, and as far apart. */
static int run_count(int size, int bit)
{
    return (size + bit - 1) / (2 * bit);
}

static int run_length(int size, int bit, int run)
{
    return RUCT_MIN(bit, size - (2 * run + 1) * bit);
}

/* A turn to pack each run, one for the messages, and one to unpack each run. */
static void move_slots(const ruct_call *call, const ruct_data *scratch, int bit, int turn,
                       ruct_round *round)
{
    int rank = call->team->rank;
    int size = call->team->size;
    int runs = run_count(size, bit);
    int outbox = size;
    int inbox = size + size / 2;
    if (turn == runs) {
        int count = (runs - 1) * bit + run_length(size, bit, runs - 1);
        ruct_round_send(round, (rank + bit) % size, blocks(call, scratch, outbox, count));
        ruct_round_receive(round, (rank - bit + size) % size, blocks(call, scratch, inbox, count));
        return;
    }
    int run = turn < runs ? turn : turn - runs - 1;
    int count = run_length(size, bit, run);
    ruct_span slots = blocks(call, scratch, (2 * run + 1) * bit, count);
    if (turn < runs) {
        ruct_round_copy(round, blocks(call, scratch, outbox + run * bit, count), slots);
    } else {
        ruct_round_copy(round, slots, blocks(call, scratch, inbox + run * bit, count));
    }
}

static bool plan_round(const ruct_call *call, const ruct_plan_position *at, ruct_round *round)
{
    int rank = call->team->rank;
    int size = call->team->size;
    int turn = (int)at->round;
    if (turn < 2) {
        int count = turn == 0 ? size - rank : rank;
        ruct_round_copy(round, blocks(call, &at->scratch, turn == 0 ? 0 : size - rank, count),
                        blocks(call, &call->send, turn == 0 ? rank : 0, count));
        return true;
    }
    turn -= 2;
    for (int bit = 1; bit < size; bit *= 2) {
        int turns = 2 * run_count(size, bit) + 1;
        if (turn < turns) {
            move_slots(call, &at->scratch, bit, turn, round);
            return true;
        }
        turn -= turns;
    }
    if (turn == size) {
        return false;
    }
    /* Slot i now holds the block from the rank i behind. */
    ruct_round_copy(round, ruct_call_receive_block(call, (rank - turn + size) % size),
                    blocks(call, &at->scratch, turn, 1));
    return true;
}

static const ruct_plan plan = {shape, plan_round};

const ruct_algorithm ruct_alltoall_bruck = RUCT_PLANNED("bruck", plan);
