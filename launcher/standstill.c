#include "launcher/standstill.h"

#include "datatype/wording.h"
#include "launcher/roll.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    CYCLES_MAX = 3,
    CYCLE_RANKS_MAX = 8,
};

/* Where a line comes, if there is room for only some. */
enum {
    A_CAUSE,
    NEAR_A_CAUSE,
    FAR_FROM_IT,
};

typedef struct {
    bool awaited;
    bool in_cycle;
    int walk; /* The first rank from which it was reached, plus 1. */
} mark;

typedef struct {
    const ruct_survey *survey;
    mark *marks;  /* By rank. */
    int *scratch; /* As many. */
    /* Who is missing from the collective that was asked about last. Id 0 is MPI_Finalize. */
    struct {
        uint64_t id;
        uint64_t number;
        char text[160];
    } missing;
} study;

static bool is_stopped(const ruct_sighting *sighting)
{
    return sighting->state == 'T' || sighting->state == 't';
}

static const char *stop_words(const ruct_sighting *sighting)
{
    return sighting->state == 'T' ? "stopped by a signal" : "stopped by a debugger";
}

static void list_missing(study *s, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        s->marks[s->scratch[i]].awaited = true;
    }
    snprintf(s->missing.text, sizeof s->missing.text, ", for %s",
             ruct_list_ranks(s->scratch, count).text);
    if (count == 0) {
        s->missing.text[0] = '\0';
    }
}

static void find_missing_from_collective(study *s, uint64_t id, uint64_t number)
{
    ruct_surveyed_team team = ruct_survey_team(s->survey, id);
    size_t count = 0;
    for (size_t i = 0; i < team.count && count < (size_t)s->survey->size; i++) {
        if (team.members[i]->calls < number) {
            s->scratch[count++] = team.members[i]->owner;
        }
    }
    list_missing(s, count);
    if (count == 0 && team.count == (size_t)team.members[0]->cover.size) {
        snprintf(s->missing.text, sizeof s->missing.text, ", which every member has begun");
    }
}

static void find_missing_from_finalize(study *s)
{
    size_t count = 0;
    for (int rank = 0; rank < s->survey->size; rank++) {
        if (s->survey->ranks[rank].sighting.phase < RUCT_PHASE_FINALIZING) {
            s->scratch[count++] = rank;
        }
    }
    list_missing(s, count);
}

/* The end of the sentence on a wait: ", for rank 2", or nothing. */
static const char *whom(study *s, int rank, const ruct_wait_reason *wait_reason)
{
    const ruct_journal_view *view = wait_reason->number != 0
                                        ? ruct_survey_journal(s->survey, rank, wait_reason->context)
                                        : NULL;
    if (view == NULL && s->survey->ranks[rank].sighting.phase != RUCT_PHASE_FINALIZING) {
        return "";
    }
    uint64_t id = view != NULL ? view->id : 0;
    uint64_t number = view != NULL ? wait_reason->number : 1;
    if (id != s->missing.id || number != s->missing.number) {
        s->missing.id = id;
        s->missing.number = number;
        if (view != NULL) {
            find_missing_from_collective(s, id, number);
        } else {
            find_missing_from_finalize(s);
        }
    }
    return s->missing.text;
}

static void write_waits(study *s, FILE *stream)
{
    const ruct_surveyed_rank *ranks = s->survey->ranks;
    ruct_roll roll = {0};
    for (int rank = 0; rank < s->survey->size; rank++) {
        const ruct_sighting *sighting = &ranks[rank].sighting;
        bool stopped = is_stopped(sighting);
        for (size_t i = 0; i < sighting->wait_count; i++) {
            const ruct_page_wait *wait = &ranks[rank].waits[i];
            int peer = wait->wait_reason.peer;
            bool is_near = peer == RUCT_PAGE_ANY || s->marks[rank].in_cycle ||
                           ranks[peer].sighting.wait_count == 0;
            if (peer != RUCT_PAGE_ANY) {
                s->marks[peer].awaited = true;
            }
            ruct_roll_add(&roll, rank,
                          stopped   ? A_CAUSE
                          : is_near ? NEAR_A_CAUSE
                                    : FAR_FROM_IT,
                          "%s%s%s in %s%s", stopped ? stop_words(sighting) : "",
                          stopped ? " while " : "", wait->polls_until != 0 ? "polling" : "waiting",
                          wait->wait_reason.text, whom(s, rank, &wait->wait_reason));
        }
    }
    ruct_roll_write(&roll, s->survey, true, "waiting in other calls", stream);
}

static void word_deed(const ruct_survey *survey, int rank, char *text, size_t size)
{
    ruct_last_op last_op = ruct_last_op_unpack(survey->ranks[rank].sighting.last_op);
    if (last_op.verb == RUCT_LAST_OP_NONE) {
        snprintf(text, size, "no communication since MPI_Init");
    } else if (last_op.verb == RUCT_LAST_OP_COLLECTIVE) {
        const ruct_journal_view *view = ruct_survey_journal(survey, rank, (unsigned)last_op.object);
        const ruct_journal_run *run = view != NULL ? ruct_journal_find(view, view->calls) : NULL;
        if (run == NULL) {
            snprintf(text, size, "last called a collective");
            return;
        }
        snprintf(text, size, "last called %s, collective %" PRIu64 " on %s",
                 ruct_word_signature(run->signature, view->cover.maker).text, view->calls,
                 view->cover.name);
    } else {
        char peer[24] = "any rank";
        char tag[24] = "";
        if (last_op.object != RUCT_PAGE_ANY) {
            snprintf(peer, sizeof peer, "rank %d", last_op.object);
        }
        if (last_op.tag != RUCT_PAGE_ANY) {
            snprintf(tag, sizeof tag, " with tag %d", last_op.tag);
        }
        snprintf(text, size, "last began a %s %s%s",
                 last_op.verb == RUCT_LAST_OP_SEND ? "send to" : "receive from", peer, tag);
    }
}

/* NULL between MPI_Init and MPI_Finalize. */
static const char *stage_words(const ruct_surveyed_rank *rank)
{
    if (!rank->sighting.has_page) {
        return rank->has_joined ? "in MPI_Init, or with no status page" : "before MPI_Init";
    }
    return rank->sighting.phase == RUCT_PHASE_STARTING     ? "in MPI_Init"
           : rank->sighting.phase == RUCT_PHASE_FINALIZING ? "in MPI_Finalize"
           : rank->sighting.phase == RUCT_PHASE_FINISHED   ? "after MPI_Finalize"
                                                           : NULL;
}

static void write_others(const study *s, FILE *stream)
{
    ruct_roll roll = {0};
    for (int rank = 0; rank < s->survey->size; rank++) {
        const ruct_surveyed_rank *seen = &s->survey->ranks[rank];
        const ruct_sighting *sighting = &seen->sighting;
        int order = s->marks[rank].awaited ? NEAR_A_CAUSE : FAR_FROM_IT;
        const char *stage = stage_words(seen);
        char last_op[320];
        if (!seen->heard) {
            ruct_roll_add(&roll, rank, A_CAUSE, "no answer from the host");
        } else if (sighting->wait_count == 0) {
            word_deed(s->survey, rank, last_op, sizeof last_op);
            ruct_roll_add(&roll, rank, is_stopped(sighting) ? A_CAUSE : order, "%s; %s",
                          is_stopped(sighting)                             ? stop_words(sighting)
                          : sighting->state == 0 || sighting->state == 'Z' ? "exited"
                                                                           : "running",
                          stage != NULL ? stage : last_op);
        }
    }
    ruct_roll_write(&roll, s->survey, true, "not waiting", stream);
}

/* The one rank without which this one cannot go on. With several threads there is no telling. */
static int blocker_of(const ruct_survey *survey, int rank)
{
    const ruct_surveyed_rank *seen = &survey->ranks[rank];
    return seen->sighting.wait_count == 1 ? seen->waits[0].wait_reason.peer : RUCT_PAGE_ANY;
}

static void mark_cycles(study *s)
{
    for (int start = 0; start < s->survey->size; start++) {
        int rank = start;
        for (; rank != RUCT_PAGE_ANY && s->marks[rank].walk == 0;
             rank = blocker_of(s->survey, rank)) {
            s->marks[rank].walk = start + 1;
        }
        while (rank != RUCT_PAGE_ANY && s->marks[rank].walk == start + 1 &&
               !s->marks[rank].in_cycle) {
            s->marks[rank].in_cycle = true;
            rank = blocker_of(s->survey, rank);
        }
    }
}

/* Takes the cycle's marks off as it goes. */
static void follow_cycle(study *s, int first, FILE *stream)
{
    int length = 0;
    for (int rank = first; s->marks[rank].in_cycle; rank = blocker_of(s->survey, rank)) {
        s->marks[rank].in_cycle = false;
        s->scratch[length++] = rank;
    }
    if (stream == NULL) {
        return;
    }
    fputs("  cycle of waits: rank ", stream);
    for (int i = 0; i < length && i < CYCLE_RANKS_MAX; i++) {
        fprintf(stream, "%d -> ", s->scratch[i]);
    }
    if (length > CYCLE_RANKS_MAX) {
        fprintf(stream, "... -> %d (%d ranks)\n", first, length);
    } else {
        fprintf(stream, "%d\n", first);
    }
}

static void write_cycles(study *s, FILE *stream)
{
    int count = 0;
    for (int rank = 0; rank < s->survey->size; rank++) {
        if (s->marks[rank].in_cycle) {
            follow_cycle(s, rank, count++ < CYCLES_MAX ? stream : NULL);
        }
    }
    if (count > CYCLES_MAX) {
        fprintf(stream, "  %d cycles in all\n", count);
    }
}

void ruct_standstill_write(const ruct_survey *survey, FILE *stream)
{
    study s = {.survey = survey,
               .marks = calloc((size_t)survey->size, sizeof *s.marks),
               .scratch = calloc((size_t)survey->size, sizeof *s.scratch)};
    if (s.marks != NULL && s.scratch != NULL) {
        mark_cycles(&s);
        write_waits(&s, stream);
        write_others(&s, stream);
        write_cycles(&s, stream);
    }
    free(s.marks);
    free(s.scratch);
}
