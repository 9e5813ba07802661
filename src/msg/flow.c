#include "msg/flow.h"

#include "base/clock.h"
#include "bootstrap/bootstrap.h"
#include "progress/progress.h"

#include <malloc.h>

#define FIRST_BUDGET (4 * RUCT_MIB)

/* A rank's senders share the first equally. Those that keep it busy double their windows out of
 * the second, as long as it lasts. */
#define SHARED_WINDOWS (8 * RUCT_MIB)
#define SPARE_WINDOWS (8 * RUCT_MIB)
#define WINDOW_MIN (16 * RUCT_KIB)
#define WINDOW_MAX (3 * RUCT_MIB)

/* A receiver that other traffic keeps awake is never idle, and may be stuck all the same. */
#define LONGEST_HOLD RUCT_SECOND

static struct {
    size_t budget;
    size_t stored;
    size_t spare;
    bool has_grown;
    /* Since when senders have been held back and the program has taken nothing. */
    unsigned holding_since_tick;
    int64_t holding_since; /* 0 until the next review. */
} flow;

void ruct_flow_start(void)
{
    flow.budget = FIRST_BUDGET;
    flow.stored = 0;
    flow.spare = SPARE_WINDOWS;
}

void ruct_flow_open(ruct_peer *peer)
{
    size_t share = SHARED_WINDOWS / (size_t)RUCT_MAX(ruct_job.size - 1, 1);
    peer->window = RUCT_MIN(RUCT_MAX(share, WINDOW_MIN), WINDOW_MAX);
    peer->credit = (int64_t)peer->window;
}

ruct_error ruct_flow_take_credit(ruct_peer *peer, uint64_t bytes)
{
    int64_t credit;
    if (__builtin_add_overflow(peer->credit, bytes, &credit) || credit > (int64_t)WINDOW_MAX) {
        return ruct_peer_malformed(peer, "it gives more credit than a window holds");
    }
    peer->credit = credit;
    return RUCT_OK;
}

void ruct_flow_grant(ruct_peer *peer)
{
    bool within_budget = flow.stored <= flow.budget;
    size_t granted = peer->owed - (within_budget ? 0 : RUCT_MIN(peer->owed, peer->stored));
    if (granted < peer->window / 4) {
        return;
    }
    size_t growth = within_budget ? RUCT_MIN(peer->window, WINDOW_MAX - peer->window) : 0;
    growth = RUCT_MIN(growth, flow.spare);
    flow.spare -= growth;
    peer->window += growth;
    peer->owed -= granted;
    ruct_peer_answer(peer, RUCT_PACKET_CREDIT, (ruct_packet){.size = granted + growth});
}

bool ruct_flow_has_room(size_t bytes)
{
    return flow.stored <= flow.budget && ruct_flow_cost(bytes) <= flow.budget - flow.stored;
}

void ruct_flow_store(ruct_peer *peer, size_t bytes)
{
    peer->stored += ruct_flow_cost(bytes);
    flow.stored += ruct_flow_cost(bytes);
}

void ruct_flow_begin_holding(void)
{
    flow.holding_since_tick = ruct_progress_idle_ticks;
    flow.holding_since = 0;
}

void ruct_flow_release(ruct_peer *peer, size_t bytes)
{
    peer->stored -= ruct_flow_cost(bytes);
    flow.stored -= ruct_flow_cost(bytes);
    ruct_flow_begin_holding();
    if (RUCT_UNLIKELY(flow.budget > FIRST_BUDGET) && flow.stored < flow.budget / 4) {
        flow.budget /= 2;
    }
    /* free() keeps small blocks for the process, and a backlog may have been a great many. */
    if (RUCT_UNLIKELY(flow.has_grown) && flow.stored < FIRST_BUDGET / 4) {
        flow.budget = FIRST_BUDGET;
        flow.has_grown = false;
        malloc_trim(0);
    }
    if (RUCT_UNLIKELY(peer->owed >= peer->window / 4)) {
        ruct_flow_grant(peer);
    }
}

bool ruct_flow_relieve(void)
{
    int64_t now = ruct_clock_now();
    flow.holding_since = flow.holding_since != 0 ? flow.holding_since : now;
    if (flow.holding_since_tick == ruct_progress_idle_ticks &&
        now - flow.holding_since < LONGEST_HOLD) {
        return false;
    }
    flow.budget += RUCT_MIN(flow.budget, SIZE_MAX / 2 - flow.budget);
    flow.has_grown = true;
    ruct_flow_begin_holding();
    return true;
}
