#include "shm/team.h"

#include "base/clock.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* How many holders may refuse before a new buffer is added. */
    REFUSALS_MAX = 2,
    /* Destroying half of the teams, and at least this many, ends a burst without waiting. */
    BURST_TEAMS = 16,
};

/* So long that a loop which needs much staging memory in each iteration keeps it. */
#define SWEEP_INTERVAL RUCT_SECOND

/* A team keeps its staging buffers between collectives, and loses them only once nobody reads them,
 * to another team or to a sweep. If none can be reclaimed, a new one is added: waiting would
 * deadlock ranks that start collectives on two teams in opposite orders. */
static struct {
    TAILQ_HEAD(, ruct_shm_team) holders; /* The one that was asked longest ago is first. */
    LIST_HEAD(, ruct_shm_team) live;
    ruct_shm_team *wide[RUCT_SHM_WIDE_TEAMS]; /* Those with a reservation; NULL where free. */
    size_t live_count;
    size_t live_peak; /* Since the last burst ended. */
    unsigned contexts_used;
    bool sweeping;
    int64_t next_sweep;
} teams = {.holders = TAILQ_HEAD_INITIALIZER(teams.holders)};

static bool is_unreferenced(const ruct_shm_control *control)
{
    /* Acquire, to pair with the release in ruct_shm_team_destroy. */
    return atomic_load_explicit(&control->references, memory_order_acquire) == 0;
}

static bool all_have_read(const ruct_shm_team *shm)
{
    for (int i = 0; i < shm->size; i++) {
        /* Acquire, to pair with the release in ruct_shm_team_finish. */
        uint32_t done = atomic_load_explicit(&shm->members[i].control->done, memory_order_acquire);
        if (done != shm->step && done != shm->step + 1) {
            return false;
        }
    }
    return true;
}

static bool holds_staging(const ruct_shm_team *shm)
{
    return shm->staging[0].size > 0 || shm->staging[1].size > 0;
}

static void free_staging(ruct_shm_team *shm)
{
    TAILQ_REMOVE(&teams.holders, shm, holder_link);
    ruct_staging_free(&shm->staging[0]);
    ruct_staging_free(&shm->staging[1]);
}

static bool is_wide(const ruct_staging_buffer *buffer)
{
    return buffer->size > RUCT_SHM_PAYLOAD_MAX;
}

static void free_team(ruct_shm_team *shm)
{
    for (int i = 0; i < RUCT_SHM_WIDE_TEAMS; i++) {
        teams.wide[i] = teams.wide[i] == shm ? NULL : teams.wide[i];
    }
    free(shm);
}

/* Takes a holder's buffers away, and frees it if it is destroyed. */
static void release_staging(ruct_shm_team *shm)
{
    free_staging(shm);
    if (shm->destroyed) {
        shm->own->destroyed = NULL;
        free_team(shm);
    }
}

static bool reclaim(ruct_shm_team *shm)
{
    bool unread = shm->destroyed ? is_unreferenced(shm->own) : !shm->busy && all_have_read(shm);
    if (unread) {
        release_staging(shm);
    }
    return unread;
}

/* True in a collective, whose payload pointers must stay valid. */
static bool is_in_collective(const ruct_shm_team *shm)
{
    /* Relaxed, as this rank is the writer. */
    return shm->busy || atomic_load_explicit(&shm->own->done, memory_order_relaxed) != shm->step;
}

static bool holds_wide(const ruct_shm_team *shm)
{
    return is_wide(&shm->staging[0]) || is_wide(&shm->staging[1]);
}

/* By the rule of steps, nobody reads a payload once its writer has published two more. */
static void free_wide_if_left_behind(ruct_shm_team *shm)
{
    if (!holds_wide(shm) || (int32_t)(shm->step - shm->last_wide_step) < 2) {
        return;
    }
    for (int parity = 0; parity < 2; parity++) {
        if (is_wide(&shm->staging[parity])) {
            ruct_staging_free(&shm->staging[parity]);
        }
    }
    if (!holds_staging(shm)) {
        TAILQ_REMOVE(&teams.holders, shm, holder_link);
    }
}

/* True if the team can do without its reservation, or is gone. */
static bool yields_reservation(ruct_shm_team *shm)
{
    if (shm->destroyed) {
        return !holds_wide(shm) || reclaim(shm);
    }
    if (is_in_collective(shm)) {
        return false;
    }
    free_wide_if_left_behind(shm);
    return !holds_wide(shm) || reclaim(shm);
}

/* Prefers a place that costs no team its buffers. Gives NULL if there is none at all. */
static ruct_shm_team **find_wide_place(void)
{
    for (int pass = 0; pass < 2; pass++) {
        for (int i = 0; i < RUCT_SHM_WIDE_TEAMS; i++) {
            ruct_shm_team *holder = teams.wide[i];
            if (holder == NULL ||
                ((pass > 0 || !holds_wide(holder)) && yields_reservation(holder))) {
                return &teams.wide[i];
            }
        }
    }
    return NULL;
}

bool ruct_shm_team_reserve_wide(ruct_shm_team *shm)
{
    ruct_shm_team **place = shm->has_wide_reservation ? NULL : find_wide_place();
    if (place != NULL) {
        if (*place != NULL) {
            (*place)->has_wide_reservation = false;
        }
        *place = shm;
        shm->has_wide_reservation = true;
    }
    return shm->has_wide_reservation;
}

static bool lies_in(const char *address, const char *window, size_t length)
{
    return (uintptr_t)address - (uintptr_t)window < length;
}

static bool points_into(const ruct_shm_team *shm, const char *window, size_t length)
{
    for (int parity = 0; parity < 2; parity++) {
        const ruct_staging_buffer *buffer = &shm->staging[parity];
        if (buffer->size > 0 && lies_in(ruct_arena_find(buffer->location), window, length)) {
            return true;
        }
    }
    for (int i = 0; i < shm->size; i++) {
        if (lies_in(shm->members[i].payload, window, length)) {
            return true;
        }
    }
    return false;
}

static bool window_is_used(const char *window, size_t length)
{
    for (ruct_shm_team *shm = LIST_FIRST(&teams.live); shm != NULL;
         shm = LIST_NEXT(shm, live_link)) {
        if ((shm->step != shm->swept_step || is_in_collective(shm)) &&
            points_into(shm, window, length)) {
            return true;
        }
    }
    return false;
}

static void sweep_if_due(void)
{
    if (ruct_clock_coarse() >= teams.next_sweep) {
        ruct_shm_team_sweep();
    }
}

static const ruct_poller sweeper = {.poll = sweep_if_due, .fd = -1};

static void set_sweeping(bool sweeping)
{
    if (sweeping != teams.sweeping) {
        (sweeping ? ruct_progress_add : ruct_progress_remove)(&sweeper);
    }
    teams.sweeping = sweeping;
    teams.next_sweep = ruct_clock_coarse() + SWEEP_INTERVAL;
}

static void mark_all_swept(void)
{
    for (ruct_shm_team *shm = LIST_FIRST(&teams.live); shm != NULL;
         shm = LIST_NEXT(shm, live_link)) {
        shm->swept_step = shm->step;
    }
}

void ruct_shm_team_sweep(void)
{
    for (ruct_shm_team *shm = TAILQ_FIRST(&teams.holders), *next; shm != NULL; shm = next) {
        next = TAILQ_NEXT(shm, holder_link);
        if (shm->destroyed || shm->step == shm->swept_step) {
            reclaim(shm);
        } else {
            free_wide_if_left_behind(shm);
        }
    }
    bool taken = ruct_staging_trim();
    bool mapped = ruct_arena_unmap_surplus(window_is_used);
    mark_all_swept();
    set_sweeping(taken || mapped);
}

char *ruct_shm_team_map_staging(ruct_shm_location location)
{
    if (!teams.sweeping && ruct_arena_is_surplus(location)) {
        set_sweeping(true);
    }
    return ruct_arena_reach(location);
}

/* Takes constant time on average: a holder either refuses or leaves the queue. */
static void make_room(unsigned size_class)
{
    for (int refusals = 0; refusals < REFUSALS_MAX && !ruct_staging_has_spare(size_class);) {
        ruct_shm_team *holder = TAILQ_FIRST(&teams.holders);
        if (holder == NULL) {
            return;
        }
        TAILQ_REMOVE(&teams.holders, holder, holder_link);
        TAILQ_INSERT_TAIL(&teams.holders, holder, holder_link);
        refusals += !reclaim(holder);
    }
}

/* For the next step's buffer, which by the rule of steps nobody reads, so it is freed at once. */
static void replace_staging(ruct_shm_team *shm, ruct_staging_buffer *buffer, unsigned size_class)
{
    make_room(size_class);
    if (!holds_staging(shm)) {
        TAILQ_INSERT_TAIL(&teams.holders, shm, holder_link);
    }
    ruct_staging_free(buffer);
    *buffer = ruct_staging_take(size_class);
}

RUCT_COLD static ruct_error prepare_staging(ruct_shm_team *shm, ruct_staging_buffer *buffer,
                                            size_t size)
{
    /* A wide buffer is too large to keep for the sake of usual payloads. */
    if (buffer->size < size || (is_wide(buffer) && size <= RUCT_SHM_PAYLOAD_MAX)) {
        replace_staging(shm, buffer, ruct_staging_class_for(size));
    }
    if (is_wide(buffer)) {
        shm->last_wide_step = shm->step + 1;
    }
    return ruct_shm_team_map_staging(buffer->location) != NULL ? RUCT_OK : RUCT_ERR_NO_MEM;
}

ruct_error ruct_shm_team_staged_outbox(ruct_shm_team *shm, size_t size, char **outbox)
{
    ruct_staging_buffer *buffer = &shm->staging[(shm->step + 1) & 1];
    shm->busy = true;
    if (RUCT_UNLIKELY(buffer->size < size || is_wide(buffer) ||
                      ruct_arena_find(buffer->location) == NULL)) {
        RUCT_TRY(prepare_staging(shm, buffer, size));
    }
    shm->next_place = RUCT_SHM_IN_STAGING;
    *outbox = shm->next_payload = ruct_arena_find(buffer->location);
    return RUCT_OK;
}

ruct_error ruct_shm_team_striped_outbox(ruct_shm_team *shm, char **outbox)
{
    ruct_staging_buffer *buffer = &shm->staging[(shm->step + 1) & 1];
    shm->busy = true;
    if (buffer->size_class != RUCT_SHM_STRIPED_CLASS) {
        replace_staging(shm, buffer, RUCT_SHM_STRIPED_CLASS);
        if (ruct_shm_team_map_staging(buffer->location) == NULL) {
            return RUCT_ERR_NO_MEM;
        }
    }
    return ruct_shm_team_staged_outbox(shm, RUCT_SHM_STRIPE, outbox);
}

/* NULL if this rank has no control block for the context, or has never mapped and so never used it.
 */
static ruct_shm_control *own_control(unsigned context)
{
    if (ruct_arena.header == NULL || context >= RUCT_SHM_CONTEXTS) {
        return NULL;
    }
    return ruct_arena_find(ruct_arena_locate(RUCT_SHM_CONTROL_AREA, ruct_arena.rank, context));
}

bool ruct_shm_team_context_is_free(unsigned context)
{
    const ruct_shm_control *control = own_control(context);
    return control == NULL || is_unreferenced(control);
}

/* Plain stores will do: the message that tells a peer of the context orders them. */
void ruct_shm_team_prepare_context(unsigned context)
{
    /* A control block that was never used is zero already. Not clearing it lets peers use that of
     * MPI_COMM_WORLD before this rank has got here. */
    if (context >= teams.contexts_used) {
        teams.contexts_used = context + 1;
        return;
    }
    ruct_shm_control *control = own_control(context);
    if (control == NULL) {
        return;
    }
    if (control->destroyed != NULL) {
        release_staging(control->destroyed);
    }
    memset(control, 0, sizeof *control);
}

static void *reach(unsigned area, ruct_shm_team_address address)
{
    return ruct_arena_reach(ruct_arena_locate(area, address.arena_rank, address.context));
}

ruct_error ruct_shm_team_create(int rank, int size, const ruct_shm_team_address *addresses,
                                ruct_shm_team **shm)
{
    size_t words = ruct_divide_up((size_t)ruct_arena.size, 64);
    ruct_shm_team *c =
        calloc(1, sizeof *c + (size_t)size * sizeof c->members[0] + words * sizeof *c->peers);
    if (c == NULL) {
        return ruct_fail_no_memory("a communicator");
    }
    c->rank = rank;
    c->size = size;
    c->seen = size;
    c->next_place = RUCT_SHM_IN_SLOT;
    bool has_pair_buffers =
        size == 2 && RUCT_MAX(addresses[0].context, addresses[1].context) < RUCT_SHM_PAIR_CONTEXTS;
    c->mismatch.member = RUCT_SHM_TEAM_NO_MISMATCH;
    c->peer_words = words;
    c->peers = (uint64_t *)&c->members[size];
    for (int i = 0; i < size; i++) {
        int arena_rank = addresses[i].arena_rank;
        ruct_shm_team_member *member = &c->members[i];
        member->control = reach(RUCT_SHM_CONTROL_AREA, addresses[i]);
        member->pair_buffers = has_pair_buffers ? reach(RUCT_SHM_PAIR_AREA, addresses[i]) : NULL;
        if (member->control == NULL || (has_pair_buffers && member->pair_buffers == NULL)) {
            free(c);
            return RUCT_ERR_NO_MEM;
        }
        c->peers[arena_rank / 64] |= (uint64_t)(i != rank) << arena_rank % 64;
    }
    c->own = c->members[rank].control;
    /* Added, not stored: a peer may already have removed its reference. Relaxed, as only this rank
     * reads the count. */
    atomic_fetch_add_explicit(&c->own->references, size, memory_order_relaxed);
    LIST_INSERT_HEAD(&teams.live, c, live_link);
    teams.live_count++;
    teams.live_peak = RUCT_MAX(teams.live_peak, teams.live_count);
    *shm = c;
    return RUCT_OK;
}

/* The sweep's cost is shared among the teams destroyed since the last. */
static void sweep_if_burst_ended(void)
{
    if (teams.live_count > teams.live_peak / 2 ||
        teams.live_peak - teams.live_count < BURST_TEAMS) {
        return;
    }
    teams.live_peak = teams.live_count;
    if (teams.sweeping) {
        mark_all_swept();
        ruct_shm_team_sweep();
    }
}

void ruct_shm_team_destroy(ruct_shm_team *shm)
{
    if (shm->holds > 0) {
        shm->holds--;
        return;
    }
    /* Now or never: once this rank's references are gone, peers may reuse their control blocks. */
    if (holds_staging(shm) && all_have_read(shm)) {
        free_staging(shm);
    }
    for (int i = 0; i < shm->size; i++) {
        /* Release, to pair with is_unreferenced: this rank's reads come before the owner's reuse.
         */
        atomic_fetch_sub_explicit(&shm->members[i].control->references, 1, memory_order_release);
    }
    LIST_REMOVE(shm, live_link);
    teams.live_count--;
    if (holds_staging(shm)) {
        shm->destroyed = true;
        shm->own->destroyed = shm;
    } else {
        free_team(shm);
    }
    sweep_if_burst_ended();
}

void ruct_shm_team_close_all(void)
{
    for (ruct_shm_team *shm = TAILQ_FIRST(&teams.holders), *next; shm != NULL; shm = next) {
        next = TAILQ_NEXT(shm, holder_link);
        release_staging(shm);
    }
    set_sweeping(false);
}
