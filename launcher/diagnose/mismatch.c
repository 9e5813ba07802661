#include "launcher/diagnose/mismatch.h"

#include "datatype/type.h"
#include "launcher/diagnose/rank_sets.h"

#include <inttypes.h>

enum {
    MODELS_MAX = 8,
};

enum {
    IN_THE_CALL,
    ELSEWHERE,
};

static bool is_late(const ruct_journal_view *view, uint64_t number)
{
    return view->calls < number && view->state == RUCT_JOURNAL_OPEN;
}

bool ruct_mismatch_find(const ruct_snapshot *snapshot, ruct_mismatch *found)
{
    ruct_snapshot_comm team;
    for (size_t i = 0; i < snapshot->journal_count; i += team.count) {
        team = ruct_snapshot_find_comm(snapshot, snapshot->journals[i]->id);
        uint64_t number = snapshot->ranks[team.members[0]->owner].state.compares
                              ? ruct_journal_first_conflict(team.members, team.count)
                              : 0;
        if (number != 0) {
            *found = (ruct_mismatch){.team = team, .number = number};
            /* A member may not even have finished making the communicator. */
            found->has_latecomers = team.count < (size_t)team.members[0]->label.size;
            for (size_t member = 0; member < team.count; member++) {
                found->has_latecomers |= is_late(team.members[member], number);
            }
            return true;
        }
    }
    return false;
}

/* Signatures that match may name different types. The first of each kind speaks for the rest. */
typedef struct {
    ruct_signature signatures[MODELS_MAX];
    size_t count;
} models;

static ruct_signature model_for(models *known, ruct_signature signature)
{
    for (size_t i = 0; i < known->count; i++) {
        if (ruct_signature_matches(known->signatures[i], signature)) {
            return known->signatures[i];
        }
    }
    if (known->count < MODELS_MAX) {
        known->signatures[known->count++] = signature;
    }
    return signature;
}

void ruct_mismatch_write(const ruct_snapshot *snapshot, const ruct_mismatch *found, FILE *stream)
{
    ruct_rank_sets sets = {0};
    models known = {0};
    bool any_has_closed = false;
    for (size_t i = 0; i < found->team.count; i++) {
        const ruct_journal_view *view = found->team.members[i];
        const ruct_journal_run *run = ruct_journal_find(view, found->number);
        if (run != NULL) {
            ruct_signature signature = model_for(&known, run->signature);
            ruct_rank_sets_add(
                &sets, view->owner, IN_THE_CALL, "%s",
                ruct_signature_format(signature, view->label.internal_call, ruct_type_id_describe)
                    .text);
        } else if (is_late(view, found->number)) {
            ruct_rank_sets_add(&sets, view->owner, ELSEWHERE, "not there yet");
        } else if (view->calls >= found->number) {
            ruct_rank_sets_add(&sets, view->owner, ELSEWHERE, "too far ahead to tell");
        } else {
            any_has_closed = true;
            ruct_rank_sets_add(&sets, view->owner, IN_THE_CALL, "%s", ruct_journal_word_end(view));
        }
    }
    /* If the calls look alike, they differ in what came before, and that is forgotten. */
    fprintf(stream, "ructmpi: ranks disagree %s collective %" PRIu64 " on %s\n",
            known.count + any_has_closed > 1 ? "in" : "at some point before", found->number,
            found->team.members[0]->label.name);
    ruct_rank_sets_write(&sets, snapshot, false, "ranks, with other calls", stream);
}
