#include "msg/flow.h"

#include "base/clock.h"
#include "bootstrap/bootstrap.h"
#include "progress/cpus.h"
#include "progress/helper.h"
#include "progress/progress.h"
#include "shm/doorbell.h"

#include <malloc.h>

#define FIRST_BUDGET (4 * RUCT_MIB)

/* A rank's senders share the first equally. Those that keep it busy double their windows out of
 * the second, as long as it lasts. */
#define SHARED_WINDOWS (8 * RUCT_MIB)
#define SPARE_WINDOWS (8 * RUCT_MIB)
#define WINDOW_MIN (16 * RUCT_KIB)
#define MISFITS_TO_WIDEN 4

/* A receiver that other traffic keeps awake is never idle, and may be stuck all the same. */
#define LONGEST_HOLD RUCT_SECOND

/* What each rank that is ahead in the queue for a CPU may add to a wait. */
#define TURN_ON_A_CPU (30 * RUCT_MILLISECOND)

static struct {
    size_t budget;
    size_t stored;
    size_t spare;
    int cpus;
    bool needs_trim;
    /* Since when senders have been held back and the backlog has not shrunk. Other messages that
     * come and go meanwhile do not help those senders. */
    size_t least_stored;
    unsigned holding_since_tick;
    int64_t holding_since; /* 0 until the next review. */
    int64_t pulled_at;     /* When a held payload was last asked for. The same. */
} flow;

void ruct_flow_start(void)
{
    flow.budget = FIRST_BUDGET;
    flow.stored = 0;
    flow.spare = SPARE_WINDOWS;
    ruct_cpus cpus;
    ruct_cpus_get_own(&cpus);
    flow.cpus = ruct_cpus_count(&cpus);
}

void ruct_flow_open(ruct_peer *peer)
{
    size_t share = SHARED_WINDOWS / (size_t)RUCT_MAX(ruct_job.size - 1, 1);
    peer->window = RUCT_MIN(RUCT_MAX(share, WINDOW_MIN), RUCT_FLOW_WINDOW_MAX);
    peer->credit = (int64_t)peer->window;
}

ruct_error ruct_flow_take_credit(ruct_peer *peer, uint64_t bytes)
{
    int64_t credit;
    if (__builtin_add_overflow(peer->credit, bytes, &credit) ||
        credit > (int64_t)RUCT_FLOW_WINDOW_MAX) {
        return ruct_peer_malformed(peer, "it gives more credit than a window holds");
    }
    peer->credit = credit;
    return RUCT_OK;
}

/* Gives by how much the window has grown. */
static size_t widen(ruct_peer *peer, size_t wanted)
{
    size_t growth = RUCT_MIN(RUCT_MIN(wanted, RUCT_FLOW_WINDOW_MAX - peer->window), flow.spare);
    flow.spare -= growth;
    peer->window += growth;
    return growth;
}

void ruct_flow_grant(ruct_peer *peer)
{
    bool within_budget = flow.stored <= flow.budget;
    size_t granted = peer->owed - (within_budget ? 0 : RUCT_MIN(peer->owed, peer->stored));
    if (granted < peer->window / 4) {
        return;
    }
    size_t growth = within_budget ? widen(peer, peer->window) : 0;
    peer->owed -= granted;
    ruct_peer_answer(peer, RUCT_PACKET_CREDIT, (ruct_packet){.size = granted + growth});
}

void ruct_flow_pull_held(ruct_peer *peer, size_t bytes)
{
    flow.pulled_at = 0;
    ruct_flow_grant(peer);
    /* A window that is too small for the peer's messages is never used, so would never grow. One
     * such message proves little: an exchange among all would give the spare to whoever is first.
     */
    size_t needed = 2 * ruct_flow_credit_needed(bytes);
    if (peer->window < needed && ++peer->misfits >= MISFITS_TO_WIDEN &&
        needed - peer->window <= flow.spare) {
        peer->misfits = 0;
        size_t growth = widen(peer, needed - peer->window);
        ruct_peer_answer(peer, RUCT_PACKET_CREDIT, (ruct_packet){.size = growth});
    }
}

bool ruct_flow_has_room(size_t bytes)
{
    return flow.stored <= flow.budget && ruct_flow_cost(bytes) <= flow.budget - flow.stored;
}

void ruct_flow_store(ruct_peer *peer, size_t bytes)
{
    peer->stored += ruct_flow_cost(bytes);
    flow.stored += ruct_flow_cost(bytes);
    flow.needs_trim |= flow.stored > 2 * FIRST_BUDGET;
}

void ruct_flow_begin_holding(void)
{
    flow.holding_since_tick = ruct_progress_idle_ticks;
    flow.holding_since = 0;
    flow.least_stored = flow.stored;
}

void ruct_flow_release(ruct_peer *peer, size_t bytes)
{
    peer->stored -= ruct_flow_cost(bytes);
    flow.stored -= ruct_flow_cost(bytes);
    if (flow.stored < flow.least_stored) {
        ruct_flow_begin_holding();
    }
    if (RUCT_UNLIKELY(flow.budget > FIRST_BUDGET) && flow.stored < flow.budget / 4) {
        flow.budget /= 2;
    }
    /* free() keeps small blocks for the process, and a backlog may have been a great many. */
    if (RUCT_UNLIKELY(flow.needs_trim) && flow.stored < FIRST_BUDGET / 4) {
        flow.budget = FIRST_BUDGET;
        flow.needs_trim = false;
        malloc_trim(0);
    }
    if (RUCT_UNLIKELY(peer->owed >= peer->window / 4)) {
        ruct_flow_grant(peer);
    }
}

/* How long a rank that has work to do may now wait for a CPU. So long a silence is no deadlock. */
static int64_t scheduling_delay(void)
{
    int awake = ruct_progress_is_oversubscribed() ? ruct_doorbell_count_awake() : 0;
    return RUCT_MAX(awake - flow.cpus, 0) / flow.cpus * TURN_ON_A_CPU;
}

bool ruct_flow_relieve(void)
{
    if (ruct_helper_is_self()) {
        return false; /* A program that is outside MPI is busy, not deadlocked. */
    }
    int64_t now = ruct_clock_now();
    flow.pulled_at = flow.pulled_at != 0 ? flow.pulled_at : now;
    flow.holding_since = flow.holding_since != 0 ? flow.holding_since : now;
    if (flow.holding_since_tick == ruct_progress_idle_ticks &&
        now - flow.holding_since < LONGEST_HOLD) {
        return false;
    }
    if (now - RUCT_MAX(flow.holding_since, flow.pulled_at) < scheduling_delay()) {
        return false;
    }
    flow.budget += RUCT_MIN(flow.budget, SIZE_MAX / 2 - flow.budget);
    flow.needs_trim = true;
    ruct_flow_begin_holding();
    return true;
}
