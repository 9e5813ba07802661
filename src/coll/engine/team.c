#include "coll/engine/team.h"

#include "bootstrap/bootstrap.h"
#include "bootstrap/deaths.h"
#include "coll/engine/hosts.h"
#include "diag/status_page.h"
#include "progress/stall.h"
#include "shm/join.h"
#include "shm/team.h"

#include <stdlib.h>

_Static_assert(RUCT_CONTEXTS <= RUCT_PAGE_JOURNALS, "a context has no journal");

static const ruct_team *team_of_context[RUCT_CONTEXTS];

const ruct_team *ruct_team_of_context(unsigned context)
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
