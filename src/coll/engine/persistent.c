#include "coll/engine/persistent.h"

#include "coll/engine/failure.h"
#include "coll/engine/team_ops.h"

#include <stdlib.h>

/* Every poll looks at each active request that uses shared memory. */
#define DUPLICATES_MAX 1024

static int duplicates;

/* What each member tells the others. It has no padding. */
typedef struct {
    uint64_t shape; /* With `call`, a ruct_signature. */
    uint32_t call;
    uint32_t has_room; /* For a duplicate. */
} proposal;

/* The starts of a subsequence are in no journal, and their tags hold no signature. So the calls are
 * compared here, once. */
static void compare_calls(const ruct_team *team, const proposal *all)
{
    ruct_signature own = {all[team->rank].shape, all[team->rank].call};
    for (int rank = 0; rank < team->size; rank++) {
        ruct_signature theirs = {all[rank].shape, all[rank].call};
        if (!ruct_signature_agrees(own, theirs)) {
            /* Relaxed, as this rank is the writer. */
            uint64_t number = atomic_load_explicit(&team->journal->calls, memory_order_relaxed);
            ruct_coll_abort_on_pair(
                ruct_mismatch_headline(RUCT_MISMATCH_IN, number, team->journal->label.name).text,
                ruct_team_format_call(team, own).text, team->members[rank].job_rank,
                ruct_team_format_call(team, theirs).text);
        }
    }
}

static ruct_error agree(const ruct_call *call, bool *all_have_room)
{
    ruct_team *team = call->team;
    proposal *all = malloc((size_t)team->size * sizeof *all);
    if (all == NULL) {
        return ruct_fail_no_memory("a persistent collective");
    }
    ruct_signature signature = ruct_call_compared(ruct_call_signature(call));
    proposal own = {signature.shape, signature.call, duplicates < DUPLICATES_MAX};
    ruct_error error = ruct_team_allgather(team, &own, sizeof own, all);
    *all_have_room = true;
    for (int rank = 0; error == RUCT_OK && rank < team->size; rank++) {
        *all_have_room &= all[rank].has_room != 0;
    }
    if (!*all_have_room) {
        compare_calls(team, all);
    }
    free(all);
    return error;
}

ruct_error ruct_persistent_team_create(const ruct_call *call, ruct_team *team)
{
    ruct_team *parent = call->team;
    bool all_have_room;
    RUCT_TRY(agree(call, &all_have_room));
    if (all_have_room) {
        RUCT_TRY(ruct_team_duplicate(parent, team));
        ruct_journal_name(team->journal, RUCT_PERSISTENT_PREFIX "%s", parent->journal->label.name);
        ruct_team_follow(team, parent);
        duplicates++;
        return RUCT_OK;
    }
    *team = *parent; /* It borrows the members and the journal. */
    team->shm = NULL;
    team->hosts = NULL;
    team->queue = (ruct_task_queue){0};
    team->allreduce = (ruct_allreduce_selector){0};
    return ruct_team_take_subsequence(parent, &team->queue.subsequence);
}

void ruct_persistent_team_destroy(ruct_team *team)
{
    if (team->queue.subsequence.number == 0) {
        ruct_team_destroy(team);
        duplicates--;
    } else {
        ruct_subsequence_release(&team->queue.subsequence);
    }
}
