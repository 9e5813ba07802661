/* A child that a rank forks has copies of the rank's queues and shares its memory, but is not the
 * rank. It may make local calls. To it MPI has been finalised, so that the exit handlers which it
 * inherits leave the job alone. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>

/* For MPI_Init: a child forked from now on is in the state RUCT_MPI_FORKED. */
void ruct_forked_install_handler(void);

/* True if this process is such a child, and may call `function`, which is a PMPI_ name. */
RUCT_COLD bool ruct_forked_may_call(const char *function);

/* True in such a child, even one that was forked while no session was open. */
bool ruct_forked_is_child(void);
