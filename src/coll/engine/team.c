#include "coll/engine/team.h"

#include "bootstrap/bootstrap.h"
#include "bootstrap/deaths.h"
#include "coll/engine/hosts.h"
#include "coll/engine/stale_messages.h"
#include "coll/engine/task.h"
#include "progress/stall.h"
#include "shm/join.h"
#include "shm/team.h"

#include <stdlib.h>

enum {
    CONTEXTS = RUCT_CONTEXT_ASIDE,
    WORDS = CONTEXTS / 64,
};

_Static_assert((int)CONTEXTS <= RUCT_PAGE_JOURNALS, "a context has no journal");

/* The lowest free context is always taken, because only low ones have lines in shared memory. One
 * that is released while peers still hold its lines waits in a queue. */
static struct {
    uint64_t taken[WORDS];
    size_t first_open_word;
    size_t first_never_used;
    uint16_t waiting[CONTEXTS];
    uint16_t head;
    size_t waiting_count;
    uint32_t reserved;
} contexts;

void ruct_context_release(uint16_t context)
{
    /* Peers that have not heard of a death may go on with what this rank has abandoned. */
    if (ruct_deaths.count > 0) {
        return;
    }
    if (ruct_shm_team_context_is_free(context)) {
        contexts.taken[context / 64] &= ~(UINT64_C(1) << context % 64);
        contexts.first_open_word = RUCT_MIN(contexts.first_open_word, (size_t)context / 64);
    } else {
        contexts.waiting[(contexts.head + contexts.waiting_count++) % CONTEXTS] = context;
    }
}

static void review_waiting(size_t count)
{
    for (; count > 0; count--) {
        contexts.waiting_count--;
        ruct_context_release(contexts.waiting[contexts.head++ % CONTEXTS]);
    }
    if (contexts.waiting_count == 0) {
        contexts.head = 0; /* Keeps the queue on its first page. */
    }
}

static bool find_open_word(size_t limit)
{
    while (contexts.first_open_word < limit &&
           contexts.taken[contexts.first_open_word] == UINT64_MAX) {
        contexts.first_open_word++;
    }
    return contexts.first_open_word < limit;
}

ruct_error ruct_context_reserve(uint16_t *context)
{
    /* Two for each one taken drains the queue at a constant cost. */
    review_waiting(RUCT_MIN(contexts.waiting_count, (size_t)2));
    if (!find_open_word(RUCT_SHM_CONTEXTS / 64)) {
        review_waiting(contexts.waiting_count);
    }
    if (!find_open_word(WORDS)) {
        return ruct_fail(RUCT_ERR_OTHER,
                         "this rank has %d communicators, which is the limit; free some", CONTEXTS);
    }
    uint64_t *word = &contexts.taken[contexts.first_open_word];
    int bit = __builtin_ctzll(~*word);
    *word |= UINT64_C(1) << bit;
    *context = (uint16_t)(contexts.first_open_word * 64 + (size_t)bit);
    ruct_shm_team_prepare_context(*context);
    if (*context < contexts.first_never_used) {
        ruct_stale_messages_discard(*context);
    } else {
        contexts.first_never_used = *context + 1U;
    }
    contexts.reserved++;
    return RUCT_OK;
}

uint32_t ruct_context_serial(void)
{
    return contexts.reserved;
}

static void open_journal(ruct_team *team)
{
    const ruct_member *first = &team->members[0];
    uint64_t id = (uint64_t)first->job_rank << 48 | (uint64_t)first->context << 32 | first->serial;
    team->journal = ruct_page_open_journal(ruct_team_context(team), id, team->rank, team->size);
    team->journal->team = team;
    ruct_journal_name(team->journal, "a communicator from %s", ruct_stall_call());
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

/* The context's lines serve the whole team, or else its members on this host. */
static ruct_team *on_this_host(ruct_team *team)
{
    return team->hosts != NULL ? &team->hosts->local : team;
}

ruct_error ruct_team_init(ruct_team *team, int rank, int size, ruct_member *members)
{
    *team = (ruct_team){.rank = rank, .size = size, .members = members};
    open_journal(team);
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
    team->fast_path_max = ruct_coll_fast_path_max(team);
    return RUCT_OK;
}

void ruct_team_destroy(ruct_team *team)
{
    if (on_this_host(team)->shm != NULL) {
        ruct_shm_team_destroy(on_this_host(team)->shm);
    }
    ruct_hosts_destroy(team->hosts);
    ruct_page_free_journal(team->journal);
    ruct_context_release(ruct_team_context(team));
    free(team->members);
    *team = (ruct_team){0};
}

int ruct_team_find_dead(const ruct_team *team)
{
    for (int i = 0; i < team->size; i++) {
        if (ruct_deaths_include(team->members[i].job_rank)) {
            return team->members[i].job_rank;
        }
    }
    return RUCT_NONE_DEAD;
}
