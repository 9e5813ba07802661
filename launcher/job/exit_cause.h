/* How a job ended: ructrun's exit status and its one message. A zeroed exit cause is success.
 *
 * The first failure stands, since the later ones mostly follow from it.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>

typedef struct {
    bool failed;
    int status;
    char message[4096]; /* Without "ructrun: " or a newline. Empty if there is nothing to say. */
} ruct_exit_cause;

RUCT_PRINTF(3, 4)
void ruct_exit_cause_set(ruct_exit_cause *exit_cause, int status, const char *format, ...);

/* "rank 2 on n1" and then `what`, which brings its own space or colon. */
void ruct_exit_cause_set_rank(ruct_exit_cause *exit_cause, int status, int rank, const char *host,
                              const char *what);

/* For a rank whose wait status is not 0. */
void ruct_exit_cause_set_wait_status(ruct_exit_cause *exit_cause, int rank, const char *host,
                                     int wait_status);

/* Such as "signal 11 (SIGSEGV)". The text lasts until the next call. */
const char *ruct_exit_cause_name_signal(int signal);
