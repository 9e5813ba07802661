/* Which of ructrun's environment variables are forwarded to other hosts. */
#pragma once

#include "launcher/cli/options.h"

typedef enum {
    RUCT_ENV_FORWARD,
    RUCT_ENV_SLURM_ONLY, /* Not forwarded, but srun passes it on with the rest. */
    RUCT_ENV_WITHHOLD,   /* Hidden even from srun. */
} ruct_env_forwarding;

/* `entry` is "NAME=VALUE". A variable that the user names in full is always forwarded. Otherwise an
 * excluding pattern wins over an including one. */
ruct_env_forwarding ruct_env_forwarding_of(const ruct_options *options, const char *entry);
