/* A survey: what the status pages of a job's ranks said, each at about the same moment.
 *
 * A host sends its part as bytes: for each rank a ruct_sighting, then its waits, then its journals.
 * A rank can write anything on its page, so the survey trusts no count and no string in them.
 */
#pragma once

#include "diag/status_page.h"

typedef struct {
    uint64_t last_op;
    int32_t rank;
    int32_t pid; /* 0 if it is not known. */
    uint16_t wait_count;
    uint16_t journal_count;
    uint8_t phase;
    uint8_t alarm;
    uint8_t has_page;
    uint8_t compares;
    char state; /* As ps shows it; 0 if the process is gone. */
    char complaint[247];
} ruct_sighting;

typedef struct {
    ruct_sighting sighting;
    ruct_page_wait *waits;
    ruct_journal_view *journals; /* Of communicators with other members, and perhaps not of all. */
    bool heard;
    /* The caller sets these two. */
    bool has_joined;
    const char *host;
} ruct_surveyed_rank;

typedef struct {
    ruct_surveyed_rank *ranks;
    const ruct_journal_view **journals; /* By communicator, then by owner. */
    size_t journal_count;
    int size;
} ruct_survey;

/* The caller closes the survey, even after a failure. A zeroed one is closed. */
RUCT_MUST_USE ruct_error ruct_survey_open(int size, ruct_survey *survey);
void ruct_survey_close(ruct_survey *survey);

/* Takes in as much of a host's part as makes sense. */
void ruct_survey_add(ruct_survey *survey, const char *bytes, size_t length);

/* After the last part, and before the calls below. */
RUCT_MUST_USE ruct_error ruct_survey_index(ruct_survey *survey);

/* NULL if the survey does not have it. */
const ruct_journal_view *ruct_survey_journal(const ruct_survey *survey, int rank, unsigned context);

/* The journals of one communicator's members, as far as the survey has them. */
typedef struct {
    const ruct_journal_view *const *members;
    size_t count;
} ruct_surveyed_team;

ruct_surveyed_team ruct_survey_team(const ruct_survey *survey, uint64_t id);
