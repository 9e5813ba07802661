/* Which of ructrun's variables go with the job to other hosts. */
#pragma once

#include "launcher/cli/options.h"

typedef enum {
    RUCT_ENV_FORWARD,
    RUCT_ENV_SLURM_ONLY, /* Only Slurm, which exports everything, brings it along. */
    RUCT_ENV_WITHHOLD,   /* Not even Slurm may. */
} ruct_env_forwarding;

/* For "NAME=VALUE". A name that is asked for in full is taken; failing that, excluding wins. */
ruct_env_forwarding ruct_env_forwarding_of(const ruct_options *options, const char *entry);
