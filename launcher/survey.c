#include "launcher/survey.h"

#include <stdlib.h>
#include <string.h>

ruct_error ruct_survey_open(int size, ruct_survey *survey)
{
    *survey = (ruct_survey){.ranks = calloc((size_t)size, sizeof *survey->ranks)};
    if (survey->ranks == NULL) {
        return ruct_fail_no_memory("a survey of the ranks");
    }
    survey->size = size;
    return RUCT_OK;
}

void ruct_survey_close(ruct_survey *survey)
{
    for (int rank = 0; rank < survey->size; rank++) {
        free(survey->ranks[rank].waits);
    }
    free(survey->ranks);
    free(survey->journals);
    *survey = (ruct_survey){0};
}

/* Makes it one line of text. */
static void tame(char *text, size_t size)
{
    text[size - 1] = '\0';
    for (; *text != '\0'; text++) {
        if ((unsigned char)*text < ' ' || *text == '\x7f') {
            *text = ' ';
        }
    }
}

static void tame_rank(ruct_surveyed_rank *rank, int job_size)
{
    ruct_sighting *sighting = &rank->sighting;
    tame(sighting->complaint, sizeof sighting->complaint);
    for (size_t i = 0; i < sighting->wait_count; i++) {
        ruct_wait_reason *wait_reason = &rank->waits[i].wait_reason;
        tame(wait_reason->text, sizeof wait_reason->text);
        wait_reason->peer = wait_reason->peer >= 0 && wait_reason->peer < job_size
                                ? wait_reason->peer
                                : RUCT_PAGE_ANY;
    }
    for (size_t i = 0; i < sighting->journal_count; i++) {
        ruct_journal_view *view = &rank->journals[i];
        tame(view->cover.name, sizeof view->cover.name);
        tame(view->cover.maker, sizeof view->cover.maker);
        view->run_count = RUCT_MIN(view->run_count, (uint32_t)RUCT_JOURNAL_RUNS);
        view->owner = sighting->rank;
    }
}

void ruct_survey_add(ruct_survey *survey, const char *bytes, size_t length)
{
    for (ruct_sighting sighting; length >= sizeof sighting;) {
        memcpy(&sighting, bytes, sizeof sighting);
        size_t rest = sighting.wait_count * sizeof(ruct_page_wait) +
                      sighting.journal_count * sizeof(ruct_journal_view);
        if (rest > length - sizeof sighting || sighting.rank < 0 || sighting.rank >= survey->size ||
            survey->ranks[sighting.rank].heard) {
            return;
        }
        ruct_surveyed_rank *rank = &survey->ranks[sighting.rank];
        rank->waits = malloc(rest + 1); /* With the journals. */
        if (rank->waits == NULL) {
            return;
        }
        memcpy(rank->waits, bytes + sizeof sighting, rest);
        rank->journals = (void *)(rank->waits + sighting.wait_count);
        rank->sighting = sighting;
        rank->heard = true;
        tame_rank(rank, survey->size);
        bytes += sizeof sighting + rest;
        length -= sizeof sighting + rest;
    }
}

static int compare_journals(const void *left, const void *right)
{
    const ruct_journal_view *a = *(const ruct_journal_view *const *)left;
    const ruct_journal_view *b = *(const ruct_journal_view *const *)right;
    return a->id != b->id ? (a->id > b->id) - (a->id < b->id) : a->owner - b->owner;
}

ruct_error ruct_survey_index(ruct_survey *survey)
{
    size_t count = 0;
    for (int rank = 0; rank < survey->size; rank++) {
        count += survey->ranks[rank].sighting.journal_count;
    }
    survey->journals = calloc(count + 1, sizeof(void *));
    if (survey->journals == NULL) {
        return ruct_fail_no_memory("a survey of the ranks");
    }
    for (int rank = 0; rank < survey->size; rank++) {
        for (size_t i = 0; i < survey->ranks[rank].sighting.journal_count; i++) {
            survey->journals[survey->journal_count++] = &survey->ranks[rank].journals[i];
        }
    }
    qsort(survey->journals, count, sizeof(void *), compare_journals);
    return RUCT_OK;
}

const ruct_journal_view *ruct_survey_journal(const ruct_survey *survey, int rank, unsigned context)
{
    const ruct_surveyed_rank *owner = &survey->ranks[rank];
    for (size_t i = 0; i < owner->sighting.journal_count; i++) {
        if (owner->journals[i].context == context) {
            return &owner->journals[i];
        }
    }
    return NULL;
}

ruct_surveyed_team ruct_survey_team(const ruct_survey *survey, uint64_t id)
{
    size_t first = 0;
    for (size_t end = survey->journal_count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (survey->journals[middle]->id < id) {
            first = middle + 1;
        } else {
            end = middle;
        }
    }
    ruct_surveyed_team team = {survey->journals + first, 0};
    while (first + team.count < survey->journal_count && team.members[team.count]->id == id) {
        team.count++;
    }
    return team;
}
