/* Runs a plan on all ranks of a team in one process, with no transport.
 *
 * Nothing is buffered: bytes move only when a send and its receive are both posted. Lanes that can
 * go on take their turns in random order, so a plan that relies on their pace gives wrong results.
 */
#pragma once

#include "coll/engine/plan.h"

#include "support/collective_model.h"
#include "support/unit.h"

/* The most that any rank had. */
typedef struct {
    size_t depth; /* The longest chain of messages, each waiting for the one before. */
    size_t sent;
    size_t received;
    size_t scratch;
} plan_cost;

typedef struct {
    int rank;
    ruct_plan_position at;
    ruct_round round;
    bool sending, receiving, ended;
    size_t begun; /* The depth at which the round began. */
    size_t depth;
} simulated_lane;

typedef struct {
    const ruct_plan *plan;
    const ruct_call *calls;
    unsigned lane_count;
    simulated_lane *lanes;
    plan_cost *costs;
    size_t *ready; /* Lanes whose messages have ended. */
    size_t ready_count;
} simulation;

static inline void wake_if_done(simulation *sim, const simulated_lane *lane)
{
    if (!lane->sending && !lane->receiving) {
        sim->ready[sim->ready_count++] = (size_t)(lane - sim->lanes);
    }
}

static inline bool deliver(simulation *sim, simulated_lane *from, simulated_lane *to)
{
    if (!from->sending || from->round.to != to->rank || !to->receiving ||
        to->round.from != from->rank) {
        return false;
    }
    const ruct_span *out = &from->round.send;
    const ruct_span *in = &to->round.receive;
    assert_true(from != to && out->size == in->size);
    assert_true(out->offset + out->size <= out->data.bytes);
    assert_true(in->offset + in->size <= in->data.bytes);
    assert_int_equal(ruct_data_copy(&in->data, in->offset, &out->data, out->offset, in->size),
                     RUCT_OK);
    sim->costs[from->rank].sent += in->size;
    sim->costs[to->rank].received += in->size;
    size_t depth = RUCT_MAX(from->begun, to->begun) + 1;
    from->depth = RUCT_MAX(from->depth, depth);
    to->depth = RUCT_MAX(to->depth, depth);
    from->sending = to->receiving = false;
    return true;
}

static inline void begin_round(simulation *sim, simulated_lane *lane)
{
    ruct_round *round = &lane->round;
    ruct_round_clear(round);
    lane->ended = !sim->plan->round(&sim->calls[lane->rank], &lane->at, round);
    if (lane->ended) {
        return;
    }
    lane->begun = lane->depth;
    lane->sending = round->to != RUCT_NO_PEER;
    lane->receiving = round->from != RUCT_NO_PEER;
    if (lane->sending) {
        simulated_lane *peer = &sim->lanes[(size_t)round->to * sim->lane_count + lane->at.lane];
        if (deliver(sim, lane, peer)) {
            wake_if_done(sim, peer);
        }
    }
    if (lane->receiving) {
        simulated_lane *peer = &sim->lanes[(size_t)round->from * sim->lane_count + lane->at.lane];
        if (deliver(sim, peer, lane)) {
            wake_if_done(sim, peer);
        }
    }
    wake_if_done(sim, lane);
}

static inline void begin_rank(simulation *sim, int rank)
{
    ruct_plan_shape shape = sim->plan->shape(&sim->calls[rank]);
    assert_int_equal(shape.lanes, sim->lane_count);
    sim->costs[rank].scratch = shape.lanes * shape.scratch;
    for (unsigned i = 0; i < shape.lanes; i++) {
        simulated_lane *lane = &sim->lanes[(size_t)rank * shape.lanes + i];
        lane->rank = rank;
        lane->at = (ruct_plan_position){
            .shape = shape,
            .lane = i,
            .scratch = ruct_data_of_bytes(must_allocate(shape.scratch + 1, 1), shape.scratch)};
        begin_round(sim, lane);
    }
}

static inline plan_cost simulate(const ruct_plan *plan, const ruct_call *calls, uint64_t seed)
{
    int ranks = calls[0].team->size;
    simulation sim = {.plan = plan, .calls = calls, .lane_count = plan->shape(calls).lanes};
    assert_in_range(sim.lane_count, 1, RUCT_LANES_MAX);
    size_t lanes = (size_t)ranks * sim.lane_count;
    sim.lanes = must_allocate(lanes, sizeof *sim.lanes);
    sim.ready = must_allocate(lanes, sizeof *sim.ready);
    sim.costs = must_allocate((size_t)ranks, sizeof *sim.costs);
    for (int rank = 0; rank < ranks; rank++) {
        begin_rank(&sim, rank);
    }

    for (random_source source = {seed}; sim.ready_count > 0;) {
        size_t *picked = &sim.ready[random_below(&source, sim.ready_count)];
        simulated_lane *lane = &sim.lanes[*picked];
        *picked = sim.ready[--sim.ready_count];
        assert_int_equal(ruct_round_finish(&calls[lane->rank], &lane->round), RUCT_OK);
        lane->at.round++;
        begin_round(&sim, lane);
    }

    plan_cost most = {0};
    for (const simulated_lane *lane = sim.lanes; lane < sim.lanes + lanes; lane++) {
        if (!lane->ended) {
            fail_msg("rank %d of %d waits for ever in round %zu", lane->rank, ranks,
                     lane->at.round);
        }
        const plan_cost *cost = &sim.costs[lane->rank];
        most = (plan_cost){RUCT_MAX(most.depth, lane->depth), RUCT_MAX(most.sent, cost->sent),
                           RUCT_MAX(most.received, cost->received),
                           RUCT_MAX(most.scratch, cost->scratch)};
        free(lane->at.scratch.base);
    }
    free(sim.lanes);
    free(sim.ready);
    free(sim.costs);
    return most;
}
