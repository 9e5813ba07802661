#include "coll/gpu/quarantine.h"

#include "shm/team.h"

#include <stdlib.h>

typedef struct entry {
    struct entry *next;
    ruct_gpu_bank *bank;
    ruct_shm_team *shm; /* Held, since the program may free its communicator. */
    int job_ranks[];
} entry;

static entry *entries;

void ruct_quarantine_add(ruct_gpu_bank *bank, const ruct_team *team)
{
    entry *added = bank != NULL ? malloc(sizeof *added + (size_t)team->size * sizeof(int)) : NULL;
    if (added == NULL) {
        return; /* Any bank stays taken. */
    }
    added->bank = bank;
    added->shm = team->shm;
    ruct_shm_team_hold(team->shm);
    for (int rank = 0; rank < team->size; rank++) {
        added->job_ranks[rank] = team->members[rank].job_rank;
    }
    added->next = entries;
    entries = added;
}

static bool all_have_left(const entry *held)
{
    for (int rank = 0; rank < held->shm->size; rank++) {
        if (!ruct_deaths_include(held->job_ranks[rank]) &&
            !ruct_shm_team_has_left(held->shm, rank)) {
            return false;
        }
    }
    return true;
}

void ruct_quarantine_review(void)
{
    for (entry **link = &entries, *held; (held = *link) != NULL;) {
        if (all_have_left(held)) {
            *link = held->next;
            ruct_gpu_slots_give_back(held->bank);
            ruct_shm_team_destroy(held->shm);
            free(held);
        } else {
            link = &held->next;
        }
    }
}
