#include "coll/engine/team.h"

#include "bootstrap/bootstrap.h"
#include "bootstrap/deaths.h"
#include "coll/engine/hosts.h"
#include "diag/status_page.h"
#include "msg/msg.h"
#include "progress/progress.h"
#include "shm/join.h"
#include "shm/team.h"

#include <stdlib.h>

_Static_assert(RUCT_CONTEXTS <= RUCT_PAGE_JOURNALS, "a context has no journal");

static ruct_team *team_of_context[RUCT_CONTEXTS];

/* Each starts as zero, and is cleared when its team is destroyed. */
typedef struct {
    int given_up_for; /* A negative cause, or 0. */
    int deaths_seen;
    int dead;              /* As of `deaths_seen`, unless that is 0. */
    uint32_t parent_epoch; /* Of the team that it follows, or 0. */
    bool has_followers;
} failure_state;

static failure_state failures[RUCT_CONTEXTS];

ruct_team *ruct_team_of_context(unsigned context)
{
    return team_of_context[context];
}

void ruct_team_name_after(ruct_team *team, const char *function)
{
    ruct_journal_name(team->journal, "%s from %s",
                      team->split != 0 ? "an intercommunicator" : "a communicator", function);
}

static void open_journal(ruct_team *team)
{
    const ruct_member *first = &team->members[0];
    uint64_t id = (uint64_t)first->job_rank << 48 | (uint64_t)first->context << 32 | first->epoch;
    team->journal = ruct_page_open_journal(ruct_team_context(team), id, team->rank, team->size);
    ruct_team_name_after(team, ruct_stall_call());
}

/* Every member comes to the same answer, as all know the same hosts and contexts. */
static bool shares_memory(const ruct_team *team)
{
    for (int i = 0; i < team->size; i++) {
        const ruct_member *member = &team->members[i];
        if (ruct_shm_rank_of(member->job_rank) < 0 || member->context >= RUCT_SHM_CONTEXTS) {
            return false;
        }
    }
    return team->size > 1;
}

static ruct_error create_shm_team(ruct_team *team)
{
    ruct_shm_team_address *addresses = malloc((size_t)team->size * sizeof *addresses);
    if (addresses == NULL) {
        return ruct_fail_no_memory("a communicator");
    }
    for (int i = 0; i < team->size; i++) {
        const ruct_member *member = &team->members[i];
        addresses[i] = (ruct_shm_team_address){ruct_shm_rank_of(member->job_rank), member->context};
    }
    ruct_error error = ruct_shm_team_create(team->rank, team->size, addresses, &team->shm);
    free(addresses);
    return error;
}

/* The team that uses the context's control block: the whole, or its subteam on this host. */
static ruct_team *on_this_host(ruct_team *team)
{
    return team->hosts != NULL ? &team->hosts->local : team;
}

ruct_error ruct_team_init(ruct_team *team, int rank, int size, ruct_member *members)
{
    return ruct_team_init_divided(team, rank, size, 0, members);
}

ruct_error ruct_team_init_divided(ruct_team *team, int rank, int size, int split,
                                  ruct_member *members)
{
    *team = (ruct_team){.rank = rank, .size = size, .split = split, .members = members};
    team_of_context[ruct_team_context(team)] = team;
    open_journal(team);
    if (split != 0) {
        return RUCT_OK;
    }
    ruct_error error = ruct_hosts_create(team, ruct_job.host_of, &team->hosts);
    if (team->hosts != NULL) {
        team->hosts->local.journal = team->hosts->across.journal = team->journal;
    }
    ruct_team *on_host = on_this_host(team);
    if (error == RUCT_OK && shares_memory(on_host)) {
        error = create_shm_team(on_host);
    }
    if (error != RUCT_OK) {
        ruct_team_destroy(team);
        return error;
    }
    team->allreduce = ruct_allreduce_selector_for(team);
    return RUCT_OK;
}

void ruct_team_destroy(ruct_team *team)
{
    if (on_this_host(team)->shm != NULL) {
        ruct_shm_team_destroy(on_this_host(team)->shm);
    }
    ruct_allreduce_selector_destroy(&team->allreduce);
    ruct_hosts_destroy(team->hosts);
    ruct_page_free_journal(team->journal);
    team_of_context[ruct_team_context(team)] = NULL;
    failures[ruct_team_context(team)] = (failure_state){0};
    ruct_context_release(ruct_team_context(team));
    free(team->members);
    *team = (ruct_team){0};
}

int ruct_members_find_dead(const ruct_member *members, int count)
{
    for (int i = 0; i < count; i++) {
        if (ruct_deaths_include(members[i].job_rank)) {
            return members[i].job_rank;
        }
    }
    return RUCT_NONE_DEAD;
}

int ruct_team_find_failure(const ruct_team *team)
{
    failure_state *state = &failures[ruct_team_context(team)];
    ruct_team *whole = team_of_context[ruct_team_context(team)];
    if (state->deaths_seen != ruct_deaths.count) {
        state->deaths_seen = ruct_deaths.count;
        state->dead = ruct_team_find_dead(whole);
    }
    int cause = state->given_up_for != 0 ? state->given_up_for
                : state->deaths_seen > 0 ? state->dead
                                         : RUCT_NONE_DEAD;
    if (cause != RUCT_NONE_DEAD) {
        /* The fast path asks nothing, and would go on from a step that was left half done. */
        whole->allreduce.fast_path_max = 0;
    }
    return cause;
}

void ruct_team_give_up(const ruct_team *team, int cause)
{
    if (!ruct_team_is_revoked(team)) {
        failures[ruct_team_context(team)].given_up_for = cause;
        team_of_context[ruct_team_context(team)]->allreduce.fast_path_max = 0;
        ruct_journal_withdraw(team->journal);
        ruct_deaths_note_event();
        ruct_progress_made();
    }
}

static void give_up(void *team, int cause)
{
    ruct_team_give_up(team, cause);
}

void ruct_team_offer_to_give_up(const ruct_team *team)
{
    ruct_stall_prospect.give_up = give_up;
    ruct_stall_prospect.subject = (ruct_team *)team;
    ruct_stall_prospect.has_dead_member = ruct_team_failure(team) >= 0;
}

bool ruct_team_excuse_mismatch(const ruct_team *team)
{
    if (ruct_team_failure(team) == RUCT_NONE_DEAD && ruct_deaths.count == 0) {
        ruct_deaths_catch_up();
    }
    if (ruct_team_failure(team) == RUCT_NONE_DEAD && ruct_deaths.count > 0 &&
        ruct_deaths.survivable) {
        ruct_team_give_up(team, RUCT_CAUSE_DIVERGED);
    }
    return ruct_team_failure(team) != RUCT_NONE_DEAD;
}

bool ruct_team_has_given_up(const ruct_team *team)
{
    return failures[ruct_team_context(team)].given_up_for != 0;
}

bool ruct_team_is_revoked(const ruct_team *team)
{
    return failures[ruct_team_context(team)].given_up_for == RUCT_CAUSE_REVOKED;
}

void ruct_team_follow(const ruct_team *team, const ruct_team *parent)
{
    failures[ruct_team_context(team)].parent_epoch = parent->members[parent->rank].epoch;
    failures[ruct_team_context(parent)].has_followers = true;
    if (ruct_team_is_revoked(parent)) {
        ruct_team_give_up(team, RUCT_CAUSE_REVOKED);
    }
}

void ruct_team_revoke(ruct_team *team)
{
    if (ruct_team_is_revoked(team)) {
        return;
    }
    ruct_team_give_up(team, RUCT_CAUSE_REVOKED);
    for (int i = 0; i < team->size; i++) {
        ruct_msg_revoke(ruct_member_destination(&team->members[i], 0));
    }
    if (!failures[ruct_team_context(team)].has_followers) {
        return;
    }
    for (unsigned context = 0; context < ruct_own_page->journal_count; context++) {
        if (failures[context].parent_epoch == team->members[team->rank].epoch) {
            ruct_team_give_up(team_of_context[context], RUCT_CAUSE_REVOKED);
        }
    }
}
