/* Which of ructrun's environment variables are forwarded to other hosts. */
#pragma once

#include "launcher/cli/options.h"

typedef enum {
    RUCT_ENV_FORWARD,
    RUCT_ENV_IN_ALLOCATION, /* Only in a scheduler's allocation, where scripts count on it. */
    RUCT_ENV_LEAVE,         /* Not forwarded, but srun or blaunch may pass it on, or set it anew. */
    RUCT_ENV_WITHHOLD,      /* Hidden even from those. */
} ruct_env_forwarding;

/* `entry` is "NAME=VALUE". A variable that the user names in full is always forwarded. Otherwise an
 * excluding pattern wins over an including one. */
ruct_env_forwarding ruct_env_forwarding_of(const ruct_options *options, const char *entry);
