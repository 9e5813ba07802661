/* The variables that Python programs need from their launcher: those of PyTorch's env://, through
 * which Gloo, NCCL and our own backend find their job, and the one that keeps Python from holding
 * printed lines back.
 */
#pragma once

#include "base/error.h"
#include "launcher/resources/placement.h"

/* Sets MASTER_ADDR and MASTER_PORT in ructrun's own environment, from which every host's ranks get
 * them. `host` is rank 0's. The user's values stay, unless they belong to an outer job. */
RUCT_MUST_USE ruct_error ruct_python_env_choose_master(const char *host);

/* Sets the rest, in a process that is about to become a rank. */
RUCT_MUST_USE ruct_error ruct_python_env_set(const ruct_placement *placement, int local_rank);
