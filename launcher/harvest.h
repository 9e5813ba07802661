/* Which of ructrun's variables go with the job to other hosts. */
#pragma once

#include "launcher/options.h"

typedef enum {
    RUCT_HARVEST_TAKE,
    RUCT_HARVEST_PASS,     /* Only Slurm, which exports everything, brings it along. */
    RUCT_HARVEST_WITHHOLD, /* Not even Slurm may. */
} ruct_harvest;

/* For "NAME=VALUE". A name that is asked for in full is taken; failing that, excluding wins. */
ruct_harvest ruct_harvest_judge(const ruct_options *options, const char *entry);
