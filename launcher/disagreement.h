/* Finds, in a survey, a collective in which ranks disagree, and words it. */
#pragma once

#include "launcher/survey.h"

#include <stdio.h>

typedef struct {
    ruct_surveyed_team team;
    uint64_t number;
    bool has_latecomers; /* Some members have yet to make the call. */
} ruct_disagreement;

/* False if the survey shows none. The result points into the survey. */
bool ruct_disagreement_find(const ruct_survey *survey, ruct_disagreement *found);

void ruct_disagreement_write(const ruct_survey *survey, const ruct_disagreement *found,
                             FILE *stream);
