/* Allreduce around a ring: reduce-scatter, then allgather.
 *
 * Cost: each rank sends 2n(p - 1)/p bytes, the least possible. The vector is cut into slabs of p
 * slices; each lane takes a slab through its 2(p - 1) rounds, so that one lane's reduction overlaps
 * another's messages, and scratch stays at one slice a lane.
 * Order: slice i starts at rank i and is reduced once on its way round, so all ranks get the same
 * bits, but the op must commute.
 * Buffers: a slice of the input is read before that slice of the output is written.
 */
#include "coll/engine/algorithms.h"
#include "coll/engine/executor.h"

/* Linux sends a TCP stream in bursts of as many whole frames as fit in 64 KiB, and a burst costs
 * much the same however full. This fits one with Ethernet's usual and jumbo frames. A slice of a
 * power of two would spill a few bytes into one burst more. */
#define TCP_BURST (61 * RUCT_KIB)

/* Keeps what the lanes have in flight, and their scratch, within a core's cache. */
#define SLICE_MAX (2 * TCP_BURST)

/* Cut in two, a slice of up to this would take four bursts. It is below TCP's rendezvous threshold,
 * which would add a round trip to every hop. */
#define ONE_SLAB_SLICE_MAX (3 * TCP_BURST)

static size_t slab_count(const ruct_call *call, size_t slice)
{
    return ruct_divide_up(call->bytes, slice * (size_t)call->team->size);
}

static ruct_plan_shape shape(const ruct_call *call)
{
    /* Equal slabs, so that the last does not leave most of the ring idle. */
    size_t slabs = slab_count(call, ruct_call_whole_elements(call, ONE_SLAB_SLICE_MAX));
    if (slabs > 1) {
        slabs = slab_count(call, ruct_call_whole_elements(call, SLICE_MAX));
    }
    size_t slice = ruct_round_up(ruct_divide_up(call->bytes, slabs * (size_t)call->team->size),
                                 call->reduction->element_size);
    return (ruct_plan_shape){ruct_plan_lanes_for_segments(call, slabs, slice), .scratch = slice,
                             .segment = slice};
}

static bool plan_round(const ruct_call *call, const ruct_plan_position *at, ruct_round *round)
{
    size_t ranks = (size_t)call->team->size;
    size_t rank = (size_t)call->team->rank;
    size_t slice = at->shape.segment;
    size_t slab = at->lane + at->round / (2 * (ranks - 1)) * at->shape.lanes;
    size_t hop = at->round % (2 * (ranks - 1));
    if (slab >= slab_count(call, slice)) {
        return false;
    }
    round->stream = (unsigned)(slab % RUCT_LANES_MAX);

    /* What arrives in one hop leaves in the next. */
    size_t leaving = (rank + 2 * ranks - hop) % ranks;
    size_t arriving = (leaving + ranks - 1) % ranks;
    ruct_range out = ruct_range_piece(call->bytes, slice, slab * ranks + leaving);
    ruct_range in = ruct_range_piece(call->bytes, slice, slab * ranks + arriving);

    if (out.size > 0) {
        const ruct_data *source = hop == 0 ? &call->send : &call->receive;
        ruct_round_send(round, (int)((rank + 1) % ranks), ruct_span_at(source, out));
    }
    if (in.size > 0) {
        int previous = (int)((rank + ranks - 1) % ranks);
        ruct_span result = ruct_span_at(&call->receive, in);
        if (hop < ranks - 1) {
            ruct_span partial = ruct_span_of(&at->scratch, 0, in.size);
            ruct_round_receive(round, previous, partial);
            ruct_round_reduce(round, result, partial, ruct_span_at(&call->send, in));
        } else {
            ruct_round_receive(round, previous, result);
        }
    }
    return true;
}

static const ruct_plan plan = {shape, plan_round};

const ruct_algorithm ruct_allreduce_ring = RUCT_PLANNED("ring", plan);
