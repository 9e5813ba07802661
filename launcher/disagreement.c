#include "launcher/disagreement.h"

#include "datatype/wording.h"
#include "launcher/roll.h"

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

bool ruct_disagreement_find(const ruct_survey *survey, ruct_disagreement *found)
{
    ruct_surveyed_team team;
    for (size_t i = 0; i < survey->journal_count; i += team.count) {
        team = ruct_survey_team(survey, survey->journals[i]->id);
        uint64_t number = survey->ranks[team.members[0]->owner].sighting.compares
                              ? ruct_journal_first_conflict(team.members, team.count)
                              : 0;
        if (number != 0) {
            *found = (ruct_disagreement){.team = team, .number = number};
            /* A member may not even have finished making the communicator. */
            found->has_latecomers = team.count < (size_t)team.members[0]->cover.size;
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

void ruct_disagreement_write(const ruct_survey *survey, const ruct_disagreement *found,
                             FILE *stream)
{
    ruct_roll roll = {0};
    models known = {0};
    bool any_has_closed = false;
    for (size_t i = 0; i < found->team.count; i++) {
        const ruct_journal_view *view = found->team.members[i];
        const ruct_journal_run *run = ruct_journal_find(view, found->number);
        if (run != NULL) {
            ruct_signature signature = model_for(&known, run->signature);
            ruct_roll_add(&roll, view->owner, IN_THE_CALL, "%s",
                          ruct_word_signature(signature, view->cover.maker).text);
        } else if (is_late(view, found->number)) {
            ruct_roll_add(&roll, view->owner, ELSEWHERE, "not there yet");
        } else if (view->calls >= found->number) {
            ruct_roll_add(&roll, view->owner, ELSEWHERE, "too far ahead to tell");
        } else {
            any_has_closed = true;
            ruct_roll_add(&roll, view->owner, IN_THE_CALL, "%s", ruct_journal_word_end(view));
        }
    }
    /* If the calls look alike, they differ in what came before, and that is forgotten. */
    fprintf(stream, "ructmpi: ranks disagree %s collective %" PRIu64 " on %s\n",
            known.count + any_has_closed > 1 ? "in" : "at some point before", found->number,
            found->team.members[0]->cover.name);
    ruct_roll_write(&roll, survey, false, "ranks, with other calls", stream);
}
