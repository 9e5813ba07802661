#include "launcher/watch.h"

#include "base/clock.h"
#include "launcher/disagreement.h"
#include "launcher/standstill.h"

#include <stdlib.h>

#define INTERVAL (250 * RUCT_MILLISECOND)
/* Full rounds that take long are spaced out, up to this. */
#define LONGEST_INTERVAL (750 * RUCT_MILLISECOND)
#define FOR_ANSWERS RUCT_SECOND
/* For the other members to reach a call in which some already disagree. */
#define FOR_LATECOMERS RUCT_SECOND
#define WHILE_SUSPICIOUS (20 * RUCT_MILLISECOND)

ruct_error ruct_watch_open(int size, int hosts, ruct_watch_hooks hooks, int64_t now,
                           ruct_watch *watch)
{
    *watch = (ruct_watch){.hooks = hooks, .size = size, .hosts = hosts, .deadline = now};
    watch->reported = calloc((size_t)size, sizeof *watch->reported);
    return watch->reported != NULL ? RUCT_OK : ruct_fail_no_memory("the table of ranks");
}

void ruct_watch_close(ruct_watch *watch)
{
    ruct_survey_close(&watch->survey);
    free(watch->reported);
    *watch = (ruct_watch){0};
}

int64_t ruct_watch_deadline(const ruct_watch *watch)
{
    if (watch->reported == NULL) {
        return INT64_MAX;
    }
    bool is_due = watch->asked_at != 0 ? watch->answers >= watch->hosts : watch->hurried;
    return is_due ? 0 : watch->deadline;
}

void ruct_watch_hear(ruct_watch *watch, int round, bool held_up, const char *pages, size_t length)
{
    if (watch->asked_at != 0 && round == watch->round) {
        watch->answers++;
        watch->held_up |= held_up;
        ruct_survey_add(&watch->survey, pages, length);
    }
}

void ruct_watch_hurry(ruct_watch *watch)
{
    watch->hurried = true;
}

void ruct_watch_request(ruct_watch *watch)
{
    watch->requested = watch->hurried = true;
}

void ruct_watch_relent(ruct_watch *watch)
{
    watch->lenient = true;
}

/* The lowest rank that has raised it, or NULL. */
static const ruct_surveyed_rank *raiser_of(const ruct_survey *survey, ruct_page_alarm alarm)
{
    for (int rank = 0; rank < survey->size; rank++) {
        if (survey->ranks[rank].sighting.alarm == alarm) {
            return &survey->ranks[rank];
        }
    }
    return NULL;
}

static bool has_waited_enough(ruct_watch *watch, int64_t now)
{
    watch->suspected_at = watch->suspected_at != 0 ? watch->suspected_at : now;
    return now - watch->suspected_at >= FOR_LATECOMERS;
}

/* Gives true if the job must end. */
static bool write_fault(ruct_watch *watch, int64_t now, FILE *stream)
{
    const ruct_survey *survey = &watch->survey;
    const ruct_surveyed_rank *dissenter = raiser_of(survey, RUCT_ALARM_MISMATCH);
    const ruct_surveyed_rank *impatient = raiser_of(survey, RUCT_ALARM_TIMEOUT);
    ruct_disagreement found;
    if ((!watch->lenient || dissenter != NULL) && ruct_disagreement_find(survey, &found)) {
        if (found.has_latecomers && !has_waited_enough(watch, now)) {
            return false;
        }
        ruct_disagreement_write(survey, &found, stream);
        return true;
    }
    /* The other rank's page may have been read a moment too early. */
    if (dissenter != NULL && has_waited_enough(watch, now)) {
        fprintf(stream, "ructmpi: rank %d on %s: %s\n", dissenter->sighting.rank, dissenter->host,
                dissenter->sighting.complaint);
        return true;
    }
    if (dissenter == NULL && impatient != NULL) {
        fprintf(stream, "ructmpi: rank %d %s\n", impatient->sighting.rank,
                impatient->sighting.complaint);
        ruct_standstill_write(survey, stream);
        return true;
    }
    watch->suspected_at = dissenter != NULL ? watch->suspected_at : 0;
    return false;
}

static void write_stall(ruct_watch *watch, FILE *stream)
{
    const ruct_survey *survey = &watch->survey;
    int64_t longest = 0;
    int who = 0;
    for (int rank = 0; rank < survey->size; rank++) {
        for (size_t i = 0; i < survey->ranks[rank].sighting.wait_count; i++) {
            const ruct_page_wait *wait = &survey->ranks[rank].waits[i];
            if (wait->serial > watch->reported[rank] && wait->waited > longest &&
                ruct_page_report_is_due(wait->waited, wait->patience, watch->reports)) {
                longest = wait->waited;
                who = rank;
            }
        }
    }
    if (longest == 0) {
        return;
    }
    fprintf(stream, "ructmpi: rank %d has waited for %d s (RUCT_STALL_SECONDS); the job goes on\n",
            who, (int)(longest / RUCT_SECOND));
    ruct_standstill_write(survey, stream);
    watch->reports++;
    for (int rank = 0; rank < survey->size; rank++) {
        for (size_t i = 0; i < survey->ranks[rank].sighting.wait_count; i++) {
            uint64_t serial = survey->ranks[rank].waits[i].serial;
            watch->reported[rank] = RUCT_MAX(watch->reported[rank], serial);
        }
    }
}

/* Gives true if the job must end. */
static bool judge(ruct_watch *watch, int64_t now)
{
    char *lines = NULL;
    size_t length;
    FILE *stream = open_memstream(&lines, &length);
    if (stream == NULL) {
        return false;
    }
    for (int rank = 0; rank < watch->size; rank++) {
        watch->hooks.locate(watch->hooks.context, rank, &watch->survey.ranks[rank]);
    }
    bool fatal = write_fault(watch, now, stream);
    if (!fatal && watch->requested) {
        watch->requested = false;
        fputs("ructmpi: what the ranks are doing (SIGQUIT); the job goes on\n", stream);
        ruct_standstill_write(&watch->survey, stream);
    } else if (!fatal && watch->suspected_at == 0) {
        write_stall(watch, stream);
    }
    if (fclose(stream) == 0 && length > 0) {
        watch->hooks.report(watch->hooks.context, lines, fatal);
    }
    free(lines);
    return fatal;
}

static void end_round(ruct_watch *watch, int64_t now)
{
    bool was_full = watch->survey.size > 0;
    if (was_full && ruct_survey_index(&watch->survey) == RUCT_OK && judge(watch, now)) {
        ruct_watch_close(watch);
        return;
    }
    ruct_survey_close(&watch->survey);
    int64_t pause = RUCT_MIN(INTERVAL + 4 * (now - watch->asked_at), LONGEST_INTERVAL);
    if (watch->suspected_at != 0) {
        pause = WHILE_SUSPICIOUS;
    } else if (watch->held_up && !was_full) {
        pause = 0;
    }
    watch->deadline = now + pause;
    watch->asked_at = 0;
}

static void begin_round(ruct_watch *watch, int64_t now)
{
    bool in_full = (watch->held_up || watch->hurried || watch->suspected_at != 0) &&
                   ruct_survey_open(watch->size, &watch->survey) == RUCT_OK;
    watch->held_up = watch->hurried = false;
    watch->answers = 0;
    watch->asked_at = now;
    watch->deadline = now + FOR_ANSWERS;
    watch->round = (watch->round + 1) & INT16_MAX;
    watch->hooks.ask(watch->hooks.context, watch->round, in_full);
}

void ruct_watch_serve(ruct_watch *watch, int64_t now)
{
    if (now < ruct_watch_deadline(watch)) {
        return;
    }
    if (watch->asked_at != 0) {
        end_round(watch, now);
    } else {
        begin_round(watch, now);
    }
}
