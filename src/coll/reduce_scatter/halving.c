/* Reduce_scatter by recursive halving, for short vectors.
 *
 * Cost: floor(log2 p) exchanges, of n bytes in all, and one more to deliver the results. If p is no
 * power of two, the first ranks pair up: the even one hands its input to the odd one and gets its
 * block back, in two more rounds.
 * Order: partners are at distance 1, then 2, 4 and so on, so a balanced tree forms with the lower
 * ranks on the left, and the op need not commute. The price is the last exchange: a rank ends up
 * with the blocks of another, whose number among the active ranks (its vrank) is the bit reversal
 * of its own.
 * Buffers: scratch of 2n bytes. The output is written last.
 */
#include "coll/engine/algorithms.h"
#include "coll/engine/executor.h"

/* A vrank numbers the active ranks from 0. */
typedef struct {
    const ruct_call *call;
    int exchanges;
    int pairs;
    int vrank;
    ruct_data ours;   /* What this rank has reduced so far. */
    ruct_data theirs; /* What arrives. Both are laid out like the input. */
} halving;

static ruct_plan_shape shape(const ruct_call *call)
{
    return (ruct_plan_shape){.lanes = 1, .scratch = 2 * call->send.bytes};
}

/* The lowest rank that a vrank stands for. */
static int first_rank(const halving *h, int vrank)
{
    return vrank + RUCT_MIN(vrank, h->pairs);
}

static int active_rank(const halving *h, int vrank)
{
    return first_rank(h, vrank + 1) - 1;
}

static ruct_range of_ranks(const halving *h, int first, int end)
{
    return (ruct_range){ruct_blocks_total(&h->call->send_blocks, 0, first),
                        ruct_blocks_total(&h->call->send_blocks, first, end)};
}

static ruct_range of_vranks(const halving *h, int first, int count)
{
    return of_ranks(h, first_rank(h, first), first_rank(h, first + count));
}

/* The first vrank whose blocks this rank still holds after some exchanges. */
static int first_held(const halving *h, int exchanges)
{
    int first = 0;
    for (int i = 0; i < exchanges; i++) {
        first |= (h->vrank >> i & 1) << (h->exchanges - 1 - i);
    }
    return first;
}

static void exchange(const halving *h, int index, const ruct_data *source, ruct_round *round)
{
    int partner = active_rank(h, h->vrank ^ 1 << index);
    int count = 1 << (h->exchanges - 1 - index);
    int first = first_held(h, index + 1);
    ruct_range kept = of_vranks(h, first, count);
    ruct_round_send(round, partner, ruct_span_at(source, of_vranks(h, first ^ count, count)));
    ruct_round_receive(round, partner, ruct_span_at(&h->theirs, kept));
    ruct_round_combine(round, ruct_span_at(&h->ours, kept), ruct_span_at(source, kept),
                       ruct_span_at(&h->theirs, kept), partner < h->call->team->rank);
}

static void swap_results(const halving *h, ruct_round *round)
{
    int mirror = first_held(h, h->exchanges);
    if (mirror != h->vrank) {
        int partner = active_rank(h, mirror);
        ruct_round_send(round, partner, ruct_span_at(&h->ours, of_vranks(h, mirror, 1)));
        ruct_round_receive(round, partner, ruct_span_at(&h->ours, of_vranks(h, h->vrank, 1)));
    }
}

static bool plan_round(const ruct_call *call, const ruct_plan_position *at, ruct_round *round)
{
    int rank = call->team->rank;
    size_t bytes = call->send.bytes;
    halving h = {.call = call,
                 .exchanges = 31 - __builtin_clz((unsigned)call->team->size),
                 .ours = ruct_data_of_bytes(at->scratch.base, bytes),
                 .theirs = ruct_data_of_bytes(at->scratch.base + bytes, bytes)};
    h.pairs = call->team->size - (1 << h.exchanges);
    bool paired = rank < 2 * h.pairs;
    h.vrank = paired ? rank / 2 : rank - h.pairs;
    int turn = (int)at->round - paired;

    if (paired && rank % 2 == 0) {
        if (at->round == 0) {
            ruct_round_send(round, rank + 1, ruct_span_whole(&call->send));
        } else if (at->round == 1) {
            ruct_round_receive(round, rank + 1, ruct_span_whole(&call->receive));
        }
        return at->round < 2;
    }
    if (turn < 0) {
        ruct_round_receive(round, rank - 1, ruct_span_whole(&h.theirs));
        ruct_round_reduce(round, ruct_span_whole(&h.ours), ruct_span_whole(&h.theirs),
                          ruct_span_whole(&call->send));
    } else if (turn < h.exchanges) {
        exchange(&h, turn, at->round == 0 ? &call->send : &h.ours, round);
    } else if (turn == h.exchanges) {
        swap_results(&h, round);
    } else if (turn == h.exchanges + 1) {
        if (paired) {
            ruct_round_send(round, rank - 1, ruct_span_at(&h.ours, of_ranks(&h, rank - 1, rank)));
        }
        ruct_round_copy(round, ruct_span_whole(&call->receive),
                        ruct_span_at(&h.ours, of_ranks(&h, rank, rank + 1)));
    }
    return turn <= h.exchanges + 1;
}

static const ruct_plan plan = {shape, plan_round};

const ruct_algorithm ruct_reduce_scatter_halving = RUCT_PLANNED("recursive-halving", plan);
